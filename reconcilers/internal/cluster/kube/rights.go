package kube

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"slices"

	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// Gettable is which objects of a kind the user may get in one namespace.
type Gettable struct {
	All bool
	// Names are those that the user's roles grant one by one.
	Names []string
}

// Gettable asks for the user's own rights, which any user may do. It sends no object's name.
func (c *Client) Gettable(ctx context.Context, kind plan.Kind, namespace string) (Gettable, error) {
	// Only this review asks every authorizer. The other knows only RBAC, but gives names.
	access := authorizationv1.SelfSubjectAccessReview{Spec: authorizationv1.SelfSubjectAccessReviewSpec{
		ResourceAttributes: &authorizationv1.ResourceAttributes{Namespace: namespace, Verb: "get", Group: kind.Group(), Resource: kind.Resource},
	}}
	if err := c.review(ctx, "selfsubjectaccessreviews", &access); err != nil || access.Status.Allowed {
		return Gettable{All: access.Status.Allowed}, err
	}
	rules := authorizationv1.SelfSubjectRulesReview{Spec: authorizationv1.SelfSubjectRulesReviewSpec{Namespace: namespace}}
	if err := c.review(ctx, "selfsubjectrulesreviews", &rules); err != nil {
		return Gettable{}, err
	}
	covers := func(granted []string, wanted string) bool {
		return slices.Contains(granted, wanted) || slices.Contains(granted, "*")
	}
	var gettable Gettable
	for _, rule := range rules.Status.ResourceRules {
		if covers(rule.Verbs, "get") && covers(rule.APIGroups, kind.Group()) && covers(rule.Resources, kind.Resource) {
			gettable.Names = append(gettable.Names, rule.ResourceNames...)
		}
	}
	return gettable, nil
}

// review fills in a review's status. No review is stored, and as a dry run it does not look like a write in the audit log.
func (c *Client) review(ctx context.Context, resource string, review any) error {
	body, err := json.Marshal(review)
	if err != nil {
		return err
	}
	answer, err := c.do(ctx, request{
		method: http.MethodPost, path: groupVersionPath(authorizationv1.SchemeGroupVersion.String()) + "/" + resource,
		query: url.Values{"dryRun": {metav1.DryRunAll}}, contentType: "application/json", body: body,
	})
	if err == nil && json.Unmarshal(answer, review) != nil {
		return errors.New("the answer is no review of rights")
	}
	return err
}

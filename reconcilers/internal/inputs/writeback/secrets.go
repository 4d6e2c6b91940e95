package writeback

import (
	"context"
	"fmt"
	"maps"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine/mask"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/fleet"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/deployers"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// A report knows only the Secrets that a source has or refers to. What goes into a file ends up
// in Git, so it is also checked against all Secrets beside the object, from which a hot fix may have been pasted.

// secretsBeside returns the values of the Secrets in a namespace, or in all if that is empty. There are none without the right to list them.
func (s *search) secretsBeside(ctx context.Context, member *fleet.Member, namespace string) (mask.Values, error) {
	collector := mask.NewCollector()
	visit := s.Inputs.Visit(ctx, member.Destination, func(ctx context.Context, view plan.View) error {
		query := plan.Query{Kind: plan.Secret, Namespace: namespace, Fields: deployers.NoHelmRecords}
		err := view.Scan(ctx, query, plan.Visitor{Start: func() {}, Visit: func(live *plan.Live) {
			data := maps.Clone(plan.MapAt(live.Object, "data"))
			if live.Text("type") == string(corev1.SecretTypeServiceAccountToken) {
				delete(data, corev1.ServiceAccountNamespaceKey)
			}
			collector.Add(plan.Body{"metadata": plan.Body{"namespace": live.GetNamespace(), "name": live.GetName()}, "data": data})
		}})
		if apierrors.IsForbidden(err) {
			return nil
		}
		return err
	})
	if len(visit.Errors) > 0 {
		return mask.Values{}, fmt.Errorf("%s: the Secrets could not be read, so copies of their values could not be told: %s", member.Info.Name, visit.Errors[0].Message)
	}
	return collector.Values(), nil
}

// maskCopies makes each finding's mask hide the values of the Secrets beside it too.
func (s *search) maskCopies(ctx context.Context, findings []*finding) error {
	type place struct {
		member    *fleet.Member
		namespace string
	}
	read := map[place]mask.Values{}
	for _, f := range findings {
		if f.handMade || f.Row.Server != plan.User {
			continue
		}
		at := place{f.member, f.Row.Namespace}
		values, known := read[at]
		if !known {
			var err error
			if values, err = s.secretsBeside(ctx, at.member, at.namespace); err != nil {
				return err
			}
			read[at] = values
		}
		own := f.Mask
		f.Mask = func(forms ...plan.Body) *mask.Mask { return own(forms...).With(values) }
	}
	return nil
}

package kube

import (
	"fmt"
	"net/http"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// Address returns the URL that the client tries first.
func (c *Client) Address() string { return c.urls[0] }

// checkScope refuses a read outside the route's scope as the server would one
// outside our rights, so that lists and watches narrow in the same way. Every
// write follows a read of its object.
func (c *Client) checkScope(kind plan.Kind, namespace string) error {
	if c.scope.Allows(kind, namespace) {
		return nil
	}
	message := fmt.Sprintf("not requested: the cluster is registered only for the namespaces %s", strings.Join(c.scope.Namespaces, ", "))
	if !kind.Namespaced {
		message += ", without cluster-scoped objects"
	}
	return &apierrors.StatusError{ErrStatus: metav1.Status{
		Status: metav1.StatusFailure, Code: http.StatusForbidden, Reason: metav1.StatusReasonForbidden, Message: message,
	}}
}

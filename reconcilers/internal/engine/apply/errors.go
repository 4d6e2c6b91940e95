package apply

import (
	"errors"
	"net/http"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/cluster/kube"
)

// IsStale reports whether a write failed because somebody else wrote first.
func IsStale(err error) bool {
	return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err)
}

// isGone reports whether the object of that name is absent. The server gives
// the same status for an absent namespace, but with that one's name.
func isGone(err error, name string) bool {
	status, ok := errors.AsType[*apierrors.StatusError](err)
	return ok && apierrors.IsNotFound(err) && status.ErrStatus.Details != nil && status.ErrStatus.Details.Name == name
}

// MayHaveArrived reports whether a failure leaves open what became of the request.
func MayHaveArrived(err error) bool {
	if failure, ok := errors.AsType[*kube.ServerError](err); ok {
		return failure.Unreachable
	}
	status, ok := errors.AsType[*apierrors.StatusError](err)
	return ok && status.ErrStatus.Code >= http.StatusInternalServerError
}

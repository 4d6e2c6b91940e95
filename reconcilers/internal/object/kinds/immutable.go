package kinds

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/schema"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// immutability lists, in lower case, how servers and CRDs' rules say that a field cannot be changed.
var immutability = []string{
	"immutable", "self == oldself", "oldself == self", "cannot change roleref", "may not change once set",
	"may not be changed", "cannot be changed", "can't be changed", "cannot be modified", "can not be modified",
	"updates to statefulset spec for fields other than",
	"pod updates may not", "must not update from a positive integer to nil", "only deletion is allowed", "only additions to",
	"updates to parameters are forbidden", "updates to provisioner are forbidden", "updates to reclaimpolicy are forbidden",
	"updates to drivername are forbidden", "can only be modified in tandem with",
}

// ImmutableField names the field for whose immutability an update was rejected;
// it is empty if there is none. It asks for exact evidence, since it can lead to a deletion.
func ImmutableField(kind plan.Kind, node *schema.Node, err error) string {
	status, ok := errors.AsType[*apierrors.StatusError](err)
	if !ok || !apierrors.IsInvalid(err) || status.ErrStatus.Details == nil {
		return ""
	}
	for _, cause := range status.ErrStatus.Details.Causes {
		verdict, phrases := node.Judge(cause.Field, cause.Message), immutability
		if verdict == schema.NoRule && Schema(kind.APIVersion, kind.Name) == nil {
			// A webhook can word any refusal so. Only these words are a convention.
			phrases = []string{"field is immutable"}
		}
		if verdict == schema.Frozen || verdict != schema.Changeable && saysAny(cause, phrases) {
			return cmp.Or(cause.Field, "the object")
		}
	}
	return ""
}

func saysAny(cause metav1.StatusCause, phrases []string) bool {
	// A rejected value is quoted first, and may hold any word.
	reason := strings.ToLower(cause.Message)
	switch fault, _, _ := strings.Cut(reason, ":"); fault {
	case "invalid value":
		reason = reason[strings.LastIndex(reason, ": ")+1:]
	case "forbidden":
	default:
		return false
	}
	says := func(phrase string) bool { return strings.Contains(reason, phrase) }
	return cause.Field != "" && cause.Field != "patch" && slices.ContainsFunc(phrases, says)
}

// GuardsUse reports whether a finalizer holds an object for as long as anything
// uses it. Once deleted, such an object is neither usable nor replaceable.
func GuardsUse(finalizer string) bool {
	return strings.HasSuffix(finalizer, "-protection") || finalizer == "networking.k8s.io/service-cidr-finalizer"
}

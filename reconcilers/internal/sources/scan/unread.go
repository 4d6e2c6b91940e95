package scan

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// maxNamed is how many kinds an error names.
const maxNamed = 3

// An unreadKind is one whose objects are unknown.
type unreadKind struct {
	kind plan.Kind
	err  error
}

// UnreadKinds names the kinds that could not be listed, as RESOURCE.GROUP.
func (r *Result) UnreadKinds() []string {
	var names []string
	for _, unread := range r.unread {
		names = append(names, strings.TrimSuffix(unread.kind.Resource+"."+unread.kind.Group(), "."))
	}
	slices.Sort(names)
	return names
}

// describeGaps gives the value of Gaps.
func (r *Result) describeGaps(undiscovered []error) []error {
	var gaps []error
	if len(r.unread) > 0 {
		gaps = append(gaps, r.unreadGap())
	}
	for _, err := range undiscovered {
		if failure, ok := errors.AsType[*plan.DiscoveryError](err); !ok || !failure.StoresNothing() {
			gaps = append(gaps, &GapError{"discovery failed, so objects may be unchecked: " + err.Error(), err})
		}
	}
	return slices.Clip(gaps)
}

// A GapError is one reason why a scan may have missed objects.
type GapError struct {
	text  string
	cause error
}

func (g *GapError) Error() string { return g.text }
func (g *GapError) Unwrap() error { return g.cause }

func (r *Result) unreadGap() *GapError {
	kinds := r.UnreadKinds()[0]
	if len(r.unread) > 1 {
		var examples []string
		for _, unread := range r.unread[:min(len(r.unread), maxNamed)] {
			examples = append(examples, unread.kind.Resource)
		}
		kinds = fmt.Sprintf("%d kinds (such as %s)", len(r.unread), strings.Join(examples, ", "))
	}
	if i := slices.IndexFunc(r.unread, func(unread unreadKind) bool { return !apierrors.IsForbidden(unread.err) }); i >= 0 {
		return &GapError{fmt.Sprintf("%s could not be read: %v", kinds, r.unread[i].err), r.unread[i].err}
	}
	// The server's own refusal is long, and says nothing more.
	return &GapError{"you may not list " + kinds + "; --object narrows the run to the others", r.unread[0].err}
}

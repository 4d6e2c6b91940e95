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
		gaps = append(gaps, r.unreadError())
	}
	for _, err := range undiscovered {
		if failure, ok := errors.AsType[*plan.DiscoveryError](err); !ok || !failure.StoresNothing() {
			gaps = append(gaps, fmt.Errorf("discovery failed, so objects may be unchecked: %w", err))
		}
	}
	return slices.Clip(gaps)
}

// An unreadError has its own words, since the server's refusal is long and says nothing more.
type unreadError struct {
	text  string
	cause error
}

func (e *unreadError) Error() string { return e.text }
func (e *unreadError) Unwrap() error { return e.cause }

func (r *Result) unreadError() error {
	names := r.UnreadKinds()
	kinds := strings.Join(names[:min(len(names), maxNamed)], ", ")
	if len(names) > maxNamed {
		kinds += ", ..."
	}
	if len(names) > 1 {
		kinds = fmt.Sprintf("%d kinds (%s)", len(names), kinds)
	}
	if i := slices.IndexFunc(r.unread, func(unread unreadKind) bool { return !apierrors.IsForbidden(unread.err) }); i >= 0 {
		return fmt.Errorf("%s could not be read: %w", kinds, r.unread[i].err)
	}
	return &unreadError{"you may not list " + kinds + "; --object narrows the run to the others", r.unread[0].err}
}

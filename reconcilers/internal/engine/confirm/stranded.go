package confirm

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/cluster/kube"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine/apply"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine/judge"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/fieldpath"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/schema"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// Another manager's field is stranded if it is valid only beside one that the manifest changes or drops, as a request
// above a new limit is. Package kinds knows the usual ones. For the rest, and for a CRD's rules, only the server does.

// maxStrandedTries bounds the dry runs for one object.
const maxStrandedTries = 64

// withoutStranded drops those fields of other managers that make the server reject an update, and returns the
// server's answer to that. Each must take a complaint away, and unless none is left in the end, nothing is dropped.
func withoutStranded(ctx context.Context, client *kube.Client, d judge.Decision, rejection error) (judge.Decision, *plan.Live, error) {
	complaints := complaintsOf(rejection)
	// A key of a Secret or ConfigMap needs no other, and may be the only copy of its value.
	if len(complaints) == 0 || !d.Policy.IsAuthored() || d.Rules.Facts.TextMaps != nil {
		return d, nil, rejection
	}
	candidates := strandedCandidates(d, complaints)
	if len(candidates) == 0 {
		return d, nil, rejection
	}
	// A complaint that outlasts all of them is about the manifest itself.
	_, err := apply.TryUpdate(ctx, client, d.Dropping(candidates...))
	if slices.ContainsFunc(complaintsOf(err), func(left metav1.StatusCause) bool { return slices.Contains(complaints, left) }) {
		return d, nil, rejection
	}
	rest := d
	for _, field := range candidates[:min(len(candidates), maxStrandedTries)] {
		less := rest.Dropping(field)
		if schema.Equal(nil, less.Target, rest.Target) {
			continue
		}
		tried, err := apply.TryUpdate(ctx, client, less)
		_, serverFailed := errors.AsType[*kube.ServerError](err)
		switch left := complaintsOf(err); {
		case err == nil:
			return less, tried, nil
		case apply.IsStale(err), serverFailed:
			return d, nil, err
		case len(left) > 0 && len(left) < len(complaints):
			rest, complaints = less, left
		}
	}
	return d, nil, rejection
}

// complaintsOf lists what validation says against an object's fields. It is empty for a refusal by an admission
// policy, which names no field, and for an object that is too large, since making room is not ours to decide.
func complaintsOf(err error) []metav1.StatusCause {
	status, ok := errors.AsType[*apierrors.StatusError](err)
	if !ok || !apierrors.IsInvalid(err) || status.ErrStatus.Details == nil {
		return nil
	}
	causes := status.ErrStatus.Details.Causes
	if slices.ContainsFunc(causes, func(cause metav1.StatusCause) bool {
		return cause.Field == "" || cause.Type == metav1.CauseTypeTooLong || cause.Type == metav1.CauseTypeTooMany
	}) {
		return nil
	}
	return causes
}

// strandedCandidates lists the values that others have added, their parts, and the added structs
// around them. The nearest to a complaint come first, and of those the smallest, so that as little as possible goes.
func strandedCandidates(d judge.Decision, complaints []metav1.StatusCause) []fieldpath.Path {
	var candidates []fieldpath.Path
	listed := map[string]bool{}
	for _, foreign := range d.Foreign() {
		candidates = append(candidates, withParts(d.Rules.Schema.At(foreign.Path), foreign.Path, foreign.Live)...)
		desired := foreign.Path.Reach(d.Want)
		for field := foreign.Path[:len(foreign.Path)-1]; len(field) > desired && !listed[field.String()]; field = field[:len(field)-1] {
			candidates, listed[field.String()] = append(candidates, field), true
		}
	}
	nearness := func(field fieldpath.Path) (most int) {
		for _, complaint := range complaints {
			steps := strings.FieldsFunc(complaint.Field, func(r rune) bool { return r == '.' || r == '[' || r == ']' })
			shared := 0
			for shared < min(len(steps), len(field)) && (field[shared].IsItem || field[shared].Field == steps[shared]) {
				shared++
			}
			most = max(most, shared)
		}
		return most
	}
	slices.SortStableFunc(candidates, func(a, b fieldpath.Path) int { return cmp.Or(nearness(b)-nearness(a), len(b)-len(a)) })
	return candidates
}

// withParts lists a value's own path, and those of the parts that can go by themselves.
func withParts(node *schema.Node, path fieldpath.Path, value any) []fieldpath.Path {
	paths := []fieldpath.Path{path}
	if fields := plan.MapAt(value); !node.IsAtomic() {
		for _, name := range slices.Sorted(maps.Keys(fields)) {
			paths = append(paths, withParts(node.Field(name), path.With(fieldpath.Field(name)), fields[name])...)
		}
	}
	if items, _ := value.([]any); len(node.Keys()) > 0 {
		for i, item := range items {
			paths = append(paths, withParts(node.Item(), path.With(fieldpath.Item(i, item, node.Keys())), item)...)
		}
	}
	return paths
}

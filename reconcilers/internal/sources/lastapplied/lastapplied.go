// Package lastapplied takes the annotation that "kubectl apply" leaves on an
// object as what that object should be. The annotation goes when the object
// does, so a deletion cannot be seen.
package lastapplied

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/deployers"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/kinds"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/objects"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/scan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// Name is the reconciler's name.
const Name = "last-applied"

// A Reconciler wants each applied object that no earlier reconciler wants.
type Reconciler struct {
	// Pick goes by the objects' own namespaces and names.
	Pick    plan.Pick
	Scanner *scan.Scanner
}

func (Reconciler) Name() string { return Name }

// Plans has one plan for each name that the user gave, and one for all other objects.
func (r Reconciler) Plans(ctx context.Context, _ *plan.Cluster, read plan.Reader) ([]plan.Plan, error) {
	found := r.Scanner.Scan(ctx, read)
	if found.Err != nil {
		return nil, found.Err
	}
	rest := plan.Plan{Source: &report.Source{Name: "annotation"}, Recheck: scan.Interval}
	var plans []plan.Plan
	for _, gap := range found.Gaps {
		plans = append(plans, plan.Plan{Err: gap})
	}
	wanted := make([]plan.Object, 0, len(found.Applied))
	for _, applied := range found.Applied {
		if !r.Pick.Takes(applied.Namespace, applied.Name) || read.WantedBy(applied.Ref) != "" {
			continue
		}
		source := &report.Source{Name: strings.TrimPrefix(applied.Namespace+"/"+applied.Name, "/")}
		switch object, err := r.want(ctx, read.On(plan.User), applied); {
		case errors.Is(err, plan.ErrNoAPI):
			hold := fmt.Sprintf("the %s was last applied as %s, which the cluster no longer serves", applied.Kind.Name, applied.APIVersion)
			plans = append(plans, plan.Plan{Source: source, Stages: []plan.Stage{{Skip: hold}}})
		case err != nil:
			plans = append(plans, plan.Plan{Source: source, Err: err})
		case r.Pick.Named(applied.Namespace, applied.Name):
			object.Provenance.Named = r.vouchesFor(applied, found.Applied)
			plans = append(plans, plan.Plan{Source: source, Stages: []plan.Stage{{Objects: []plan.Object{object}}}})
		default:
			wanted = append(wanted, object)
		}
	}
	// All the objects exist, so none has to be written before another.
	rest.Stages = []plan.Stage{{Objects: wanted}}
	return append(plans, rest), nil
}

// vouchesFor does not let a forged annotation profit from having, in another namespace, the name that the user gave.
func (r Reconciler) vouchesFor(object scan.AppliedObject, all []scan.AppliedObject) bool {
	isNamesake := func(other scan.AppliedObject) bool {
		return other.Name == object.Name && other.Namespace != object.Namespace && other.Namespace != "" && r.Pick.Takes(other.Namespace, other.Name)
	}
	return object.Namespace == "" || slices.Contains(r.Pick.Names, object.Namespace+"/"+object.Name) || !slices.ContainsFunc(all, isNamesake)
}

// want reads the annotation only when the engine has read the object. So a repair
// goes by the latest apply, and the annotations need not all be in memory at once.
func (r Reconciler) want(ctx context.Context, view plan.View, applied scan.AppliedObject) (_ plan.Object, err error) {
	ref := applied.Ref
	if applied.APIVersion != ref.Kind.APIVersion {
		if ref.Kind, err = view.Kind(ctx, applied.APIVersion, ref.Kind.Name); err != nil {
			return plan.Object{}, err
		}
	}
	record := &record{r.Scanner, ref.Kind, applied.Text, applied.IsSuspect}
	object := plan.Object{
		Ref: ref, Policy: plan.Record, Want: record.want, Skip: record.isGone,
		Deployer:   plan.Deployer{Manager: deployers.ClientSideApply},
		Provenance: &plan.Provenance{Name: path.Join(Name, ref.Namespace, ref.Name)},
	}
	return object, nil
}

// A record is the annotation of one object.
type record struct {
	scanner *scan.Scanner
	kind    plan.Kind
	// text is the annotation as the scan found it, if that kept it.
	text string
	// isSuspect spares most objects a look at their managedFields.
	isSuspect bool
}

// isGone reports whether the object has been deleted, adopted or applied in another version since the scan.
func (r *record) isGone(live *plan.Live) bool {
	if live == nil {
		return true
	}
	applied := r.scanner.AppliedOf(r.kind, live)
	return applied == nil || applied.APIVersion != r.kind.APIVersion
}

func (r *record) want(live *plan.Live, _ plan.Minter) (plan.Body, error) {
	text := r.text
	if live != nil && r.isSuspect {
		if tool := r.scanner.RewriterOf(r.kind, live); tool != "" {
			return nil, &plan.UnknownError{Why: tool + " has rewritten its last-applied annotation"}
		}
	}
	if live != nil {
		text = live.Text("metadata", "annotations", kinds.LastApplied)
	}
	return objects.FromLastApplied(text)
}

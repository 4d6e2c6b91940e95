package apply

import (
	"context"
	"fmt"
	"slices"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine/compare"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/journal/rescue"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/fieldpath"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/owners"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// save puts an object that is about to be deleted, and its replacement, into a
// rescue file. The file has no path if none could be written.
func (a *action) save(ctx context.Context, replacement plan.Body) *rescue.File {
	file := &rescue.File{Ref: a.Ref, Previous: a.Live, Replacement: replacement}
	if a.Rescue == nil {
		return file
	}
	// For want of more, the server's address identifies it.
	file.Identity, _ = a.Server.Identity(ctx)
	for _, field := range a.LiveOnly() {
		file.Kept = append(file.Kept, field.String())
	}
	a.Rescue.Save(file)
	return file
}

// unfinished returns the file of an earlier re-creation of this absent object; nil if there is none.
func (a *action) unfinished(ctx context.Context) (*rescue.File, error) {
	for _, file := range a.Rescue.Of(a.Ref) {
		identity, err := a.Server.Identity(ctx)
		if file.MayServe(identity) {
			return file, nil
		} else if err != nil {
			return nil, naming(file, err)
		}
	}
	return nil, nil
}

// resume takes up an interrupted re-creation where it ended. It returns what to
// create: what is wanted today, with the values that only the deleted object had.
func (a *action) resume(file *rescue.File) (plan.Body, error) {
	if a.Policy.IsExact() {
		// Such an object is wanted with all that it should have.
		return compare.Creation(a.Object, a.Want), nil
	}
	kept, err := fieldpath.NewSet(file.Kept)
	if err != nil {
		return nil, err
	}
	// The deleted object shows whose guest we are.
	a.Action, a.Live, a.Carried = report.ActionRecreate, file.Previous, slices.Concat(a.Carried, kept)
	a.Rules.Owners = owners.Read(a.Kind, a.Live.ManagedFields)
	if a.Decision, err = minted(a.Decision); err != nil {
		return nil, err
	}
	return a.Replacement(), nil
}

// naming adds to an error where the object can be found.
func naming(file *rescue.File, err error) error {
	if err == nil || file.Path == "" {
		return err
	}
	return fmt.Errorf("%w; the object is saved in %s, and the next run finishes from there", err, file.Path)
}

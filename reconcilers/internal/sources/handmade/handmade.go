// Package handmade names the objects that a person made and nothing accounts for.
package handmade

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/parallel"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/kinds"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/census"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// Name is the reconciler's name.
const Name = "hand-made"

// maxRequests bounds the goroutines that wait for the server.
const maxRequests = 16

// A Reconciler wants nothing, and only warns. It must run after all others.
type Reconciler struct {
	Census *census.Taker
	// Selects picks the objects to name.
	Selects func(plan.Ref) bool
}

func (Reconciler) Name() string { return Name }

func (r Reconciler) Plans(ctx context.Context, _ *plan.Cluster, read plan.Reader) ([]plan.Plan, error) {
	found := r.Census.Take(ctx, read)
	if found.Err != nil {
		return nil, found.Err
	}
	p := plan.Plan{Deployers: maps.Clone(found.Deployers), Recheck: census.Interval}
	// An object that a source wants is counted as that source's.
	isToBeNamed := func(ref plan.Ref, countedAs string) bool {
		reconciler := read.WantedBy(ref)
		if reconciler != "" {
			p.Deployers[countedAs]--
			p.Deployers[reconciler]++
		}
		return reconciler == "" && r.Selects(ref)
	}
	for _, object := range plan.Recall(read, found, func() []census.HandMadeObject { return byDanger(ctx, read.On(plan.User), found.HandMade) }) {
		if isToBeNamed(object.Ref, census.HandMade) {
			p.Warnings = append(p.Warnings, warningOf(object))
		}
	}
	if unrecorded := slices.DeleteFunc(slices.Clone(found.Unrecorded), func(ref plan.Ref) bool { return !isToBeNamed(ref, census.Unknown) }); len(unrecorded) > 0 {
		p.Warnings = append(p.Warnings, noteOfUnrecorded(unrecorded))
	}
	maps.DeleteFunc(p.Deployers, func(_ string, count int) bool { return count == 0 })
	p.Warnings = append(p.Warnings, found.Warnings()...)
	if err := found.DescribeUnlisted(); err != nil {
		p.Warnings = append(p.Warnings, report.Warning{ID: census.WarningUnlisted, Message: "hand-made objects may be overlooked, since " + err.Error()})
	}
	return plan.One(p, nil)
}

// byDanger puts the dangerous first. Metadata shows that a workload sets a field
// such as "privileged" but not to what, so those few are read in full.
func byDanger(ctx context.Context, view plan.View, found []census.HandMadeObject) []census.HandMadeObject {
	sorted := slices.Clone(found)
	var reads parallel.ErrGroup
	reads.SetLimit(maxRequests)
	for i, object := range sorted {
		if object.Danger != kinds.Harmless || !object.MayBePrivileged || object.Kind == plan.Secret {
			continue
		}
		reads.Go(func() error {
			// One that cannot be read stays under suspicion.
			sorted[i].Danger = kinds.Privileged
			if live, _ := view.Get(plan.Guessing(ctx), object.Kind, object.Namespace, object.Name); live != nil {
				sorted[i].Danger = kinds.DangerOf(object.Kind, live.Object)
			}
			return nil
		})
	}
	_ = reads.Wait()
	slices.SortStableFunc(sorted, func(a, b census.HandMadeObject) int { return int(b.Danger - a.Danger) })
	return sorted
}

func warningOf(object census.HandMadeObject) report.Warning {
	warning := report.Warning{
		ID: report.WarningHandMade, Level: report.LevelWarning, Manager: object.Maker, Time: object.Created,
		Object: report.ObjectID{
			Server: object.Server, APIVersion: object.Kind.APIVersion, Kind: object.Kind.Name, Namespace: object.Namespace, Name: object.Name,
		},
		Message: fmt.Sprintf("%s was made by hand with %s at %s", object.Ref, object.Maker, object.Created.Format(time.RFC3339)),
	}
	if object.Danger != kinds.Harmless {
		warning.Level, warning.Message = report.LevelError, warning.Message+", and "+object.Danger.String()
	}
	return warning
}

// maxUnrecorded is how many objects the note on them names.
const maxUnrecorded = 20

func noteOfUnrecorded(refs []plan.Ref) report.Warning {
	var names []string
	for _, ref := range refs[:min(len(refs), maxUnrecorded)] {
		names = append(names, ref.String())
	}
	text := strings.Join(names, ", ")
	if more := len(refs) - len(names); more > 0 {
		text += fmt.Sprintf(" and %d more", more)
	}
	return report.Warning{ID: "MakerUnknown", Level: report.LevelInfo, Message: "no source has these, and the server has no record of who made them: " + text}
}

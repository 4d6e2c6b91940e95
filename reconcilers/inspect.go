package reconcilers

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/inputs/filter"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/journal/repairs"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine/judge"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// Inspect checks one object afresh, and fills in its Foreign and Bodies. One of
// which nothing is wanted, as after its pruning, is in sync and has only a Message.
func (f *Fleet) Inspect(ctx context.Context, cluster string, id report.ObjectID) (report.Object, error) {
	return f.inspect(ctx, cluster, id, nil)
}

// InspectFields is Inspect for some of an object's drifted fields. RepairShown of its result leaves the others as they are.
func (f *Fleet) InspectFields(ctx context.Context, cluster string, id report.ObjectID, fields []string) (report.Object, error) {
	unmarked, err := f.files().Unmarked(ctx, PickOf(cluster, id, fields))
	if err != nil {
		return report.Object{}, err
	}
	object, err := f.inspect(ctx, cluster, id, unmarked)
	object.Unmarked = unmarked
	return object, err
}

func (f *Fleet) inspect(ctx context.Context, cluster string, id report.ObjectID, unmarked []string) (report.Object, error) {
	outcome, err := f.passOver(ctx, cluster, []report.Object{{ObjectID: id, Unmarked: unmarked}}, engine.Request{
		Focus:   func(other report.ObjectID) bool { return other == id },
		Refresh: true,
		Details: engine.Details{Foreign: true, AllBodies: true},
	})
	switch {
	case err != nil:
		return report.Object{}, err
	case len(outcome.Objects) > 0:
		return outcome.Objects[0], nil
	case len(outcome.Errors) > 0:
		return report.Object{}, errors.New(outcome.Reason)
	case len(outcome.Skipped) > 0:
		return report.Object{}, errors.New("it is not among the objects checked: " + outcome.Reason)
	default:
		return report.Object{ObjectID: id, State: report.ObjectInSync, Message: "it is gone as it should be, or no reconciler wants anything of it"}, nil
	}
}

// RepairShown repairs exactly these objects of one cluster, each only if its
// Revision is still the one given. It returns an outcome for each, in order.
// One that has changed meanwhile is still drifted, under a new Revision and
// with its Action, so that it can be shown and sent again.
func (f *Fleet) RepairShown(ctx context.Context, cluster string, shown []report.Object) ([]report.Object, error) {
	byID := make(map[report.ObjectID]*report.Object, len(shown))
	for i := range shown {
		byID[shown[i].ObjectID] = &shown[i]
	}
	vetoed := map[report.ObjectID]engine.Proposal{}
	outcome, err := f.passOver(ctx, cluster, shown, engine.Request{
		Mode:  engine.Repair,
		Focus: func(id report.ObjectID) bool { return byID[id] != nil },
		Veto: func(now engine.Proposal) judge.Reason {
			if then := byID[now.ID]; then.Revision != now.Revision || then.Action != now.Action {
				vetoed[now.ID] = now
				return judge.Reason{Code: report.ReasonNotShown, Detail: "it has changed since it was shown"}
			}
			delete(vetoed, now.ID)
			return judge.Reason{}
		},
	})
	if err != nil {
		return nil, err
	}
	results := make([]report.Object, len(shown))
	for i, then := range shown {
		results[i] = outcomeOf(then, outcome)
		results[i].Unmarked = then.Unmarked
		if now, changed := vetoed[then.ObjectID]; changed && results[i].Revision == now.Revision {
			results[i].Action, results[i].Effect, results[i].Message = now.Action, now.Effect, ""
		}
	}
	return results, nil
}

// outcomeOf also accounts for an object that a pass does not list.
func outcomeOf(shown report.Object, outcome *report.Cluster) report.Object {
	if i := slices.IndexFunc(outcome.Objects, func(o report.Object) bool { return o.ObjectID == shown.ObjectID }); i >= 0 {
		return outcome.Objects[i]
	}
	result := report.Object{Reconciler: shown.Reconciler, ObjectID: shown.ObjectID, State: report.ObjectInSync}
	concerns := func(note report.Note) bool { return note.Reconciler == "" || note.Reconciler == shown.Reconciler }
	for _, notes := range [][]report.Note{outcome.Errors, outcome.Skipped} {
		if i := slices.IndexFunc(notes, concerns); i >= 0 {
			result.State, result.Message = report.ObjectError, notes[i].Message
			break
		}
	}
	return result
}

func (f *Fleet) passOver(ctx context.Context, cluster string, objects []report.Object, request engine.Request) (_ *report.Cluster, err error) {
	if request.Ignore, err = filter.Unmarked(objects...); err != nil {
		return nil, err
	}
	member := f.roster.Current().Member(cluster)
	if member == nil {
		return nil, fmt.Errorf("cluster %s is not in the fleet", cluster)
	}
	outcome := f.pass(ctx, repairs.FromInspect, member, request)
	return &outcome.Cluster, nil
}

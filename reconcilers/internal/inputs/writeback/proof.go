package writeback

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/fleet"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/inputs"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/objects"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// proveKept loads the files as they would be, and checks each cluster whose manifests
// change. The kept fields must be in sync, and nothing else may have begun to drift.
func (s *search) proveKept(ctx context.Context, d draft, kept []*finding, known []engine.Outcome) error {
	next, err := s.Inputs.WithFiles(d.contents())
	if err != nil {
		return fmt.Errorf("the files could not be loaded after the edit: %w", err)
	}
	affected, err := s.affectedBy(next, kept)
	if err != nil {
		return err
	}
	before := map[*fleet.Member]*engine.Outcome{}
	for i, member := range s.members {
		before[member] = &known[i]
	}
	unchecked := slices.DeleteFunc(slices.Clone(affected), func(member *fleet.Member) bool { return before[member] != nil })
	more, err := s.check(ctx, s.Inputs.Engine, unchecked)
	if err != nil {
		return err
	}
	for i, member := range unchecked {
		before[member] = &more[i]
	}
	after, err := s.check(ctx, next.Engine, affected)
	if err != nil {
		return err
	}
	for i, member := range affected {
		if err := compareOutcomes(member, before[member], &after[i], kept); err != nil {
			return err
		}
	}
	return nil
}

// affectedBy lists the clusters that the edit concerns. It fails if a manifest other than the kept ones changes.
func (s *search) affectedBy(next *inputs.Inputs, kept []*finding) (affected []*fleet.Member, _ error) {
	isKept := func(o *objects.Object) bool {
		return slices.ContainsFunc(kept, func(f *finding) bool { return f.Row.Kind == o.Kind && f.Row.Name == o.Name })
	}
	// Clusters share their inputs, each of which is compared once.
	changes := map[string]bool{}
	for i := range s.Survey.Members {
		member := &s.Survey.Members[i]
		concerned := slices.ContainsFunc(kept, func(f *finding) bool { return f.member == member })
		for _, input := range s.Inputs.ManifestsOf(member.Cluster) {
			if _, compared := changes[input.String()]; !compared {
				before, wasBroken := s.Inputs.Catalog().Objects(input)
				after, err := next.Catalog().Objects(input)
				if err != nil && wasBroken == nil {
					return nil, fmt.Errorf("%s could not be loaded after the edit: %w", input, err)
				}
				if other := firstDifference(before, after, isKept); other != nil {
					return nil, fmt.Errorf("the edit would also change %s %s in %s", other.Kind, other.Name, input)
				}
				changes[input.String()] = firstDifference(before, after, func(*objects.Object) bool { return false }) != nil
			}
			concerned = concerned || changes[input.String()]
		}
		if concerned {
			affected = append(affected, member)
		}
	}
	return affected, nil
}

func compareOutcomes(member *fleet.Member, before, after *engine.Outcome, kept []*finding) error {
	if len(after.Objects) == 0 || len(after.Errors) > len(before.Errors) || len(after.Drifts) < after.Summary().Drifted {
		return fmt.Errorf("%s has the same files, and could not be checked against the edit: %s", member.Info.Name, after.Reason)
	}
	for _, row := range after.Objects {
		i := slices.IndexFunc(before.Objects, func(earlier report.Object) bool { return earlier.ObjectID == row.ObjectID })
		if row.State == report.ObjectError && (i < 0 || before.Objects[i].State != row.State) {
			return fmt.Errorf("%s on %s could not be checked against the edit: %s", row.ObjectID, member.Info.Name, row.Message)
		}
	}
	for _, drift := range after.Drifts {
		now, drifted := &finding{Drift: drift, member: member}, map[string]bool{}
		for _, earlier := range before.Drifts {
			for _, field := range fieldsOf(earlier) {
				drifted[field.String()] = drifted[field.String()] || earlier.Row.ObjectID == drift.Row.ObjectID
			}
		}
		var picked []field
		if i := slices.IndexFunc(kept, func(f *finding) bool { return f.member == member && f.Row.ObjectID == drift.Row.ObjectID }); i >= 0 {
			picked = kept[i].picked
		}
		for _, field := range fieldsOf(drift) {
			switch {
			case setOf(picked).Covers(field.path):
				return fmt.Errorf("%s of %s would still differ%s", now.spell(field), now, sharedHint(member, kept))
			case !drifted[field.String()]:
				return errors.New("the edit would make " + now.spell(field) + " of " + now.String() + " drift" + sharedHint(member, kept))
			}
		}
	}
	return nil
}

func sharedHint(member *fleet.Member, kept []*finding) string {
	if slices.ContainsFunc(kept, func(f *finding) bool { return f.member != member }) {
		return "; clusters that share a file must agree, so give one an overlay of its own, or accept the drift"
	}
	return ""
}

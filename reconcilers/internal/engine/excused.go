package engine

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine/compare"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine/judge"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/inputs/config"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/inputs/filter"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/fieldpath"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// Ignore rules and accepted entries keep differences from being drift. This file reports them all the same.

// An excuse is a rule, with the differences that it covers in one object.
type excuse struct {
	rule filter.Ignore
	// entry is nil for an ignore rule.
	entry *config.Accepted
	// unruled is the object's result without any rule, cut down to these differences.
	unruled *result
}

// Names lists those by which an accepted entry may mean the cluster.
func (d Destination) Names() []string {
	c := d.Cluster
	names := []string{d.Info.Name, c.Name, cmp.Or(c.Seed, string(c.System)) + ":" + c.Name}
	if c.System == report.SystemContext {
		// That is the context's own name. Any user of another system's cluster could choose it.
		names = append(names, cmp.Or(c.DisplayName, c.Name))
	}
	return names
}

// takeAccepted keeps the accepted entries that are for this cluster, and gives the judge those that are in force.
func (p *pass) takeAccepted() {
	if len(p.Judge.Accepted) == 0 {
		return
	}
	p.accepted, p.started = p.Judge.Accepted.On(p.destination.Names()...), p.Now()
	if p.Judge.Accepted = p.accepted.At(p.started); p.Details.Drift {
		p.Judge.Accepted = nil
	}
}

// excuses judges an object again without the user's rules, to see what they have hidden.
func (p *pass) excuses(ctx context.Context, o *desired, d judge.Decision) (excuses []excuse) {
	ruled := p.judgeOf(o.Ref)
	met := ruled.Accepted.MetBy(o.Object, d.Live)
	if d.Live == nil || d.Err != nil || len(met) == 0 && len(ruled.Ignore.Paths(o.Object)) == 0 {
		return nil
	}
	unruled := ruled
	unruled.Ignore, unruled.Accepted = nil, nil
	// This only informs, so a read that fails here does not fail the object.
	all := p.supply(ctx, o, d.Case, unruled.Decide)
	stillDrift := map[string]bool{}
	for _, change := range slices.Concat(d.Changes, d.Edits) {
		stillDrift[change.Path.String()] = true
	}
	rest := slices.DeleteFunc(slices.Concat(all.Changes, all.Edits), func(change compare.Difference) bool { return stillDrift[change.Path.String()] })
	for i, rule := range slices.Concat(ruled.Ignore, met.Rules()) {
		paths := filter.Ignores{rule}.Paths(o.Object)
		e := excuse{rule: rule, unruled: &result{desired: o, Decision: all}}
		if i >= len(ruled.Ignore) {
			e.entry = met[i-len(ruled.Ignore)].Entry
		}
		e.unruled.Changes, rest = split(rest, func(change compare.Difference) bool { return paths.Overlaps(change.Path) })
		e.unruled.Unrepairable, all.Unrepairable = split(all.Unrepairable, func(drift judge.Unrepairable) bool {
			field, err := fieldpath.Parse(drift.Path)
			return err == nil && slices.ContainsFunc(field.FindAll(d.Live.Object), paths.Covers)
		})
		if len(e.unruled.Changes)+len(e.unruled.Unrepairable) > 0 {
			excuses = append(excuses, e)
		}
	}
	return excuses
}

func split[T any](all []T, picks func(T) bool) (picked, rest []T) {
	for _, item := range all {
		if picks(item) {
			picked = append(picked, item)
		} else {
			rest = append(rest, item)
		}
	}
	return picked, rest
}

// addExcused lists an object's accepted and ignored differences in its row.
func (p *pass) addExcused(r *result, row *report.Object) {
	for _, e := range r.excuses {
		for _, change := range append(p.changes(e.unruled, e.unruled.Changes, e.unruled.Outcome), unrepairable(e.unruled.Unrepairable)...) {
			if e.entry == nil {
				row.Ignored = append(row.Ignored, report.IgnoredChange{Change: change, Rule: e.rule.String(), Reason: e.rule.Reason})
				continue
			}
			daysLeft := int(e.entry.Until.Sub(p.started) / (24 * time.Hour))
			row.Accepted = append(row.Accepted, report.AcceptedChange{Change: change, Reason: e.rule.Reason, Until: e.entry.Until, DaysLeft: daysLeft})
		}
	}
	if len(row.Accepted) > 0 && row.State == report.ObjectInSync && !row.Repaired {
		row.State = report.ObjectAccepted
	}
}

// reviewAccepted names the entries that have no effect. It returns how long it is until the next one expires; zero for never.
func (p *pass) reviewAccepted(n *notes, runs []*reconcilerRun) (next time.Duration) {
	if len(p.accepted) == 0 || p.Mode == Render || p.Details.Drift {
		return 0
	}
	used := map[*config.Accepted]bool{}
	for _, o := range selected(runs...) {
		for _, e := range o.run.reported(o).excuses {
			used[e.entry] = true
		}
	}
	named := p.namedByAccepted(runs)
	sawAll := p.Focus == nil && len(p.Objects) == 0 && len(n.errors)+len(n.skipped) == 0
	for _, a := range p.accepted {
		field := a.Entry.Field
		subject := report.ObjectID{Kind: field.Kind.Value, Namespace: field.Namespace.Value, Name: field.Name.Value}.String() + " " + field.Paths[0].Value
		warn := func(id string, level report.Level, problem string) {
			n.warn("", []report.Warning{{ID: id, Level: level, Message: fmt.Sprintf("%s, for %s, %s", a, subject, problem)}})
		}
		if a.HasExpired(p.started) {
			warn(report.WarningAcceptedExpired, report.LevelWarning, "has expired (until "+config.SpellUntil(a.Entry.Until)+"): "+a.Reason)
			continue
		}
		left := a.Entry.Until.Sub(p.started)
		if next = min(left, cmp.Or(next, left)); used[a.Entry] {
			continue
		}
		isInScope := p.Namespace == "" || p.Namespace == field.Namespace.Value
		if why := whyUnused(named[a.Entry], sawAll && isInScope); why != "" {
			warn(report.WarningAcceptedUnused, report.LevelInfo, "matches nothing: "+why)
		}
	}
	return next
}

// namedByAccepted returns the first object that each entry names.
func (p *pass) namedByAccepted(runs []*reconcilerRun) map[*config.Accepted]*desired {
	named := map[*config.Accepted]*desired{}
	for o := range allObjects(runs) {
		for _, a := range p.acceptedFor(o.Ref) {
			if named[a.Entry] == nil && a.AppliesTo(o.Object) {
				named[a.Entry] = o
			}
		}
	}
	return named
}

// whyUnused is empty if the pass has not looked at an entry's object, which is nil if no source has it.
func whyUnused(o *desired, sawAll bool) string {
	switch {
	case o == nil && sawAll:
		return "no source has such an object, or it has no drift"
	case o == nil || !o.selected || o.run.reported(o).err() != nil:
		return ""
	default:
		return "the field has another value now, or would be no drift anyway"
	}
}

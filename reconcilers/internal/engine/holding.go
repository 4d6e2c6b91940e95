package engine

import (
	"context"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine/compare"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine/confirm"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine/holds"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine/judge"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine/mask"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/kinds"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// The rules of package holds take data and send no request. This file gathers that data, and applies their verdict.

// withHolds takes from a decision what must not be written. local is the same decision before its dry run.
func (p *pass) withHolds(ctx context.Context, o *desired, local, confirmed judge.Decision) judge.Decision {
	if confirmed.Action == "" && !isBlocked(confirmed) {
		return confirmed
	}
	d := asUpdate(local, confirmed)
	verdict := p.checkHolds(ctx, o, d, origin{})
	if !verdict.Holds() {
		return confirmed
	} else if verdict.Fields == nil {
		return d.Holding(verdict.Hold)
	}
	local = local.Carrying(verdict.Fields)
	rest := local
	if rest.Differs {
		rest = p.confirm(ctx, o, local)
	}
	switch {
	case rest.Err != nil, confirm.IsOutdated(rest):
		return rest
	case len(rest.Changes) == 0, apierrors.IsInvalid(rest.Doubt), p.checkHolds(ctx, o, asUpdate(local, rest), origin{}).Holds():
		// Nothing else differs, or that cannot be written without what is held.
		return d.Holding(verdict.Hold)
	}
	d.Changes = slices.DeleteFunc(slices.Clone(d.Changes), func(change compare.Difference) bool { return !verdict.Fields.Covers(change.Path) })
	if rest.Held = &d; !isBlocked(rest) {
		rest.Reason = judge.Reason{Code: verdict.Reason, Detail: verdict.Message}
	}
	return rest
}

// isBlocked reports whether an immutable field is in the way of an update. That may be the field that is held.
func isBlocked(d judge.Decision) bool {
	return d.Reason.Code == report.ReasonNeedsRecreate || d.Reason.Code == report.ReasonNeverRecreated
}

// asUpdate gives a decision only the changes that its source asks for. Those of a re-creation include all that others have added.
func asUpdate(local, confirmed judge.Decision) judge.Decision {
	if isBlocked(confirmed) || confirmed.Action == report.ActionRecreate {
		confirmed.Changes, confirmed.Expected = local.Changes, nil
	}
	return confirmed
}

// checkHolds reads what the rules need to know of a write. A read that fails holds the write.
func (p *pass) checkHolds(ctx context.Context, o *desired, d judge.Decision, from origin) holds.Verdict {
	if !holds.Cover(o.Object) {
		return holds.Check(holds.Write{Decision: d}, nil)
	}
	w := holds.Write{Decision: d, Neighbour: from.standIn, Listing: from.listing, Replacement: from.replacement}
	w.UnmarkedAccount = p.unmarkedAccount(ctx, o, d)
	w = p.withProof(ctx, o, w)
	if holds.CreatesAccount(d) {
		w.InheritedRights = inheritedRights(ctx, o, d.Want, o.Name)
	}
	if !p.lifted().Lifts(report.ReasonControllerWrite) {
		w.Earlier = earlierVersions(ctx, o, w)
	}
	if tool, marked := holds.DeployerOf(w); tool != nil && !p.lifted().Lifts(report.ReasonPaused) {
		w.Pause = p.pauseOf(ctx, o, tool, marked)
	}
	switch {
	case p.lifted().Lifts(report.ReasonIrreversible):
	case d.Action == report.ActionRecreate && p.CanRescue != nil:
		w.RescueErr = p.CanRescue()
	case d.Action == report.ActionUpdate && p.CanKeepSecrets != nil:
		secrets := mask.New(o.Object, d.Live.Object, d.Outcome())
		w.SecretsLost = slices.DeleteFunc(slices.Clone(d.Changes), func(change compare.Difference) bool {
			return kinds.IsBlank(change.Live) || !secrets.Hides(change.Path, change.Live)
		})
		if len(w.SecretsLost) > 0 {
			w.JournalErr = p.CanKeepSecrets()
		}
	}
	return holds.Check(w, p.lifted())
}

func (e *Engine) lifted() holds.Lifted {
	if e.IncludePaused {
		return append(slices.Clip(e.Allow), report.ReasonPaused)
	}
	return e.Allow
}

// holdForSource applies the source's hold to a write. It also replaces advice to use --prune
// or --allow, which would mislead where the source's hold would then stop the write.
func (p *pass) holdForSource(r *result) {
	isWrite := r.Action != "" || r.Reason.Code == report.ReasonNeedsPrune && r.Hold != nil
	if !isWrite && !slices.Contains(holds.Allowable, r.Reason.Code) {
		return
	}
	if hold := p.sourceHold(r); isWrite && hold.Holds() || hold.Reason == report.ReasonRefused {
		r.Decision = r.Holding(hold)
	}
}

// sourceHold is why an object must not be written whatever its drift, by its source's word or its cluster's.
func (p *pass) sourceHold(r *result) plan.Hold {
	given := []plan.Hold{r.desired.plan.Hold}
	if r.Hold != nil {
		given = append(given, r.Hold(r.Live))
	}
	if p.cluster.Paused != "" {
		given = append(given, plan.Hold{Reason: report.ReasonPaused, Message: p.cluster.Paused})
	}
	for _, hold := range given {
		if hold.Holds() && !p.lifted().Lifts(hold.Reason) {
			return hold
		}
	}
	return plan.Hold{}
}

// maxEarlier bounds how far back the write that removed a field is looked for. A rollout writes a status a dozen times.
const maxEarlier = 32

// earlierVersions reads as many of an object's earlier versions as the rules need, and etcd still has.
func earlierVersions(ctx context.Context, o *desired, w holds.Write) []*plan.Live {
	for version := w.Live; len(w.Earlier) < maxEarlier && holds.NeedsEarlier(w); w.Earlier = append(w.Earlier, version) {
		client, err := o.server.Client(ctx)
		if err != nil {
			break
		}
		if version = client.Earlier(ctx, o.Kind, version); version == nil {
			break
		}
	}
	return w.Earlier
}

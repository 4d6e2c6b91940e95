package engine

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine/compare"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine/confirm"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine/holds"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine/judge"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine/mask"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/deployers"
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
	w := holds.Write{Decision: d, Neighbour: from.standIn, Listing: from.listing, UnmarkedAccount: p.unmarkedAccount(ctx, o, d)}
	if holds.CreatesAccount(d) {
		w.InheritedRights = p.inheritedRights(ctx, o, d.Want, o.Name)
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

// unmarkedAccount returns a ServiceAccount that a write would put a workload under, and that is not known to be of the same record.
func (p *pass) unmarkedAccount(ctx context.Context, o *desired, d judge.Decision) string {
	for _, name := range holds.NewAccounts(d) {
		if o.Namespace == "" {
			return name
		}
		account, err := p.reads.View(o.server).Get(ctx, plan.ServiceAccount, o.Namespace, name)
		listed := o.run.objects[identify(plan.ServiceAccount.On(o.Server, o.Namespace, name), false)]
		willBeCreated := account == nil && listed != nil && listed.plan == o.plan && p.inheritedRights(ctx, o, d.Want, name) == ""
		isMarked := account != nil && deployers.HaveOneOwner(d.Want, account.Object)
		if err != nil || !willBeCreated && !isMarked {
			return name
		}
	}
	return ""
}

// inheritedRights names a binding that waits for a missing ServiceAccount of an object's namespace, and
// lacks the marks of the record that wants the object. It is empty if there is none.
func (p *pass) inheritedRights(ctx context.Context, o *desired, marked plan.Body, account string) string {
	for _, kind := range []plan.Kind{plan.ClusterRoleBinding, plan.RoleBinding} {
		// A binding in any namespace may name the account.
		bindings, err := o.server.List(ctx, plan.Query{Kind: kind})
		if err != nil {
			return fmt.Sprintf("a %s may be waiting to give it rights, which cannot be found out (%v)", kind.Name, err)
		}
		for _, binding := range bindings {
			if kinds.BindsAccount(binding, o.Namespace, account) && !deployers.HaveOneOwner(marked, binding.Object) {
				return fmt.Sprintf("it would get the rights of %s, which is not known to be its record's", kind.On(o.Server, binding.GetNamespace(), binding.GetName()))
			}
		}
	}
	return ""
}

// pauseOf says how the tool that deploys an object is paused; empty if it is not.
func (p *pass) pauseOf(ctx context.Context, o *desired, tool *deployers.Tool, marked *plan.Live) string {
	driver := tool.DriverOf(marked)
	if driver == nil {
		return ""
	}
	// "local" is what Fleet calls the cluster that it runs in.
	clusters := map[plan.Server]string{o.Server: "local"}
	if _, managed := p.cluster.Routes[plan.Management]; managed && driver.Remote && o.Server == plan.User {
		clusters[plan.Management] = path.Base(p.cluster.Name)
	}
	for server, cluster := range clusters {
		found, err := p.view(&p.reads, server).List(ctx, driver.Query)
		switch {
		case errors.Is(err, plan.ErrNoAPI):
		case err != nil && tool.GitOps && !p.lifted().Lifts(report.ReasonOtherDeployer):
			// The write is held either way, and the other hold says more.
		case err != nil:
			return tool.MayBePaused(err)
		}
		for _, object := range found {
			if why := driver.PausedBy(object, cluster); why != "" {
				return why
			}
		}
	}
	return ""
}

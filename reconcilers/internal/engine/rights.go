package engine

import (
	"context"
	"fmt"
	"slices"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine/holds"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine/judge"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/deployers"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/kinds"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/schema"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// This file reads the ServiceAccounts and bindings that the hold "access" goes by.

// unmarkedAccount returns a ServiceAccount that a write would put a workload under, and that is not known to be of the same record.
func (p *pass) unmarkedAccount(ctx context.Context, o *desired, d judge.Decision) string {
	for _, name := range holds.NewAccounts(d) {
		if o.Namespace == "" {
			return name
		}
		account, err := p.reads.View(o.server).Get(ctx, plan.ServiceAccount, o.Namespace, name)
		listed := o.run.objects[identify(plan.ServiceAccount.On(o.Server, o.Namespace, name), false)]
		willBeCreated := account == nil && listed != nil && listed.plan == o.plan && inheritedRights(ctx, o, d.Want, name) == ""
		isMarked := account != nil && deployers.HaveOneOwner(d.Want, account.Object)
		if err != nil || !willBeCreated && !isMarked {
			return name
		}
	}
	return ""
}

// inheritedRights names a binding that waits for a missing ServiceAccount of an object's namespace, and
// lacks the marks of the record that wants the object. It is empty if there is none.
func inheritedRights(ctx context.Context, o *desired, marked plan.Body, account string) string {
	bindings, err := bindingsOf(ctx, o, account)
	if err != nil {
		return fmt.Sprintf("a binding may be waiting to give it rights, which cannot be found out (%v)", err)
	}
	for _, b := range bindings {
		if !deployers.HaveOneOwner(marked, b.live.Object) {
			return fmt.Sprintf("it would get the rights of %s, which is not known to be its record's", b.ref)
		}
	}
	return ""
}

// withProof looks for what shows that the record of a write is Helm's. Earlier revisions are slow to read, so they come last.
func (p *pass) withProof(ctx context.Context, o *desired, w holds.Write) holds.Write {
	w.UnprovenRights = p.unprovenRights(ctx, o, w)
	if !holds.LacksProof(w) || o.History == nil || o.History.Earlier == nil {
		return w
	}
	// Without them, or if some lack the object, the write stays held.
	earlier, err := o.History.Earlier(ctx, p.reads.View(o.server), o.Ref)
	if err != nil || len(earlier) != len(o.Provenance.Revised) {
		return w
	}
	for w.Unchanged < len(earlier) && schema.Equal(nil, earlier[w.Unchanged], w.Given) {
		w.Unchanged++
	}
	w.UnprovenRights = p.unprovenRights(ctx, o, w)
	return w
}

// unprovenRights names the rights of a ServiceAccount that a write would use. It is empty if
// the accounts have none, or if each account or one of its bindings proves the record.
func (p *pass) unprovenRights(ctx context.Context, o *desired, w holds.Write) string {
	if o.Namespace == "" {
		return ""
	}
	for _, name := range holds.AccountsToProve(w) {
		account, readErr := p.reads.View(o.server).Get(ctx, plan.ServiceAccount, o.Namespace, name)
		if holds.Proves(w, plan.ServiceAccount, account) {
			continue
		}
		bindings, listErr := bindingsOf(ctx, o, name)
		if name == kinds.DefaultAccount {
			// What an administrator grants to this account is meant for any Pod of the namespace. What a release grants is not.
			bindings = slices.DeleteFunc(bindings, func(b binding) bool { return !deployers.HaveOneOwner(w.Want, b.live.Object) })
		}
		switch {
		case slices.ContainsFunc(bindings, func(b binding) bool { return holds.Proves(w, b.ref.Kind, b.live) }):
		case len(bindings) > 0:
			return fmt.Sprintf("it has the rights of %s", bindings[0].ref)
		case name == kinds.DefaultAccount:
		case readErr != nil, listErr != nil:
			return fmt.Sprintf("the rights of the ServiceAccount %s cannot be read", name)
		case account != nil && kinds.DangerOf(plan.ServiceAccount, account.Object) != kinds.Harmless:
			return fmt.Sprintf("it has the identity of the ServiceAccount %s", name)
		}
	}
	return ""
}

type binding struct {
	ref  plan.Ref
	live *plan.Live
}

// bindingsOf finds the bindings that name a ServiceAccount of an object's namespace. After an error, there may be more.
func bindingsOf(ctx context.Context, o *desired, account string) (found []binding, failure error) {
	for _, kind := range []plan.Kind{plan.ClusterRoleBinding, plan.RoleBinding} {
		// A binding in any namespace may name the account.
		all, err := o.server.List(ctx, plan.Query{Kind: kind})
		if err != nil {
			failure = err
		}
		for _, live := range all {
			if kinds.BindsAccount(live, o.Namespace, account) {
				found = append(found, binding{kind.On(o.Server, live.GetNamespace(), live.GetName()), live})
			}
		}
	}
	return found, failure
}

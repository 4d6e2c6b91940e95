package judge

import (
	"slices"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine/compare"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/deployers"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/kinds"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/owners"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// Guest reports whether we are a guest on the object, and whose. We are its
// deployer if we created it or an ApplySet claims it. The deployer is the zero
// value if no entry in managedFields shows one.
func (d Decision) Guest() (of plan.Deployer, guest bool) {
	if !d.Policy.IsAuthored() || d.Claimed || d.Status {
		return plan.Deployer{}, false
	}
	roles, record := d.Rules.Additions.Roles, d.Rules.Owners
	if d.Policy.IsDerived() {
		// Whoever deployed the object would drop the patch's fields on its next apply.
		return d.Deployer, true
	}
	if d.Policy.IsGuest() {
		return d.recordedDeployer(), true
	}
	if controller := record.GitOpsDeployer(); controller != nil {
		return controller.AsDeployer(), true
	}
	switch deployer := record.Deployer(roles, d.Want); {
	case len(record.All()) == 0:
		return d.Deployer, d.Deployer != plan.Deployer{}
	case deployer == nil:
		return plan.Deployer{}, true
	case deployer.IsOurs() || !roles.Deploys(deployer):
		// One who only creates or updates objects meets no conflict, and drops no field by ownership.
		return plan.Deployer{}, false
	default:
		return deployer.AsDeployer(), true
	}
}

// recordedDeployer prefers the live object's word, since a record may not say under which name its tool writes.
func (d Decision) recordedDeployer() plan.Deployer {
	roles, record := d.Rules.Additions.Roles, d.Rules.Owners
	isRelease := deployers.ReleaseOf(plan.NewLive(d.Want)) != deployers.Release{}
	if holder := record.MarkHolder(roles); holder != nil && isRelease {
		return holder.AsDeployer()
	}
	deployer := record.Deployer(roles, d.Want)
	if deployer != nil && !deployer.IsOurs() && (d.Deployer == plan.Deployer{} || deployer.Name == d.Deployer.Manager) {
		return deployer.AsDeployer()
	}
	return d.Deployer
}

// HandBack says what becomes of the ownership of the fields that a repair writes.
func (d Decision) HandBack() owners.HandBack {
	h := owners.HandBack{Ours: d.Manager, Roles: d.Rules.Additions.Roles, Schema: d.Rules.Schema, Want: d.Want, Spared: d.Rules.Ignore, Former: d.FormerOwners}
	h.Deployer, h.Guest = d.Guest()
	// All of a patched object is wanted, though most of it is rightly somebody else's.
	h.OursAlone = d.Policy.IsDerived()
	for _, spared := range d.Spared {
		if spared.Why == compare.Filled {
			h.Spared = append(slices.Clip(h.Spared), spared.Path.Pattern())
		}
		if spared.Why != compare.Harmless && spared.Writer != nil && !spared.Writer.IsOurs() {
			h.Loans = append(h.Loans, owners.Loan{Path: spared.Path, Holder: spared.Writer})
		}
	}
	if d.Live == nil || d.Action == report.ActionRecreate {
		// A new object got its ignored fields from us too.
		h.Spared = nil
	}
	return h
}

// owesFields reports whether an earlier repair as a guest, or an undo, has ended before it handed its fields back.
func (d Decision) owesFields() bool {
	isOurs := func(manager *owners.Manager) bool { return manager.Name == d.Manager }
	if d.FormerOwners != nil {
		return len(d.Unrepairable) == 0 && slices.ContainsFunc(d.Rules.Owners.All(), isOurs)
	}
	if !d.compared() || !d.Policy.IsAuthored() || d.Claimed || !owners.MayHold(d.Live.ManagedFields, d.Manager) ||
		d.Policy.IsFromFiles() && owners.MayHoldAnchor(d.Live.ManagedFields) {
		return false
	}
	deployer, guest := d.Guest()
	return guest && (deployer != plan.Deployer{} || d.Policy.IsGuest()) && slices.ContainsFunc(d.Rules.Owners.All(), isOurs)
}

// CoOwner returns a person who shares a desired field of a release that Helm applies
// on the server; nil if none does. Helm's next change of that field would conflict.
func (d Decision) CoOwner() *owners.Manager {
	if d.Provenance == nil || !d.Deployer.Applies || !d.compared() || !d.Rules.Additions.Roles.MayHoldPerson(d.Live.ManagedFields) {
		return nil
	}
	h := d.HandBack()
	// The GitOps controllers force their applies.
	if tool := deployers.ByManager(h.Deployer.Manager, true); !h.Deployer.Applies || tool != nil && tool.GitOps {
		return nil
	}
	if _, changes := h.Rewrite(d.Live); !changes {
		return nil
	}
	return h.CoOwner(d.Rules.Owners, d.Live)
}

// lastApplied returns the body of the last client-side apply, where that is the
// deployer's record of an earlier manifest; otherwise nil.
func lastApplied(c Case, record *owners.Record, roles owners.Roles, want plan.Body) plan.Body {
	applied := record.LastApplied(c.Live, roles, want)
	if applied == nil {
		return nil
	}
	return compare.Normalize(c.Object, applied, nil)
}

// NeedsFootprint reports whether a write must leave a record of the manifest's
// fields. Where last-applied is kept true and can be trusted, it is that record,
// but it cannot show that a null was stored.
func (d Decision) NeedsFootprint() bool {
	annotations := plan.MapAt(d.LiveBody(), "metadata", "annotations")
	return annotations[kinds.Footprint] != nil || annotations[kinds.LastApplied] == nil || d.Claimed ||
		compare.MayStoreNulls(d.Object, d.Want) || !d.Rules.Owners.IsKubectls(d.Rules.Additions.Roles, d.Want)
}

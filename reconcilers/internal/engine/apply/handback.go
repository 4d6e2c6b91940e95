package apply

import (
	"cmp"
	"context"
	"time"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/deployers"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/owners"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

const (
	// handBackTimeout bounds a hand-back, which goes on after Ctrl-C.
	handBackTimeout = 15 * time.Second
	// maxHandBacks allows for controllers, which write a status as soon as they see the repair.
	maxHandBacks = 10
	// maxHistory bounds how many earlier states of an object are searched for its deployer.
	maxHistory = 8
)

// handBack gives the fields that a repair has written to those who should own
// them. It takes a patch of its own, since the server gives every changed field
// to the manager of the request. That patch moves no generation.
func (a *action) handBack(ctx context.Context) error {
	h := a.HandBack()
	if a.Live == nil && a.Neighbours.Deployer != (plan.Deployer{}) {
		h.Guest, h.Deployer = true, a.Neighbours.Deployer
	}
	if a.DryRun || !h.Guest && len(h.Loans) == 0 && h.Former == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), handBackTimeout)
	defer cancel()
	if h.Guest && (h.Deployer == plan.Deployer{} || a.Policy.IsFromFiles() && h.Deployer.Manager == deployers.ClientSideApply && a.Rules.Owners.HasLostItsCreator()) {
		// kubectl may be a person's, who has applied a file over the deployer's object.
		h.Deployer = cmp.Or(a.formerDeployer(ctx), h.Deployer)
	}
	live := a.Live
	if len(a.mutations) > 0 {
		live = a.mutations[len(a.mutations)-1].After
	}
	if h.Guest && a.Policy.IsFromFiles() && !outranksHelm(h.Deployer) {
		h.Recorded = a.Recorded(live)
	}
	var err error
	for range maxHandBacks {
		if err = a.rewriteOwners(ctx, h, live); !IsStale(err) {
			break
		}
		uid := live.GetUID()
		if live, err = a.client.Get(ctx, a.Kind, a.name()); err != nil || live == nil || live.GetUID() != uid {
			break
		}
		err = ErrStale
	}
	if err != nil && !isGone(err, a.Name) {
		return &HandBackError{Deployer: h.Deployer.Manager, Err: err}
	}
	return nil
}

// outranksHelm reports whether a deployer is one that may have adopted the object, so that Helm's marks on it are left over.
func outranksHelm(deployer plan.Deployer) bool {
	tool := deployers.ByManager(deployer.Manager, deployer.Applies)
	return tool != nil && tool.GitOps && !tool.UsesHelm
}

// A HandBackError says that an object is repaired, but that we still own what we wrote.
type HandBackError struct {
	Deployer string
	Err      error
}

func (e *HandBackError) Error() string {
	return "it is repaired, but its fields are not handed back to " + cmp.Or(e.Deployer, "their owners") + "; run again to finish: " + e.Err.Error()
}

func (e *HandBackError) Unwrap() error { return e.Err }

func (a *action) rewriteOwners(ctx context.Context, h owners.HandBack, live *plan.Live) error {
	entries, changed := h.Rewrite(live)
	if !changed {
		return nil
	}
	var managedFields any = entries
	if len(entries) == 0 {
		// The server takes an empty list for no change, and this for none.
		managedFields = []plan.Body{{}}
	}
	request := a.request(false)
	request.RejectUnknownFields = false
	return a.mutate(ctx, Mutation{Verb: report.ActionUpdate, OwnersOnly: true, Before: live, Desired: live.Object}, func() (*plan.Live, error) {
		return a.client.Patch(ctx, request, live, plan.Body{"metadata": plan.Body{"managedFields": managedFields}})
	})
}

// formerDeployer looks for the deployer in the object's earlier states. Its entry is
// gone once a person has overwritten all that it owned, as in a ConfigMap with one
// key. The server keeps those states for some minutes; later the deployer stays unknown.
func (a *action) formerDeployer(ctx context.Context) plan.Deployer {
	roles, state := a.Rules.Additions.Roles, a.Live
	for i := 0; i < maxHistory && state != nil; i++ {
		if state = a.client.Earlier(ctx, a.Kind, state); state != nil {
			deployer := owners.Read(a.Kind, state.ManagedFields).Deployer(roles, a.Want)
			if deployer != nil && !deployer.IsOurs() && roles.Deploys(deployer) {
				return deployer.AsDeployer()
			}
		}
	}
	return plan.Deployer{}
}

package holds

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine/compare"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine/judge"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/deployers"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/fieldpath"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/kinds"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/owners"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// DeployerOf returns the tool that deploys what files are about to change, and an object
// that has its marks. The tool is nil if none is known, or if the write is from a record.
func DeployerOf(w Write) (*deployers.Tool, *plan.Live) {
	if w.Listing != nil {
		return w.Listing.Tool, w.Listing.Marked
	}
	object := w.deployed()
	if object == nil || !w.Policy.IsFromFiles() {
		return nil, nil
	}
	return deployers.Of(deployers.MetadataOf(object.Live)), object.Live
}

// paused spares a hot fix that somebody has made while the deployer is told to stay away.
func paused(w Write) finding {
	if w.Pause != "" {
		return finding{why: w.Pause}
	}
	tool, _ := DeployerOf(w)
	if tool == nil {
		return finding{}
	}
	if key := cmp.Or(tool.PauseMark(w.LiveBody()), tool.PauseMark(w.Want)); key != "" {
		return finding{why: fmt.Sprintf("%s tells %s to leave it alone", key, tool.Title)}
	}
	if tool.OptsOut(w.LiveBody()) || tool.OptsOut(w.Want) {
		return finding{why: "it has opted out of the drift detection of " + tool.Title}
	}
	return finding{}
}

// deployedByGitOps keeps files off what a controller renders itself, with variables and patches that the files lack.
func deployedByGitOps(w Write) finding {
	if tool, _ := DeployerOf(w); tool != nil && tool.GitOps {
		return finding{why: tool.Title + " deploys it, perhaps not as these files say"}
	}
	return finding{}
}

// superseded keeps an abandoned record off what another tool has taken over, and from bringing back what that has pruned.
func superseded(w Write) finding {
	object := w.deployed()
	if w.Provenance == nil || object == nil {
		return finding{why: w.Replacement}
	}
	if successor := Successor(*object); successor != nil {
		subject := "it"
		if w.Live == nil {
			subject = "the record's other objects"
		}
		return finding{why: fmt.Sprintf("%s has deployed %s since the record was made", titleOf(successor), subject)}
	}
	if w.Live == nil {
		return finding{}
	}
	record := recordOf(w.Decision)
	return someOf(w.Changes, "another deployer has set a field since the record was made", func(change compare.Difference) bool {
		writer := w.Author(change)
		return writer != nil && record.roles.Of(writer) == owners.Deployer && record.isFollowedBy(writer)
	})
}

func titleOf(manager *owners.Manager) string {
	if tool := manager.Tool(); tool != nil {
		return tool.Title
	}
	return manager.Name
}

// Successor returns the manager that has deployed a live object since its record was made; nil if none has.
func Successor(d judge.Decision) *owners.Manager {
	record := recordOf(d)
	for _, manager := range record.writers.All() {
		if record.isFollowedBy(manager) && record.isDeployedBy(manager) {
			return manager
		}
	}
	return nil
}

// appLabel names the application that a chart deploys, whatever the release is called.
const appLabel = "app.kubernetes.io/name"

// Replacer returns the tool that has made another object of the same kind and namespace since a record
// was made, if that may stand in for the missing one; otherwise nil. want is the missing one's body.
func Replacer(missing *plan.Object, want plan.Body, other *plan.Live) *deployers.Tool {
	tool, desired := deployers.Of(deployers.MetadataOf(other)), plan.NewLive(want)
	isNewer := !other.GetCreationTimestamp().Time.Before(missing.Provenance.Recorded)
	if tool == nil || tool == deployers.Kubectl || !isNewer || deployers.HaveOneOwner(want, other.Object) {
		return nil
	}
	// Releases often share a namespace, so one more from the same tool says nothing unless it is of the same application.
	isOneMoreRelease := tool == deployers.Helm || tool == deployers.ByManager(missing.Deployer.Manager, missing.Deployer.Applies)
	app := desired.Text("metadata", "labels", appLabel)
	isSameApp := app != "" && app == other.Text("metadata", "labels", appLabel)
	if isOneMoreRelease && !isSameApp {
		return nil
	}
	return tool
}

// A record is the decision on an object that a record desires, with who has written to it.
type record struct {
	judge.Decision
	writers *owners.Record
	roles   owners.Roles
	made    time.Time
}

func recordOf(d judge.Decision) record {
	r := record{d, cmp.Or(d.Rules.Owners, owners.Read(d.Kind, d.Live.ManagedFields)), d.Rules.Additions.Roles, d.Provenance.Recorded}
	if r.made.IsZero() {
		for _, manager := range r.writers.All() {
			if r.isOwn(manager) && manager.Time.After(r.made) {
				r.made = manager.Time
			}
		}
	}
	return r
}

// isOwn reports whether a manager is that of the tool which made the record.
func (r record) isOwn(manager *owners.Manager) bool {
	owns := func(annotation string) bool {
		return slices.Contains(r.writers.Of(fieldpath.Fields("metadata", "annotations", annotation)), manager)
	}
	tool, own := manager.Tool(), deployers.ByManager(r.Deployer.Manager, r.Deployer.Applies)
	switch {
	case own == deployers.Kubectl:
		// kubectl apply takes any field manager.
		return owns(kinds.LastApplied)
	case manager.Name == r.Deployer.Manager, tool != nil && tool == own:
		return true
	case own != nil && !own.UsesHelm:
		return false
	case tool != nil && tool.GitOps:
		return tool.UsesHelm
	default:
		// Any program can have Helm built in, and a release can pass from one to the next.
		return tool != nil && tool.UsesHelm || owns(deployers.ReleaseNameKey)
	}
}

// isFollowedBy reports whether another client has written since the record was made. People
// and we do not count. Times are in seconds, and a tie counts, since holding a write does no harm.
func (r record) isFollowedBy(manager *owners.Manager) bool {
	isOther := manager.Subresource == "" && !manager.IsOurs() && !r.roles.ByHand(manager) && !r.isOwn(manager)
	// The server gives no time to an apply that changed nothing, as when an object is adopted as it is.
	isUndated := manager.Applies() && manager.Time.IsZero()
	return isOther && (isUndated || !manager.Time.Before(r.made))
}

// isDeployedBy tells a manager that has deployed the object from one that has only added to it, or set a field.
func (r record) isDeployedBy(manager *owners.Manager) bool {
	if tool := manager.Tool(); tool != nil && tool.GitOps {
		// One that adopts an object as it is may own nothing but its marks.
		return true
	}
	if !r.roles.Deploys(manager) {
		return false
	}
	owned, total := r.writers.Share(manager, r.Want)
	if r.roles.Of(manager) == owners.Deployer {
		return owned > 0
	}
	// Controllers use server-side apply too, but send only what they set. An unknown
	// deployer, such as a cloud's add-on manager, also sends what it leaves as it was.
	changed := 0
	for _, change := range r.Changes {
		if r.Author(change) == manager {
			changed++
		}
	}
	return !kinds.Of(r.Kind).Confidential && 2*owned > total && owned > changed
}

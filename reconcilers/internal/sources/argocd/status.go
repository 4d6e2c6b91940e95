package argocd

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

const (
	// defaultRefresh is how often Argo CD looks at Git, unless its settings say otherwise.
	defaultRefresh = 3 * time.Minute
	// patience is how long it may take beyond two such intervals.
	patience = 30 * time.Minute

	noSelfHeal = "self-heal is off"
)

// underWay are the phases of a sync that has not ended.
var underWay = []string{"Running", "Terminating"}

func (a *application) isPaused() bool {
	paused, _ := strconv.ParseBool(a.Annotations[skipReconcile])
	return paused
}

// whyIdle says why Argo CD is not undoing even the drift that it sees; empty if it is.
// The message of a condition is never quoted, since it may have a Secret's value.
func (d *draft) whyIdle() string {
	switch {
	case d.isPaused():
		return "it has the annotation " + skipReconcile
	case d.clusterPaused:
		return "its cluster's Secret has the annotation " + skipReconcile
	case d.isStuck():
		return "a sync has been running since " + d.Status.OperationState.StartedAt.UTC().Format(time.RFC3339)
	}
	for _, condition := range d.Status.Conditions {
		if slices.Contains([]string{"ComparisonError", "InvalidSpecError", "SyncError"}, condition.Type) {
			return "it is failing with " + condition.Type
		}
	}
	switch last, due := d.Status.OperationState, d.overdueAt(); {
	// Argo CD does not try a revision again that has failed.
	case slices.Contains([]string{"Failed", "Error"}, last.Phase) && last.SyncResult.equal(d.Status.Sync.Revisions):
		return "its last sync failed"
	case due.IsZero() || d.now.Before(due):
	case d.Status.ReconciledAt.IsZero():
		return "no controller has ever looked at it"
	default:
		return "the controller last looked at it at " + d.Status.ReconciledAt.UTC().Format(time.RFC3339)
	}
	switch {
	case !d.selfHeals():
		return noSelfHeal
	case d.windowClosed:
		return "the sync windows of its project allow no sync now"
	default:
		return ""
	}
}

// isStuck reports whether a sync has run for long, as one does that waits for a hook or for health. No other can start meanwhile.
func (d *draft) isStuck() bool {
	sync := d.Status.OperationState
	return slices.Contains(underWay, sync.Phase) && !sync.StartedAt.IsZero() && d.now.Sub(sync.StartedAt.Time) > patience
}

// overdueAt is when the lack of another refresh shows that the controller is not at work. It is zero if none is due.
func (d *draft) overdueAt() time.Time {
	last := d.Status.ReconciledAt
	if last.IsZero() {
		last = d.CreationTimestamp
	}
	if d.settings.refresh == 0 {
		return time.Time{}
	}
	return last.Add(2*d.settings.refresh + patience)
}

// hold says why none of the Application's objects is repaired.
func (d *draft) hold() plan.Hold {
	name, unlessNamed := d.inventory.Owner, plan.Hold{}
	switch {
	case d.isSyncing():
		return plan.Refusal(fmt.Sprintf("Argo CD is syncing the Application %s; run again when it is done", name))
	case d.inventory.Rivalry.Holds():
		return d.inventory.Rivalry
	case d.settings.err != nil:
		unlessNamed = d.inventory.UnlessNamed(Name, report.ReasonRefused, "the ignore rules in "+settingsName+" are unknown")
	case d.hasMovedOn():
		unlessNamed = d.inventory.UnlessNamed(Name, report.ReasonRefused, "Git has moved on since the last full sync, and may want the edit by now")
	}
	switch {
	case unlessNamed.Holds():
		return unlessNamed
	case d.isPaused():
		return plan.Paused(fmt.Sprintf("the Application %s has the annotation %s", name, skipReconcile))
	case d.clusterPaused:
		return plan.Paused("the cluster's Secret has the annotation " + skipReconcile)
	default:
		return plan.Hold{}
	}
}

// verify finds out whether Argo CD has seen another revision or begun a sync, which it records before it touches any object.
func (d *draft) verify(ctx context.Context, fresh plan.Reader) error {
	live, err := fresh.Get(ctx, Kind.On(d.server, d.Namespace, d.Name))
	if err != nil {
		return fmt.Errorf("looking at the Application again: %w", err)
	}
	var now application
	if live == nil || live.Decode(&now) != nil || now.progress() != d.progress() {
		return plan.ErrOutdated
	}
	return nil
}

// progress changes with whatever a plan depends on. The generation will not do, since it also counts writes of the status.
func (a *application) progress() string {
	return fmt.Sprint(a.UID, a.isPaused(), a.isSyncing(), a.hasMovedOn(), a.Status.OperationState.StartedAt.Unix(), a.Status.Sync.Revisions, a.Spec.IgnoreDifferences)
}

package reconcilers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/cluster/kube"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine/apply"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine/mask"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/fleet"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/journal"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/journal/health"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// A witness is the engine's hook for the writes to one cluster.
type witness struct {
	*recording
	cluster journal.Cluster
	// remembers is set if the writes are needed after the pass.
	remembers bool

	mu   sync.Mutex
	open map[report.ObjectID]sentWrite
	// writes are those that may have changed something, with their secrets.
	writes []*journal.Write
	latest map[report.ObjectID]*journal.Write
	// subjects holds each object as the repair left it.
	subjects map[plan.Ref]health.Subject
}

// A sentWrite is one that waits for its outcome.
type sentWrite struct {
	*journal.Write
	number  int
	secrets *mask.Mask
}

func (r *recording) witness(destination engine.Destination, remembers bool) *witness {
	entry := slices.IndexFunc(r.fleet.entries, func(e fleet.Entry) bool { return e.Pool == destination.Pool })
	return &witness{
		recording: r, remembers: remembers,
		open: map[report.ObjectID]sentWrite{}, latest: map[report.ObjectID]*journal.Write{}, subjects: map[plan.Ref]health.Subject{},
		cluster: journal.Cluster{
			Name: destination.Info.Name, DisplayName: destination.Info.DisplayName, ID: destination.Cluster.Name,
			System: destination.Cluster.System, Seed: destination.Cluster.Seed, Context: r.fleet.entries[entry].Name,
		},
	}
}

func (w *witness) Before(ctx context.Context, write engine.Write) error {
	if write.DryRun {
		return nil
	}
	d := write.Decision
	sent := sentWrite{secrets: write.Mask(d.LiveBody(), write.Desired), Write: &journal.Write{
		Cluster: w.cluster, Ref: d.Ref, Status: d.Status, Reconciler: write.Reconciler, Source: write.Source, Effect: d.SideEffect(),
	}}
	if !write.OwnersOnly {
		sent.Sent = journal.Essence(write.Desired, d.Status)
		sent.After = sent.Sent
	}
	if write.Before != nil {
		sent.Before, sent.ManagedFields = journal.Essence(write.Before.Object, d.Status), write.Before.ManagedFields
	}
	if err := w.announce(ctx, write, &sent); err != nil && w.required {
		return fmt.Errorf("not written, since --rollback needs the journal: %w", err)
	} else if err != nil {
		w.tolerate(err)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.open[write.ID] = sent
	return nil
}

func (w *witness) announce(ctx context.Context, write engine.Write, sent *sentWrite) (err error) {
	if w.recorder == nil {
		return nil
	}
	// For want of more, the server's address identifies it.
	sent.Identity, _ = write.Server.Identity(ctx)
	if write.OwnersOnly {
		sent.number, err = w.recorder.AnnounceHandBack(sent.Write, write.Before.GetResourceVersion())
	} else {
		sent.number, err = w.recorder.Announce(sent.Write, sent.secrets)
	}
	return err
}

func (w *witness) After(_ context.Context, write engine.Write) {
	if write.DryRun {
		return
	}
	w.mu.Lock()
	sent := w.open[write.ID]
	delete(w.open, write.ID)
	w.mu.Unlock()

	sent.Outcome, sent.Version = outcomeOfWrite(write.Err), write.After.Text("metadata", "resourceVersion")
	if write.Err != nil {
		sent.Error = sent.secrets.Error(write.Err)
	} else if sent.Sent != nil {
		sent.After = journal.Essence(write.After.Object, sent.Status)
	}
	if w.recorder != nil {
		w.tolerate(w.recorder.Conclude(sent.number, sent.Write, sent.secrets))
	}
	if w.remembers && sent.MayHaveArrived() {
		w.remember(write, sent)
	}
}

func (w *witness) remember(write engine.Write, sent sentWrite) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if write.OwnersOnly {
		w.latest[write.ID].Outlive(write.Before.GetResourceVersion(), sent.Version)
		return
	}
	subject := health.Subject{Ref: sent.Ref, Mask: sent.secrets}
	if sent.Sent != nil {
		subject.Written = cmp.Or(write.After, plan.NewLive(sent.Sent))
	}
	w.writes, w.latest[write.ID], w.subjects[sent.Ref] = append(w.writes, sent.Write), sent.Write, subject
}

// outcomeOfWrite takes a write for failed only if the server has said no.
func outcomeOfWrite(err error) journal.Outcome {
	_, isStatus := errors.AsType[*apierrors.StatusError](err)
	_, ofServer := errors.AsType[*kube.ServerError](err)
	switch {
	case err == nil:
		return journal.Done
	case (isStatus || ofServer || errors.Is(err, plan.ErrNoAPI)) && !apply.MayHaveArrived(err):
		return journal.Failed
	default:
		return journal.Unknown
	}
}

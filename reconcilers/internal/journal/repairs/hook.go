package repairs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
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

// A Hook records the engine's writes to one cluster.
type Hook struct {
	*Recording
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

// Hooks returns the hook for a cluster; none if the journal is off.
func (r *Recording) Hooks(member *fleet.Member) []engine.Hook {
	if r.recorder == nil {
		return nil
	}
	return []engine.Hook{r.hook(member)}
}

// RememberingHook returns a hook that also keeps the writes in memory, for the wait and the rollback.
func (r *Recording) RememberingHook(member *fleet.Member) *Hook {
	h := r.hook(member)
	h.remembers = true
	return h
}

func (r *Recording) hook(member *fleet.Member) *Hook {
	return &Hook{
		Recording: r,
		open:      map[report.ObjectID]sentWrite{}, latest: map[report.ObjectID]*journal.Write{}, subjects: map[plan.Ref]health.Subject{},
		cluster: journal.Cluster{
			Name: member.Info.Name, DisplayName: member.Info.DisplayName, ID: member.Cluster.Name,
			System: member.Cluster.System, Seed: member.Cluster.Seed, Context: member.Entry,
		},
	}
}

// Writes lists those that may have changed something, with their secret values.
func (h *Hook) Writes() []*journal.Write { return h.writes }

// Subjects lists each object as the repair left it, by name.
func (h *Hook) Subjects() []health.Subject {
	return slices.SortedFunc(maps.Values(h.subjects), func(a, b health.Subject) int { return strings.Compare(a.String(), b.String()) })
}

func (h *Hook) Before(ctx context.Context, write engine.Write) error {
	if write.DryRun {
		return nil
	}
	d := write.Decision
	sent := sentWrite{secrets: write.Mask(d.LiveBody(), write.Desired), Write: &journal.Write{
		Cluster: h.cluster, Ref: d.Ref, Status: d.Status, Reconciler: write.Reconciler, Source: write.Source, Effect: d.SideEffect(),
	}}
	if !write.OwnersOnly {
		sent.Sent = journal.Essence(write.Desired, d.Status)
		sent.After = sent.Sent
	}
	if write.Before != nil {
		sent.Before, sent.ManagedFields = journal.Essence(write.Before.Object, d.Status), write.Before.ManagedFields
	}
	if err := h.announce(ctx, write, &sent); err != nil && h.Required {
		return fmt.Errorf("not written, since --rollback needs the journal: %w", err)
	} else if errors.Is(err, journal.ErrSecretLost) {
		return fmt.Errorf("not written, since %w", err)
	} else if err != nil {
		h.tolerate(err)
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.open[write.ID] = sent
	return nil
}

func (h *Hook) announce(ctx context.Context, write engine.Write, sent *sentWrite) (err error) {
	if h.recorder == nil {
		return nil
	}
	// For want of more, the server's address identifies it.
	sent.Identity, _ = write.Server.Identity(ctx)
	if write.OwnersOnly {
		sent.number, err = h.recorder.AnnounceHandBack(sent.Write, write.Before.GetResourceVersion())
	} else {
		sent.number, err = h.recorder.Announce(sent.Write, sent.secrets)
	}
	return err
}

func (h *Hook) After(_ context.Context, write engine.Write) {
	if write.DryRun {
		return
	}
	h.mu.Lock()
	sent := h.open[write.ID]
	delete(h.open, write.ID)
	h.mu.Unlock()

	sent.Outcome, sent.Version = outcomeOfWrite(write.Err), write.After.Text("metadata", "resourceVersion")
	if write.Err != nil {
		sent.Error = sent.secrets.Error(write.Err)
	} else if sent.Sent != nil {
		sent.After = journal.Essence(write.After.Object, sent.Status)
	}
	if h.recorder != nil {
		h.tolerate(h.recorder.Conclude(sent.number, sent.Write, sent.secrets))
	}
	if h.remembers && sent.MayHaveArrived() {
		h.remember(write, sent)
	}
}

func (h *Hook) remember(write engine.Write, sent sentWrite) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if write.OwnersOnly {
		h.latest[write.ID].Outlive(write.Before.GetResourceVersion(), sent.Version)
		return
	}
	subject := health.Subject{Ref: sent.Ref, Before: write.Before, Mask: sent.secrets}
	if earlier := h.subjects[sent.Ref]; earlier.Written != nil {
		subject.Before = earlier.Before
	}
	if sent.Sent != nil {
		subject.Written = cmp.Or(write.After, plan.NewLive(sent.Sent))
	}
	h.writes, h.latest[write.ID], h.subjects[sent.Ref] = append(h.writes, sent.Write), sent.Write, subject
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

package shard

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	apply "k8s.io/client-go/applyconfigurations/coordination/v1"
	"k8s.io/utils/ptr"
)

const (
	// teamLabel marks a replica's own Lease with the name of the shards' Leases.
	teamLabel = "usercluster.dev/replica-of"
	// termsAnnotation holds what replicas must agree on to share the shards.
	termsAnnotation = "usercluster.dev/terms"
	fieldManager    = "kubectl-usercluster"
	// A replica's Lease is deleted when it has been silent for this many durations.
	forgetAfter = 10
)

var errOtherTerms = errors.New("this replica takes no clusters while an older one has another job")

// A team is the replicas that are alive, as one of them sees it.
type team struct {
	*replica
	own    string
	joined metav1.MicroTime
	// seen holds when each Lease was last seen to change. Only our own clock
	// counts, since another machine's may be wrong.
	seen map[string]sighting
}

type sighting struct {
	version string
	at      time.Time
}

func newTeam(r *replica) *team {
	digest := sha256.Sum256([]byte(r.Identity))
	return &team{replica: r, own: fmt.Sprintf("%s-replica-%x", r.Name, digest[:6]), joined: metav1.NowMicro()}
}

func (t *team) renew(ctx context.Context) error {
	lease := apply.Lease(t.own, t.Namespace).
		WithLabels(map[string]string{teamLabel: t.Name}).
		WithAnnotations(map[string]string{termsAnnotation: t.terms()}).
		WithSpec(apply.LeaseSpec().
			WithHolderIdentity(t.Identity).
			WithLeaseDurationSeconds(int32(t.LeaseDuration.Seconds())).
			WithAcquireTime(t.joined).
			WithRenewTime(metav1.NowMicro()))
	if _, err := t.leases.Leases(t.Namespace).Apply(ctx, lease, metav1.ApplyOptions{FieldManager: fieldManager, Force: true}); err != nil {
		return fmt.Errorf("renewing Lease %s/%s: %w", t.Namespace, t.own, err)
	}
	return nil
}

// leave spares the others the wait. If it fails, the lease runs out.
func (t *team) leave(ctx context.Context) {
	_ = t.leases.Leases(t.Namespace).Delete(context.WithoutCancel(ctx), t.own, metav1.DeleteOptions{})
}

// share renews the replica's Lease, and returns how many shards it should hold.
func (t *team) share(ctx context.Context) (int, error) {
	if err := t.renew(ctx); err != nil {
		return 0, err
	}
	alive, err := t.alive(ctx)
	if err != nil {
		return 0, err
	}
	// Under two numbers of shards a cluster would have two owners, and under two
	// jobs each would be left undone in the other's shards.
	for _, lease := range alive {
		if lease.Name == t.own {
			break
		}
		if terms := lease.Annotations[termsAnnotation]; terms != t.terms() {
			return 0, fmt.Errorf("%w: it runs %q, and this one %q. To run both, give each its own --lease-name", errOtherTerms, terms, t.terms())
		}
	}
	alive = slices.DeleteFunc(alive, func(lease coordinationv1.Lease) bool { return lease.Annotations[termsAnnotation] != t.terms() })
	rank := slices.IndexFunc(alive, func(lease coordinationv1.Lease) bool { return lease.Name == t.own })
	if rank < 0 {
		return 0, fmt.Errorf("somebody deleted Lease %s/%s", t.Namespace, t.own)
	}
	return fairShare(t.Shards, len(alive), rank), nil
}

// fairShare gives the remainder to the oldest replicas.
func fairShare(shards, replicas, rank int) int {
	return (shards + replicas - 1 - rank) / replicas
}

// alive lists the Leases that are being renewed, oldest first.
func (t *team) alive(ctx context.Context) ([]coordinationv1.Lease, error) {
	leases := t.leases.Leases(t.Namespace)
	list, err := leases.List(ctx, metav1.ListOptions{LabelSelector: teamLabel + "=" + t.Name})
	if err != nil {
		return nil, fmt.Errorf("listing the Leases in %s: %w", t.Namespace, err)
	}
	var alive []coordinationv1.Lease
	seen := make(map[string]sighting, len(list.Items))
	for _, lease := range list.Items {
		last := t.seen[lease.Name]
		if last.version != lease.ResourceVersion {
			last = sighting{version: lease.ResourceVersion, at: time.Now()}
		}
		seen[lease.Name] = last
		switch silence := time.Since(last.at); {
		case silence <= t.LeaseDuration:
			alive = append(alive, lease)
		case silence > forgetAfter*t.LeaseDuration:
			// Another replica may be faster, and the next round tries again.
			_ = leases.Delete(ctx, lease.Name, metav1.DeleteOptions{Preconditions: &metav1.Preconditions{ResourceVersion: &last.version}})
		}
	}
	t.seen = seen
	slices.SortFunc(alive, func(a, b coordinationv1.Lease) int {
		// The server's clock counts in seconds, so the replicas' own break a tie.
		return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), joinedAt(a).Compare(joinedAt(b)), cmp.Compare(a.Name, b.Name))
	})
	return alive, nil
}

func joinedAt(lease coordinationv1.Lease) time.Time {
	return ptr.Deref(lease.Spec.AcquireTime, metav1.MicroTime{}).Time
}

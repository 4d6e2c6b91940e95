package shard

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
)

// stand runs for one shard, term after term, until ctx ends.
func (r *replica) stand(ctx context.Context, index int) {
	for ctx.Err() == nil {
		if err := r.term(ctx, index); err != nil {
			r.Trouble(err)
			return
		}
	}
}

// term waits for the shard, works on it, and releases it. The lease is renewed
// until the work has stopped, so that no two replicas ever write at once.
func (r *replica) term(ctx context.Context, index int) error {
	lock := &rationedLock{replica: r, index: index, Interface: &resourcelock.LeaseLock{
		LeaseMeta:  metav1.ObjectMeta{Namespace: r.Namespace, Name: r.Name + "-" + strconv.Itoa(index)},
		Client:     r.leases,
		LockConfig: resourcelock.ResourceLockConfig{Identity: r.Identity},
	}}
	won := make(chan context.Context, 1)
	elector, err := leaderelection.NewLeaderElector(leaderelection.LeaderElectionConfig{
		Lock:          lock,
		LeaseDuration: r.LeaseDuration,
		RenewDeadline: r.renewDeadline(),
		RetryPeriod:   r.retryPeriod(),
		Callbacks: leaderelection.LeaderCallbacks{
			OnStartedLeading: func(leading context.Context) { won <- leading },
			OnStoppedLeading: func() {},
		},
	})
	if err != nil {
		return fmt.Errorf("lease %s: %w", lock.Describe(), err)
	}
	electing, withdraw := context.WithCancel(context.WithoutCancel(ctx))
	withdrawn := make(chan struct{})
	go func() {
		defer close(withdrawn)
		elector.Run(electing)
	}()

	select {
	case <-ctx.Done():
	case leading := <-won:
		working, resign := context.WithCancel(leading)
		stopFollowing := context.AfterFunc(ctx, resign)
		r.Own(working, index, func() {
			r.update(index, func(c *claim) bool { c.resign = resign; return true })
		})
		stopFollowing()
		resign()
	}
	withdraw()
	<-withdrawn
	lock.release(context.WithoutCancel(ctx))
	return nil
}

// A rationedLock can be taken only while the replica has less than its share.
type rationedLock struct {
	resourcelock.Interface
	replica *replica
	index   int
	held    bool
}

var errHasShare = errors.New("the replica has its share")

func (l *rationedLock) Create(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	return l.take(func() error { return l.Interface.Create(ctx, record) })
}

func (l *rationedLock) Update(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	return l.take(func() error { return l.Interface.Update(ctx, record) })
}

func (l *rationedLock) take(write func() error) error {
	if !l.replica.reserve(l.index) {
		return errHasShare
	}
	err := write()
	l.held = l.held || err == nil
	l.replica.update(l.index, func(*claim) bool { return l.held })
	return err
}

// release spares the next owner the wait. If it fails, the lease runs out.
func (l *rationedLock) release(ctx context.Context) {
	defer l.replica.update(l.index, func(*claim) bool { return false })
	for retry := l.held; retry; {
		record, _, err := l.Get(ctx)
		if err != nil || record.HolderIdentity != l.Identity() {
			return
		}
		record.HolderIdentity = ""
		// A renewal that was cut off may still arrive.
		retry = apierrors.IsConflict(l.Interface.Update(ctx, *record))
	}
}

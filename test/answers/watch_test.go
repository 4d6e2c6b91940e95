package answers_test

import (
	"context"
	"fmt"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/testenv"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

func TestAWatchRepairsAnAcceptedValueOnlyOnceItExpires(t *testing.T) {
	t.Parallel()
	until := time.Now().Add(time.Hour).Truncate(time.Second)
	entry := "accepted: [{kind: Deployment, name: web, path: .spec.replicas, value: 9, reason: why, until: " + until.Format(time.RFC3339) + "}]\n"
	c := newCheckout(t, map[string]string{"shop.yaml": shop(t), "fleet.yaml": fleetConfig + entry})
	c.run(0, "reconcile --config fleet.yaml")
	c.edit("Deployment", "web", "{spec: {replicas: 9, minReadySeconds: 3}}")

	var now atomic.Pointer[time.Time]
	now.Store(new(until.Add(-time.Second)))
	fleet, err := reconcilers.Open(t.Context(), []reconcilers.Context{{Name: prod, Config: c.Config(), Namespace: c.namespaces[prod]}},
		reconcilers.Options{Config: filepath.Join(c.dir, "fleet.yaml"), Now: func() time.Time { return *now.Load() }})
	must(t, err)
	defer fleet.Close()
	ctx, stop := context.WithCancel(t.Context())
	var latest atomic.Pointer[report.Cluster]
	done := make(chan error)
	go func() {
		done <- fleet.Watch(ctx, reconcilers.WatchOptions{Repair: true}, func(update report.Update) {
			if update.Cluster != nil {
				latest.Store(update.Cluster)
			}
		})
	}()
	defer func() { stop(); <-done }()
	await := func(accepted, inSync int, replicas int64) {
		t.Helper()
		testenv.Eventually(t, func() error {
			if state := latest.Load(); state == nil || state.Summary().Accepted != accepted || state.Summary().InSync != inSync {
				return fmt.Errorf("the state is %+v", state)
			}
			return nil
		})
		if got := c.replicas(prod); got != replicas {
			t.Fatalf("there are %v replicas, want %d", got, replicas)
		}
	}
	await(1, 3, 9)
	now.Store(&until)
	await(0, 4, 2)
}

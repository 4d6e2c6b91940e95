package fleettest

import (
	"context"
	"fmt"
	"net/http"
	"path"
	"slices"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/testenv"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// Watch repairs continuously until the test ends. It returns once the first
// pass is over, and the management cluster has granted a watch of each resource.
func (b *Bed) Watch(resources ...string) {
	b.T.Helper()
	fleet := b.Open()
	ready, done := make(chan struct{}), make(chan struct{})
	ctx, stop := context.WithCancel(b.T.Context())
	go func() {
		defer close(done)
		options := reconcilers.WatchOptions{Repair: true, Ready: func() { close(ready) }}
		if err := fleet.Watch(ctx, options, func(report.Update) {}); err != nil {
			b.T.Error(err)
		}
	}()
	b.T.Cleanup(func() {
		stop()
		<-done
	})
	select {
	case <-ready:
	case <-done:
		b.T.FailNow()
	}
	for _, resource := range resources {
		granted := func(r testenv.Request) bool {
			return r.Watch() && path.Base(r.Path) == resource && r.Status == http.StatusOK
		}
		b.Await("a watch of "+resource, func() bool { return slices.ContainsFunc(b.ToManagement.Requests(), granted) })
	}
}

// Await waits until something has happened.
func (b *Bed) Await(what string, happened func() bool) {
	b.T.Helper()
	testenv.Eventually(b.T, func() error {
		if !happened() {
			return fmt.Errorf("there is no sign of %s", what)
		}
		return nil
	})
}

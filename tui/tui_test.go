//go:build linux || darwin

package tui_test

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
	"github.com/kubectl-usercluster/kubectl-usercluster/tui"
)

func TestFailureOfWatchModeRestoresTheTerminal(t *testing.T) {
	for want, fail := range map[string]func() error{
		"token expired":   func() error { return errors.New("token expired") },
		"panicked: a bug": func() error { panic("a bug") },
	} {
		t.Run(want, func(t *testing.T) {
			w, drawn := newTerminal(t, 80, 24), make(chan struct{})
			wait := w.run(largeFleet{}, tui.Options{Watch: func(ctx context.Context, _ func(report.Update)) error {
				select {
				case <-drawn:
					return fail()
				case <-ctx.Done():
					return nil
				}
			}})
			w.shows("Looking for clusters")
			close(drawn)
			if err := wait(); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v, want %q in it", err, want)
			}
			w.isRestored()
		})
	}
}

// A slowRepair is like one that has deleted an object and has yet to create it again.
type slowRepair struct {
	largeFleet

	started, proceed chan struct{}
	finished         atomic.Bool
}

func (r *slowRepair) RepairShown(_ context.Context, _ string, shown []report.Object) ([]report.Object, error) {
	close(r.started)
	<-r.proceed
	r.finished.Store(true)
	return shown, nil
}

func TestQuittingWaitsForARepair(t *testing.T) {
	fleet := &slowRepair{started: make(chan struct{}), proceed: make(chan struct{})}
	w := newTerminal(t, 80, 24)
	wait := w.run(fleet, tui.Options{Watch: func(ctx context.Context, emit func(report.Update)) error {
		emit(largeFleet{}.update(0, 0))
		<-ctx.Done()
		return nil
	}})
	w.shows("1 drifted").press("r").shows("Confirm").press("y")
	<-fleet.started
	w.press(ctrlC).shows("Waiting for the repair").isRestored()
	close(fleet.proceed)
	if err := wait(); err != nil || !fleet.finished.Load() {
		t.Errorf("ended with %v; the repair had finished: %t", err, fleet.finished.Load())
	}
}

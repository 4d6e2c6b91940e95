package app

import (
	"context"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/kubectl-usercluster/kubectl-usercluster/tui/internal/state"
)

// snapshotInterval is the least time between two snapshots.
const snapshotInterval = 100 * time.Millisecond

// A Tick says that time has passed, and with it the ages on the screen.
type Tick struct{}

// Feed sends the application ticks and snapshots until ctx ends. A lone update
// goes through at once, and a burst is gathered into a few.
func Feed(ctx context.Context, store *state.Store, send func(tea.Msg)) {
	ticker := time.NewTicker(time.Second)
	defer ticker.Stop()
	changed := store.Changed()
	var rested <-chan time.Time
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			send(Tick{})
		case <-changed:
			send(store.Snapshot())
			changed, rested = nil, time.After(snapshotInterval)
		case <-rested:
			changed = store.Changed()
		}
	}
}

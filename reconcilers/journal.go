package reconcilers

import (
	"context"
	"fmt"
	"sync"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/journal"
)

// A Journal is a directory that holds a record of each repair. It is safe for
// concurrent use, by several processes too.
type Journal struct {
	store  journal.Store
	warned sync.Once
}

// NewJournal touches nothing until there is a write to record. With keepSecrets
// the journal also stores the values that a report masks, so that an undo can restore them.
func NewJournal(dir string, keepSecrets bool) *Journal {
	return &Journal{store: journal.Store{Dir: dir, KeepSecrets: keepSecrets}}
}

// The origins of a repair.
const (
	originReconcile = "reconcile"
	originWatch     = "watch"
	originInspect   = "inspect"
	originUndo      = "undo"
	originRollback  = "rollback"
)

// A recording is one repair on its way into the journal. It must be closed.
type recording struct {
	fleet *Fleet
	// recorder is nil if there is no journal.
	recorder *journal.Recorder
	// required is set if a write that cannot be recorded must not be sent.
	required bool
}

func (f *Fleet) record(origin, undoes string) *recording {
	r := &recording{fleet: f}
	if j := f.options.Journal; j != nil {
		r.recorder = j.store.Begin(journal.Header{Origin: origin, Undoes: undoes, Search: searchOf(f.options)})
	}
	return r
}

// id is empty if nothing was recorded.
func (r *recording) id() string {
	if r.recorder == nil {
		return ""
	}
	return r.recorder.ID()
}

func (r *recording) close() {
	if r.recorder != nil {
		r.tolerate(r.recorder.Close())
	}
}

// tolerate warns once of a journal that cannot be written. Scripts that are older than the journal must go on working.
func (r *recording) tolerate(err error) {
	if options := r.fleet.options; err != nil {
		options.Journal.warned.Do(func() {
			options.Warn(fmt.Sprintf("the journal cannot be written, so repairs are not recorded and cannot be undone: %v", err))
		})
	}
}

// runRecorded makes a pass over one cluster, whose writes are a record of their own.
func (f *Fleet) runRecorded(ctx context.Context, origin string, destination engine.Destination, request engine.Request) engine.Outcome {
	r := f.record(origin, "")
	defer r.close()
	if r.recorder != nil && request.Mode == engine.Repair {
		request.Hooks = []engine.Hook{r.witness(destination, false)}
	}
	return f.engine.Run(ctx, destination, request)
}

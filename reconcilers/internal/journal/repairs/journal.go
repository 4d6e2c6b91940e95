// Package repairs puts each repair into the journal, through a hook of the engine, and finds it there again.
package repairs

import (
	"fmt"
	"sync"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/journal"
)

// A Journal is a directory that holds a record of each repair. It is safe for
// concurrent use, by several processes too.
type Journal struct {
	store  journal.Store
	warned sync.Once
}

// NewJournal touches nothing until there is a write to record. With keepSecrets the journal stores
// the values that a report masks unsealed, so that an undo can also put back a deleted object that has some.
func NewJournal(dir string, keepSecrets bool) *Journal {
	return &Journal{store: journal.Store{Dir: dir, KeepSecrets: keepSecrets}}
}

// WithKeyFile moves the key that seals old secret values. By default it is beside
// the journal's directory, under its name with ".key". Call it before any other method.
func (j *Journal) WithKeyFile(path string) *Journal {
	j.store.KeyFile = path
	return j
}

// The origins of a repair.
const (
	FromReconcile = "reconcile"
	FromWatch     = "watch"
	FromInspect   = "inspect"
	FromUndo      = "undo"
	FromRollback  = "rollback"
)

// A Recording is one repair on its way into the journal. It must be closed.
type Recording struct {
	// Required is set if a write that cannot be recorded must not be sent.
	Required bool

	// journal and recorder are nil if the journal is off.
	journal  *Journal
	recorder *journal.Recorder
	warn     func(string)
}

// Begin starts a record in a journal, which may be nil. warn is told if that cannot be written.
func Begin(j *Journal, header journal.Header, warn func(string)) *Recording {
	r := &Recording{journal: j, warn: warn}
	if j != nil {
		r.recorder = j.store.Begin(header)
	}
	return r
}

// CheckWritable fails if a repair could not be recorded.
func CheckWritable(j *Journal) error { return j.store.CheckWritable() }

// ID is empty if nothing was recorded.
func (r *Recording) ID() string {
	if r.recorder == nil {
		return ""
	}
	return r.recorder.ID()
}

// Close ends the record.
func (r *Recording) Close() {
	if r.recorder != nil {
		r.tolerate(r.recorder.Close())
	}
}

// tolerate warns once of a journal that cannot be written, as in a container without a home directory.
func (r *Recording) tolerate(err error) {
	if err != nil {
		r.journal.warned.Do(func() {
			r.warn(fmt.Sprintf("the journal cannot be written, so repairs are not recorded and cannot be undone: %v", err))
		})
	}
}

package journal

import (
	"errors"
	"maps"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine/mask"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// A Recorder writes one record, and makes no file until there is a write to put
// in it. It is safe for concurrent use, and must be closed.
type Recorder struct {
	store     *Store
	header    Header
	concealer concealer
	writes    atomic.Int64

	mu   sync.Mutex
	id   string
	file *os.File
	// err ends the record, since a line after half a line could not be read.
	err error
}

// Begin starts a record.
func (s *Store) Begin(header Header) *Recorder {
	header.Started = time.Now().UTC()
	return &Recorder{store: s, header: header, concealer: concealer{keepValues: s.KeepSecrets, numbers: map[secretField]int{}}}
}

// ID is empty while nothing has been recorded.
func (r *Recorder) ID() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.id
}

// Announce records a write that is about to be sent, and fills in its Secret.
// It returns the number to conclude the write by.
func (r *Recorder) Announce(w *Write, secrets *mask.Mask) (number int, err error) {
	stored := r.stored(w)
	stored.Before, stored.Sent = r.concealer.conceal(w.Ref, secrets, w.Before, w.Sent)
	if w.Before != nil {
		stored.ManagedFields = r.concealer.concealOwners(w.ManagedFields, stored.Before)
	}
	stored.Before.noteSecrets(w)
	stored.Sent.noteSecrets(w)
	return stored.Number, r.append(entry{Write: stored})
}

// AnnounceHandBack is Announce for a write of managedFields alone, which starts from a resourceVersion.
func (r *Recorder) AnnounceHandBack(w *Write, from string) (number int, err error) {
	stored := r.stored(w)
	stored.Version = from
	return stored.Number, r.append(entry{HandBack: stored})
}

func (r *Recorder) stored(w *Write) *storedWrite {
	return &storedWrite{
		Number: int(r.writes.Add(1)), Cluster: w.Cluster, Identity: w.Identity, Object: storedRef{w.ID(), w.Kind.Resource},
		Reconciler: w.Reconciler, Source: w.Source, Effect: w.Effect,
	}
}

// Conclude records the outcome of a write.
func (r *Recorder) Conclude(number int, w *Write, secrets *mask.Mask) error {
	stored := &result{Number: number, Outcome: w.Outcome, Error: w.Error, Version: w.Version}
	if w.Outcome == Done && w.After != nil {
		_, stored.After = r.concealer.conceal(w.Ref, secrets, w.Before, w.After)
		stored.After.noteSecrets(w)
	}
	return r.append(entry{Result: stored})
}

// append hands a line to the operating system, where the death of this process cannot touch it.
func (r *Recorder) append(e entry) error {
	text, err := e.encode()
	if err != nil {
		return err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.err == nil && r.file == nil {
		r.err = r.open()
	}
	if r.err == nil {
		_, r.err = r.file.Write(text)
	}
	return r.err
}

func (r *Recorder) open() error {
	text, err := entry{Header: &r.header}.encode()
	if err != nil {
		return err
	}
	id, file, err := r.store.create(time.Now())
	if err != nil {
		return err
	}
	if _, err := file.Write(text); err != nil {
		return errors.Join(err, file.Close(), os.Remove(file.Name()))
	}
	r.id, r.file = id, file
	return nil
}

// Close also keeps the journal within its bounds.
func (r *Recorder) Close() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.file == nil {
		return nil
	}
	defer r.store.trim(time.Now())
	return errors.Join(r.file.Sync(), r.file.Close())
}

// Essence leaves out an object's status, unless that is what the write is about.
func Essence(object plan.Body, status bool) plan.Body {
	if _, has := object["status"]; !has || status {
		return object
	}
	rest := maps.Clone(object)
	delete(rest, "status")
	return rest
}

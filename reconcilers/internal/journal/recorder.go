package journal

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"strings"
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
	// size counts the bytes of the whole lines.
	size              int64
	lines, headerSize int
	// err ends the record, since a line after half a line could not be read.
	err error
}

// Begin starts a record.
func (s *Store) Begin(header Header) *Recorder {
	header.Started = time.Now().UTC()
	return &Recorder{store: s, header: header, concealer: concealer{store: s, numbers: map[secretField]int{}}}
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
	stored.Before.noteSecrets(w)
	stored.Sent.noteSecrets(w)
	if w.isUpdate() {
		stored.forms, stored.ChangesOnly, stored.Secret = r.concealer.concealUpdate(w, secrets, nil), true, w.Secret
	}
	if w.Before != nil {
		stored.ManagedFields = r.concealer.concealOwners(w.ManagedFields, stored.Before, stored.ChangesOnly)
	}
	err = r.append(entry{Write: stored})
	if !w.isUpdate() || len(stored.Before.keyFields()) == 0 {
		return stored.Number, err
	}
	if err == nil {
		// This line may be the only copy of a password, so it must outlast a power failure too.
		err = r.file.Sync()
	}
	if err != nil && r.store.promised.Load() {
		err = fmt.Errorf("%w: %w", ErrSecretLost, err)
	}
	return stored.Number, err
}

// AnnounceHandBack is Announce for a write of managedFields alone, which starts from a resourceVersion.
func (r *Recorder) AnnounceHandBack(w *Write, from string) (number int, err error) {
	stored := r.stored(w)
	stored.Version = from
	return stored.Number, r.append(entry{HandBack: stored})
}

func (r *Recorder) stored(w *Write) *storedWrite {
	identity := plan.Identity{UID: digestOf(w.Identity.UID), Address: w.Identity.Address}
	return &storedWrite{
		Number: int(r.writes.Add(1)), Cluster: w.Cluster, Identity: identity, Object: storedRef{w.ID(), w.Kind.Resource},
		Reconciler: w.Reconciler, Source: w.Source, Effect: w.Effect,
	}
}

// Conclude records the outcome of a write.
func (r *Recorder) Conclude(number int, w *Write, secrets *mask.Mask) error {
	stored := &result{Number: number, Outcome: w.Outcome, Error: w.Error, Version: w.Version}
	if uid := string(plan.NewLive(w.Before).GetUID()); uid != "" {
		// A failed precondition quotes it.
		stored.Error = strings.ReplaceAll(stored.Error, uid, digestOf(uid))
	}
	switch {
	case w.Outcome != Done || w.After == nil:
	case w.isUpdate():
		stored.forms = r.concealer.concealUpdate(w, secrets, w.After)
	default:
		_, stored.After = r.concealer.conceal(w.Ref, secrets, nil, w.After)
	}
	stored.After.noteSecrets(w)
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
		r.err = r.write(text)
	}
	if r.err != nil {
		r.store.failure.Store(new(r.err))
	} else {
		r.store.failure.Store(nil)
	}
	return r.err
}

// open leaves the file even if its header cannot be written. Otherwise the repair before this one would pass for the last.
func (r *Recorder) open() error {
	text, err := encodeHeader(storedHeader{Header: r.header}, 0)
	if err != nil {
		return err
	}
	id, file, err := r.store.create(time.Now())
	if err != nil {
		return err
	}
	if _, err := file.Write(text); err != nil {
		return errors.Join(err, file.Close())
	}
	r.id, r.file, r.size = id, file, int64(len(text))
	r.lines, r.headerSize = 1, len(text)
	return nil
}

func (r *Recorder) write(text []byte) error {
	if _, err := r.file.Write(text); err != nil {
		return errors.Join(err, r.breakOff())
	}
	r.size += int64(len(text))
	r.lines++
	return nil
}

// breakOff marks the record as torn, even where the disk has no room for one more byte: it takes away the end of the last whole line.
func (r *Recorder) breakOff() error { return r.file.Truncate(r.size - 1) }

// Close also keeps the journal within its bounds.
func (r *Recorder) Close() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.file == nil {
		return nil
	}
	defer r.store.trim(time.Now(), r.id)
	return errors.Join(r.noteLines(), r.file.Sync(), r.file.Close())
}

// noteLines leaves alone a record that has broken off, since its header may be the line that shows so.
func (r *Recorder) noteLines() error {
	if r.err != nil {
		return nil //nolint:nilerr // The write that failed has reported it.
	}
	text, err := encodeHeader(storedHeader{r.header, r.lines}, r.headerSize)
	if err == nil {
		_, err = r.file.WriteAt(text, 0)
	}
	return err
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

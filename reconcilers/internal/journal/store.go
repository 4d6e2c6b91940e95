package journal

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/repairid"
)

// The bounds of a journal. The newest record is kept whatever its size.
const (
	MaxAge     = 30 * 24 * time.Hour
	MaxBytes   = 256 << 20
	MaxRecords = 5000
)

// trimInterval spares watch mode from listing the directory after every repair.
const trimInterval = time.Minute

const (
	extension = ".jsonl"
	// An ID is the time in UTC, to the 65,536th of a second, so that IDs sort as the repairs began.
	idLayout = "20060102-150405"
	idTick   = time.Second>>16 + 1
)

func idAt(t time.Time) string {
	return fmt.Sprintf("%s-%04x", t.UTC().Format(idLayout), t.Nanosecond()/int(idTick))
}

func timeOf(id string) time.Time {
	second, _ := time.Parse(idLayout, id[:len(idLayout)])
	ticks, _ := strconv.ParseUint(id[len(idLayout)+1:], 16, 16)
	return second.Add(time.Duration(ticks) * idTick)
}

// A Store is a directory of records. It may hold other files, which are left alone.
type Store struct {
	Dir string
	// KeyFile holds the random key that goes into each seal. It is made when it is first needed, by default beside Dir.
	KeyFile string
	// KeepSecrets stores the values that a report would mask, unsealed.
	KeepSecrets bool

	trimmed atomic.Int64
	// failure is the error of the last line that was to be recorded, if it had one.
	failure  atomic.Pointer[error]
	probed   sync.Once
	probeErr error
	promised atomic.Bool
	keyMu    sync.Mutex
	keyData  []byte
}

var errNoDir = errors.New("there is no home directory for the journal; set XDG_STATE_HOME, or give --journal")

func (s *Store) path(id string) string { return filepath.Join(s.Dir, id+extension) }

func (s *Store) makeDir() error {
	if s.Dir == "" {
		return errNoDir
	}
	return os.MkdirAll(s.Dir, 0o700)
}

// create makes the file of a new record. Its ID is later than any other, even if the clock has stepped back.
func (s *Store) create(now time.Time) (id string, file *os.File, err error) {
	if err := s.makeDir(); err != nil {
		return "", nil, err
	}
	ids, err := s.IDs()
	if err != nil {
		return "", nil, err
	}
	if len(ids) > 0 && idAt(now) <= ids[0] {
		now = timeOf(ids[0])
	}
	for ; ; now = now.Add(idTick) {
		id = idAt(now)
		if file, err = os.OpenFile(s.path(id), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600); !errors.Is(err, fs.ErrExist) {
			return id, file, err
		}
	}
}

// CheckWritable returns the error that the first write of a repair would meet.
func (s *Store) CheckWritable() error {
	if err := s.makeDir(); err != nil {
		return err
	}
	file, err := os.CreateTemp(s.Dir, ".probe-")
	if err != nil {
		return err
	}
	_, err = file.WriteString(" ")
	return errors.Join(err, file.Close(), os.Remove(file.Name()))
}

// IDs lists the records, the newest first.
func (s *Store) IDs() ([]string, error) {
	if s.Dir == "" {
		return nil, errNoDir
	}
	files, err := os.ReadDir(s.Dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("reading the journal: %w", err)
	}
	var ids []string
	for _, file := range slices.Backward(files) {
		if id, ok := strings.CutSuffix(file.Name(), extension); ok && repairid.Matches(id) {
			ids = append(ids, id)
		}
	}
	return ids, nil
}

// ErrNoRecord is wrapped by the error for an ID that the journal does not have.
var ErrNoRecord = errors.New("there is no repair")

// Empty returns a record with no more than its ID tells.
func Empty(id string) *Record { return &Record{ID: id, Header: Header{Started: timeOf(id)}} }

// Read returns as much of a record as can be read. With reveal, the secret
// values that it kept take the place of their stand-ins.
func (s *Store) Read(id string, reveal bool) (*Record, error) {
	if s.Dir == "" {
		return nil, errNoDir
	} else if !repairid.Matches(id) {
		return nil, fmt.Errorf("%q is not the ID of a repair", id)
	}
	file, err := os.Open(s.path(id))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%w %s in the journal in %s", ErrNoRecord, id, s.Dir)
	} else if err != nil {
		return nil, err
	}
	defer file.Close()
	record := Empty(id)
	if err := record.decode(file, s, reveal); err != nil {
		return nil, fmt.Errorf("reading %s: %w", file.Name(), err)
	}
	return record, nil
}

// trim removes the records that are beyond the bounds. They go by when they were
// last written, so that one which another process is still writing goes last.
// What cannot be removed now is tried again after the next repair.
func (s *Store) trim(now time.Time, newest string) {
	if last := s.trimmed.Load(); now.Sub(time.Unix(last, 0)) < trimInterval || !s.trimmed.CompareAndSwap(last, now.Unix()) {
		return
	}
	ids, _ := s.IDs()
	var files []fs.FileInfo
	for _, id := range ids {
		if info, err := os.Lstat(s.path(id)); err == nil {
			files = append(files, info)
		}
	}
	slices.SortStableFunc(files, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	var size int64
	for i, file := range files {
		size += file.Size()
		isBeyond := i >= MaxRecords || size > MaxBytes || now.Sub(file.ModTime()) > MaxAge
		if isBeyond && i > 0 && file.Name() != newest+extension {
			_ = os.Remove(filepath.Join(s.Dir, file.Name()))
		}
	}
}

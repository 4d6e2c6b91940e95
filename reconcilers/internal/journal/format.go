package journal

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"

	kjson "k8s.io/apimachinery/pkg/util/json"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// version is that of the format. Fields may be added without a new one.
// Version 1 held the whole object of an update, UIDs as they are, and no seals.
const version = 2

// A line is one line of a record's file. It stands alone, so that damage to one
// costs no other, and its checksum keeps a damaged value from being written to a cluster.
type line struct {
	Version int             `json:"version"`
	CRC     uint32          `json:"crc32"`
	Entry   json.RawMessage `json:"entry"`
}

// An entry has exactly one of its fields.
type entry struct {
	Header *storedHeader `json:"header,omitempty"`
	Write  *storedWrite  `json:"write,omitempty"`
	// HandBack is a write of managedFields alone. It has no forms, and needs no undoing.
	HandBack *storedWrite `json:"handBack,omitempty"`
	Result   *result      `json:"result,omitempty"`
}

type storedHeader struct {
	Header
	// Lines is filled in when the record is closed. It tells a file that has lost lines from that of a killed run.
	Lines int `json:"lines,omitempty"`
}

// roomForLines is the spaces after a header, which leave room for its number of lines and a longer checksum.
const roomForLines = 40

// encodeHeader gives a line of the size of the header that it is to replace, which is zero for the first.
func encodeHeader(header storedHeader, size int) ([]byte, error) {
	text, err := entry{Header: &header}.encode()
	return fmt.Appendf(nil, "%-*s\n", cmp.Or(size, len(text)+roomForLines)-1, bytes.TrimSpace(text)), err
}

type storedWrite struct {
	// Number ties a write to its result.
	Number     int            `json:"number"`
	Cluster    Cluster        `json:"cluster"`
	Identity   plan.Identity  `json:"identity"`
	Object     storedRef      `json:"object"`
	Reconciler string         `json:"reconciler"`
	Source     *report.Source `json:"source,omitempty"`
	Effect     string         `json:"effect,omitempty"`

	// Version is the resourceVersion that a hand-back starts from.
	Version string `json:"resourceVersion,omitempty"`
	forms
	ManagedFields json.RawMessage `json:"managedFields,omitempty"`
	// ChangesOnly is set if the forms hold only the fields in which they differ.
	ChangesOnly bool `json:"changesOnly,omitempty"`
	// Secret then covers the values to be masked among the other fields.
	Secret []plan.Path `json:"secret,omitempty"`
}

// forms are the states of an object around a write. The result of an update has all
// three anew, since the server may have changed fields that the write did not.
type forms struct {
	Before *form `json:"before,omitempty"`
	Sent   *form `json:"sent,omitempty"`
	After  *form `json:"after,omitempty"`
	Seal   *seal `json:"seal,omitempty"`
}

type storedRef struct {
	report.ObjectID
	Resource string `json:"resource"`
}

type result struct {
	Number  int     `json:"number"`
	Outcome Outcome `json:"outcome,omitempty"`
	Error   string  `json:"error,omitempty"`
	Version string  `json:"resourceVersion,omitempty"`
	forms
}

func (e entry) encode() ([]byte, error) {
	text, err := json.Marshal(e)
	return fmt.Appendf(nil, `{"version":%d,"crc32":%d,"entry":%s}`+"\n", version, crc32.ChecksumIEEE(text), text), err
}

var errDamaged = errors.New("the line is damaged")

func decodeEntry(text []byte) (e entry, err error) {
	var l line
	if json.Unmarshal(text, &l) != nil || l.Version < 1 {
		return e, errDamaged
	}
	if l.Version > version {
		return e, fmt.Errorf("it has version %d of the format, which needs a later release", l.Version)
	}
	if crc32.ChecksumIEEE(l.Entry) != l.CRC || kjson.Unmarshal(l.Entry, &e) != nil {
		return e, errDamaged
	}
	return e, nil
}

// A decoder reads the lines of a file into a record.
type decoder struct {
	*Record
	store  *Store
	reveal bool
	// awaited holds what to do with the result of each write, by its number.
	awaited map[int]func(*result)
	latest  map[object]*Write
}

func (r *Record) decode(file io.Reader, store *Store, reveal bool) error {
	d := decoder{Record: r, store: store, reveal: reveal, awaited: map[int]func(*result){}, latest: map[object]*Write{}}
	for lines, count := bufio.NewReader(file), 0; ; count++ {
		text, err := lines.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			r.Torn = len(text) > 0 || count < max(r.lines, 1)
			// The last line may lack only its end: see Recorder.breakOff.
			if e, err := decodeEntry(text); err == nil {
				d.add(e)
			}
			return nil
		} else if err != nil {
			return err
		}
		switch e, err := decodeEntry(text); {
		case errors.Is(err, errDamaged):
			r.Damaged++
		case err != nil:
			return err
		default:
			d.add(e)
		}
	}
}

func (d decoder) add(e entry) {
	switch {
	case e.Header != nil:
		d.Header, d.lines = e.Header.Header, e.Header.Lines
	case e.Write != nil:
		w := e.Write.load()
		d.load(w, e.Write.forms)
		d.Writes, d.latest[w.object()] = append(d.Writes, w), w
		d.awaited[e.Write.Number] = func(r *result) {
			w.Outcome, w.Error, w.Version = r.Outcome, r.Error, r.Version
			d.load(w, r.forms)
		}
	case e.HandBack != nil:
		w := d.latest[object{e.HandBack.Cluster, e.HandBack.Object.ObjectID}]
		d.awaited[e.HandBack.Number] = func(r *result) { w.Outlive(e.HandBack.Version, r.Version) }
	case e.Result != nil && d.awaited[e.Result.Number] != nil:
		d.awaited[e.Result.Number](e.Result)
	case e.Result != nil:
		// The line of its write is lost, and may have been counted already.
		d.Damaged = max(d.Damaged, 1)
	}
}

func (s *storedWrite) load() *Write {
	id := s.Object.ObjectID
	kind := plan.Kind{APIVersion: id.APIVersion, Name: id.Kind, Resource: s.Object.Resource, Namespaced: id.Namespace != ""}
	return &Write{
		Cluster: s.Cluster, Identity: s.Identity, Ref: kind.On(id.Server, id.Namespace, id.Name), Status: id.Subresource != "",
		Reconciler: s.Reconciler, Source: s.Source, Effect: s.Effect, ManagedFields: s.ManagedFields, ChangesOnly: s.ChangesOnly, Secret: s.Secret,
	}
}

// load gives a write those of the forms that a line has.
func (d decoder) load(w *Write, f forms) {
	if f.Before != nil {
		w.Before = f.Before.load(w, d.reveal)
		w.sealed = sealed{f.Seal, d.store, f.Before, cmp.Or(f.After, f.Sent)}
	}
	if f.Sent != nil {
		w.Sent = f.Sent.load(w, d.reveal)
		w.After = w.Sent
	}
	if f.After != nil {
		w.After = f.After.load(w, d.reveal)
	}
}

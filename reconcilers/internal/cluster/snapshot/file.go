package snapshot

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/klauspost/compress/gzip"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

const (
	kind    = "Snapshot"
	version = 1
)

// The limits of a file, over all its clusters. They hold for writing too, so that what is saved can be read.
const (
	MaxBytes   = 1 << 30
	MaxObjects = 1_000_000
	// maxLine is far above what an API server stores in one object, and fits the values of any Helm release.
	maxLine = 80 << 20
	// maxTokens is more than fit into a request to an API server. Once decoded, each takes up to 50 bytes.
	maxTokens = 4 << 20
	// maxEntries bounds the items of the lists that stay decoded in memory.
	maxEntries = 2 * MaxObjects
)

var (
	errTooLarge = fmt.Errorf("it unpacks to more than the limit of %d MiB, or has more than %d objects", MaxBytes>>20, MaxObjects)
	errLongLine = fmt.Errorf("an object in it is larger than the limit of %d MiB or %d JSON tokens", maxLine>>20, maxTokens)
	errEntries  = fmt.Errorf("it lists more labels, members of releases and unread objects than the limit of %d", maxEntries)
	errForeign  = errors.New("it is not a snapshot")
	errDamaged  = errors.New("it is damaged or incomplete")
)

type header struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Version    int    `json:"version"`
}

// A line has exactly one of its fields.
type line struct {
	Cluster *Cluster `json:"cluster,omitempty"`
	Object  *Object  `json:"object,omitempty"`
	End     *end     `json:"end,omitempty"`
}

// entries counts the items of a line's lists and maps, apart from those that are kept as text.
func (l line) entries() (count int) {
	if c := l.Cluster; c != nil {
		count = len(c.Labels) + len(c.Scope.Namespaces) + len(c.Scope.Objects) + len(c.LeftOut) + len(c.Unread)
	}
	if l.Object != nil {
		count += len(l.Object.Members)
	}
	return count
}

// hasTooManyTokens leaves it to the decoder to refuse what is no JSON.
func hasTooManyTokens(text []byte) bool {
	if len(text) <= maxTokens {
		return false
	}
	tokens := jsontext.NewDecoder(bytes.NewBuffer(text), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	for range maxTokens + 1 {
		if _, err := tokens.ReadToken(); err != nil {
			return false
		}
	}
	return true
}

type end struct {
	Objects int `json:"objects"`
}

// A meter fails once more has been written to it than a file may hold.
type meter struct{ bytes, lines, inLine int }

func (m *meter) Write(p []byte) (int, error) {
	for part := range bytes.Lines(p) {
		if m.inLine += len(part); m.inLine > maxLine {
			return 0, errLongLine
		}
		if part[len(part)-1] == '\n' {
			m.lines, m.inLine = m.lines+1, 0
		}
	}
	if m.bytes += len(p); m.bytes > MaxBytes || m.lines > MaxObjects {
		return 0, errTooLarge
	}
	return len(p), nil
}

// A Writer packs clusters into the bytes of a file. It is not safe for concurrent use.
type Writer struct {
	packed  bytes.Buffer
	gzip    *gzip.Writer
	meter   meter
	objects int
	entries int
	err     error
}

// NewWriter starts a file.
func NewWriter() *Writer {
	w := &Writer{}
	// The level is a valid one.
	w.gzip, _ = gzip.NewWriterLevel(&w.packed, gzip.BestSpeed)
	w.write(header{report.APIVersion, kind, version})
	return w
}

func (w *Writer) write(value any) {
	if w.err != nil {
		return
	}
	if l, isLine := value.(line); isLine {
		w.entries += l.entries()
	}
	switch text, err := json.Marshal(value); {
	case err != nil:
		w.err = err
	case w.entries > maxEntries:
		w.err = errEntries
	case hasTooManyTokens(text):
		w.err = errLongLine
	default:
		_, w.err = io.MultiWriter(&w.meter, w.gzip).Write(append(text, '\n'))
	}
}

// Add takes a cluster whose secrets are masked. Any error comes from Finish.
func (w *Writer) Add(cluster *Cluster) {
	w.write(line{Cluster: cluster})
	for _, object := range cluster.Objects {
		w.write(line{Object: object})
	}
	w.objects += len(cluster.Objects)
}

// Finish returns the file.
func (w *Writer) Finish() ([]byte, error) {
	w.write(line{End: &end{w.objects}})
	if err := errors.Join(w.err, w.gzip.Close()); err != nil {
		return nil, err
	}
	return w.packed.Bytes(), nil
}

// Load reads a file whole, or not at all. Its errors name the file.
func Load(path string) ([]*Cluster, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("reading the snapshot: %w", err)
	}
	defer file.Close()
	clusters, err := read(file)
	if err != nil {
		return nil, fmt.Errorf("cannot use %s as a snapshot: %w", path, err)
	}
	return clusters, nil
}

// read first unpacks the file without keeping the result, so that one which is
// damaged or past the limits is refused before it has cost any memory.
func read(file io.Reader) ([]*Cluster, error) {
	var packed bytes.Buffer
	unpacked, err := gzip.NewReader(io.TeeReader(io.LimitReader(file, MaxBytes), &packed))
	if pathErr, unreadable := errors.AsType[*os.PathError](err); unreadable {
		return nil, pathErr.Err
	} else if err != nil {
		return nil, errors.New("it is not a gzip file, as those of the snapshot command are")
	}
	if _, err := io.Copy(&meter{}, unpacked); errors.Is(err, errTooLarge) || errors.Is(err, errLongLine) {
		return nil, err
	} else if err != nil {
		return nil, fmt.Errorf("%w: %w", errDamaged, err)
	}
	if err := unpacked.Reset(&packed); err != nil {
		return nil, err
	}
	// A Scanner would search a long line from its start again after each read.
	lines := bufio.NewReader(unpacked)
	var h header
	switch {
	case json.Unmarshal(nextLine(lines), &h) != nil || h.Kind != kind || h.Version < 1:
		return nil, errForeign
	case h.Version > version:
		return nil, fmt.Errorf("it has version %d of the format, which needs a later release", h.Version)
	}
	return decode(lines)
}

// nextLine returns nothing at the end. The first unpacking has met any other error.
func nextLine(lines *bufio.Reader) []byte {
	text, _ := lines.ReadBytes('\n')
	return text
}

func decode(lines *bufio.Reader) (clusters []*Cluster, _ error) {
	objects, entries := 0, 0
	for number := 2; ; number++ {
		text := nextLine(lines)
		if len(text) == 0 {
			return nil, errDamaged
		} else if hasTooManyTokens(text) {
			return nil, errLongLine
		}
		var l line
		err := json.Unmarshal(text, &l)
		switch entries += l.entries(); {
		case entries > maxEntries:
			return nil, errEntries
		case err == nil && l.Cluster != nil:
			clusters = append(clusters, l.Cluster)
		case err == nil && l.Object.isWhole() && clusters != nil:
			last := clusters[len(clusters)-1]
			last.Objects, objects = append(last.Objects, l.Object), objects+1
		case err == nil && l.End != nil && l.End.Objects == objects && clusters != nil && len(nextLine(lines)) == 0:
			return clusters, nil
		default:
			return nil, fmt.Errorf("%w, at line %d", errDamaged, number)
		}
	}
}

func (o *Object) isWhole() bool {
	return o != nil && o.Kind != "" && o.Name != "" && strings.HasPrefix(o.Body.String(), "{")
}

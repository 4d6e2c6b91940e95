package snapshot

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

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
)

var (
	errTooLarge = fmt.Errorf("it unpacks to more than the limit of %d MiB, or has more than %d objects", MaxBytes>>20, MaxObjects)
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

type end struct {
	Objects int `json:"objects"`
}

// A meter fails once more has been written to it than a file may hold.
type meter struct{ bytes, lines int }

func (m *meter) Write(p []byte) (int, error) {
	m.bytes, m.lines = m.bytes+len(p), m.lines+bytes.Count(p, []byte("\n"))
	if m.bytes > MaxBytes || m.lines > MaxObjects {
		return 0, errTooLarge
	}
	return len(p), nil
}

// A Writer packs clusters into the bytes of a file. It is not safe for concurrent use.
type Writer struct {
	packed  bytes.Buffer
	gzip    *gzip.Writer
	json    *json.Encoder
	objects int
	err     error
}

// NewWriter starts a file.
func NewWriter() *Writer {
	w := &Writer{}
	// The level is a valid one.
	w.gzip, _ = gzip.NewWriterLevel(&w.packed, gzip.BestSpeed)
	w.json = json.NewEncoder(io.MultiWriter(&meter{}, w.gzip))
	w.write(header{report.APIVersion, kind, version})
	return w
}

func (w *Writer) write(value any) {
	if w.err == nil {
		w.err = w.json.Encode(value)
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
	if _, err := io.Copy(&meter{}, unpacked); errors.Is(err, errTooLarge) {
		return nil, err
	} else if err != nil {
		return nil, fmt.Errorf("%w: %w", errDamaged, err)
	}
	if err := unpacked.Reset(&packed); err != nil {
		return nil, err
	}
	lines := bufio.NewScanner(unpacked)
	lines.Buffer(nil, maxLine)
	var h header
	switch {
	case !lines.Scan() || json.Unmarshal(lines.Bytes(), &h) != nil || h.Kind != kind || h.Version < 1:
		return nil, errForeign
	case h.Version > version:
		return nil, fmt.Errorf("it has version %d of the format, which needs a later release", h.Version)
	}
	return decode(lines)
}

func decode(lines *bufio.Scanner) (clusters []*Cluster, _ error) {
	objects := 0
	for number := 2; lines.Scan(); number++ {
		var l line
		switch err := json.Unmarshal(lines.Bytes(), &l); {
		case err == nil && l.Cluster != nil:
			clusters = append(clusters, l.Cluster)
		case err == nil && l.Object.isWhole() && clusters != nil:
			last := clusters[len(clusters)-1]
			last.Objects, objects = append(last.Objects, l.Object), objects+1
		case err == nil && l.End != nil && l.End.Objects == objects && clusters != nil && !lines.Scan():
			return clusters, nil
		default:
			return nil, fmt.Errorf("%w, at line %d", errDamaged, number)
		}
	}
	return nil, errDamaged
}

func (o *Object) isWhole() bool {
	return o != nil && o.Kind != "" && o.Name != "" && strings.HasPrefix(o.Body.String(), "{")
}

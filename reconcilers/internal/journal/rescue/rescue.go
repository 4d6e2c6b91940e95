// Package rescue keeps an object on disk between its deletion and its
// re-creation. The object may hold the only copy of a value, and a process can
// end at any moment.
package rescue

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	kjson "k8s.io/apimachinery/pkg/util/json"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// version is that of the format. Fields may be added without a new one.
const version = 1

const extension = ".json"

// A File holds one object that is being re-created.
type File struct {
	Path string
	Time time.Time
	// Identity is that of the server which the object lives on.
	Identity plan.Identity
	plan.Ref
	// Previous is the object that is deleted, and Replacement the one to create.
	Previous    *plan.Live
	Replacement plan.Body
	// Kept lists the fields of Replacement that only Previous has the values of.
	Kept []plan.Path
}

// document is a file as it is stored: a List that `kubectl create -f` takes, with a field of our own.
type document struct {
	APIVersion string      `json:"apiVersion"`
	Kind       string      `json:"kind"`
	Items      []plan.Body `json:"items"`
	Rescue     struct {
		Version       int             `json:"version"`
		Time          time.Time       `json:"time"`
		Identity      plan.Identity   `json:"identity"`
		Server        plan.Server     `json:"server"`
		Resource      string          `json:"resource"`
		Kept          []plan.Path     `json:"kept,omitempty"`
		Previous      plan.Body       `json:"previous"`
		ManagedFields json.RawMessage `json:"previousManagedFields,omitempty"`
	} `json:"rescue"`
}

// A Store is a directory of rescue files.
type Store struct {
	// Dir is empty if there is no place for them.
	Dir string
	// Warn tells the user at once, since the process may not live to print a report.
	Warn func(message string)

	warned sync.Once
}

// prefixOf starts the names of an object's files. An object's own name may be too long, or not fit for a file.
func prefixOf(ref plan.Ref) string {
	return fmt.Sprintf("%s-%.6x-", strings.ToLower(ref.Kind.Name), sha256.Sum256([]byte(ref.Kind.Group()+"/"+ref.Namespace+"/"+ref.Name)))
}

// Save writes the file and fills in its path. Where it cannot, it warns, and leaves the path empty.
func (s *Store) Save(file *File) {
	if err := s.write(file); err != nil {
		s.warned.Do(func() {
			s.Warn(fmt.Sprintf("%s is re-created without a rescue file, and is lost if this run ends before it is back: %v", file.Ref, err))
		})
	}
}

// CheckWritable returns why no file could be saved.
func (s *Store) CheckWritable() error {
	probe, err := s.create("probe-*")
	if err != nil {
		return err
	}
	return errors.Join(probe.Close(), os.Remove(probe.Name()))
}

// create makes a file that is its owner's alone.
func (s *Store) create(pattern string) (*os.File, error) {
	if s.Dir == "" {
		return nil, errors.New("there is no directory for one")
	}
	if err := os.MkdirAll(s.Dir, 0o700); err != nil {
		return nil, err
	}
	return os.CreateTemp(s.Dir, pattern)
}

func (s *Store) write(file *File) error {
	d := document{APIVersion: "v1", Kind: "List", Items: []plan.Body{file.Replacement}}
	r := &d.Rescue
	r.Version, r.Time, r.Identity, r.Server = version, time.Now().UTC(), file.Identity, file.Server
	r.Resource, r.Kept, r.Previous, r.ManagedFields = file.Kind.Resource, file.Kept, file.Previous.Object, file.Previous.ManagedFields
	text, err := json.MarshalIndent(d, "", "  ")
	if err != nil {
		return err
	}
	out, err := s.create(prefixOf(file.Ref) + "*" + extension)
	if err != nil {
		return err
	}
	_, err = out.Write(append(text, '\n'))
	if err = errors.Join(err, out.Sync(), out.Close()); err != nil {
		return errors.Join(err, os.Remove(out.Name()))
	}
	file.Path = out.Name()
	return nil
}

// Remove deletes a file that is no longer needed. One that stays is found and removed by a later run.
func (f *File) Remove() {
	if f.Path != "" {
		_ = os.Remove(f.Path)
	}
}

// All returns the files, the newest first, and the errors of those that cannot be read.
func (s *Store) All() ([]*File, []error) { return s.read("") }

// Of returns the files for an object of that name on any cluster, the newest first.
func (s *Store) Of(ref plan.Ref) []*File {
	files, _ := s.read(prefixOf(ref))
	return files
}

func (s *Store) read(prefix string) (files []*File, errs []error) {
	if s == nil || s.Dir == "" {
		return nil, nil
	}
	// A directory that cannot be read could not be written either, and Save tells of that.
	entries, _ := os.ReadDir(s.Dir)
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), prefix) || !strings.HasSuffix(entry.Name(), extension) {
			continue
		}
		path := filepath.Join(s.Dir, entry.Name())
		if file, err := load(path); err == nil {
			files = append(files, file)
		} else if !errors.Is(err, fs.ErrNotExist) {
			errs = append(errs, fmt.Errorf("the rescue file %s cannot be read: %w", path, err))
		}
	}
	slices.SortFunc(files, func(a, b *File) int { return b.Time.Compare(a.Time) })
	return files, errs
}

func load(path string) (*File, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	if len(text) == 0 {
		// Another process is about to fill it, or was killed before it had deleted anything.
		return nil, fs.ErrNotExist
	}
	var d document
	// The parser's error may quote a secret.
	if kjson.Unmarshal(text, &d) != nil || d.Rescue.Version < 1 || len(d.Items) != 1 {
		return nil, errors.New("it is damaged")
	}
	if d.Rescue.Version > version {
		return nil, fmt.Errorf("it has version %d of the format, which needs a later release", d.Rescue.Version)
	}
	r, object := d.Rescue, plan.NewLive(d.Items[0])
	kind := plan.Kind{APIVersion: object.GetAPIVersion(), Name: object.GetKind(), Resource: r.Resource, Namespaced: object.GetNamespace() != ""}
	previous := plan.NewLive(r.Previous)
	previous.ManagedFields = r.ManagedFields
	return &File{
		Path: path, Time: r.Time, Identity: r.Identity, Ref: kind.On(r.Server, object.GetNamespace(), object.GetName()),
		Previous: previous, Replacement: object.Object, Kept: r.Kept,
	}, nil
}

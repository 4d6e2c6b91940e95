package manifests

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/objects"
)

// maxInput bounds the bytes of all files together.
const maxInput = 128 << 20

const stdinName = "stdin"

var errTooLarge = fmt.Errorf("the input is larger than the limit of %d MiB", maxInput>>20)

// readInput returns the files that it could read, and the faults of the others.
func readInput(in Input, read *trail) ([]objects.File, objects.Problems, error) {
	switch {
	case len(in.Kustomizations) > 0 && (len(in.Files) > 0 || in.Recursive):
		return nil, nil, errors.New("-k cannot be used with -f or -R")
	case len(in.Kustomizations) > 0:
		built := make([]objects.File, len(in.Kustomizations))
		errs := make([]error, len(built))
		for i, dir := range in.Kustomizations {
			built[i], errs[i] = kustomize(dir, read)
		}
		return built, nil, errors.Join(errs...)
	case len(in.Files) == 0:
		return nil, nil, errors.New("no manifests given: use -f or -k")
	}
	r := fileReader{recursive: in.Recursive, stdin: in.Stdin, trail: read}
	for _, path := range in.Files {
		r.argument(path)
	}
	for _, link := range r.links {
		if !r.hasEntered(link) {
			r.doubt(link, "-R does not follow this link; name it with -f, or remove it")
		}
	}
	if r.size > maxInput {
		return nil, nil, r.problems.Err()
	}
	return r.files, r.problems, nil
}

type fileReader struct {
	*trail
	recursive  bool
	withHidden bool
	stdin      io.Reader

	size  int64
	files []objects.File
	// links are those that may lead to a directory, and entered the directories that were read.
	links    []string
	entered  []fs.FileInfo
	problems objects.Problems
}

func (r *fileReader) fail(name string, err error) {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	r.problems = append(r.problems, objects.Problem{File: name, Cause: err.Error()})
}

func (r *fileReader) argument(path string) {
	switch {
	case path == "-" && r.stdin == nil:
		r.fail(stdinName, errors.New("it can be read only once"))
	case path == "-":
		data, err := r.readOnce(path, r.stdin)
		r.stdin = nil
		r.add(stdinName, data, err)
	case strings.HasPrefix(path, "http://") || strings.HasPrefix(path, "https://"):
		r.fail("-f", errors.New("URLs are not read: download the manifest, or pipe it to -f -"))
	default:
		for _, match := range r.expand(path) {
			before := len(r.files)
			if isDir := r.path(match); isDir && len(r.files) == before {
				r.doubt(match, "it has no manifests")
			}
		}
	}
}

// expand matches a pattern that the shell left alone, as the shell would.
func (r *fileReader) expand(pattern string) []string {
	if _, err := os.Stat(r.locate(pattern)); !errors.Is(err, fs.ErrNotExist) {
		return []string{pattern}
	}
	// A pattern that does not parse is taken for the name of a file that is missing.
	var matches []string
	if r.locate(pattern) == pattern {
		matches, _ = filepath.Glob(pattern)
	} else {
		matches, _ = fs.Glob(os.DirFS(r.locate(".")), filepath.ToSlash(filepath.Clean(pattern)))
	}
	matches = slices.DeleteFunc(matches, func(match string) bool {
		hidden := isHidden(filepath.Base(match)) && !isHidden(filepath.Base(pattern))
		if hidden {
			r.unread = append(r.unread, match)
		}
		return hidden
	})
	if len(matches) == 0 {
		return []string{pattern}
	}
	return matches
}

// path reads a file or a directory.
func (r *fileReader) path(path string) (isDir bool) {
	if info, err := os.Stat(r.locate(path)); err == nil && info.IsDir() {
		r.directory(path)
		return true
	}
	r.file(path)
	return false
}

// hasEntered reports whether path leads to a directory that was read, under any name.
func (r *fileReader) hasEntered(path string) bool {
	target, err := os.Stat(r.locate(path))
	return err == nil && slices.ContainsFunc(r.entered, func(dir fs.FileInfo) bool { return os.SameFile(dir, target) })
}

func (r *fileReader) directory(dir string) {
	r.visit(dir)
	if info, err := os.Stat(r.locate(dir)); err == nil {
		r.entered = append(r.entered, info)
	}
	entries, err := os.ReadDir(r.locate(dir))
	if err != nil {
		r.fail(dir, err)
	}
	// Git's own entry is all that is left of a checkout that failed. A mounted
	// ConfigMap has a second copy of its files under names that start with "..".
	entries = slices.DeleteFunc(entries, func(entry fs.DirEntry) bool { return entry.Name() == ".git" || strings.HasPrefix(entry.Name(), "..") })
	if len(entries) == 0 {
		r.vacant = append(r.vacant, dir)
	}
	for _, entry := range entries {
		r.entry(filepath.Join(dir, entry.Name()), entry)
	}
}

func (r *fileReader) entry(path string, entry fs.DirEntry) {
	isManifest := !entry.IsDir() && hasManifestExtension(path)
	switch {
	case isHidden(entry.Name()) && !r.withHidden, entry.IsDir() && !r.recursive:
		if isManifest || entry.IsDir() {
			r.unread = append(r.unread, path)
		}
	case entry.IsDir():
		r.directory(path)
	case isManifest:
		r.file(path)
	case r.recursive && entry.Type()&fs.ModeSymlink != 0:
		if info, err := os.Stat(r.locate(path)); err != nil || info.IsDir() {
			r.links = append(r.links, path)
		}
	}
}

// isHidden reports whether a name is of the kind that tools give to their settings, locks and backups.
func isHidden(name string) bool { return strings.HasPrefix(name, ".") }

func hasManifestExtension(path string) bool {
	return slices.Contains([]string{".yaml", ".yml", ".json"}, filepath.Ext(path))
}

func (r *fileReader) file(path string) {
	if r.size <= maxInput {
		data, err := r.readFile(path)
		r.add(path, data, err)
	}
}

func (r *fileReader) add(name string, data []byte, err error) {
	if err != nil {
		r.fail(name, err)
		return
	}
	r.files = append(r.files, objects.File{Name: name, Data: data})
}

func (r *fileReader) readFile(path string) ([]byte, error) {
	if data, edited := r.editedContent(path); edited {
		return data, nil
	}
	// To open a named pipe again would wait for another writer.
	if data, known := r.streams.Load(path); known {
		return data.([]byte), nil
	}
	opened, err := os.Open(r.locate(path))
	if err != nil {
		// Watch mode waits for the file to appear.
		r.visit(path)
		return nil, err
	}
	defer opened.Close()
	info, err := opened.Stat()
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return r.readOnce(path, opened)
	}
	r.visit(path)
	return r.readAll(opened, info.Size())
}

func (r *fileReader) readOnce(name string, stream io.Reader) ([]byte, error) {
	if data, known := r.streams.Load(name); known {
		return data.([]byte), nil
	}
	data, err := r.readAll(stream, 0)
	if err == nil {
		r.streams.Store(name, data)
	}
	return data, err
}

// readAll reads no further than the limit. A pipe has no expected size.
func (r *fileReader) readAll(source io.Reader, expected int64) ([]byte, error) {
	if r.size+expected > maxInput {
		r.size += expected
		return nil, errTooLarge
	}
	buffer := bytes.NewBuffer(make([]byte, 0, expected+bytes.MinRead))
	read, err := buffer.ReadFrom(io.LimitReader(source, maxInput-r.size+1))
	if r.size += read; r.size > maxInput {
		return nil, errTooLarge
	}
	r.announceDefinitions(buffer.Bytes())
	return buffer.Bytes(), err
}

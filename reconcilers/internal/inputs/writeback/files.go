package writeback

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff/lcs"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/atomicfile"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/inputs/document"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/manifests"
)

// rewriter writes new maps in the order that people do.
var rewriter = document.Rewriter{KeyOrder: []string{"apiVersion", "group", "kind", "metadata", "name", "namespace", "target", "containerPort", "port", "image"}}

// A file is one that is being edited in memory.
type file struct {
	// name is as the user gave it.
	name          string
	before, after []byte
	// mayHoldSecrets is set if a line with an edited field may have a secret beside it.
	mayHoldSecrets bool
}

// A draft holds the edited files by their real paths.
type draft struct {
	catalog *manifests.Catalog
	files   map[string]file
}

func (d draft) clone() draft { return draft{d.catalog, maps.Clone(d.files)} }

func (d draft) contents() map[string][]byte {
	contents := map[string][]byte{}
	for path, f := range d.files {
		contents[path] = f.after
	}
	return contents
}

// readWritable reads a file that is to be replaced. A rename would replace even a pipe, or a file that is read-only.
func readWritable(path string) ([]byte, error) {
	switch info, err := os.Stat(path); {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, errors.New("it is no regular file")
	case info.Mode().Perm()&0o222 == 0:
		return nil, errors.New("it is read-only")
	}
	return os.ReadFile(path)
}

// open returns a file as the draft has it so far, and its real path.
func (d draft) open(name string) (string, file, error) {
	path, err := d.catalog.RealPath(name)
	if err != nil {
		return "", file{}, fmt.Errorf("%s is no file that could be edited", name)
	}
	if f, edited := d.files[path]; edited {
		return path, f, nil
	}
	data, err := readWritable(path)
	if err != nil {
		return "", file{}, fmt.Errorf("%s: %w", name, err)
	}
	return path, file{name: name, before: data, after: data}, nil
}

// edit gives the documents of a file the values that change returns.
func (d draft) edit(name string, mayHoldSecrets bool, change func(document.Document) any) error {
	path, f, err := d.open(name)
	if err != nil {
		return err
	}
	if f.after, err = rewriter.Rewrite(f.after, change); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	if f.mayHoldSecrets = f.mayHoldSecrets || mayHoldSecrets; !bytes.Equal(f.after, f.before) {
		d.files[path] = f
	}
	return nil
}

func (d draft) paths() []string { return slices.Sorted(maps.Keys(d.files)) }

// write replaces each file whole, unless somebody has changed one since it was read.
func (d draft) write() error {
	for _, path := range d.paths() {
		if now, err := os.ReadFile(path); err != nil || !bytes.Equal(now, d.files[path].before) {
			return fmt.Errorf("nothing was written: %s has changed since it was read", d.files[path].name)
		}
	}
	for i, path := range d.paths() {
		if err := atomicfile.Write(path, d.files[path].after, 0o644); err != nil {
			return fmt.Errorf("writing %s, after %d of %d files: %w", d.files[path].name, i, len(d.files), err)
		}
	}
	return nil
}

// diff is a unified diff without context, since the lines around an edit may hold secrets.
func (f file) diff() string {
	var text strings.Builder
	fmt.Fprintf(&text, "--- %s\n+++ %s\n", f.name, f.name)
	before, after := document.Lines(f.before), document.Lines(f.after)
	for _, hunk := range lcs.DiffLines(before, after) {
		fmt.Fprintf(&text, "@@ -%s +%s @@\n", lineRange(hunk.Start, hunk.End), lineRange(hunk.ReplStart, hunk.ReplEnd))
		removed, added := before[hunk.Start:hunk.End], after[hunk.ReplStart:hunk.ReplEnd]
		if f.mayHoldSecrets && slices.ContainsFunc(removed, holdsSeveralValues) {
			text.WriteString(" (not shown, since these lines hold other values too, which may be secret)\n")
			continue
		}
		for _, line := range removed {
			text.WriteString("-" + line)
		}
		for _, line := range added {
			text.WriteString("+" + line)
		}
	}
	return text.String()
}

// holdsSeveralValues is true of a line in flow style, and of a quoted text with escaped line ends.
func holdsSeveralValues(line string) bool {
	// A comment, such as the marker of Flux's image automation, holds no value. Within quotes, a # starts none.
	if code, _, found := strings.Cut(line, " #"); found && strings.Count(code, `"`)%2+strings.Count(code, "'")%2 == 0 {
		line = code
	}
	return strings.ContainsAny(strings.TrimRight(line, ", \n"), "{,") || strings.Contains(line, `\n`)
}

func lineRange(start, end int) string {
	return fmt.Sprintf("%d,%d", start+min(end-start, 1), end-start)
}

package manifests

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/kyaml/filesys"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/parallel"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/inputs/document"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/objects"
)

// kustomize builds a directory with kubectl's options, under which no plugin runs.
func kustomize(dir string, read *trail) (objects.File, error) {
	built := objects.File{Name: dir + " (kustomize output)", IsGenerated: true}
	root := read.locate(dir)
	if _, err := os.Stat(root); err == nil {
		read.visit(root)
	} else {
		// It may be a repository's address.
		root = dir
	}
	before, disk := *read, newGuardedDisk(read)
	var err error
	if built.Data, err = disk.build(root); err != nil && len(disk.schemas.byMarker) > 0 {
		*read, disk = before, newGuardedDisk(read)
		disk.schemas.needed = true
		built.Data, err = disk.build(root)
	}
	switch {
	case disk.refused != nil:
		return objects.File{}, disk.refused.Err()
	case err == nil:
		read.builtFrom(built.Name, kustomizationIn(dir, read))
		return built, nil
	case disk.broken != nil:
		return objects.File{}, fmt.Errorf("%s: kustomize: %w\n%w", dir, err, disk.broken.Err())
	default:
		return objects.File{}, fmt.Errorf("%s: kustomize: %w", dir, err)
	}
}

// kustomizationIn returns the path of a directory's kustomization, or the directory if that is remote.
func kustomizationIn(dir string, read *trail) string {
	for _, name := range konfig.RecognizedKustomizationFileNames() {
		if _, err := os.Stat(read.locate(filepath.Join(dir, name))); err == nil {
			return filepath.Join(dir, name)
		}
	}
	return dir
}

// A guardedDisk holds the files that kustomize reads to our limits, since it has none.
type guardedDisk struct {
	filesys.FileSystem
	reader  fileReader
	decoder document.Decoder
	// refused lists the files that are past a limit.
	refused objects.Problems
	// broken lists the faults of the last file read. They are no error by
	// themselves, as a generator takes any text.
	broken  objects.Problems
	schemas *schemaStore
}

func newGuardedDisk(read *trail) *guardedDisk {
	return &guardedDisk{FileSystem: filesys.MakeFsOnDisk(), reader: fileReader{trail: read}, schemas: newSchemaStore()}
}

// build returns a kustomization's objects as a stream of documents.
func (d *guardedDisk) build(root string) ([]byte, error) {
	options := krusty.MakeDefaultOptions()
	options.Reorder = krusty.ReorderOptionLegacy
	built, err := objects.Kustomize(d, root, options)
	if !d.schemas.isComplete() && len(d.schemas.byMarker) > 0 {
		return nil, errSchemasNeeded
	} else if err != nil {
		return nil, err
	}
	resources := built.Resources()
	texts, markers, errs := make([][]byte, len(resources)), make([][]string, len(resources)), make([]error, len(resources))
	parallel.Each(len(resources), runtime.GOMAXPROCS(0), func(i int) { texts[i], markers[i], errs[i] = d.schemas.restore(resources[i]) })
	if err := cmp.Or(errs...); err != nil {
		return nil, objects.WithoutContent(err)
	}
	// A marker that is gone may have become part of a generated Secret.
	if restored := slices.Sorted(slices.Values(slices.Concat(markers...))); !slices.Equal(restored, slices.Sorted(maps.Keys(d.schemas.byMarker))) {
		return nil, errSchemasNeeded
	}
	return bytes.Join(texts, []byte("---\n")), nil
}

// CleanedAbs records a path before its links are resolved, so that watch mode sees one being repointed.
func (d *guardedDisk) CleanedAbs(path string) (filesys.ConfirmedDir, string, error) {
	directory, name, err := d.FileSystem.CleanedAbs(path)
	if err == nil && directory.Join(name) != path {
		d.reader.visit(path)
	}
	return directory, name, err
}

func (d *guardedDisk) ReadFile(path string) ([]byte, error) {
	data, err := d.reader.readFile(path)
	if err != nil {
		return nil, err
	}
	d.broken = nil
	empty, hasDefinitions := hasManifestExtension(path), false
	texts := document.Split(data)
	if len(texts) > document.MaxDocuments {
		d.refused, texts = objects.TooMany(path), nil
	}
	for _, text := range texts {
		documents, errs := d.decoder.Decode(text)
		empty = empty && len(documents)+len(errs) == 0
		hasDefinitions = hasDefinitions || slices.ContainsFunc(documents, isDefinition)
		for _, err := range errs {
			fault := objects.Problem{File: path, Line: err.Line, Cause: err.Cause}
			if err.IsLimit {
				d.refused = append(d.refused, fault)
			} else if hasManifestExtension(path) {
				d.broken = append(d.broken, fault)
			}
		}
	}
	if d.refused != nil {
		return nil, d.refused.Err()
	}
	if empty {
		d.reader.doubtEmpty(objects.File{Name: path, Data: data})
	}
	return d.schemas.setAside(data, hasDefinitions), nil
}

func isDefinition(d document.Document) bool {
	return objects.Text(d.Value, "kind") == plan.CustomResourceDefinition.Name
}

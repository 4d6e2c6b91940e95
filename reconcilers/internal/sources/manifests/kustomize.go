package manifests

import (
	"fmt"
	"os"
	"path/filepath"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/kyaml/filesys"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/inputs/document"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/objects"
)

// kustomize builds a directory with kubectl's options, under which no plugin runs.
func kustomize(dir string, read *trail) (objects.File, error) {
	disk := &guardedDisk{FileSystem: filesys.MakeFsOnDisk(), reader: fileReader{trail: read}}
	options := krusty.MakeDefaultOptions()
	options.Reorder = krusty.ReorderOptionLegacy
	built := objects.File{Name: dir + " (kustomize output)"}
	root := read.locate(dir)
	if disk.Exists(root) {
		read.visit(root)
	} else {
		// It may be a repository's address.
		root = dir
	}
	resources, err := objects.Kustomize(disk, root, options)
	if err == nil {
		built.Data, err = resources.AsYaml()
		err = objects.WithoutContent(err)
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
	broken objects.Problems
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
	empty := hasManifestExtension(path)
	texts := document.Split(data)
	if len(texts) > document.MaxDocuments {
		d.refused, texts = objects.TooMany(path), nil
	}
	for _, text := range texts {
		documents, errs := d.decoder.Decode(text)
		empty = empty && len(documents)+len(errs) == 0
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
	return data, nil
}

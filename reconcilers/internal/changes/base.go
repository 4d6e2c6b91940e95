package changes

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/helm"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/manifests"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/objects"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// A baseSet holds what the manifests were before a change: files, a Git revision, or a Helm release.
type baseSet struct {
	// release is NAME or NAMESPACE/NAME; empty for files.
	release string
	catalog *manifests.Catalog
	// inputs is empty if the revision has none of the files.
	inputs []manifests.Input
	// exported is the directory that a revision was read from, and revision what to call it.
	exported, revision string
	warnings           []report.Warning
}

// loadBase reads the base of some manifests. text is helm/NAME, a path or a revision.
func loadBase(ctx context.Context, text string, head manifests.Input) (*baseSet, error) {
	if release, ok := strings.CutPrefix(text, helm.Name+"/"); ok {
		if parts := strings.Split(release, "/"); len(parts) > 2 || slices.Contains(parts, "") {
			return nil, errors.New("a release is helm/NAME or helm/NAMESPACE/NAME; start a path with ./")
		}
		return &baseSet{release: release}, nil
	}
	catalog, err := manifests.NewCatalog(manifests.Settings{})
	if err != nil {
		return nil, err
	}
	base, paths := &baseSet{catalog: catalog}, slices.Concat(head.Files, head.Kustomizations)
	repo, noRepository := repositoryOf(ctx, paths[0])
	var tree string
	if noRepository == nil {
		tree = repo.treeOf(ctx, text)
	}
	switch _, err := os.Stat(text); {
	case err == nil && tree != "":
		return nil, fmt.Errorf("it is both a path and a revision; write ./%s for the path, or %[1]s^0 for the revision", text)
	case err == nil:
		return base, base.load(head, []string{text})
	case noRepository != nil:
		return nil, fmt.Errorf("there is no such path, and no revision can be read: %w", noRepository)
	case tree == "":
		return nil, errors.New("there is no such path or revision; a shallow clone may have to fetch it first")
	case slices.Contains(paths, "-"):
		return nil, errors.New("standard input has no earlier revision; give a path, or helm/NAME for a release")
	}
	base.revision = text
	return base, base.loadRevision(ctx, repo, tree, head)
}

func (b *baseSet) loadRevision(ctx context.Context, repo repository, tree string, head manifests.Input) (err error) {
	scratch, err := os.MkdirTemp("", "usercluster-base-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(scratch)) }()
	if b.exported, err = repo.export(ctx, tree, scratch); err != nil {
		return err
	}
	var paths []string
	for _, given := range slices.Concat(head.Files, head.Kustomizations) {
		relative, err := repo.within(given)
		if err == nil {
			err = repo.refuseSubmodules(ctx, tree, relative)
		}
		if err != nil {
			return err
		}
		path := filepath.Join(b.exported, relative)
		matches, _ := filepath.Glob(path)
		if _, err := os.Lstat(path); err == nil || matches != nil {
			paths = append(paths, path)
			continue
		}
		switch former, err := repo.formerPath(ctx, tree, relative); {
		case err != nil:
			return err
		case former != "":
			paths = append(paths, filepath.Join(b.exported, former))
		default:
			b.warnings = append(b.warnings, report.Warning{
				ID: "NotInBase", Level: report.LevelWarning,
				Message: fmt.Sprintf("%s is not in %s, so all its objects count as new and none as deleted; if it was moved, git add it, or give the former files as the base", given, b.revision),
			})
		}
	}
	if paths == nil {
		return nil
	}
	if err := b.load(head, paths); err != nil {
		return errors.New(b.respell(err.Error()))
	}
	return nil
}

// load reads paths as the head's own are read.
func (b *baseSet) load(head manifests.Input, paths []string) error {
	input := manifests.Input{Files: paths, Recursive: head.Recursive}
	if len(head.Kustomizations) > 0 {
		input = manifests.Input{Kustomizations: paths}
	}
	b.inputs = []manifests.Input{input}
	return b.catalog.Load(input)
}

// respell names the files of a revision as Git does, since the directory that they were read from is gone.
func (b *baseSet) respell(text string) string {
	if b.exported == "" {
		return text
	}
	return strings.ReplaceAll(text, b.exported+string(filepath.Separator), b.revision+":")
}

// place returns the base's objects on one cluster. Those without a namespace go to the given one, or to their release's.
func (b *baseSet) place(ctx context.Context, view plan.View, namespace string) ([]objects.Placed, error) {
	if b.release == "" {
		return b.catalog.Place(ctx, view, manifests.Selection{Inputs: b.inputs, Namespace: namespace})
	}
	name := b.release
	if given, rest, qualified := strings.Cut(name, "/"); qualified {
		namespace, name = given, rest
	}
	histories, err := helm.Histories(ctx, view, namespace)
	i := slices.IndexFunc(histories, func(h helm.History) bool { return h.Name == name })
	if i < 0 {
		return nil, errors.Join(fmt.Errorf("--base: there is no Helm release %s in the namespace %s", name, namespace), err)
	}
	revision, err := histories[i].Read(ctx, view, histories[i].Deployed())
	if err != nil {
		return nil, err
	}
	return objects.Place(ctx, view, revision.Objects, revision.Namespace)
}

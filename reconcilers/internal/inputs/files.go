package inputs

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"slices"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/fleet"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/inputs/config"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/manifests"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// A fileSource is the manifests of the command line, or one entry of the config file.
type fileSource struct {
	config.Source
	// given is set for the command line, whose paths have no placeholders.
	given *manifests.Input
}

func fileSourceOf(m *Manifests) fileSource {
	input := &manifests.Input{Files: m.Files, Recursive: m.Recursive, Kustomizations: m.Kustomizations, Stdin: m.Stdin}
	return fileSource{Source: config.Source{Clusters: labels.Everything()}, given: input}
}

func (s fileSource) varies() bool { return slices.ContainsFunc(s.Paths, config.Path.Varies) }

func (s fileSource) input(paths ...string) manifests.Input {
	switch {
	case s.given != nil:
		return *s.given
	case s.Kustomize:
		return manifests.Input{Kustomizations: paths, Namespace: s.Namespace}
	default:
		return manifests.Input{Files: paths, Recursive: s.Recursive, Namespace: s.Namespace}
	}
}

func (s fileSource) inputFor(cluster string, clusterLabels labels.Set) (manifests.Input, error) {
	paths := make([]string, len(s.Paths))
	for i, path := range s.Paths {
		var err error
		if paths[i], err = path.For(cluster, clusterLabels); err != nil {
			return manifests.Input{}, fmt.Errorf("%s: %w", s.Position, err)
		}
	}
	return s.input(paths...), nil
}

// candidates lists the inputs that the source may stand for. If it does not vary, there is exactly one.
func (s fileSource) candidates() []manifests.Input {
	var paths []string
	for _, path := range s.Paths {
		paths = append(paths, path.Candidates()...)
	}
	if !s.varies() {
		return []manifests.Input{s.input(paths...)}
	}
	inputs := make([]manifests.Input, len(paths))
	for i, path := range paths {
		inputs[i] = s.input(path)
	}
	return inputs
}

// checkFiles applies a check to the manifests that are the same for all clusters.
func (in *Inputs) checkFiles(check func(manifests.Input) error) error {
	var errs []error
	for _, s := range in.files {
		if s.varies() {
			continue
		}
		err := check(s.candidates()[0])
		if err != nil && s.given == nil {
			err = fmt.Errorf("%s: %w", s.Position, err)
		}
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}

func (in *Inputs) varyingPaths() iter.Seq[config.Path] {
	return func(yield func(config.Path) bool) {
		for _, s := range in.files {
			for _, path := range s.Paths {
				if path.Varies() && !yield(path) {
					return
				}
			}
		}
	}
}

// overlayRoots lists the directories in which the overlay of a cluster may appear.
func (in *Inputs) overlayRoots() (roots []string) {
	for path := range in.varyingPaths() {
		roots = append(roots, in.catalog.Locate(path.Root()))
	}
	return roots
}

// manifestsFor returns the reconciler of the files that select a cluster; nil if none does.
func (in *Inputs) manifestsFor(cluster *plan.Cluster) plan.Reconciler {
	if len(in.filesFor(cluster)) == 0 {
		return nil
	}
	return in.catalog.Reconciler(func() manifests.Selection { return in.selectionFor(cluster) })
}

func (in *Inputs) filesFor(cluster *plan.Cluster) []fileSource {
	clusterLabels := fleet.LabelsOf(cluster)
	return slices.DeleteFunc(slices.Clone(in.files), func(s fileSource) bool { return !s.Clusters.Matches(clusterLabels) })
}

// selectionFor may look at the disk.
func (in *Inputs) selectionFor(cluster *plan.Cluster) manifests.Selection {
	selection := manifests.Selection{Namespace: cmp.Or(in.Options.Manifests, &Manifests{}).DefaultNamespace}
	if cluster.System == report.SystemContext {
		selection.Namespace = cmp.Or(selection.Namespace, in.surroundings.Namespaces[cmp.Or(cluster.DisplayName, cluster.Name)])
	}
	for _, s := range in.filesFor(cluster) {
		if input, err := s.inputFor(cluster.Name, fleet.LabelsOf(cluster)); err != nil {
			selection.Errs = append(selection.Errs, err)
		} else {
			selection.Inputs = append(selection.Inputs, input)
		}
	}
	return selection
}

package reconcilers

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine/judge"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/fleet"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/inputs/config"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/inputs/filter"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// A clusterRule is an ignore rule of the config file, and the clusters on which it holds.
type clusterRule struct {
	filter.Ignore
	clusters labels.Selector
}

// overridesSources reports whether the options say what is wanted, in place of a config file.
func (o *Options) overridesSources() bool {
	return o.givesManifests() || len(o.From) > 0 || len(o.Only) > 0
}

func (o *Options) givesManifests() bool {
	m := o.Manifests
	return m != nil && (o.Config == "" || len(m.Files) > 0 || m.Kustomize != "" || len(m.Kustomizations) > 0)
}

// addSources takes the files and the records that a config file names.
func (w *wanted) addSources(given []config.Source, options Options) error {
	var errs []error
	for _, s := range given {
		if s.From == nil {
			w.files = append(w.files, fileSource{Source: s})
			continue
		}
		if s.Namespace != "" && options.Namespace != "" && s.Namespace != options.Namespace {
			errs = append(errs, fmt.Errorf("%s: its namespace %q does not match --namespace %q", s.Position, s.Namespace, options.Namespace))
		}
		records, err := pickRecords(s.From, cmp.Or(s.Namespace, options.Namespace), options)
		if err != nil {
			errs = append(errs, fmt.Errorf("%s: %s", s.Position, strings.TrimPrefix(err.Error(), "--")))
		}
		for _, record := range records {
			record.clusters = s.Clusters
			w.records = append(w.records, record)
		}
		w.from = append(w.from, s.From...)
	}
	// Who has an object that several sources claim must not depend on the order in the file.
	slices.SortStableFunc(w.records, func(a, b recordSource) int { return slices.Index(Sources(), a.name) - slices.Index(Sources(), b.name) })
	return errors.Join(errs...)
}

// addRules takes the ignore rules of the config file. It needs the sources, to know their kinds.
func (w *wanted) addRules(options Options) error {
	checkKind := func(objects filter.Objects) error {
		if len(w.records) > 0 || len(w.config.Sources) > 0 && options.overridesSources() {
			// The rule may be for a kind that only a cluster knows, or that only the file's own sources have.
			return objects.CheckSpelling()
		}
		return w.checkKind(objects)
	}
	var errs []error
	for _, given := range w.config.Ignore {
		rule, err := filter.FromConfig(given, checkKind)
		w.rules, errs = append(w.rules, clusterRule{rule, given.Clusters}), append(errs, err)
	}
	return errors.Join(errs...)
}

// checkKind refuses a kind that no source has. It builds overlays only until one has it.
func (w *wanted) checkKind(objects filter.Objects) error {
	var known []schema.GroupKind
	if w.files == nil {
		for _, s := range systems {
			for _, kind := range s.kinds {
				known = append(known, schema.ParseGroupKind(kind))
			}
		}
	}
	for _, source := range w.files {
		if !source.varies() {
			known = append(known, w.catalog.Kinds(source.candidates()[0])...)
		}
	}
	for _, source := range w.files {
		for _, input := range source.candidates() {
			if objects.CheckKind(known) == nil {
				return nil
			}
			known = append(known, w.catalog.Kinds(input)...)
		}
	}
	return objects.CheckKind(known)
}

// ignoresOn returns the config file's rules that hold on a cluster.
func (w *wanted) ignoresOn(cluster *plan.Cluster) (ignores filter.Ignores) {
	clusterLabels := fleet.LabelsOf(cluster)
	for _, rule := range w.rules {
		if rule.clusters.Matches(clusterLabels) {
			ignores = append(ignores, rule.Ignore)
		}
	}
	return ignores
}

// judgeFor adds the config file's rules and tables to what the options say.
func (w *wanted) judgeFor(base judge.Judge, cluster *plan.Cluster) judge.Judge {
	base.Ignore = slices.Concat(base.Ignore, w.ignoresOn(cluster))
	base.Roles = w.roles
	base.Sensitive = w.config.SensitiveLabels
	return base
}

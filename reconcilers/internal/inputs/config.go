package inputs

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
	return o.givesManifests() || len(o.From) > 0 || len(o.Only) > 0 || o.WholeClusters
}

func (o *Options) givesManifests() bool {
	m := o.Manifests
	return m != nil && (o.Config == "" || len(m.Files) > 0 || len(m.Kustomizations) > 0)
}

// addSources takes the files and the records that a config file names.
func (in *Inputs) addSources(given []config.Source, options Options) error {
	var errs []error
	for _, s := range given {
		if s.From == nil {
			in.files = append(in.files, fileSource{Source: s})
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
			in.records = append(in.records, record)
		}
		in.from = append(in.from, s.From...)
	}
	// Who has an object that several sources claim must not depend on the order in the file.
	slices.SortStableFunc(in.records, func(a, b recordSource) int { return slices.Index(Sources(), a.name) - slices.Index(Sources(), b.name) })
	return errors.Join(errs...)
}

// addRules takes the ignore rules and the accepted entries of the config file. It needs the sources, to know their kinds.
func (in *Inputs) addRules(options Options) error {
	// The search for a kind goes through all manifests, and thousands of rules may name the same one.
	searches := map[filter.Objects]error{}
	checkKind := func(objects filter.Objects) error {
		if len(in.records) > 0 || in.mayFallBack() || options.WholeClusters || len(in.config.Sources) > 0 && options.overridesSources() {
			// The rule may be for a kind that only a cluster knows, or that only the file's own sources have.
			return objects.CheckSpelling()
		}
		if _, done := searches[objects]; !done {
			searches[objects] = in.checkKind(objects)
		}
		return searches[objects]
	}
	var errs []error
	for _, given := range in.config.Ignore {
		rule, err := filter.FromConfig(given, checkKind)
		in.rules, errs = append(in.rules, clusterRule{rule, given.Clusters}), append(errs, err)
	}
	accepted, err := filter.ReadAcceptances(in.config.Accepted)
	in.Engine.Judge.Accepted = accepted
	return errors.Join(append(errs, err, in.config.Contexts.CheckNames(in.contexts()))...)
}

// checkKind refuses a kind that no source has. It builds overlays only until one has it.
func (in *Inputs) checkKind(objects filter.Objects) error {
	var known []schema.GroupKind
	if in.files == nil {
		for _, s := range systems {
			for _, kind := range s.kinds {
				known = append(known, schema.ParseGroupKind(kind))
			}
		}
	}
	for _, source := range in.files {
		if !source.varies() {
			known = append(known, in.catalog.Kinds(source.candidates()[0])...)
		}
	}
	for _, source := range in.files {
		for _, input := range source.candidates() {
			if objects.CheckKind(known) == nil {
				return nil
			}
			known = append(known, in.catalog.Kinds(input)...)
		}
	}
	return objects.CheckKind(known)
}

// ignoresOn returns the config file's rules that hold on a cluster.
func (in *Inputs) ignoresOn(cluster *plan.Cluster) (ignores filter.Ignores) {
	clusterLabels := fleet.LabelsOf(cluster)
	for _, rule := range in.rules {
		if rule.clusters.Matches(clusterLabels) {
			ignores = append(ignores, rule.Ignore)
		}
	}
	return ignores
}

// judgeFor adds the config file's rules for a cluster to those of the options.
func (in *Inputs) judgeFor(cluster *plan.Cluster) judge.Judge {
	j := in.Engine.Judge
	j.Ignore = slices.Concat(j.Ignore, in.ignoresOn(cluster))
	return j
}

// checkKinds finds a mistyped kind before any server is contacted.
func (in *Inputs) checkKinds() error {
	if len(in.records) > 0 || in.Options.HandMade || in.Options.WholeClusters || in.mayFallBack() {
		// Only the clusters know which kinds they hold.
		return nil
	}
	for _, filter := range in.Engine.Objects {
		if err := in.checkKind(filter); err != nil {
			return fmt.Errorf("--object: %w", err)
		}
	}
	for _, rule := range in.Engine.Judge.Ignore {
		if err := in.checkKind(rule.Objects); err != nil {
			return fmt.Errorf("--ignore: %w", err)
		}
	}
	return nil
}

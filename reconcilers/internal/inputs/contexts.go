package inputs

import (
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/fleet"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/inputs/config"
)

// contexts lists the kubeconfig contexts that the run starts from.
func (in *Inputs) contexts() []string { return slices.Sorted(maps.Keys(in.surroundings.Namespaces)) }

// Describe gives an entry the short name and the labels that the config file has for its context.
func (in *Inputs) Describe(entry fleet.Entry) fleet.Entry {
	entry.ShortName, entry.Labels = in.config.Contexts.Describe(entry.Name)
	return entry
}

// ShortNames returns the name by which each context goes under a config file.
func ShortNames(configFile string, contexts []string) (map[string]string, error) {
	given, err := config.Load(configFile, func(path string) string { return path })
	if err != nil {
		return nil, err
	}
	names := map[string]string{}
	for _, context := range contexts {
		names[context], _ = given.Contexts.Describe(context)
	}
	return names, nil
}

// describeContexts changes when the name or a label of one of the run's contexts does.
func (in *Inputs) describeContexts() (text string) {
	for _, context := range in.contexts() {
		text += fmt.Sprintln(in.config.Contexts.Describe(context))
	}
	return text
}

// selectsContexts reports whether the names and the selector speak of what the config file
// says about contexts. They then pick among those, and not among the clusters that these manage.
func (in *Inputs) selectsContexts() bool {
	o := in.Options
	if o.All || len(o.Systems) > 0 || len(in.config.Contexts) == 0 || !o.selectsClusters() {
		return false
	}
	names, keys := map[string]bool{}, labels.Set{}
	for _, context := range in.contexts() {
		name, given := in.config.Contexts.Describe(context)
		if name != context || len(given) > 0 {
			names[name], names[context] = true, true
		}
		maps.Copy(keys, given)
	}
	if len(o.Names) > 0 {
		return !slices.ContainsFunc(o.Names, func(name string) bool { return !names[name] })
	}
	// A selector that does not parse has been refused before.
	requirements, _ := labels.ParseToRequirements(o.Selector)
	return len(requirements) > 0 && !slices.ContainsFunc(requirements, func(r labels.Requirement) bool { return !keys.Has(r.Key()) })
}

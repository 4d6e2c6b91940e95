package input

import (
	"flag"
	"slices"
	"strconv"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/providers/kkp/api"
)

// A Launch is what one pod of the usercluster-controller was started with. All
// else, the Cluster included, it reads as it runs.
type Launch struct {
	Settings Settings
	Release  api.Release
	// Tag is that of KKP's own images.
	Tag string
}

// Under returns the inputs of a controller that was launched otherwise. What
// only that one would read is absent from them.
func (c *Cluster) Under(launch Launch) *Cluster {
	other := *c
	other.Settings, other.Release, other.Tag = launch.Settings, launch.Release.Traits(), launch.Tag
	return &other
}

// Variants stand in for a launch that is not known. Each differs from this one
// in one setting or in the tag, so what they all agree on depends on none.
func (l Launch) Variants() []Launch {
	retagged := l
	retagged.Tag += "-other"
	variants := []Launch{retagged}
	new(Settings).flags().VisitAll(func(f *flag.Flag) {
		variant := l
		// Declaring the flags resets the settings to their defaults.
		flags := variant.Settings.flags()
		variant.Settings = l.Settings
		value := flags.Lookup(f.Name).Value
		// The value has the type of the one that it replaces.
		_ = value.Set(otherThan(value))
		variants = append(variants, variant)
	})
	// No controller is restarted into another distribution of Kubernetes.
	return slices.DeleteFunc(variants, func(variant Launch) bool { return variant.Settings.OpenShift != l.Settings.OpenShift })
}

func otherThan(value flag.Value) string {
	switch current := value.(flag.Getter).Get().(type) {
	case bool:
		return strconv.FormatBool(!current)
	case int:
		return strconv.Itoa(current + 1)
	}
	if value.String() == "" {
		return "other"
	}
	return ""
}

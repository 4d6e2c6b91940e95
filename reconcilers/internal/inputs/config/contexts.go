package config

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/glob"
)

// A Context gives a short name and labels to the kubeconfig contexts that match.
type Context struct {
	// Match is a name or a glob.
	Match  string
	Name   Setting
	Labels map[string]string
}

// Contexts are in the order of the file.
type Contexts []Context

func readContext(item node) Context {
	item.allow("match", "name", "labels")
	c := Context{Match: item.field("match").glob(), Name: item.field("name").setting(), Labels: map[string]string{}}
	item.require("match")
	if !item.has("name") && !item.has("labels") {
		item.failf("the entry says nothing; give it a name or labels")
	}
	if c.Name.Value != "" && validation.IsValidLabelValue(c.Name.Value) != nil {
		item.field("name").failf("%q is no short name: it has at most 63 letters, digits, dashes, dots and underscores", c.Name.Value)
	}
	labels := item.field("labels")
	if labels.absent || !labels.isMap() {
		return c
	}
	given, _ := labels.value.(map[string]any)
	for _, key := range slices.Sorted(maps.Keys(given)) {
		label := labels.field(key)
		switch c.Labels[key] = label.text(); {
		case validation.IsQualifiedName(key) != nil:
			label.failf("%q is not the key of a label", key)
		case strings.HasPrefix(key, "usercluster.dev/"):
			label.failf("the labels under usercluster.dev/ cannot be set")
		case validation.IsValidLabelValue(c.Labels[key]) != nil:
			label.failf("%q is not the value of a label", c.Labels[key])
		}
	}
	return c
}

// Describe returns the name by which a context goes, and its labels. Of the
// entries that match, the first to give a name or a certain label wins.
func (entries Contexts) Describe(context string) (name string, labels map[string]string) {
	labels = map[string]string{}
	for _, entry := range slices.Backward(entries) {
		if glob.Match(entry.Match, context) {
			name = cmp.Or(entry.Name.Value, name)
			maps.Copy(labels, entry.Labels)
		}
	}
	return cmp.Or(name, context), labels
}

// CheckNames refuses a name that two of the contexts would go by, since one would get the other's overlay.
func (entries Contexts) CheckNames(contexts []string) error {
	holders := map[string]string{}
	for _, context := range contexts {
		name, _ := entries.Describe(context)
		other, taken := holders[name]
		if i := slices.IndexFunc(entries, func(entry Context) bool { return entry.Name.Value == name }); taken && i >= 0 {
			return fmt.Errorf("%s: the contexts %s and %s would both be named %s", entries[i].Name.Position, other, context, name)
		}
		holders[name] = context
	}
	return nil
}

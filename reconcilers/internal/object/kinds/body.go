package kinds

import (
	"maps"
	"slices"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// Bodies are shared, so these helpers copy what they change.

func cloneMap(value any) plan.Body {
	fields, _ := value.(plan.Body)
	clone := make(plan.Body, len(fields)+3)
	maps.Copy(clone, fields)
	return clone
}

func with(parent plan.Body, name string, value any) plan.Body {
	changed := make(plan.Body, len(parent)+1)
	maps.Copy(changed, parent)
	changed[name] = value
	return changed
}

func withItems(parent plan.Body, list string, change func(plan.Body) plan.Body) plan.Body {
	items, ok := parent[list].([]any)
	if !ok {
		return parent
	}
	items = slices.Clone(items)
	for i, item := range items {
		if fields, ok := item.(plan.Body); ok {
			items[i] = change(fields)
		}
	}
	return with(parent, list, items)
}

// inherit gives one map of a struct the entries of another that it lacks.
func inherit(parent plan.Body, heir, source string) plan.Body {
	entries := maps.Clone(plan.MapAt(parent, source))
	if len(entries) == 0 {
		return parent
	}
	maps.Copy(entries, plan.MapAt(parent, heir))
	return with(parent, heir, entries)
}

func nameOf(item any) string {
	fields, _ := item.(plan.Body)
	name, _ := fields["name"].(string)
	return name
}

// unwanted returns the keys of a list's items that only live has.
func unwanted(live, want plan.Body, list, key string) []string {
	keys := func(parent plan.Body) (found []string) {
		items, _ := parent[list].([]any)
		for _, item := range items {
			text, _ := plan.MapAt(item)[key].(string)
			found = append(found, text)
		}
		return found
	}
	wanted := keys(want)
	return slices.DeleteFunc(keys(live), func(text string) bool { return slices.Contains(wanted, text) })
}

package fieldpath

import (
	"fmt"
	"slices"
)

// Reach takes as many steps of a path as a manifest allows, and returns their number.
// A key that an item lacks, such as a port's protocol, is taken to have its default.
func (p Path) Reach(manifest any) int {
	for depth, step := range p {
		fields, _ := manifest.(map[string]any)
		items, _ := manifest.([]any)
		if manifest = fields[step.Field]; step.IsItem {
			manifest = step.itemIn(items)
		}
		if manifest == nil {
			return depth
		}
	}
	return len(p)
}

func (s Step) itemIn(items []any) any {
	own, _ := s.Item.(map[string]any)
	for i, item := range items {
		fields, _ := item.(map[string]any)
		differs := slices.ContainsFunc(s.Keys, func(key string) bool { return fields[key] != nil && fmt.Sprint(fields[key]) != fmt.Sprint(own[key]) })
		if len(s.Keys) == 0 && i == s.Index || len(s.Keys) > 0 && !differs {
			return item
		}
	}
	return nil
}

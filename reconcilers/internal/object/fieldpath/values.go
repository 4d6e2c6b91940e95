package fieldpath

import "slices"

// In returns the value that the path leads to; nil if there is none.
func (p Path) In(value any) any {
	for _, step := range p {
		fields, _ := value.(map[string]any)
		items, _ := value.([]any)
		if value = fields[step.Field]; step.IsItem && step.Index < len(items) {
			value = items[step.Index]
		}
	}
	return value
}

// Stable cuts a path where it enters a text or a list without keys. What is left
// names the same field whatever is inserted or removed around it.
func (p Path) Stable() Path {
	if text := p.Text(); len(text) > 0 {
		p = text
	}
	return p[:len(p.Pattern())]
}

// IsStable reports whether a pattern has no wildcard and no position.
func (p Pattern) IsStable() bool {
	return !slices.ContainsFunc(p, func(s selector) bool { return s.anyField || s.isItem && len(s.keys) == 0 })
}

// FindAll returns the path of each value in root that the pattern matches. Items are identified by position.
func (p Pattern) FindAll(root any) (found []Path) {
	if len(p) == 0 {
		return []Path{nil}
	}
	descend := func(step Step, value any) {
		if p[0].matches(step) {
			for _, below := range p[1:].FindAll(value) {
				found = append(found, append(Path{step}, below...))
			}
		}
	}
	fields, _ := root.(map[string]any)
	for name, value := range fields {
		descend(Field(name), value)
	}
	items, _ := root.([]any)
	for i, item := range items {
		descend(Item(i, item, nil), item)
	}
	return found
}

// Overlaps reports whether a pattern covers the path, or a part of the value there.
func (s Set) Overlaps(path Path) bool {
	for _, step := range path {
		s = s.Step(step)
	}
	return len(s) > 0
}

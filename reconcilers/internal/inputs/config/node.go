package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/glob"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/inputs/document"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/fieldpath"
)

// maxFaults bounds the faults that an error lists.
const maxFaults = 50

// A reader gathers the faults of one file.
type reader struct {
	file   string
	locate func(string) string
	lines  document.Locator
	faults []fault
}

type fault struct {
	line  int
	cause string
}

func (r *reader) fail(line int, cause string) { r.faults = append(r.faults, fault{line, cause}) }

func (r *reader) err() error {
	slices.SortStableFunc(r.faults, func(a, b fault) int { return cmp.Compare(a.line, b.line) })
	var errs []error
	for _, f := range r.faults[:min(len(r.faults), maxFaults)] {
		errs = append(errs, fmt.Errorf("%s:%d: %s", r.file, f.line, f.cause))
	}
	return errors.Join(errs...)
}

// A node is a value of the file. Asked for a type that it does not have, it
// records a fault and gives the zero value, so that reading goes on.
type node struct {
	*reader
	path  fieldpath.Path
	value any
	// absent is set for a key that the file does not have, as against one without a value.
	absent bool
}

func (n node) position() string { return fmt.Sprintf("%s:%d", n.file, n.lines.Line(n.path)) }

func (n node) name() string { return cmp.Or(strings.TrimPrefix(n.path.String(), "."), "the file") }

func (n node) failf(format string, args ...any) {
	// Finding a line takes a walk, which is wasted on faults that are not shown.
	if len(n.faults) < maxFaults {
		n.fail(n.lines.Line(n.path), fmt.Sprintf(format, args...))
	}
}

func (n node) isMap() bool {
	_, ok := n.value.(map[string]any)
	if !ok {
		n.failf("%s must be a map", n.name())
	}
	return ok
}

func (n node) field(key string) node {
	fields, _ := n.value.(map[string]any)
	value, present := fields[key]
	return node{n.reader, n.path.With(fieldpath.Field(key)), value, !present}
}

func (n node) has(key string) bool { return !n.field(key).absent }

// allow refuses any other key of a map.
func (n node) allow(keys ...string) { n.allowWith(func(string) bool { return false }, keys...) }

func (n node) allowWith(also func(key string) bool, keys ...string) {
	fields, _ := n.value.(map[string]any)
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		if !slices.Contains(keys, key) && !also(key) {
			n.field(key).failf("unknown key %q; the keys here are %s", key, strings.Join(keys, ", "))
		}
	}
}

func (n node) require(keys ...string) {
	for _, key := range keys {
		if !n.has(key) {
			n.failf("%s has no %s", n.name(), key)
		}
	}
}

// is requires a key with exactly this text.
func (n node) is(want string) bool {
	if n.value != want {
		n.failf("%s must be %s", n.name(), want)
	}
	return n.value == want
}

// items takes a key without a value for an empty list, as when all its items are commented out.
func (n node) items() []node {
	values, ok := n.value.([]any)
	if !ok && n.value != nil {
		n.failf("%s must be a list", n.name())
	}
	items := make([]node, len(values))
	for i, value := range values {
		items[i] = node{reader: n.reader, path: n.path.With(fieldpath.Item(i, nil, nil)), value: value}
	}
	return items
}

func (n node) isEmptyList() bool {
	values, ok := n.value.([]any)
	return !n.absent && (n.value == nil || ok && len(values) == 0)
}

// text refuses an empty value, which would silently widen a rule or a source.
func (n node) text() string {
	text, ok := n.value.(string)
	switch n.value.(type) {
	case []any, map[string]any:
		n.failf("%s must be a string", n.name())
	case bool, int64, float64:
		n.failf("%s must be a string: put it in quotes", n.name())
	default:
		if ok && strings.TrimSpace(text) == "" || !ok && !n.absent {
			n.failf("%s is empty", n.name())
		}
	}
	return text
}

func (n node) setting() Setting { return Setting{n.text(), n.position()} }

func (n node) glob() string {
	text := n.text()
	if err := glob.Check(text); err != nil {
		n.failf("%v", err)
	}
	return text
}

func (n node) flag() bool {
	value, ok := n.value.(bool)
	if !ok && !n.absent {
		n.failf("%s must be true or false", n.name())
	}
	return value
}

// patterns reads a list of names, each of which may end in a * that stands for any rest.
func (n node) patterns() []string {
	var names []string
	for _, item := range n.items() {
		name := item.text()
		if name == "*" || strings.ContainsAny(strings.TrimSuffix(name, "*"), "*?[") {
			item.failf("%s must be a name, or the start of one and a *", item.name())
		}
		names = append(names, name)
	}
	return names
}

func (n node) selector() labels.Selector {
	selector, err := labels.Parse(n.text())
	if err != nil {
		n.failf("%s is no selector: %v", n.name(), err)
	}
	return selector
}

package journal

import (
	"crypto/rand"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/fieldpath"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// standInPrefix is random, so that no value in a cluster can pass for a stand-in.
var standInPrefix = sync.OnceValue(func() string { return report.Masked + rand.Text() })

var unmarked = strings.NewReplacer(report.MaskedBefore, report.Masked, report.MaskedAfter, report.Masked)

// IsStandIn reports whether a value stands in for a secret that the journal does
// not hold. Within the writes to one object, equal stand-ins are equal secrets.
func IsStandIn(value any) bool {
	text, _ := value.(string)
	return strings.HasPrefix(text, standInPrefix())
}

// load returns the object with a stand-in, or with reveal the value if it was
// kept, in each hidden place. It notes those places in the write.
func (f *form) load(w *Write, reveal bool) plan.Body {
	if f == nil {
		return nil
	}
	f.noteSecrets(w)
	for _, h := range f.Hidden {
		standIn := standInPrefix() + strconv.Itoa(h.Number)
		value := h.Value
		if value == nil || !reveal {
			value = standIn
		}
		if _, masked, set := locate(f.Object, h.Path); set != nil {
			if w.masks == nil {
				w.masks = map[string]string{}
			}
			w.masks[standIn] = maskOf(masked)
			set(value)
		}
	}
	return f.Object
}

// noteSecrets adds the form's hidden places to the write's. Every mask covers kubectl's copy anyway.
func (f *form) noteSecrets(w *Write) {
	if f == nil {
		return
	}
	for _, h := range f.Hidden {
		if path, _, set := locate(f.Object, h.Path); set != nil && !slices.Equal(h.Path, lastAppliedPath) {
			w.Secret = append(w.Secret, path.String())
		}
	}
	slices.Sort(w.Secret)
	w.Secret = slices.Compact(w.Secret)
}

// locate follows steps to a value. set replaces that value, and is nil if the steps lead nowhere.
func locate(value any, steps []any) (path fieldpath.Path, found any, set func(any)) {
	for _, step := range steps {
		fields, _ := value.(plan.Body)
		items, _ := value.([]any)
		name, isField := step.(string)
		index, isItem := step.(int64)
		switch {
		case isField && fields != nil:
			value, path = fields[name], append(path, fieldpath.Field(name))
			set = func(replacement any) { fields[name] = replacement }
		case isItem && index >= 0 && index < int64(len(items)):
			// A name finds the item again after the list has changed.
			value, path = items[index], append(path, fieldpath.Item(int(index), items[index], []string{"name"}))
			set = func(replacement any) { items[index] = replacement }
		default:
			return nil, nil, nil
		}
	}
	return path, value, set
}

// maskOf is what to show for a hidden value: the mask, or a text with a mask in it.
func maskOf(masked any) string {
	if text, ok := masked.(string); ok {
		return unmarked.Replace(text)
	}
	return report.Masked
}

// MapStandIns returns a copy of value in which each stand-in is replaced.
func MapStandIns(value any, replacement func(standIn string) any) any {
	switch value := value.(type) {
	case plan.Body:
		if value == nil {
			return value
		}
		fields := make(plan.Body, len(value))
		for name, field := range value {
			fields[name] = MapStandIns(field, replacement)
		}
		return fields
	case []any:
		items := make([]any, len(value))
		for i, item := range value {
			items[i] = MapStandIns(item, replacement)
		}
		return items
	case string:
		if IsStandIn(value) {
			return replacement(value)
		}
	}
	return value
}

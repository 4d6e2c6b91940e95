package journal

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine/mask"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/kinds"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/schema"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// A form is one state of an object as it is stored: masked as a report would
// mask it, with a list of the places at which it is.
type form struct {
	Object plan.Body `json:"object"`
	Hidden []hidden  `json:"hidden,omitempty"`
}

type hidden struct {
	// Path holds the names of fields and the positions of items.
	Path []any `json:"path"`
	// Number is the same wherever a field of one object has the same value. It is
	// how an undo tells which secrets the repair changed, with no digest of any.
	Number int `json:"number"`
	// Value is there only if the user asked for secrets to be kept.
	Value any `json:"value,omitempty"`
	// IsMap is set for a map that is hidden whole, since one of its keys is secret.
	IsMap bool `json:"isMap,omitempty"`

	// plain is the value, while the form is being made.
	plain any
}

// A concealer makes the forms of one record.
type concealer struct {
	store *Store

	mu      sync.Mutex
	numbers map[secretField]int
}

type secretField struct {
	object      plan.Ref
	name, value string
}

// conceal returns the forms of an object before and after a write. They are
// masked together, since what replaces a secret is likely to be one too.
func (c *concealer) conceal(object plan.Ref, secrets *mask.Mask, before, after plan.Body) (*form, *form) {
	maskedBefore, maskedAfter := secrets.Pair(nil, before, after)
	forms := []*form{c.formOf(object, before, maskedBefore), c.formOf(object, after, maskedAfter)}
	keepPlainLastApplied(forms, []plan.Body{before, after})
	return forms[0], forms[1]
}

// concealUpdate returns the forms of an update, with only the changed fields and
// with the secret ones sealed. after is nil until the server has answered.
func (c *concealer) concealUpdate(w *Write, secrets *mask.Mask, after plan.Body) forms {
	var f forms
	if after == nil {
		changes := changedFields(w.Kind, w.Before, w.Sent)
		f.Before, f.Sent = c.conceal(w.Ref, secrets, changes[0], changes[1])
	} else {
		changes := changedFields(w.Kind, w.Before, w.Sent, after)
		_, f.Sent = c.conceal(w.Ref, secrets, changes[0], changes[1])
		f.Before, f.After = c.conceal(w.Ref, secrets, changes[0], changes[2])
	}
	last := cmp.Or(f.After, f.Sent)
	if c.store.KeepSecrets || len(f.Before.Hidden)+len(last.Hidden) == 0 {
		return f
	}
	// Without a key the write is still worth recording. The engine asks CanKeepSecrets before it overwrites a secret.
	if key, err := c.store.key(true); err == nil {
		f.Seal = sealOf(key, plan.NewLive(w.Before).GetUID(), f.Before, f.Sent, last)
	}
	return f
}

func (c *concealer) formOf(object plan.Ref, plain plan.Body, masked any) *form {
	if plain == nil {
		return nil
	}
	f := &form{Object: plan.MapAt(masked)}
	findMasked(make([]any, 0, 16), plain, masked, func(path []any, value any) {
		if isExtent(path) {
			_, _, set := locate(f.Object, path)
			set(value)
			return
		}
		h := hidden{Path: slices.Clone(path), Number: c.number(object, path, value), IsMap: plan.MapAt(value) != nil, plain: value}
		if c.store.KeepSecrets {
			h.Value = value
		}
		f.Hidden = append(f.Hidden, h)
	})
	if uid, ok := plan.MapAt(f.Object, "metadata")["uid"].(string); ok {
		plan.MapAt(f.Object, "metadata")["uid"] = digestOf(uid)
	}
	return f
}

// isExtent reports an ApplySet's list of kinds or namespaces. On a Secret the
// mask takes a long one for an encoded copy of the data, but an undo needs it.
func isExtent(path []any) bool {
	return slices.ContainsFunc([]string{"contains-group-kinds", "additional-namespaces"}, func(name string) bool {
		return slices.Equal(path, []any{"metadata", "annotations", applySetPrefix + name})
	})
}

func (c *concealer) number(object plan.Ref, path []any, value any) int {
	field := secretField{object: object, value: fmt.Sprint(value)}
	if len(path) > 0 {
		field.name, _ = path[len(path)-1].(string)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.numbers[field] == 0 {
		c.numbers[field] = len(c.numbers) + 1
	}
	return c.numbers[field]
}

// findMasked tells of each value that the mask has changed. A map with a masked key counts as one value.
func findMasked(path []any, plain, masked any, found func(path []any, value any)) {
	switch plain := plain.(type) {
	case plan.Body:
		if fields, ok := masked.(plan.Body); ok && maps.EqualFunc(plain, fields, func(_, _ any) bool { return true }) {
			for name, value := range plain {
				findMasked(append(path, name), value, fields[name], found)
			}
			return
		}
	case []any:
		if items, ok := masked.([]any); ok && len(items) == len(plain) {
			for i, item := range plain {
				findMasked(append(path, int64(i)), item, items[i], found)
			}
			return
		}
	}
	if !schema.Equal(nil, plain, masked) {
		found(path, plain)
	}
}

// lastAppliedPath leads to kubectl's copy of an object.
var lastAppliedPath = []any{"metadata", "annotations", kinds.LastApplied}

// maxTrivial is the length up to which a text is too short for the mask to take
// it for a secret. The server spells many such texts anew, as 0.5 becomes 500m.
const maxTrivial = 7

// keepPlainLastApplied stores kubectl's copy of an object that has no secrets,
// if it only repeats what the forms hold anyway. A report masks every such copy,
// and without it no object that kubectl applied could be put back whole.
func keepPlainLastApplied(forms []*form, plain []plan.Body) {
	isSecret := func(h hidden) bool { return !slices.Equal(h.Path, lastAppliedPath) }
	if slices.ContainsFunc(forms, func(f *form) bool { return f != nil && slices.ContainsFunc(f.Hidden, isSecret) }) {
		return
	}
	shown := sync.OnceValue(func() sets.Set[string] {
		texts := sets.New[string]()
		for _, f := range forms {
			if f != nil {
				addTexts(texts, f.Object)
			}
		}
		return texts
	})
	for i, f := range forms {
		if f == nil || len(f.Hidden) == 0 {
			continue
		}
		text := plan.NewLive(plain[i]).Text("metadata", "annotations", kinds.LastApplied)
		var applied plan.Body
		if json.Unmarshal([]byte(text), &applied) != nil || applied["kind"] == plan.Secret.Name {
			continue
		}
		// kubectl writes this map even if it is empty, and the server may then drop it.
		held := addTexts(sets.New[string](), applied).Delete("annotations")
		if shown().IsSuperset(held) {
			plan.MapAt(f.Object, "metadata", "annotations")[kinds.LastApplied], f.Hidden = text, nil
		}
	}
}

// addTexts adds the keys and values within a value that are long enough to be secret.
func addTexts(texts sets.Set[string], value any) sets.Set[string] {
	switch value := value.(type) {
	case plan.Body:
		for name, field := range value {
			addTexts(addTexts(texts, name), field)
		}
	case []any:
		for _, item := range value {
			addTexts(texts, item)
		}
	case float64:
		addTexts(texts, fmt.Sprint(int64(value)))
	default:
		if text := fmt.Sprint(value); len(text) > maxTrivial {
			texts.Insert(text)
		}
	}
	return texts
}

// concealOwners takes out of an object's managedFields the keys and items that its form does not show.
func (c *concealer) concealOwners(managedFields []byte, f *form, changesOnly bool) []byte {
	showsAll := len(f.Hidden) == 0 && !changesOnly || c.store.KeepSecrets
	if len(managedFields) > 0 && showsAll {
		return managedFields
	}
	// Without entries nobody owns anything, which is also true of an object that has none.
	entries := []plan.Body{}
	_ = json.Unmarshal(managedFields, &entries)
	shown := addTexts(sets.New[string](), f.Object)
	for _, entry := range entries {
		keepShown(plan.MapAt(entry, "fieldsV1"), shown)
	}
	// Decoded JSON always encodes.
	text, _ := json.Marshal(entries)
	return text
}

// keepShown prunes a tree in which "f:" comes before a field's name, and "k:" or "v:" before an item as JSON.
func keepShown(fields plan.Body, shown sets.Set[string]) {
	for element, below := range fields {
		form, text, _ := strings.Cut(element, ":")
		var named any = text
		if form != "f" {
			_ = json.Unmarshal([]byte(text), &named)
		}
		if shown.IsSuperset(addTexts(sets.New[string](), named)) {
			keepShown(plan.MapAt(below), shown)
		} else {
			delete(fields, element)
		}
	}
}

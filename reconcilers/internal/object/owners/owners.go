// Package owners reads and rewrites managedFields: who wrote which field, and
// whether that writer is a person, a deployer or a controller.
package owners

import (
	"bytes"
	"maps"
	"strings"
	"time"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/json"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/fieldpath"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/kinds"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/schema"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// A Manager is one entry of an object's managedFields.
type Manager struct {
	Name        string                            `json:"manager"`
	Operation   metav1.ManagedFieldsOperationType `json:"operation"`
	APIVersion  string                            `json:"apiVersion"`
	Subresource string                            `json:"subresource,omitempty"`
	Time        time.Time                         `json:"time,omitzero"`
	FieldsType  string                            `json:"fieldsType"`
	Fields      plan.Body                         `json:"fieldsV1"`
}

// A Record answers who wrote which field of one object. It parses managedFields
// when first asked, which for an object in sync is seldom. It is not safe for
// concurrent use. The nil Record knows nobody.
type Record struct {
	kind     plan.Kind
	facts    *kinds.Facts
	raw      []byte
	managers []*Manager
	// deployer is known once elected is set.
	deployer *Manager
	elected  bool
}

// Read wraps the JSON of the managedFields of an object of some kind.
func Read(kind plan.Kind, managedFields []byte) *Record {
	return &Record{kind: kind, facts: kinds.Of(kind), raw: managedFields}
}

// All returns every entry, in the server's order.
func (r *Record) All() []*Manager {
	if r == nil {
		return nil
	}
	if r.raw != nil {
		// Without a record nobody owns anything, and so nothing is removed.
		if jsonv2.Unmarshal(r.raw, &r.managers, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)) != nil {
			r.managers = nil
		}
		r.raw = nil
		for _, manager := range r.managers {
			manager.fold(r.facts)
		}
	}
	return r.managers
}

// fold follows fields to where they are stored. The server records them as they were sent.
func (m *Manager) fold(facts *kinds.Facts) {
	for alias, stored := range facts.Aliases {
		if sent := plan.MapAt(m.Fields, "f:"+alias); sent != nil {
			united := maps.Clone(sent)
			maps.Copy(united, plan.MapAt(m.Fields, "f:"+stored))
			m.Fields["f:"+stored] = united
		}
	}
	if facts.FoldOwned != nil {
		facts.FoldOwned(m.Fields)
	}
}

// Of returns the managers that own the value at path itself.
func (r *Record) Of(path fieldpath.Path) []*Manager {
	return r.matching(path, func(fields plan.Body, reached int) bool {
		return reached == len(path) && (len(fields) == 0 || fields["."] != nil)
	})
}

// Within returns the managers that own the value at path or a part of it.
func (r *Record) Within(path fieldpath.Path) []*Manager {
	return r.matching(path, func(_ plan.Body, reached int) bool { return reached == len(path) })
}

// Writers returns the managers that own the value at path or a part of it, or
// else an atomic value that holds it.
func (r *Record) Writers(path fieldpath.Path) []*Manager {
	if found := r.Within(path); len(found) > 0 {
		return found
	}
	// One who owns a map but nothing in it looks the same, until somebody else owns a part.
	deepestPart := 0
	for _, manager := range r.All() {
		fields, reached := manager.follow(path)
		deepestPart = max(deepestPart, reached+min(len(fields), 1))
	}
	return r.matching(path, func(fields plan.Body, reached int) bool {
		return reached > 0 && reached == deepestPart && len(fields) == 0
	})
}

// LastWriter returns the most recent of the writers of a value; nil if there is none.
func (r *Record) LastWriter(path fieldpath.Path) *Manager {
	var last *Manager
	for _, manager := range r.Writers(path) {
		if last == nil || !manager.Time.Before(last.Time) {
			last = manager
		}
	}
	return last
}

func (r *Record) matching(path fieldpath.Path, accept func(fields plan.Body, reached int) bool) []*Manager {
	var found []*Manager
	for _, manager := range r.All() {
		if accept(manager.follow(path)) {
			found = append(found, manager)
		}
	}
	return found
}

// follow takes as many steps of a path as the manager's fields allow.
func (m *Manager) follow(path fieldpath.Path) (fields plan.Body, reached int) {
	for fields = m.Fields; reached < len(path); reached++ {
		_, below := child(fields, path[reached])
		if below == nil {
			break
		}
		fields = below
	}
	return fields, reached
}

// child follows one step in the FieldsV1 format. below is nil if it leads nowhere.
func child(fields plan.Body, step fieldpath.Step) (element string, below plan.Body) {
	if !step.IsItem {
		element = "f:" + step.Field
		return element, plan.MapAt(fields[element])
	}
	// The server spells an element as we do, unless its JSON needs escapes or we lack the list's keys.
	element, certain := elementOf(step)
	if below = plan.MapAt(fields[element]); below != nil || certain || holdsValues(fields) && !strings.Contains(element, `\`) {
		return element, below
	}
	for element, value := range fields {
		if identifies(element, step.Item) {
			return element, plan.MapAt(value)
		}
	}
	return "", nil
}

func elementOf(step fieldpath.Step) (element string, certain bool) {
	form, identity := "v:", step.Item
	if len(step.Keys) > 0 {
		keys := make(plan.Body, len(step.Keys))
		for _, name := range step.Keys {
			keys[name] = plan.MapAt(step.Item)[name]
		}
		form, identity = "k:", keys
	}
	// Decoded JSON always encodes.
	text, _ := json.Marshal(identity)
	return form + string(text), len(step.Keys) > 0 && !bytes.ContainsRune(text, '\\') && !bytes.Contains(text, []byte(":null"))
}

// holdsValues reports whether a list's fields are those of a set. One element tells.
func holdsValues(fields plan.Body) bool {
	for element := range fields {
		if element != "." {
			return strings.HasPrefix(element, "v:")
		}
	}
	return true
}

// parseElement returns an item's keys or, for a set, the item itself; nil for any other element.
func parseElement(element string) (identity any, byKeys bool) {
	form, text, _ := strings.Cut(element, ":")
	if form != "k" && form != "v" || json.Unmarshal([]byte(text), &identity) != nil {
		return nil, false
	}
	return identity, form == "k"
}

func identifies(element string, item any) bool {
	identity, byKeys := parseElement(element)
	if !byKeys {
		return identity != nil && schema.Equal(nil, identity, item)
	}
	for name, value := range plan.MapAt(identity) {
		if !schema.Equal(nil, value, plan.MapAt(item)[name]) {
			return false
		}
	}
	return len(plan.MapAt(identity)) > 0
}

// Package mask keeps secret values out of everything that leaves the engine.
package mask

import (
	"encoding/base64"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/fieldpath"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/kinds"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/schema"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

const (
	// minCopy is the length from which a secret is looked for in other text.
	// Shorter ones would mask ordinary words, and so give themselves away.
	minCopy = 6
	// maxSecretAnnotation is the length from which a Secret's annotation is
	// taken for some tool's encoded copy, or digest, of its data.
	maxSecretAnnotation = 32
)

// A Mask hides the secrets of one object. The nil Mask hides nothing.
type Mask struct {
	paths    fieldpath.Set
	isSecret bool
	forms    []plan.Body
	// secrets holds each of the object's own, as it is stored and decoded.
	secrets []secret
	// own finds those of them that are unlike ordinary words, and every finds them all.
	own   func() Values
	every func() index
	// keys are those of the maps that are masked whole. It is set only for an undo, which knows
	// from the journal where secrets are, but not which key of such a map is a copy of one.
	keys sets.Set[string]
	// others holds the values of other objects, of which this one may have copies.
	others []Values
	// named returns the values that the object has under names such as DB_PASSWORD.
	named func() namedValues
	// references is needed only where a value may be either a secret or the name of one.
	references func() References
	// showsNamed and hidesTexts are set by Rendering.
	showsNamed, hidesTexts bool
}

// A secret is a value, and the name of its field.
type secret struct{ key, value string }

// New returns the mask for an object, given the forms that it comes in.
func New(object *plan.Object, forms ...plan.Body) *Mask {
	var embedded []plan.Path
	for _, form := range forms {
		embedded = append(embedded, embeddedSecrets(form)...)
	}
	facts := kinds.Of(object.Kind)
	m := &Mask{isSecret: facts.Confidential, forms: forms}
	if object.Policy.IsExact() {
		m.keys = sets.New[string]()
	}
	paths := patterns(slices.Concat(facts.Secrets, object.Masked, embedded))
	for _, form := range forms {
		m.collect(paths, "", form)
	}
	m.paths = slices.Concat(paths, fieldpath.Set{fieldpath.FieldPattern("metadata", "annotations", kinds.LastApplied)})
	m.own = sync.OnceValue(func() Values { return NewCollector().add(m.secrets).Values() })
	m.named = sync.OnceValue(func() namedValues { return namedValuesOf(forms, m.isName) })
	m.references = sync.OnceValue(func() References { return ReferencesOf(object.Namespace, forms...) })
	m.every = sync.OnceValue(func() index {
		var needles []string
		for _, s := range m.secrets {
			needles = append(needles, s.value, squeezed(s.value))
		}
		return newIndex(needles)
	})
	return m
}

// patterns parses paths. If one is malformed, nobody knows what is secret, so the set covers everything.
func patterns(paths []plan.Path) fieldpath.Set {
	slices.Sort(paths)
	set, err := fieldpath.NewSet(slices.Compact(paths))
	if err != nil {
		return fieldpath.Set{nil}
	}
	return set
}

func (m *Mask) collect(paths fieldpath.Set, key string, value any) {
	if len(paths) == 0 {
		return
	}
	switch value := value.(type) {
	case plan.Body:
		for name, field := range value {
			if m.keys != nil && paths.Matched() {
				m.keys.Insert(name)
			}
			m.collect(paths.Step(fieldpath.Field(name)), name, field)
		}
	case []any:
		for i, item := range value {
			m.collect(paths.Step(fieldpath.Item(i, item, nil)), key, item)
		}
	case string:
		if paths.Matched() && value != "" {
			m.secrets = append(m.secrets, secret{key, strings.TrimSpace(value)})
			if decoded, err := base64.StdEncoding.DecodeString(value); err == nil {
				m.secrets = append(m.secrets, secret{key, strings.TrimSpace(string(decoded))})
			}
		}
	}
}

// Paths covers the values that may be hidden whole, and so must not be taken apart.
func (m *Mask) Paths() fieldpath.Set {
	if m == nil {
		return nil
	}
	// A comparison opens a text that is JSON, and no piece of it would be known for a copy.
	var sealed []plan.Path
	for _, form := range m.forms {
		sealed = append(sealed, pathsTo(form, func(value any) []plan.Path {
			if text, _ := value.(string); strings.HasPrefix(text, "{") && m.reveals(text) {
				return []plan.Path{""}
			}
			return nil
		})...)
	}
	paths := slices.Concat(m.paths, patterns(sealed))
	if m.isSecret || len(m.secrets) > 0 {
		return append(paths, fieldpath.FieldPattern("metadata", "annotations", "*"))
	}
	return paths
}

// reveals reports whether a text has to be hidden whole, wherever it is.
func (m *Mask) reveals(text string) bool { return m.holdsCopy(text) || hasEncodedPassword(text) }

// Path spells a path. Its keys are the cluster's text too, and may be copies of a secret.
func (m *Mask) Path(path fieldpath.Path) string {
	if m == nil {
		return path.String()
	}
	var spelt strings.Builder
	at := place{paths: m.paths}
	for _, step := range path {
		at = at.step(step)
		if item, ok := step.Item.(plan.Body); ok {
			keys := plan.Body{}
			for _, key := range step.Keys {
				if value, ok := item[key]; ok {
					keys[key] = m.side(at.step(fieldpath.Field(key)), value, nil, report.Masked)
				}
			}
			step.Item = keys
		}
		step.Field = m.key(step.Field)
		spelt.WriteString(step.String())
	}
	return spelt.String()
}

// key masks the name of a field. A password that is a mere word is spared, as "password" itself may be one.
func (m *Mask) key(name string) string {
	if isTelling(name) && (m.keys.Has(name) || m.reveals(name)) {
		return report.Masked
	}
	return hidePasswords(name, report.Masked)
}

// Pair masks the two sides of the value at path, so that they still show
// whether they differ.
func (m *Mask) Pair(path fieldpath.Path, live, desired any) (maskedLive, maskedDesired any) {
	if m == nil {
		return live, desired
	}
	at := place{paths: m.paths}
	for _, step := range path {
		at = at.step(step)
	}
	return m.side(at, live, desired, report.MaskedBefore), m.side(at, desired, live, report.MaskedAfter)
}

// Hides reports whether any part of the value at path is secret.
func (m *Mask) Hides(path fieldpath.Path, value any) bool {
	masked, _ := m.Pair(path, value, nil)
	return !reflect.DeepEqual(masked, value)
}

// Body masks a whole object.
func (m *Mask) Body(body plan.Body) plan.Body {
	masked, _ := m.Pair(nil, body, nil)
	body, _ = masked.(plan.Body)
	return body
}

type place struct {
	paths fieldpath.Set
	// top holds the first two fields of the path.
	top   [2]string
	depth int
	// field is the last one; empty in a list.
	field string
	// name is what the value is called: its field, the name of its entry in env, or the flag before it.
	name string
	// item is the list item that the last step led to, if that is a map.
	item plan.Body
	// isLabel is set within labels and selectors.
	isLabel bool
}

func (p place) step(step fieldpath.Step) place {
	p.isLabel = p.isLabel || p.field == "labels" || p.field == "matchLabels" || p.field == "selector"
	p.paths, p.field, p.name = p.paths.Step(step), step.Field, nameOfField(p.name, p.item, step.Field)
	p.item, _ = step.Item.(plan.Body)
	if p.depth < len(p.top) {
		p.top[p.depth] = step.Field
	}
	p.depth++
	return p
}

// names reports whether a text at this place names an object or a part of one.
// Secrets often hold the name of a Service, and a report shows names anyway.
func (p place) names(text string) bool {
	isName := (p.field == "name" || p.field == "namespace" || p.field == "secretName") && !strings.ContainsFunc(text, func(r rune) bool {
		return (r < 'a' || r > 'z') && !strings.ContainsRune("0123456789-.:", r)
	})
	return p.top[0] != "data" && (isName || p.field == "kind" || p.field == "apiVersion")
}

// side masks value, with mark where other has something else.
func (m *Mask) side(at place, value, other any, mark string) any {
	hidden := func() string {
		if other == nil || schema.Equal(nil, value, other) {
			return report.Masked
		}
		return mark
	}
	switch value := value.(type) {
	case nil:
		return nil
	case plan.Body:
		others, _ := other.(plan.Body)
		return m.fields(at, value, others, mark)
	case []any:
		others, _ := other.([]any)
		masked := make([]any, len(value))
		for i, item := range value {
			var counterpart any
			if i < len(others) {
				counterpart = others[i]
			}
			next := at.step(fieldpath.Item(i, item, nil))
			next.name = nameOfItem(at.name, value, i)
			masked[i] = m.side(next, item, counterpart, mark)
		}
		return masked
	}
	text, otherText := scalarText(value), scalarText(other)
	// What a secret replaces, or is replaced by, is likely to be one too.
	if m.hidesWhole(at, text) || otherText != text && m.isCopy(at, otherText) {
		return hidden()
	}
	switch shown := m.hideParts(at, text, report.Masked); {
	case shown == text:
		return value
	case otherText != text && m.hideParts(at, otherText, report.Masked) == shown:
		return m.hideParts(at, text, mark)
	default:
		return shown
	}
}

func (m *Mask) fields(at place, fields, others plan.Body, mark string) plan.Body {
	masked := make(plan.Body, len(fields))
	var hidden []string
	at.item = fields
	for name, field := range fields {
		masked[name] = m.side(at.step(fieldpath.Field(name)), field, others[name], mark)
		if m.key(name) != name {
			hidden = append(hidden, name)
		}
	}
	slices.Sort(hidden)
	for i, name := range hidden {
		key, field := m.key(name), masked[name]
		if i > 0 {
			// Numbering keeps two hidden keys from becoming one.
			key += fmt.Sprintf(" (%d)", i+1)
		}
		delete(masked, name)
		masked[key] = field
	}
	return masked
}

// scalarText gives a string or a number as text, since a PIN or an account's number may be copied as either.
func scalarText(value any) string {
	switch value := value.(type) {
	case string:
		return value
	case int64:
		return strconv.FormatInt(value, 10)
	case float64:
		return strconv.FormatFloat(value, 'f', -1, 64)
	}
	return ""
}

func (m *Mask) hidesWhole(at place, text string) bool {
	// A Secret whose data is not even a map is still secret.
	isData := m.isSecret && (at.top[0] == "data" || at.top[0] == "stringData")
	if at.paths.Matched() || isData || m.isCopy(at, text) || m.isNamed(at, text) {
		return true
	}
	if !at.names(text) && hasEncodedPassword(text) {
		return true
	}
	if at.top != [2]string{"metadata", "annotations"} || !m.isSecret && len(m.secrets) == 0 {
		return false
	}
	// A footprint is our own record of paths, and holds no value.
	mayBeEncoded := len(text) >= maxSecretAnnotation && !strings.Contains(text, " ") && at.field != kinds.Footprint
	// kapp keeps a patch in YAML, which holds the former values.
	isDocument := strings.Contains(strings.TrimSpace(text), "\n")
	mayHoldData := m.isSecret && (mayBeEncoded || isDocument)
	return strings.HasPrefix(text, "{") || mayHoldData || holds(text, m.every())
}

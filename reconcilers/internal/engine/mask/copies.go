package mask

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"sync"

	kjson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// Secrets also hold user and database names, which are all over other objects.
// These bounds keep such words from hiding everything.
const (
	minTelling = 8
	minWord    = 13
)

// minBlockLine is below the width at which PEM and base64 wrap.
const minBlockLine = 60

const credentialName = `(?i)(?:pass(?:word|wd|phrase)?|pwd|secret|token|key|auth)`

// credential finds the passwords within a file by what precedes them, in double, single or no quotes.
var credential = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(credentialName + `["']?[ \t]*[:=][ \t]*(?:"((?:[^"\\\n]|\\.)+)"|'([^'\n]+)'|["']?([^\s"',;&]+))`)
})

var credentialKey = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(credentialName + "$") })

// Values holds what to recognise copies of some Secrets by. Making it takes
// time in proportion to the Secrets, so make it once and share it between masks.
type Values struct {
	telling index
	// words are the passwords that could be part of any text. Only a whole value counts as a copy of one.
	words sets.Set[string]
	// short are the other values that are too short to be looked for within a text, and are not common.
	short sets.Set[string]
	// names are those of the Secrets, with and without their namespaces.
	names sets.Set[string]
}

// A Collector makes Values from Secrets that come one by one, so that they need not all be in memory.
type Collector struct {
	needles                   []string
	words, short, names, seen sets.Set[string]
}

// NewCollector returns one that holds no values.
func NewCollector() *Collector {
	return &Collector{words: sets.New[string](), short: sets.New[string](), names: sets.New[string](), seen: sets.New[string]()}
}

// Add takes Secrets in any form.
func (c *Collector) Add(forms ...plan.Body) *Collector {
	for _, form := range forms {
		if secret := plan.NewLive(form); secret.GetName() != "" {
			c.names.Insert(secret.GetName(), secret.GetNamespace()+"/"+secret.GetName())
		}
	}
	return c.add(New(&plan.Object{Ref: plan.Ref{Kind: plan.Secret}}, forms...).secrets)
}

// AddNamed takes the values that a JSON object, such as a release's values, has under the names of credentials.
// isName is asked about a value that may also be the name of a Secret, as under the key "secret".
func (c *Collector) AddNamed(settings []byte, isName func(value string) bool) *Collector {
	var body plan.Body
	if kjson.Unmarshal(settings, &body) != nil {
		return c
	}
	own := sync.OnceValue(func() References { return ReferencesOf("", body) })
	isAnyName := func(value string) bool { return own().Names.Has(value) || isName(value) }
	for value := range namedValuesOf([]plan.Body{body}, isAnyName).whole {
		c.add([]secret{{value: strings.TrimSpace(value)}})
	}
	return c
}

func (c *Collector) add(secrets []secret) *Collector {
	for _, s := range secrets {
		switch {
		case isTelling(s.value):
		case len(s.value) >= minCopy && credentialKey().MatchString(s.key):
			c.words.Insert(s.value)
		case !s.isCommon():
			c.short.Insert(s.value)
		}
		if c.seen.Has(s.value) {
			continue
		}
		c.seen.Insert(s.value)
		for _, part := range partsOf(s.value) {
			if isTelling(part) {
				c.needles = append(c.needles, part, squeezed(part))
			}
		}
	}
	return c
}

// Values ends the collection.
func (c *Collector) Values() Values { return Values{newIndex(c.needles), c.words, c.short, c.names} }

// squeezed is empty for a phrase such as "my secret", which would become a mere word.
func squeezed(value string) string {
	if value = squeeze(value); isWord(value) && len(value) < minTelling {
		return ""
	}
	return value
}

// partsOf returns a value, and what of it is secret on its own if it is a file or a URL.
func partsOf(value string) []string {
	parts := append(blockLines(value), value)
	if !strings.ContainsAny(value, ":=") {
		return parts
	}
	for _, match := range credential().FindAllStringSubmatch(value, -1) {
		found := match[1] + match[2] + match[3]
		parts = append(parts, found, undoBackslashes(found))
	}
	for start, end := range passwords(value) {
		parts = append(parts, value[start:end], undoPercents(value[start:end]))
	}
	if json.Valid([]byte(value)) {
		parts = append(parts, randomLeaves(value)...)
	}
	return parts
}

// randomLeaves returns the values within JSON that have a digit or a capital,
// by which a copy is known in whatever order or language it is written.
func randomLeaves(text string) []string {
	var leaves []string
	var walk func(any)
	walk = func(value any) {
		switch value := value.(type) {
		case map[string]any:
			for _, field := range value {
				walk(field)
			}
		case []any:
			for _, item := range value {
				walk(item)
			}
		case json.Number:
			leaves = append(leaves, value.String())
		case string:
			if strings.ContainsAny(value, "0123456789") || value != strings.ToLower(value) {
				leaves = append(leaves, value)
			}
		}
	}
	var decoded any
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	if decoder.Decode(&decoded) == nil {
		walk(decoded)
	}
	return leaves
}

// blockLines returns one line of each block of base64, as in PEM, by which a
// key is known apart from its file. The first may be the same in any key.
func blockLines(value string) []string {
	var lines []string
	length := 0
	for line := range strings.Lines(value) {
		line = strings.TrimSpace(line)
		if length++; len(line) < minBlockLine || strings.ContainsAny(line, " -") {
			length = 0
		} else if length <= 2 {
			lines = append(lines[:len(lines)-(length-1)], line)
		}
	}
	return lines
}

func isTelling(value string) bool {
	return len(value) >= minTelling && (!isWord(value) || len(value) >= minWord)
}

func isWord(value string) bool {
	return !strings.ContainsFunc(value, func(r rune) bool { return r < 'a' || r > 'z' })
}

// With makes the mask also hide any text that holds one of the values.
func (m *Mask) With(others ...Values) *Mask {
	m.others = append(m.others, others...)
	return m
}

// isCopy reports whether the text at a place is, or holds, a value of a Secret.
func (m *Mask) isCopy(at place, text string) bool {
	if at.names(text) {
		return false
	}
	// A label that is a plain word names an application, as its Secret's values often do.
	namesApplication := at.isLabel && isWord(text)
	isShortCopy := !namesApplication && slices.ContainsFunc(m.others, func(v Values) bool { return v.short.Has(strings.TrimSpace(text)) })
	return isShortCopy || m.holdsCopy(text)
}

// holdsCopy reports whether a text holds a value of the other Secrets or, in a Secret, of its own.
func (m *Mask) holdsCopy(text string) bool {
	if len(text) < minCopy {
		return false
	}
	values := m.others
	if m.isSecret {
		values = append(slices.Clip(values), m.own())
	}
	return slices.ContainsFunc(values, func(v Values) bool { return v.words.Has(text) }) || holds(text, tellingOf(values)...)
}

func tellingOf(values []Values) (indexes []index) {
	for _, v := range values {
		if len(v.telling.needles) > 0 {
			indexes = append(indexes, v.telling)
		}
	}
	return indexes
}

// holds reports whether a text has a needle in it, in any spelling.
func holds(text string, indexes ...index) bool {
	if !slices.ContainsFunc(indexes, func(x index) bool { return len(x.needles) > 0 }) {
		return false
	}
	for reading := range readings(text) {
		squeezed := squeeze(reading)
		for _, x := range indexes {
			if x.isIn(reading) || squeezed != reading && x.isIn(squeezed) {
				return true
			}
		}
	}
	return false
}

package mask

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/kinds"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// namedValues are those that an object has under the names of credentials.
type namedValues struct {
	whole sets.Set[string]
	// telling finds those of them that are unlike ordinary words.
	telling index
	// quotable finds all that a message must not quote.
	quotable index
}

// Rendering adapts the mask to an object that may be used as input again. One from
// the user's own files keeps the values that only their names mark as secret. In any
// other, a text with such a value is hidden whole, since input refuses a whole mask.
func (m *Mask) Rendering(ownFiles bool) *Mask {
	if m != nil {
		m.showsNamed, m.hidesTexts = ownFiles, !ownFiles
	}
	return m
}

func namedValuesOf(forms []plan.Body, isName nameTest) namedValues {
	whole := sets.New[string]()
	var walk func(name string, value any)
	walk = func(name string, value any) {
		switch value := value.(type) {
		case plan.Body:
			for field, child := range value {
				walk(nameOfField(name, value, field), child)
			}
		case []any:
			for i, item := range value {
				walk(nameOfItem(name, value, i), item)
			}
		default:
			text := scalarText(value)
			if isCredential(name, text, isName) {
				whole.Insert(text)
			} else if name != description {
				for _, span := range assignments(text, isName) {
					whole.Insert(text[span[0]:span[1]], undoBackslashes(text[span[0]:span[1]]))
				}
			}
		}
	}
	for _, form := range forms {
		walk("", form)
	}
	uncommon := slices.DeleteFunc(whole.UnsortedList(), commonWords.Has)
	telling := slices.DeleteFunc(slices.Clone(uncommon), func(value string) bool { return !isTelling(value) })
	return namedValues{whole, newIndex(telling), newIndex(uncommon)}
}

// description is the field that holds prose, above all in a CRD's schema.
const description = "description"

// nameOfField returns what a field's value is called. In an entry of env, that is the field
// beside it, and in "password: {value: x}" it is the name of the map.
func nameOfField(nameOfMap string, fields plan.Body, field string) string {
	switch {
	case secretMaps.Has(nameOfMap) && !refersToSecret(field):
		return "password"
	case nameOfMap == "properties" && secretMaps.Has(field):
		// A schema only describes such a map.
		return ""
	case field == "value":
		return cmp.Or(scalarText(fields["name"]), scalarText(fields["key"]), nameOfMap, field)
	default:
		return field
	}
}

// nameOfItem returns the flag whose value an item is, as in ["--password", "x"], or else the name of a list of texts.
func nameOfItem(nameOfList string, items []any, i int) string {
	text := scalarText(items[i])
	if text == "" {
		return ""
	}
	if i > 0 && !strings.HasPrefix(text, "--") && !isCredentialName(nameOfList) {
		if flag := scalarText(items[i-1]); strings.HasPrefix(flag, "-") && !strings.ContainsAny(flag, "= \n") {
			return flag
		}
	}
	return nameOfList
}

var nameLetters = alphabetOf("0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_-.")

// separator finds what leads from a name to its value: the rest of an entry of env, a sign, or a flag's space.
var separator = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(?:(["']?(?:,|:\s*\{|:[ \t]*\r?\n)?\s*["']?value["']?:[ \t]*)|["']?[ \t]*([:=])[ \t]*|(>)|",\s*|[ \t]+)`)
})

// maxSeparator allows for the indentation of an entry's second line.
const maxSeparator = 80

// assignments returns the start and the end of each value that a text, such as
// a command line or a configuration file, gives to the name of a credential.
func assignments(text string, isName nameTest) (spans [][2]int) {
	if spans = evidentCredentials(text); !mentionsCredential(text) && !strings.Contains(text, "stringData") {
		return spans
	}
	for start := 0; start < len(text); start++ {
		end := endOfName(text, start)
		name := text[start:end]
		if secretMaps.Has(name) {
			if from, to := mapAfter(text, start, end); to > from {
				spans, start = append(spans, [2]int{from, to}), to
				continue
			}
		}
		if isCredentialName(name) {
			for _, item := range itemsAfter(text, start, end) {
				if isCredential(name, text[item[0]:item[1]], isName) {
					spans = append(spans, item)
				}
			}
			if from, to := valueAfter(text, start, end); to > from {
				if end = to; isCredential(name, text[from:to], isName) {
					spans = append(spans, [2]int{from, to})
				}
			}
		} else if isKeyName(name) {
			if from, to := wordAfter(text, end); isRandomKey(name, text[from:to]) {
				spans = append(spans, [2]int{from, to})
			}
		}
		start = end
	}
	return spans
}

func endOfName(text string, at int) int {
	for at < len(text) && nameLetters[text[at]] {
		at++
	}
	return at
}

// wordAfter finds the first word of the value whose name ends at a position.
func wordAfter(text string, end int) (from, to int) {
	from = end + len(separator().FindString(text[end:min(end+maxSeparator, len(text))]))
	from = len(text) - len(strings.TrimLeft(text[from:], `"'`))
	return from, endOfName(text, from)
}

// isDirective reports whether a name that starts a line is followed by one value and no more, as
// Redis and Fluent Bit write their settings. A text of one line, such as "Password Reset", is a title.
func isDirective(text, name, restOfLine string) bool {
	isTitle := name[1:] == strings.ToLower(name[1:]) && name != strings.ToLower(name) && !strings.Contains(text, "\n")
	value := strings.TrimSpace(restOfLine)
	return !isTitle && value != "" && (!strings.ContainsAny(value, " \t") || value[0] == '"')
}

// valueAfter finds the value of the name text[start:end]. It is empty if the name is only a word in a sentence.
func valueAfter(text string, start, end int) (from, to int) {
	match := separator().FindStringSubmatch(text[end:min(end+maxSeparator, len(text))])
	if match == nil {
		return 0, 0
	}
	from = end + len(match[0])
	name, rest := text[start:end], text[from:]
	before := strings.TrimRight(strings.TrimSuffix(text[:start], "export "), " \t-")
	follows := func(signs string) bool { return before != "" && strings.IndexByte(signs, before[len(before)-1]) >= 0 }
	startsLine, isEntry, sign := before == "" || follows("\n"), match[1] != "", match[2]+match[3]
	upTo := func(stops string) int {
		if i := strings.IndexAny(rest, stops); i >= 0 {
			return from + i
		}
		return len(text)
	}
	isFlag := name[0] == '-' && !strings.HasPrefix(strings.TrimPrefix(rest, `"`), "--")
	fillsLine := startsLine && !strings.Contains(match[0], ",") && isDirective(text, name, text[from:upTo("\n")])
	switch {
	case sign == ">" && follows("<"):
		return from, upTo("<")
	case sign == ">", sign == "" && !isEntry && !isFlag && !fillsLine, sign == ":" && !startsLine && !follows(`"'{,`):
		return 0, 0
	case strings.HasPrefix(rest, `"`), strings.HasPrefix(rest, "'"):
		return from + 1, from + endOfQuote(rest)
	case strings.HasPrefix(rest, "{") && !strings.HasPrefix(rest, "{{"), strings.HasPrefix(rest, "["):
		return 0, 0
	case sign == "=" && follows("?&"):
		return from, upTo("& \t\r\n\"'")
	case sign == "=" && follows(";"):
		return from, upTo(";\r\n\"")
	case sign == ":" && !startsLine:
		return from, upTo(",}\r\n")
	case !startsLine && !isEntry, sign != ":" && !isCredential(name, text[from:upTo(" \t\r\n")], noNames):
		return from, upTo(" \t\r\n")
	case strings.Trim(text[from:upTo("\r\n")], "|>+-") == "":
		return blockAfter(text, start, upTo("\n"), strings.HasPrefix(rest, "|") || strings.HasPrefix(rest, ">"))
	default:
		return from, upTo("\r\n")
	}
}

// endOfQuote returns the position of the quote that closes a text's first letter, or else of the line's end.
func endOfQuote(text string) int {
	for i := 1; i < len(text); i++ {
		switch {
		case text[i] == '\\' && text[0] == '"', strings.HasPrefix(text[i:], "''") && text[0] == '\'':
			i++
		case text[i] == text[0], text[i] == '\n':
			return i
		}
	}
	return len(text)
}

// blockAfter finds the lines of a YAML block, which are indented further than the name at start.
func blockAfter(text string, start, endOfLine int, isBlock bool) (from, to int) {
	if !isBlock || endOfLine == len(text) {
		return 0, 0
	}
	column := columnOf(text, start)
	to = endOfLine + 1
	for line := range strings.Lines(text[to:]) {
		if isBlank := strings.TrimSpace(line) == ""; !isBlank && len(line)-len(strings.TrimLeft(line, " ")) <= column {
			break
		}
		to += len(line)
	}
	return to - len(strings.TrimLeft(text[endOfLine:to], " \r\n")), len(strings.TrimRight(text[:to], " \r\n"))
}

// hideParts masks the passwords within a text, and leaves the rest readable.
func (m *Mask) hideParts(at place, text, mark string) string {
	if m.showsNamed || at.field == description {
		return hidePasswords(text, mark)
	}
	spans := assignments(text, m.isName)
	for start, end := range passwords(text) {
		spans = append(spans, [2]int{start, end})
	}
	if len(spans) == 0 {
		return text
	}
	slices.SortFunc(spans, func(a, b [2]int) int { return a[0] - b[0] })
	var hidden strings.Builder
	done := 0
	for i, span := range spans {
		if i == 0 || span[0] > done {
			hidden.WriteString(text[done:span[0]] + mark)
		}
		done = max(done, span[1])
	}
	return hidden.String() + text[done:]
}

func isSecretChecksum(field, text string) bool {
	return mentionsCredential(field) && kinds.IsChecksum(field, text) && kinds.NamesSecretChecksum(field)
}

// isName is the object's nameTest. It knows the Secrets that exist, and the names that the object shows in any case.
func (m *Mask) isName(value string) bool {
	return slices.ContainsFunc(m.others, func(v Values) bool { return v.names.Has(value) }) || m.references().Names.Has(value)
}

// isNamed reports whether a whole text is secret by its name, or holds a copy of a value that is.
func (m *Mask) isNamed(at place, text string) bool {
	if m.showsNamed || text == "" {
		return false
	}
	if isCredential(at.name, text, m.isName) || isSecretChecksum(at.field, text) {
		return true
	}
	if strings.Contains(text, "PRIVATE KEY-----") && at.field != description {
		return true
	}
	if m.hidesTexts && m.hideParts(at, text, "") != hidePasswords(text, "") {
		return true
	}
	// A change to one argument, or to one entry's value, comes without the name that is beside it.
	named := m.named()
	if (at.field == "" || at.field == "value") && named.whole.Has(text) {
		return true
	}
	return len(named.telling.needles) > 0 && !at.names(text) && !at.isLabel && holds(m.hideParts(at, text, ""), named.telling)
}

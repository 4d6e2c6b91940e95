package mask

import (
	"encoding/base64"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// Secrets also hold user and database names, which are all over other objects.
// These bounds keep such words from hiding everything.
const (
	minTelling = 8
	minWord    = 13
)

// maxEncoded is the length up to which a value is also looked for within base64.
const maxEncoded = 256

// credential finds the passwords within a file or a URL, by what precedes them.
var credential = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)(?:pass(?:word|wd|phrase)?|pwd|secret|token|key|auth)["']?[ \t]*[:=][ \t]*["']?([^\s"',;&]+)|://[^/:@\s"]*:([^/\s"]+)@`)
})

// Values holds what to recognise copies of some Secrets by.
type Values struct{ texts []string }

// ValuesOf takes Secrets in any form.
func ValuesOf(secrets ...plan.Body) Values {
	values := New(&plan.Object{Ref: plan.Ref{Kind: plan.Secret}}, secrets...).values
	slices.Sort(values)
	values = slices.Compact(values)
	for _, value := range values {
		values = append(values, credentialsIn(value)...)
	}
	values = slices.DeleteFunc(values, func(value string) bool { return !isTelling(value) })
	for _, value := range values {
		values = append(values, encodings(value)...)
	}
	slices.Sort(values)
	return Values{slices.Compact(values)}
}

func credentialsIn(value string) []string {
	if !strings.ContainsAny(value, ":=") {
		return nil
	}
	var found []string
	for _, match := range credential().FindAllStringSubmatch(value, -1) {
		found = append(found, match[1]+match[2])
	}
	return found
}

// encodings returns what value looks like at each alignment within a longer text in base64.
func encodings(value string) []string {
	if len(value) > maxEncoded {
		return nil
	}
	forms := make([]string, 3)
	for skip := range forms {
		part := value[skip:]
		forms[skip] = base64.StdEncoding.EncodeToString([]byte(part[:len(part)/3*3]))
	}
	return forms
}

func isTelling(value string) bool {
	isWord := !strings.ContainsFunc(value, func(r rune) bool { return r < 'a' || r > 'z' })
	return len(value) >= minTelling && (!isWord || len(value) >= minWord)
}

// With makes the mask also hide any text that holds one of the values.
func (m *Mask) With(others Values) *Mask {
	m.others = others.texts
	return m
}

// holdsCopy spares names, which a report shows anyway.
func (m *Mask) holdsCopy(field, text string) bool {
	if len(text) < minTelling || field == "name" || field == "namespace" || field == "kind" || field == "apiVersion" {
		return false
	}
	held := func(secret string) bool { return strings.Contains(text, secret) && isTelling(secret) }
	return slices.ContainsFunc(m.others, held) || m.isSecret && slices.ContainsFunc(m.values, held)
}

package mask

import (
	"slices"
	"strings"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// Secrets also hold user and database names, which are all over other objects.
// These bounds keep such words from hiding everything.
const (
	minTelling = 8
	minWord    = 13
)

// Values holds what to recognise copies of some Secrets by.
type Values struct{ texts []string }

// ValuesOf takes Secrets in any form.
func ValuesOf(secrets ...plan.Body) Values {
	values := New(&plan.Object{Ref: plan.Ref{Kind: plan.Secret}}, secrets...).values
	slices.Sort(values)
	return Values{slices.DeleteFunc(slices.Compact(values), func(value string) bool { return !isTelling(value) })}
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

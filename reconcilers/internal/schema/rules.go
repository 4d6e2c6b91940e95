package schema

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// What a custom resource's validation says about how it may be updated.

var comparison = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(?:self([\w.]*)==oldSelf([\w.]*)|oldSelf([\w.]*)==self([\w.]*))$`)
})

// A rule is one of a CRD's validation rules.
type rule struct {
	message string
	verdict Verdict
}

// A Verdict is what a failed rule says of a field.
type Verdict int

// The verdicts.
const (
	// Unclear leaves it to the wording of the complaint.
	Unclear Verdict = iota
	// Frozen is for a rule that allows no change at all.
	Frozen
	// Changeable is for a rule that allows some change, however it is worded.
	Changeable
)

func rulesOf(source object) []rule {
	var rules []rule
	items, _ := source["x-kubernetes-validations"].([]any)
	for _, item := range items {
		fields, _ := item.(object)
		expression, _ := fields["rule"].(string)
		message, _ := fields["message"].(string)
		rules = append(rules, rule{
			message: cmp.Or(strings.TrimSpace(message), "failed rule: "+strings.TrimSpace(expression)),
			verdict: judge(strings.Join(strings.Fields(expression), "")),
		})
	}
	return rules
}

func judge(expression string) Verdict {
	switch sides := comparison().FindStringSubmatch(expression); {
	case sides != nil && sides[1] == sides[2] && sides[3] == sides[4]:
		return Frozen
	case !strings.Contains(expression, "oldSelf") || strings.ContainsAny(expression, "<>"):
		return Changeable
	default:
		return Unclear
	}
}

// Judge finds the rule behind a server's complaint about a field, which is
// spelt as in spec.ports[0].name.
func (n *Node) Judge(field, complaint string) Verdict {
	says := func(r rule) bool { return strings.HasSuffix(complaint, ": "+r.message) }
	steps := strings.FieldsFunc(field, func(r rune) bool { return r == '.' || r == '[' || r == ']' })
	for ; n != nil; n, steps = n.Field(steps[0]), steps[1:] {
		if i := slices.IndexFunc(n.rules, says); i >= 0 {
			return n.rules[i].verdict
		}
		if len(steps) == 0 {
			break
		}
	}
	return Unclear
}

// alternatives returns the fields of which a schema requires exactly one.
func alternatives(source object) []string {
	var names []string
	branches, _ := source["oneOf"].([]any)
	for _, item := range branches {
		branch, _ := item.(object)
		required, _ := branch["required"].([]any)
		if len(branch) != 1 || len(required) != 1 {
			return nil
		}
		name, _ := required[0].(string)
		names = append(names, name)
	}
	return names
}

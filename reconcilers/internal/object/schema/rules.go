package schema

import (
	"cmp"
	"regexp"
	"strings"
	"sync"
)

// What a custom resource's validation says about how it may be updated.

var comparison = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`self([\w.]*)==oldSelf([\w.]*)|oldSelf([\w.]*)==self([\w.]*)`)
})

// A rule is one of a CRD's validation rules.
type rule struct {
	message string
	// computed is set if the server words the message itself.
	computed bool
	verdict  Verdict
}

// A Verdict is what a failed rule says of a field.
type Verdict int

// The verdicts.
const (
	// NoRule is for a complaint that comes from the server's own code or from a webhook.
	NoRule Verdict = iota
	// Frozen is for a rule that allows no change at all.
	Frozen
	// MaybeFrozen is for a rule that forbids a change under some condition.
	MaybeFrozen
	// Changeable is for any other rule, however it is worded.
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
			message:  cmp.Or(strings.TrimSpace(message), "failed rule: "+strings.TrimSpace(expression)),
			computed: fields["messageExpression"] != nil,
			verdict:  judge(strings.Join(strings.Fields(expression), "")),
		})
	}
	return rules
}

func judge(expression string) Verdict {
	switch sides := comparison().FindStringSubmatch(expression); {
	case sides == nil || sides[1] != sides[2] || sides[3] != sides[4]:
		return Changeable
	case sides[0] == expression:
		return Frozen
	default:
		return MaybeFrozen
	}
}

// Judge finds the rule behind a server's complaint about a field, which is
// spelt as in spec.ports[0].name.
func (n *Node) Judge(field, complaint string) Verdict {
	verdict := NoRule
	steps := strings.FieldsFunc(field, func(r rune) bool { return r == '.' || r == '[' || r == ']' })
	for ; n != nil; n, steps = n.Field(steps[0]), steps[1:] {
		for _, r := range n.rules {
			if strings.HasSuffix(complaint, ": "+r.message) {
				return r.verdict
			}
			if r.computed {
				// It may be any such rule's, so the mildest counts.
				verdict = max(verdict, r.verdict, MaybeFrozen)
			}
		}
		if len(steps) == 0 {
			break
		}
	}
	return verdict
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

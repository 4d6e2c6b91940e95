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

// freezingMessages returns the messages of the rules that allow no change at all.
func freezingMessages(source object) []string {
	var messages []string
	rules, _ := source["x-kubernetes-validations"].([]any)
	for _, item := range rules {
		fields, _ := item.(object)
		rule, _ := fields["rule"].(string)
		message, _ := fields["message"].(string)
		sides := comparison().FindStringSubmatch(strings.Join(strings.Fields(rule), ""))
		if sides != nil && sides[1] == sides[2] && sides[3] == sides[4] {
			messages = append(messages, cmp.Or(strings.TrimSpace(message), "failed rule: "+strings.TrimSpace(rule)))
		}
	}
	return messages
}

// Freezes reports whether a server's complaint about a field comes from a rule
// that makes it immutable, however that is worded. field is as in spec.ports[0].name.
func (n *Node) Freezes(field, complaint string) bool {
	says := func(message string) bool { return strings.HasSuffix(complaint, ": "+message) }
	steps := strings.FieldsFunc(field, func(r rune) bool { return r == '.' || r == '[' || r == ']' })
	for ; n != nil; n, steps = n.Field(steps[0]), steps[1:] {
		if slices.ContainsFunc(n.frozen, says) {
			return true
		}
		if len(steps) == 0 {
			break
		}
	}
	return false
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

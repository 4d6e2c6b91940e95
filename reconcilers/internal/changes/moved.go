package changes

import (
	"regexp"
	"strings"
	"sync"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine/compare"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/schema"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// hideMovedSecrets masks, in place, the items of now that may be secrets of then. After a rotation
// no Secret has the old value, and in a list without keys, such as args, its position tells nothing.
func hideMovedSecrets(node *schema.Node, then, now any) {
	switch now := now.(type) {
	case plan.Body:
		for name, field := range now {
			hideMovedSecrets(node.Field(name), plan.MapAt(then)[name], field)
		}
	case []any:
		former, _ := then.([]any)
		if len(node.Keys()) == 0 {
			hideNewItems(former, now)
			return
		}
		for i, partner := range compare.Partners(node, now, former) {
			if partner >= 0 {
				hideMovedSecrets(node.Item(), former[partner], now[i])
			}
		}
	}
}

var bareFlag = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^--[a-z][a-z-]*$`) })

// hideNewItems spares what the former list shows, other values of the flags that it shows, and flags without a value.
func hideNewItems(former, items []any) {
	secretFields, visible := map[string]bool{}, map[any]bool{}
	mapLeaves("", former, func(field string, leaf any) any {
		if isHiddenWhole(leaf) {
			secretFields[field] = true
		} else {
			visible[withoutFlagValue(leaf)] = true
		}
		return nil
	})
	if len(secretFields) == 0 {
		return
	}
	for i, item := range items {
		items[i] = mapLeaves("", item, func(field string, leaf any) any {
			text, _ := leaf.(string)
			if !secretFields[field] || leaf == nil || isHidden(leaf) || visible[withoutFlagValue(leaf)] || bareFlag().MatchString(text) {
				return leaf
			}
			return hiddenValue
		})
	}
}

func withoutFlagValue(leaf any) any {
	text, _ := leaf.(string)
	if flag, _, hasValue := strings.Cut(text, "="); hasValue && bareFlag().MatchString(flag) {
		return flag + "="
	}
	return leaf
}

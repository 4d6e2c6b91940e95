package argocd

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// A jq expression is a program that a tenant can write, so it is never run. Nearly
// all ignore rules are plain paths, with perhaps a select, and those are translated.

const (
	jqName   = `[A-Za-z_]\w*`
	jqString = `"(?:[^"\\]|\\["\\/])*"`
)

// jqStep matches one step: a field in any of three spellings, all items, one item, or a select of items by a field.
var jqStep = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^\s*\|?\s*(?:\.(` + jqName + `)|\.(` + jqString + `)|\.?\[(` + jqString + `)\]|\.?\[(\d*)\]|` +
		`select\(\s*\.(` + jqName + `)\s*==\s*(` + jqString + `|\d+)\s*\))\??\s*`)
})

// pathOfJQ translates an expression such as .webhooks[]? | select(.name == "a") | .clientConfig.
// ok is false for any other use of jq.
func pathOfJQ(expression string) (paths []plan.Path, ok bool) {
	var path string
	for rest := expression; rest != ""; {
		step := jqStep().FindStringSubmatch(rest)
		if step == nil {
			return nil, false
		}
		rest = rest[len(step[0]):]
		switch field, index, key := step[1]+step[2]+step[3], step[4], step[5]; {
		case field != "":
			path += fmt.Sprintf("[%q]", unquote(field))
		case key != "":
			list, isItem := strings.CutSuffix(path, "[*]")
			if !isItem {
				return nil, false
			}
			path = fmt.Sprintf("%s[%s=%q]", list, key, unquote(step[6]))
		case index == "":
			path += "[*]"
		case len(index) > len("999999"):
			return nil, false
		default:
			path += "[" + index + "]"
		}
	}
	if path == "" {
		return nil, false
	}
	// jq's [] also takes the values of a map.
	if whole, isLast := strings.CutSuffix(path, "[*]"); isLast {
		return []plan.Path{path, whole + ".*"}, true
	}
	return []plan.Path{path}, true
}

func unquote(token string) string {
	if text, err := strconv.Unquote(strings.ReplaceAll(token, `\/`, "/")); err == nil {
		return text
	}
	return token
}

package syncsets

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"text/template"
	"text/template/parse"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/fieldpath"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// maxTemplateWork bounds the bytes that the templates of one set may make for one
// cluster. Whoever can write a SyncSet must not be able to exhaust this machine.
const (
	maxTemplateWork = 8 << 20
	// turnCost is what each turn of a loop, and each call of a template, counts for.
	turnCost = 64
)

var errTooLarge = fmt.Errorf("the set's templates make more than the limit of %d MiB", maxTemplateWork>>20)

// A templater runs the templates of one set for one cluster.
type templater struct {
	labels map[string]string
	// quote lets an error quote the template.
	quote bool

	spent  int
	output strings.Builder
}

// expandValues expands each string within a value, and leaves keys as they are.
func (t *templater) expandValues(value any, path fieldpath.Path) (_ any, err error) {
	switch value := value.(type) {
	case plan.Body:
		expanded := make(plan.Body, len(value))
		// In order, so that the first of several faults is the same on every run.
		for _, name := range slices.Sorted(maps.Keys(value)) {
			if expanded[name], err = t.expandValues(value[name], path.With(fieldpath.Field(name))); err != nil {
				return nil, err
			}
		}
		return expanded, nil
	case []any:
		expanded := make([]any, len(value))
		for i, item := range value {
			if expanded[i], err = t.expandValues(item, path.With(fieldpath.Item(i, nil, nil))); err != nil {
				return nil, err
			}
		}
		return expanded, nil
	case string:
		expanded, err := t.expand(value)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		return expanded, nil
	default:
		return value, nil
	}
}

// expand parses each text afresh, so that what one defines no other sees.
func (t *templater) expand(text string) (string, error) {
	if !strings.Contains(text, "{{") {
		return text, nil
	}
	parsed, err := template.New("").Funcs(t.functions()).Parse(text)
	if err != nil {
		return "", t.describe("its template does not parse", err)
	}
	for _, defined := range parsed.Templates() {
		if defined.Tree != nil {
			meter(defined.Root, true)
		}
	}
	t.output.Reset()
	switch err := parsed.Execute(t, nil); {
	case t.spent > maxTemplateWork:
		return "", errTooLarge
	case err != nil:
		return "", t.describe("its template fails", err)
	}
	return t.output.String(), nil
}

func (t *templater) describe(fault string, cause error) error {
	if !t.quote {
		return errors.New(fault + " (the cause is hidden, since the set holds a Secret)")
	}
	return fmt.Errorf("%s: %w", fault, cause)
}

// Write takes the output. An empty write is a turn that meter has marked.
func (t *templater) Write(text []byte) (int, error) {
	if err := t.spend(max(len(text), turnCost)); err != nil {
		return 0, err
	}
	return t.output.Write(text)
}

func (t *templater) spend(bytes int) error {
	if t.spent += bytes; t.spent > maxTemplateWork {
		return errTooLarge
	}
	return nil
}

// meter makes each part that can repeat write an empty text first. Package
// template has no other way to stop a loop that prints nothing.
func meter(list *parse.ListNode, repeats bool) {
	if list == nil {
		return
	}
	for _, node := range list.Nodes {
		switch node := node.(type) {
		case *parse.RangeNode:
			meter(node.List, true)
			meter(node.ElseList, false)
		case *parse.IfNode:
			meter(node.List, false)
			meter(node.ElseList, false)
		case *parse.WithNode:
			meter(node.List, false)
			meter(node.ElseList, false)
		}
	}
	if repeats {
		list.Nodes = slices.Insert(list.Nodes, 0, parse.Node(&parse.TextNode{NodeType: parse.NodeText}))
	}
}

// widePadding finds a verb whose width or precision could be a thousand or more.
var widePadding = regexp.MustCompile(`%[^a-zA-Z%]*(\d{4}|\*)`)

// functions returns Hive's one function, and those of the built-in ones that
// make text. These are charged for before they run, since a variable can grow
// without anything being printed.
func (t *templater) functions() template.FuncMap {
	size := func(args []any) (bytes int) {
		for _, arg := range args {
			text, _ := arg.(string)
			bytes += len(text) + turnCost
		}
		return bytes
	}
	functions := template.FuncMap{
		"fromCDLabel": func(key string) string { return t.labels[key] },
		"printf": func(format string, args ...any) (string, error) {
			bytes := len(format) + strings.Count(format, "%")*size(args)
			if widePadding.MatchString(format) {
				bytes = maxTemplateWork + 1
			}
			if err := t.spend(bytes); err != nil {
				return "", err
			}
			return fmt.Sprintf(format, args...), nil
		},
	}
	for name, join := range map[string]func(...any) string{
		"print": fmt.Sprint, "println": fmt.Sprintln,
		"html": template.HTMLEscaper, "js": template.JSEscaper, "urlquery": template.URLQueryEscaper,
	} {
		functions[name] = func(args ...any) (string, error) {
			if err := t.spend(size(args)); err != nil {
				return "", err
			}
			return join(args...), nil
		}
	}
	return functions
}

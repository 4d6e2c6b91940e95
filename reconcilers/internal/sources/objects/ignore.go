package objects

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// PathsOfPointer translates the JSON Pointer of a deployer's ignore rule for a
// wanted object. The empty pointer, which means all of the object, has no paths.
func PathsOfPointer(pointer string, kind plan.Kind, wanted plan.Body) []plan.Path {
	pointer, ok := strings.CutPrefix(pointer, "/")
	if !ok {
		return nil
	}
	paths := []plan.Path{pathOf(pointer, wanted)}
	if key, isText := strings.CutPrefix(pointer, "stringData"); isText && kind == plan.Secret {
		paths = append(paths, pathOf("data"+key, nil))
	}
	return paths
}

var pointerEscapes = strings.NewReplacer("~1", "/", "~0", "~")

// pathOf translates a JSON Pointer, less its first slash. Only the wanted value
// tells whether a number is a position or a key. An item is followed by its
// name if it has one, since a webhook may have put another before it.
func pathOf(pointer string, value any) plan.Path {
	var path strings.Builder
	for token := range strings.SplitSeq(pointer, "/") {
		fields, isMap := value.(plan.Body)
		index, err := strconv.ParseUint(token, 10, 31)
		if isMap || err != nil {
			token = pointerEscapes.Replace(token)
			fmt.Fprintf(&path, "[%q]", token)
			value = fields[token]
			continue
		}
		items, _ := value.([]any)
		if value = nil; int(index) < len(items) {
			value = items[index]
		}
		name := Text(value, "name")
		if namesakes := slices.DeleteFunc(slices.Clone(items), func(item any) bool { return Text(item, "name") != name }); name != "" && len(namesakes) == 1 {
			fmt.Fprintf(&path, "[name=%q]", name)
		} else {
			fmt.Fprintf(&path, "[%d]", index)
		}
	}
	return path.String()
}

// A TargetedPaths is an ignore rule as Flux and Sveltos spell it.
type TargetedPaths struct {
	Paths  []string `json:"paths"`
	Target struct {
		Group              string `json:"group"`
		Version            string `json:"version"`
		Kind               string `json:"kind"`
		Name               string `json:"name"`
		Namespace          string `json:"namespace"`
		LabelSelector      string `json:"labelSelector"`
		AnnotationSelector string `json:"annotationSelector"`
	} `json:"target"`
}

// Matcher returns the test for the objects that the rule is about.
func (t TargetedPaths) Matcher() (func(Placed) bool, error) {
	var tests []func(Placed) bool
	for i, expression := range []string{t.Target.Group, t.Target.Version, t.Target.Kind, t.Target.Namespace, t.Target.Name} {
		if expression == "" {
			continue
		}
		pattern, err := regexp.Compile("^(?:" + expression + ")$")
		if err != nil {
			return nil, err
		}
		tests = append(tests, func(o Placed) bool {
			version := o.APIVersion[strings.Index(o.APIVersion, "/")+1:]
			return pattern.MatchString([]string{o.Ref.Kind.Group(), version, o.Kind, o.Ref.Namespace, o.Name}[i])
		})
	}
	for field, text := range map[string]string{"labels": t.Target.LabelSelector, "annotations": t.Target.AnnotationSelector} {
		selector, err := labels.Parse(text)
		if err != nil {
			return nil, err
		}
		tests = append(tests, func(o Placed) bool {
			set := labels.Set{}
			for key, value := range plan.MapAt(o.Body, "metadata", field) {
				set[key], _ = value.(string)
			}
			return selector.Matches(set)
		})
	}
	return func(o Placed) bool {
		return !slices.ContainsFunc(tests, func(test func(Placed) bool) bool { return !test(o) })
	}, nil
}

package flux

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/yaml"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/objects"
)

const substituteKey = group + "/substitute"

// substitute replaces the variables in the text of one object, and returns the
// paths of the fields that were made from a Secret's value.
func substitute(object *resource.Resource, variables map[string]variable, work *budget) ([]plan.Path, error) {
	if object.GetLabels()[substituteKey] == "disabled" || object.GetAnnotations()[substituteKey] == "disabled" {
		return nil, nil
	}
	template, err := object.AsYAML()
	if err != nil {
		return nil, objects.WithoutContent(err)
	}
	e := &expander{variables: variables, work: work}
	text, err := e.expand(string(template))
	if err != nil {
		return nil, err
	}
	encoded, err := yaml.YAMLToJSON([]byte(text))
	if err != nil || object.UnmarshalJSON(encoded) != nil {
		// The parser's error may quote a variable.
		return nil, errors.New("with its variables it is not a valid object")
	}
	if !e.usedSecret {
		return nil, nil
	}
	var before, after any
	if yaml.Unmarshal(template, &before) != nil || yaml.Unmarshal(encoded, &after) != nil {
		return nil, errors.New("the fields with a Secret's value cannot be told")
	}
	// A name is in the Kustomization's inventory for all to see, and tells the object from others.
	return slices.DeleteFunc(e.secretPaths("", before, after), func(path plan.Path) bool {
		return path == `["metadata"]["name"]` || path == `["metadata"]["namespace"]`
	}), nil
}

// secretPaths walks an object before and after substitution. To look for copies of the
// values would miss a short one, a part of one, and the older one in the live object.
func (e *expander) secretPaths(at plan.Path, before, after any) (paths []plan.Path) {
	switch before := before.(type) {
	case string:
		if _, secret := e.taint(before); secret {
			return []plan.Path{at}
		}
	case plan.Body:
		for template, field := range before {
			key, secret := e.taint(template)
			result, found := plan.MapAt(after)[key]
			if secret || !found {
				return []plan.Path{at}
			}
			paths = append(paths, e.secretPaths(fmt.Sprintf("%s[%q]", at, key), field, result)...)
		}
	case []any:
		items, _ := after.([]any)
		if len(items) != len(before) {
			return []plan.Path{at}
		}
		for i, item := range items {
			// A position may be another in the live object.
			step := "[*]"
			if name := objects.Text(item, "name"); name != "" && name == objects.Text(before[i], "name") {
				step = fmt.Sprintf("[name=%q]", name)
			}
			paths = append(paths, e.secretPaths(at+step, before[i], item)...)
		}
	}
	return paths
}

// taint expands one string, and reports whether the result may be secret.
func (e *expander) taint(template string) (text string, secret bool) {
	if !strings.Contains(template, "$") {
		return template, false
	}
	e.usedSecret = false
	text, err := e.expand(template)
	return text, e.usedSecret || err != nil
}

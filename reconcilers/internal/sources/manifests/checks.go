package manifests

import (
	"encoding/base64"
	"maps"
	"reflect"
	"slices"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/fieldpath"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/kinds"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/schema"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/objects"
)

// check finds the faults of an object that show without a server.
func check(o *objects.Object) objects.Problems {
	// A stand-in is seldom of the right type, and has the better message.
	if found := checkStandIns(o); found != nil {
		return found
	}
	return checkTypes(o)
}

// checkTypes finds the commonest slip, a value with or without quotes, here,
// since a server's answer would come late and quote the value.
func checkTypes(o *objects.Object) objects.Problems {
	found := checkStringMaps(o)
	if len(found) > 0 {
		return found
	}
	node := kinds.Schema(o.APIVersion, o.Kind)
	for _, path := range node.Mistyped(o.Body) {
		expected, hint := node.TypeAt(path), ": check its quotes"
		if expected == schema.Quantity {
			hint = ""
		}
		found = append(found, o.Problem(path, "%s must be %s%s", path, expected, hint))
	}
	return found
}

func checkStringMaps(o *objects.Object) objects.Problems {
	found := append(checkStringMap(o, false, "metadata", "labels"), checkStringMap(o, false, "metadata", "annotations")...)
	textMaps := kinds.Of(o.Type()).TextMaps
	for _, field := range slices.Sorted(maps.Keys(textMaps)) {
		found = append(found, checkStringMap(o, textMaps[field], field)...)
	}
	return found
}

func checkStringMap(o *objects.Object, encoded bool, path ...string) objects.Problems {
	value := objects.Field(o.Body, path...)
	entries, ok := value.(plan.Body)
	if !ok && value != nil {
		return objects.Problems{o.Problem(objects.PathOf(path...), "%s must be a map", objects.PathOf(path...))}
	}
	var faults map[string]string
	for key, value := range entries {
		if fault := stringFault(value, encoded); fault != "" {
			if faults == nil {
				faults = map[string]string{}
			}
			faults[key] = fault
		}
	}
	if faults == nil {
		return nil
	}
	var found objects.Problems
	for _, key := range slices.Sorted(maps.Keys(faults)) {
		at := objects.PathOf(path...).With(fieldpath.Field(key))
		found = append(found, o.Problem(at, "%s %s", at, faults[key]))
	}
	return found
}

func stringFault(value any, encoded bool) string {
	text, ok := value.(string)
	if !ok && value != nil {
		return "must be a string: put it in quotes"
	}
	if encoded {
		if _, err := base64.StdEncoding.DecodeString(text); err != nil {
			return "is not valid base64"
		}
	}
	return ""
}

// checkRepeats refuses an object that is given twice, unless both say the same.
func checkRepeats(repeats []objects.Repeat) objects.Problems {
	var found objects.Problems
	for _, r := range repeats {
		if !reflect.DeepEqual(r.Earlier.Body, r.Later.Body) {
			found = append(found, r.Later.Problem(nil, "the object is given twice, first at %s, and the two differ", positionOf(r.Earlier.Object)))
		}
	}
	return found
}

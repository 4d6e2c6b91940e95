package kinds

import (
	"slices"
	"strings"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/fieldpath"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// podSpecAt says where each kind that runs containers has its Pod's spec.
var podSpecAt = map[groupKind][]string{
	keyOf(plan.Deployment):        {"spec", "template", "spec"},
	keyOf(plan.DaemonSet):         {"spec", "template", "spec"},
	keyOf(plan.ReplicaSet):        {"spec", "template", "spec"},
	keyOf(plan.StatefulSet):       {"spec", "template", "spec"},
	{"", "ReplicationController"}: {"spec", "template", "spec"},
	keyOf(plan.CronJob):           {"spec", "jobTemplate", "spec", "template", "spec"},
}

// VariablesInUse finds the environment variables that an update would take
// from a container which goes on using them. Its Pods would then get the text
// $(NAME) as an argument or, for a subPathExpr, fail to start.
func VariablesInUse(kind plan.Kind, live, target plan.Body) []fieldpath.Path {
	at, runs := podSpecAt[keyOf(kind)]
	if !runs {
		return nil
	}
	var found []fieldpath.Path
	for _, list := range []string{"initContainers", "containers"} {
		before, _ := plan.MapAt(live, at...)[list].([]any)
		after, _ := plan.MapAt(target, at...)[list].([]any)
		for i, container := range before {
			k := slices.IndexFunc(after, func(other any) bool { return nameOf(other) == nameOf(container) })
			// With envFrom, the variable may have moved to a ConfigMap or a Secret.
			if k < 0 || plan.MapAt(after[k])["envFrom"] != nil {
				continue
			}
			env := fieldpath.Fields(at...).With(fieldpath.Field(list)).With(namedItem(i, container)).With(fieldpath.Field("env"))
			undefined := undefinedVariables(plan.MapAt(after[k]))
			variables, _ := plan.MapAt(container)["env"].([]any)
			for j, variable := range variables {
				if undefined[nameOf(variable)] {
					found = append(found, env.With(namedItem(j, variable)))
				}
			}
		}
	}
	return found
}

func namedItem(index int, item any) fieldpath.Step {
	return fieldpath.Item(index, item, []string{"name"})
}

// undefinedVariables returns the names that a container refers to and does not define.
func undefinedVariables(container plan.Body) map[string]bool {
	itemsOf := func(list string) []any {
		items, _ := container[list].([]any)
		return items
	}
	texts := slices.Concat(itemsOf("command"), itemsOf("args"))
	for _, variable := range itemsOf("env") {
		texts = append(texts, plan.MapAt(variable)["value"])
	}
	for _, mount := range itemsOf("volumeMounts") {
		texts = append(texts, plan.MapAt(mount)["subPathExpr"])
	}
	names := map[string]bool{}
	for _, value := range texts {
		text, _ := value.(string)
		// $$ is how a text says $ itself.
		for _, part := range strings.Split(strings.ReplaceAll(text, "$$", " "), "$(")[1:] {
			if name, _, closed := strings.Cut(part, ")"); closed {
				names[name] = true
			}
		}
	}
	for _, variable := range itemsOf("env") {
		delete(names, nameOf(variable))
	}
	return names
}

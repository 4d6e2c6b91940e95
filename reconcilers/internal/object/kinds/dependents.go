package kinds

import (
	"maps"
	"slices"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// These rules cover the fields that are valid only beside one in another struct. Each takes a
// struct as it is live, wanted and about to be written, and returns the last without such fields.

// withoutOrphanedMounts drops the mounts that others have made of a volume which the manifest drops.
func withoutOrphanedMounts(live, want, target plan.Body) plan.Body {
	var dropped []any
	for _, volume := range itemsOf(live["volumes"]) {
		if name := plan.MapAt(volume)["name"]; itemNamed(target["volumes"], name) == nil {
			dropped = append(dropped, name)
		}
	}
	if dropped == nil {
		return target
	}
	for _, list := range []string{"containers", "initContainers"} {
		containers := slices.Clone(itemsOf(target[list]))
		for i, item := range containers {
			container := plan.MapAt(item)
			wanted := itemNamed(want[list], container["name"])
			for _, uses := range []string{"volumeMounts", "volumeDevices"} {
				container = withoutItems(container, uses, func(use plan.Body) bool {
					return slices.Contains(dropped, use["name"]) && itemNamed(wanted[uses], use["name"]) == nil
				})
			}
			containers[i] = container
		}
		if len(containers) > 0 {
			target = with(target, list, containers)
		}
	}
	return target
}

// withoutPropagation drops two-way mount propagation from a container that loses its privileges.
func withoutPropagation(live, want, target plan.Body) plan.Body {
	if plan.MapAt(live, "securityContext")["privileged"] != true || plan.MapAt(target, "securityContext")["privileged"] == true {
		return target
	}
	mounts := slices.Clone(itemsOf(target["volumeMounts"]))
	for i, item := range mounts {
		mount := plan.MapAt(item)
		if mount["mountPropagation"] == "Bidirectional" && itemNamed(want["volumeMounts"], mount["name"])["mountPropagation"] == nil {
			mounts[i] = without(mount, "mountPropagation")
			target = with(target, "volumeMounts", mounts)
		}
	}
	return target
}

// withoutFailurePolicy drops the policy of a Job whose Pods come to restart in place.
func withoutFailurePolicy(_, want, target plan.Body) plan.Body {
	restartsInPlace := plan.MapAt(target, "template", "spec")["restartPolicy"] == "OnFailure"
	if restartsInPlace && target["podFailurePolicy"] != nil && want["podFailurePolicy"] == nil {
		return without(target, "podFailurePolicy")
	}
	return target
}

func itemsOf(list any) []any {
	items, _ := list.([]any)
	return items
}

func itemNamed(list, name any) plan.Body {
	for _, item := range itemsOf(list) {
		if plan.MapAt(item)["name"] == name {
			return plan.MapAt(item)
		}
	}
	return nil
}

func without(fields plan.Body, name string) plan.Body {
	fields = maps.Clone(fields)
	delete(fields, name)
	return fields
}

func withoutItems(fields plan.Body, list string, goes func(plan.Body) bool) plan.Body {
	items := itemsOf(fields[list])
	switch rest := slices.DeleteFunc(slices.Clone(items), func(item any) bool { return goes(plan.MapAt(item)) }); len(rest) {
	case len(items):
		return fields
	case 0:
		return without(fields, list)
	default:
		return with(fields, list, rest)
	}
}

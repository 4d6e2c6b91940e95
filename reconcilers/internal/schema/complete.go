package schema

import (
	"maps"
	"slices"
)

type object = map[string]any

// Complete adds to a wanted struct what the server derives from it, where the
// result could not be told from somebody's addition afterwards. wanted is not changed.
func (n *Node) Complete(wanted map[string]any) map[string]any {
	if n == nil || n.complete == nil {
		return wanted
	}
	return n.complete(wanted)
}

// completions goes by Go type.
var completions = map[string]func(object) object{
	"LimitRangeItem":            completeLimits,
	"NetworkPolicySpec":         completePolicyTypes,
	"Pod":                       completePod,
	"PodSpec":                   completeServiceAccount,
	"ReplicationControllerSpec": completeSelector,
	"Volume":                    completeVolume,
}

// completeServiceAccount resolves the deprecated alias, which loses against the field it stands for.
func completeServiceAccount(spec object) object {
	switch {
	case isZero(spec["serviceAccount"]):
		return spec
	case isZero(spec["serviceAccountName"]):
		return with(spec, "serviceAccountName", spec["serviceAccount"])
	default:
		return with(spec, "serviceAccount", spec["serviceAccountName"])
	}
}

// completePolicyTypes makes egress rules count. The server derives the types
// only once, and ignores rules that are added later.
func completePolicyTypes(spec object) object {
	if !isZero(spec["policyTypes"]) || isZero(spec["egress"]) {
		return spec
	}
	return with(spec, "policyTypes", []any{"Ingress", "Egress"})
}

func completeVolume(volume object) object {
	for name, value := range volume {
		if name != "name" && value != nil {
			return volume
		}
	}
	return with(volume, "emptyDir", object{})
}

func completeSelector(spec object) object {
	if !isZero(spec["selector"]) {
		return spec
	}
	return with(spec, "selector", child(child(spec, "template"), "metadata")["labels"])
}

func completeLimits(item object) object {
	if item["type"] != "Container" {
		return item
	}
	return inherit(inherit(inherit(item, "default", "max"), "defaultRequest", "default"), "defaultRequest", "min")
}

// completePod does what the server does to a Pod and not to a template.
func completePod(pod object) object {
	spec := child(pod, "spec")
	completeContainer := func(container object) object {
		if resources := child(container, "resources"); resources != nil {
			container = with(container, "resources", inherit(resources, "requests", "limits"))
		}
		if spec["hostNetwork"] != true {
			return container
		}
		return withItems(container, "ports", func(port object) object { return with(port, "hostPort", port["containerPort"]) })
	}
	return with(pod, "spec", withItems(withItems(spec, "containers", completeContainer), "initContainers", completeContainer))
}

// inherit gives one map of a struct the entries of another that it lacks.
func inherit(parent object, heir, source string) object {
	entries := maps.Clone(child(parent, source))
	if len(entries) == 0 {
		return parent
	}
	maps.Copy(entries, child(parent, heir))
	return with(parent, heir, entries)
}

func child(parent object, name string) object {
	fields, _ := parent[name].(object)
	return fields
}

func with(parent object, name string, value any) object {
	changed := make(object, len(parent)+1)
	maps.Copy(changed, parent)
	changed[name] = value
	return changed
}

func withItems(parent object, list string, change func(object) object) object {
	items, ok := parent[list].([]any)
	if !ok {
		return parent
	}
	items = slices.Clone(items)
	for i, item := range items {
		if fields, ok := item.(object); ok {
			items[i] = change(fields)
		}
	}
	return with(parent, list, items)
}

package kinds

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/fieldpath"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/schema"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// pods holds what is true of a Pod and not of a template.
var pods = family{
	kinds: map[groupKind]*Facts{
		keyOf(plan.Pod): {
			IsTask:      runsToCompletion,
			AsStored:    keepIrrevocable,
			Generated:   generatedInPod,
			Irrevocable: privilegedDebuggers,
			Restarts:    changesImage,
			SidePatch:   &SidePatch{Subresource: "resize", Copy: withResourcesOf},
		},
	},
	types: schema.Hints{
		Completions: map[string]schema.Completion{
			"Pod": completePod,
		},
	},
}

// completePod does what the server does to a Pod and not to a template.
func completePod(pod plan.Body) plan.Body {
	spec := plan.MapAt(pod, "spec")
	completeContainer := func(container plan.Body) plan.Body {
		if resources := plan.MapAt(container, "resources"); resources != nil {
			container = with(container, "resources", inherit(resources, "requests", "limits"))
		}
		if spec["hostNetwork"] != true {
			return container
		}
		return withItems(container, "ports", func(port plan.Body) plan.Body { return with(port, "hostPort", port["containerPort"]) })
	}
	return with(pod, "spec", withItems(withItems(spec, "containers", completeContainer), "initContainers", completeContainer))
}

// keepIrrevocable wants what the server gave a Pod and no update can take back.
func keepIrrevocable(pod, live plan.Body) {
	present, ok := live["spec"].(plan.Body)
	if !ok {
		return
	}
	spec := cloneMap(pod["spec"])
	pod["spec"] = spec
	if wanted, ok := spec["tolerations"].([]any); ok {
		spec["tolerations"] = withAdmittedTolerations(wanted, present["tolerations"])
	}
	for _, list := range []string{"containers", "initContainers"} {
		if wanted, ok := spec[list].([]any); ok {
			spec[list] = withLivePullPolicies(wanted, present[list])
		}
	}
}

// withAdmittedTolerations adds those that admission appends to every Pod.
func withAdmittedTolerations(wanted []any, live any) []any {
	present, _ := live.([]any)
	for _, item := range present {
		key := cloneMap(item)["key"]
		hasKey := func(other any) bool { return schema.Equal(nil, cloneMap(other)["key"], key) }
		if (key == "node.kubernetes.io/not-ready" || key == "node.kubernetes.io/unreachable") && !slices.ContainsFunc(wanted, hasKey) {
			wanted = append(slices.Clip(wanted), item)
		}
	}
	return wanted
}

// withLivePullPolicies keeps a new image from bringing its default policy, since only the image can change.
func withLivePullPolicies(wanted []any, live any) []any {
	present, _ := live.([]any)
	wanted = slices.Clone(wanted)
	for i, item := range wanted {
		container := cloneMap(item)
		j := slices.IndexFunc(present, func(other any) bool { return nameOf(other) == nameOf(item) })
		if j >= 0 && container["imagePullPolicy"] == nil {
			container["imagePullPolicy"] = cloneMap(present[j])["imagePullPolicy"]
			wanted[i] = container
		}
	}
	return wanted
}

func changesImage(_ plan.Body, field fieldpath.Path) bool {
	return field[0].Field == "spec" && field[len(field)-1].Field == "image"
}

// derivedResources covers the requests and limits for the Pod as a whole that the
// server works out from those that are given, for the Pod and for its containers.
func derivedResources(live, want plan.Body) []plan.Path {
	if len(plan.MapAt(want, "resources")) == 0 {
		return nil
	}
	var paths []plan.Path
	for _, part := range []string{"requests", "limits"} {
		for name := range plan.MapAt(live, "resources", part) {
			if plan.MapAt(want, "resources", part)[name] == nil {
				paths = append(paths, fieldpath.Fields("spec", "resources", part, name).String())
			}
		}
	}
	return paths
}

func generatedInPod(live, want plan.Body) []plan.Path {
	paths := append(tokenVolume(live, want), derivedResources(live, want)...)
	if want["ephemeralContainers"] == nil {
		// A debugging session is an action, and can never be taken out of a Pod.
		paths = append(paths, ".spec.ephemeralContainers")
	}
	return paths
}

// tokenVolume covers the ServiceAccount's token, whose name differs from Pod to Pod.
func tokenVolume(live, want plan.Body) []string {
	for _, name := range unwanted(live, want, "volumes", "name") {
		if strings.HasPrefix(name, "kube-api-access-") {
			return []string{
				fmt.Sprintf(".spec.volumes[name=%q]", name),
				fmt.Sprintf(".spec.*[*].volumeMounts[name=%q,mountPath=/var/run/secrets/kubernetes.io/serviceaccount]", name),
			}
		}
	}
	return nil
}

// withResourcesOf returns pod with the resources that its containers have in source.
func withResourcesOf(source, pod plan.Body) plan.Body {
	given, _ := pod["spec"].(plan.Body)
	spec := maps.Clone(given)
	for _, list := range []string{"containers", "initContainers"} {
		containers, _ := spec[list].([]any)
		others, _ := plan.NewLive(source).Field("spec", list).([]any)
		containers = slices.Clone(containers)
		for i := range min(len(containers), len(others)) {
			container, _ := containers[i].(plan.Body)
			other, _ := others[i].(plan.Body)
			if container == nil || !schema.Equal(nil, container["name"], other["name"]) {
				continue
			}
			container = maps.Clone(container)
			container["resources"] = other["resources"]
			containers[i], spec[list] = container, containers
		}
	}
	pod = maps.Clone(pod)
	pod["spec"] = spec
	return pod
}

package changes

import (
	"maps"
	"slices"
	"strings"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/cluster/snapshot"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/deployers"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/owners"
)

// builtinManagers write the roles, bindings and flow schemas that come with Kubernetes.
var builtinManagers = []string{deployers.APIServer, "api-priority-and-fairness-config-producer-v1"}

// isUntouchedBuiltin reports whether the API server made an object, and nobody else holds a field of it.
func isUntouchedBuiltin(o *snapshot.Object) bool {
	if group := o.Ref().Kind.Group(); group != "rbac.authorization.k8s.io" && !strings.HasPrefix(group, "flowcontrol.") {
		return false
	}
	managers := slices.DeleteFunc(slices.Clone(owners.Read(o.Ref().Kind, []byte(o.ManagedFields.String())).All()), func(m *owners.Manager) bool { return m.Subresource == "status" })
	return len(managers) > 0 && !slices.ContainsFunc(managers, func(m *owners.Manager) bool { return !slices.Contains(builtinManagers, m.Name) })
}

// dropVersionDifferences removes the built-in objects that differ between versions of Kubernetes, and counts
// them. Only rules or a spec that differ show that the versions do. Until then, one that is missing was deleted.
func dropVersionDifferences(sides []*side) int {
	forms := map[key][]*snapshot.Object{}
	for _, s := range sides {
		for k, o := range s.objects {
			forms[k] = append(forms[k], o)
		}
	}
	versionsDiffer := false
	maps.DeleteFunc(forms, func(_ key, objects []*snapshot.Object) bool {
		differs := slices.ContainsFunc(objects, func(o *snapshot.Object) bool { return o.Body != objects[0].Body })
		if !differs && len(objects) == len(sides) || slices.ContainsFunc(objects, func(o *snapshot.Object) bool { return !isUntouchedBuiltin(o) }) {
			return true
		}
		if differs && !differInContent(objects) {
			return true
		}
		versionsDiffer = versionsDiffer || differs
		return false
	})
	if !versionsDiffer {
		return 0
	}
	for _, s := range sides {
		maps.DeleteFunc(s.objects, func(k key, _ *snapshot.Object) bool { return forms[k] != nil })
	}
	return len(forms)
}

// differInContent does not count rules that are absent, since whoever removes a field leaves no trace.
func differInContent(objects []*snapshot.Object) bool {
	contents := map[snapshot.JSON]bool{}
	for _, o := range objects {
		body := formOf(o).body
		rules, _ := body["rules"].([]any)
		if len(rules) == 0 && body["spec"] == nil {
			return false
		}
		contents[snapshot.Encode([]any{rules, body["spec"]})] = true
	}
	return len(contents) > 1
}

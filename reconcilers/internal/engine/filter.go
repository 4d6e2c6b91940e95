package engine

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/schema"
)

// shortNames are kubectl's, for the kinds that people type most.
var shortNames = map[string]string{
	"cj": "CronJob", "cm": "ConfigMap", "crd": "CustomResourceDefinition", "crds": "CustomResourceDefinition",
	"deploy": "Deployment", "ds": "DaemonSet", "ep": "Endpoints", "hpa": "HorizontalPodAutoscaler",
	"ing": "Ingress", "netpol": "NetworkPolicy", "ns": "Namespace", "pdb": "PodDisruptionBudget",
	"po": "Pod", "pv": "PersistentVolume", "pvc": "PersistentVolumeClaim", "rs": "ReplicaSet",
	"sa": "ServiceAccount", "sc": "StorageClass", "sts": "StatefulSet", "svc": "Service",
}

// An ObjectFilter picks objects by kind and, optionally, name.
type ObjectFilter struct {
	// name is empty for any. group counts only if grouped is set, since the core group is empty.
	kind, group, name string
	grouped           bool
}

var leadingVersion = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^v\d+((alpha|beta)\d+)?(\.|$)`) })

// ParseObjectFilter reads KIND or KIND/NAME. KIND is spelt as for kubectl, or *.
func ParseObjectFilter(text string) (ObjectFilter, error) {
	kind, name, named := strings.Cut(text, "/")
	if kind == "" || named && (name == "" || strings.Contains(name, "/")) {
		return ObjectFilter{}, fmt.Errorf("%q is neither KIND nor KIND/NAME", text)
	}
	var f ObjectFilter
	if name != "*" {
		f.name = name
	}
	if f.kind, f.group, f.grouped = strings.Cut(kind, "."); f.grouped {
		f.group = leadingVersion().ReplaceAllString(f.group, "")
	}
	f.kind = cmp.Or(shortNames[strings.ToLower(f.kind)], f.kind)
	return f, nil
}

func (f ObjectFilter) matches(ref plan.Ref) bool {
	return (f.name == "" || f.name == ref.Name) && (!f.grouped || f.group == ref.Kind.Group()) &&
		(f.kind == "*" || strings.EqualFold(f.kind, ref.Kind.Name) || strings.EqualFold(f.kind, ref.Kind.Resource))
}

// CheckKind refuses a kind that is neither Kubernetes' own nor one of custom. A
// typo would otherwise pass for objects in sync, or protect no field.
func (f ObjectFilter) CheckKind(custom []string) error {
	// Only a server knows the kinds of somebody else's group.
	if f.kind == "*" || strings.Contains(f.group, ".") {
		return nil
	}
	isNamed := func(kind string) bool {
		spellings := []string{kind, kind + "s", kind + "es", strings.TrimSuffix(kind, "y") + "ies"}
		return slices.ContainsFunc(spellings, func(spelling string) bool { return strings.EqualFold(spelling, f.kind) })
	}
	for _, kind := range schema.BuiltinKinds() {
		if isNamed(kind.Kind) && (!f.grouped || f.group == kind.Group) {
			return nil
		}
	}
	if f.grouped {
		return fmt.Errorf("the group %q has no kind %q", f.group, f.kind)
	}
	if !slices.ContainsFunc(custom, isNamed) {
		return fmt.Errorf("%q is no kind of Kubernetes or of the wanted objects; write any other as KIND.GROUP", f.kind)
	}
	return nil
}

func (e *Engine) selects(ref plan.Ref) bool {
	return len(e.Objects) == 0 || slices.ContainsFunc(e.Objects, func(f ObjectFilter) bool { return f.matches(ref) })
}

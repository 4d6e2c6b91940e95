package engine

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/fieldpath"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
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
	kind, name string
}

// ParseObjectFilter reads KIND or KIND/NAME. KIND is spelt as for kubectl, or *.
func ParseObjectFilter(text string) (ObjectFilter, error) {
	kind, name, named := strings.Cut(text, "/")
	if kind == "" || named && (name == "" || strings.Contains(name, "/")) {
		return ObjectFilter{}, fmt.Errorf("%q is neither KIND nor KIND/NAME", text)
	}
	if long, ok := shortNames[strings.ToLower(kind)]; ok {
		kind = long
	}
	return ObjectFilter{kind: kind, name: name}, nil
}

func (f ObjectFilter) matches(ref plan.Ref) bool {
	kind, group, grouped := strings.Cut(f.kind, ".")
	return (f.name == "" || f.name == ref.Name) && (!grouped || group == ref.Kind.Group()) &&
		(kind == "*" || strings.EqualFold(kind, ref.Kind.Name) || strings.EqualFold(kind, ref.Kind.Resource))
}

// An IgnoreRule leaves a field of some objects to somebody else.
type IgnoreRule struct {
	objects ObjectFilter
	path    fieldpath.Pattern
}

// ParseIgnoreRule reads KIND[/NAME]:PATH.
func ParseIgnoreRule(text string) (IgnoreRule, error) {
	// Names of RBAC objects hold colons, so a path that starts with a dot tells where it begins.
	cut := strings.Index(text, ":.")
	if cut < 0 {
		head, _, _ := strings.Cut(text, "[")
		cut = strings.LastIndex(head, ":")
	}
	if cut < 0 {
		return IgnoreRule{}, fmt.Errorf("%q is not KIND[/NAME]:PATH, such as Deployment/web:.spec.replicas", text)
	}
	objects, err := ParseObjectFilter(text[:cut])
	if err != nil {
		return IgnoreRule{}, err
	}
	path, err := fieldpath.Parse(text[cut+1:])
	return IgnoreRule{objects: objects, path: path}, err
}

func (e *Engine) selects(ref plan.Ref) bool {
	return len(e.Objects) == 0 || slices.ContainsFunc(e.Objects, func(f ObjectFilter) bool { return f.matches(ref) })
}

func (e *Engine) ignored(ref plan.Ref) fieldpath.Set {
	var paths fieldpath.Set
	for _, rule := range e.Ignore {
		if rule.objects.matches(ref) {
			paths = append(paths, rule.path)
		}
	}
	return paths
}

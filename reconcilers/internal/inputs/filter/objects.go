// Package filter holds the user's rules that pick objects and leave fields alone.
package filter

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/schema"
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

// Objects picks objects by kind and, optionally, name.
type Objects struct {
	// name is empty for any. group counts only if grouped is set, since the core group is empty.
	kind, group, name string
	grouped           bool
}

var leadingVersion = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^v\d+((alpha|beta)\d+)?(\.|$)`) })

// ParseObjects reads KIND or KIND/NAME. KIND is spelt as for kubectl, or *.
func ParseObjects(text string) (Objects, error) {
	kind, name, named := strings.Cut(text, "/")
	if kind == "" || named && (name == "" || strings.Contains(name, "/")) {
		return Objects{}, fmt.Errorf("%q is neither KIND nor KIND/NAME", text)
	}
	var f Objects
	if name != "*" {
		f.name = name
	}
	if strings.Contains(f.name, "*") {
		return f, fmt.Errorf("%q: a name is matched whole, and cannot hold a *", text)
	}
	if f.kind, f.group, f.grouped = strings.Cut(kind, "."); f.grouped {
		f.group = leadingVersion().ReplaceAllString(f.group, "")
	}
	f.kind = cmp.Or(shortNames[strings.ToLower(f.kind)], f.kind)
	return f, nil
}

func (f Objects) Matches(ref plan.Ref) bool {
	return (f.name == "" || f.name == ref.Name) && f.hasGroup(ref.Kind.Group()) && (f.hasKind(ref.Kind.Name) || f.hasKind(ref.Kind.Resource))
}

func (f Objects) hasGroup(group string) bool {
	return !f.grouped || f.group == group || isGlob(f.group) && matchesGlob(f.group, group)
}

func (f Objects) hasKind(name string) bool {
	return f.kind == "*" || strings.EqualFold(f.kind, name) || isGlob(f.kind) && matchesGlob(strings.ToLower(f.kind), strings.ToLower(name))
}

// CheckKind refuses a kind that is neither Kubernetes' own nor wanted. A typo
// would otherwise pass for objects in sync, or protect no field.
func (f Objects) CheckKind(wanted []runtimeschema.GroupKind) error {
	known := slices.Concat(wanted, schema.BuiltinKinds())
	inGroup := func(kind runtimeschema.GroupKind) bool { return f.hasGroup(kind.Group) }
	isNamed := func(kind runtimeschema.GroupKind) bool {
		return f.hasKind(kind.Kind) || f.hasKind(plural(kind.Kind))
	}
	switch {
	case f.kind == "*" || slices.ContainsFunc(known, func(kind runtimeschema.GroupKind) bool { return inGroup(kind) && isNamed(kind) }):
		return nil
	case !f.grouped:
		return fmt.Errorf("%q is no kind of Kubernetes or of the wanted objects; write any other as KIND.GROUP", f.kind)
	case strings.Contains(f.group, ".") && !slices.ContainsFunc(known, inGroup) && !slices.ContainsFunc(wanted, isNamed):
		// Only a server knows the kinds of somebody else's group.
		return nil
	default:
		return fmt.Errorf("no kind %q is known in the group %q", f.kind, f.group)
	}
}

// plural guesses the name of a kind's resource.
func plural(kind string) string {
	endsIn := func(endings ...string) bool {
		return slices.ContainsFunc(endings, func(ending string) bool { return strings.HasSuffix(kind, ending) })
	}
	switch {
	case endsIn("s", "x", "ch", "sh"):
		return kind + "es"
	case endsIn("y") && !endsIn("ay", "ey", "oy"):
		return strings.TrimSuffix(kind, "y") + "ies"
	default:
		return kind + "s"
	}
}

// Selects reports whether any of the filters matches. No filters select everything.
func Selects(filters []Objects, ref plan.Ref) bool {
	return len(filters) == 0 || slices.ContainsFunc(filters, func(f Objects) bool { return f.Matches(ref) })
}

// SelectsKind reports whether Selects holds for some object of a kind.
func SelectsKind(filters []Objects, kind plan.Kind) bool {
	return len(filters) == 0 || slices.ContainsFunc(filters, func(f Objects) bool { return f.Matches(plan.Ref{Kind: kind, Name: f.name}) })
}

package kinds

import (
	"fmt"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/fieldpath"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// maxSubjects is how many of a binding's subjects a message names.
const maxSubjects = 10

// IsBinding reports whether a kind grants a role to subjects.
func IsBinding(kind plan.Kind) bool {
	return keyOf(kind) == keyOf(plan.RoleBinding) || keyOf(kind) == keyOf(plan.ClusterRoleBinding)
}

// Describe is String, but names the role and the subjects if the object is a binding. The object may be nil.
func (d Danger) Describe(kind plan.Kind, object *plan.Live) string {
	var binding rbacv1.RoleBinding
	if !IsBinding(kind) || object == nil || object.Decode(&binding) != nil {
		return d.String()
	}
	var names []string
	// The subject that was added last is the likeliest to be news.
	for _, subject := range binding.Subjects[max(len(binding.Subjects)-maxSubjects, 0):] {
		names = append(names, subject.Kind+" "+strings.TrimPrefix(subject.Namespace+"/"+subject.Name, "/"))
	}
	subjects := strings.Join(names, ", ")
	switch more := len(binding.Subjects) - len(names); {
	case more > 0:
		subjects += fmt.Sprintf(" and %d more", more)
	case subjects == "":
		subjects = "nobody yet"
	}
	return fmt.Sprintf("%s: the %s %s to %s", d, binding.RoleRef.Kind, binding.RoleRef.Name, subjects)
}

// DangerOfEdit judges one value that a person wrote. In metadata, it must be a sensitive label or annotation.
func DangerOfEdit(kind plan.Kind, path fieldpath.Path, value any) Danger {
	// A switch such as "privileged" is known by the fields that lead to it.
	for _, step := range slices.Backward(path) {
		if !step.IsItem {
			value = plan.Body{step.Field: value}
		}
	}
	switch last := path[len(path)-1].Field; {
	case Of(kind).Danger != Harmless:
		return Of(kind).Danger
	case path[0].Field == "metadata" && !slices.Contains(Of(kind).BodyAnnotations, last):
		return Unprotected
	case last == "serviceAccountName":
		return GrantsAccess
	case isPrivileged(value):
		return Privileged
	default:
		return Harmless
	}
}

package kinds

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/fieldpath"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// Grants reports whether setting one field gives an object a privilege on its node, or
// an identity or rights by a label or annotation. For rules and subjects, see Facts.Widens.
func Grants(kind plan.Kind, field fieldpath.Path, value any) bool {
	switch facts := Of(kind); {
	case field[0].Field == "metadata":
		return len(field) == 3 && value != nil && grantsByMetadata(kind, field[2].Field, value)
	case facts.Danger == GrantsAccess:
		// Nothing tells whether a change to such a kind widens it, unless the kind says so itself.
		return facts.Widens == nil
	default:
		return facts.TextMaps == nil && isPrivileged(within(field, value))
	}
}

// podSecurityLevels are in the order of their strictness.
var podSecurityLevels = []any{"baseline", "restricted"}

// Loosens reports whether changing or removing a field lets a namespace run Pods that it now refuses.
func Loosens(field fieldpath.Path, live, desired any) bool {
	isLevel := field.String() == fieldpath.Fields("metadata", "labels", "pod-security.kubernetes.io/enforce").String()
	return isLevel && slices.Index(podSecurityLevels, desired) < slices.Index(podSecurityLevels, live)
}

// BindsAccount reports whether a binding names a ServiceAccount, in either of its spellings.
func BindsAccount(binding *plan.Live, namespace, name string) bool {
	subjects, _ := binding.Field("subjects").([]any)
	return slices.ContainsFunc(subjects, func(item any) bool {
		subject := plan.NewLive(plan.MapAt(item))
		if subject.Text("kind") == plan.ServiceAccount.Name {
			return subject.Text("name") == name && cmp.Or(subject.Text("namespace"), binding.GetNamespace()) == namespace
		}
		return subject.Text("name") == "system:serviceaccount:"+namespace+":"+name
	})
}

// grantsByMetadata leaves out the sensitive keys whose value may as well tighten an object, such as sidecar injection.
func grantsByMetadata(kind plan.Kind, key string, value any) bool {
	if kind == plan.ServiceAccount || Of(kind).Danger == GrantsAccess {
		return IsSensitive(key, value, nil)
	}
	return key == corev1.ServiceAccountNameKey || strings.HasPrefix(key, "pod-security.kubernetes.io/") && value == "privileged"
}

// within returns an object that has nothing but one value, since a switch such as
// "privileged" is known by the fields that lead to it.
func within(field fieldpath.Path, value any) any {
	for _, step := range slices.Backward(field) {
		if step.IsItem {
			value = []any{value}
		} else {
			value = plan.Body{step.Field: value}
		}
	}
	return value
}

// AccountFields are the two spellings of the ServiceAccount of a Pod.
var AccountFields = []string{"serviceAccountName", "serviceAccount"}

// DefaultAccount is the ServiceAccount of a Pod that names none.
const DefaultAccount = "default"

// AccountsOf lists the ServiceAccounts that an object's work runs under.
// It looks at any depth, since custom resources keep Pods' specs anywhere.
func AccountsOf(body plan.Body) []string {
	names := slices.Concat(accountsIn(body["spec"]), accountsIn(body["template"]))
	slices.Sort(names)
	return slices.Compact(names)
}

func accountsIn(value any) (names []string) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			names = append(names, accountsIn(item)...)
		}
	case plan.Body:
		name, _ := value[AccountFields[0]].(string)
		// Outside a Pod's spec, the older spelling often means an account in a cloud.
		if name == "" && value["containers"] != nil {
			name, _ = value[AccountFields[1]].(string)
			name = cmp.Or(name, DefaultAccount)
		}
		if name != "" {
			names = append(names, name)
		}
		for _, field := range value {
			names = append(names, accountsIn(field)...)
		}
	}
	return names
}

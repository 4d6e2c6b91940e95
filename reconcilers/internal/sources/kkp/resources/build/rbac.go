package build

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// Allow is a rule. Each argument is a list separated by spaces, whose order
// counts; no groups means the core group.
func Allow(verbs, groups, resources string, names ...string) rbacv1.PolicyRule {
	return rbacv1.PolicyRule{
		Verbs:         strings.Fields(verbs),
		APIGroups:     strings.Split(groups, " "),
		Resources:     strings.Fields(resources),
		ResourceNames: names,
	}
}

// AllowURL is a rule to get a path that is no resource.
func AllowURL(path string) rbacv1.PolicyRule {
	return rbacv1.PolicyRule{Verbs: []string{"get"}, NonResourceURLs: []string{path}}
}

// User is a subject.
func User(name string) rbacv1.Subject {
	return rbacv1.Subject{APIGroup: rbacv1.GroupName, Kind: rbacv1.UserKind, Name: name}
}

// Group is a subject.
func Group(name string) rbacv1.Subject {
	return rbacv1.Subject{APIGroup: rbacv1.GroupName, Kind: rbacv1.GroupKind, Name: name}
}

// Account is a subject. Without a namespace it is in that of its RoleBinding.
func Account(namespace, name string) rbacv1.Subject {
	return rbacv1.Subject{Kind: rbacv1.ServiceAccountKind, Namespace: namespace, Name: name}
}

// ServiceAccount only has to exist.
func ServiceAccount(namespace, name string) *Object {
	return New(plan.ServiceAccount, namespace, name, &corev1.ServiceAccount{})
}

// ClusterRole has exactly these rules.
func ClusterRole(name string, rules ...rbacv1.PolicyRule) *Object {
	return New(plan.ClusterRole, "", name, &rbacv1.ClusterRole{Rules: rules}).Whole(".rules")
}

// Role has exactly these rules.
func Role(namespace, name string, rules ...rbacv1.PolicyRule) *Object {
	return New(plan.Role, namespace, name, &rbacv1.Role{Rules: rules}).Whole(".rules")
}

// ClonedRole has exactly the name, rules and labels of another Role.
func ClonedRole(namespace string, source *plan.Live) *Object {
	return Role(namespace, source.GetName()).Labels(source.GetLabels()).Firm(".rules", ".metadata.labels").
		Adjust(func(body plan.Body, _ *plan.Live, _ plan.Minter) error {
			copyFields(body, source.Object, "rules")
			return nil
		})
}

// ClusterRoleBinding binds exactly these subjects to a ClusterRole.
func ClusterRoleBinding(name, role string, subjects ...rbacv1.Subject) *Object {
	return New(plan.ClusterRoleBinding, "", name, &rbacv1.ClusterRoleBinding{
		RoleRef:  rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: plan.ClusterRole.Name, Name: role},
		Subjects: subjects,
	}).Whole(".subjects")
}

// RoleBinding binds exactly these subjects to a Role.
func RoleBinding(namespace, name, role string, subjects ...rbacv1.Subject) *Object {
	return New(plan.RoleBinding, namespace, name, &rbacv1.RoleBinding{
		RoleRef:  rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: plan.Role.Name, Name: role},
		Subjects: subjects,
	}).Whole(".subjects")
}

// ClusterGrant is a ClusterRole and a binding of the same name.
func ClusterGrant(name string, subject rbacv1.Subject, rules ...rbacv1.PolicyRule) []*Object {
	return []*Object{ClusterRole(name, rules...), ClusterRoleBinding(name, name, subject)}
}

// Grant is a Role and a binding of the same name.
func Grant(namespace, name string, subject rbacv1.Subject, rules ...rbacv1.PolicyRule) []*Object {
	return []*Object{Role(namespace, name, rules...), RoleBinding(namespace, name, name, subject)}
}

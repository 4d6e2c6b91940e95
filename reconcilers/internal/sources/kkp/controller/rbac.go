package controller

import (
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/providers/kkp/api"
)

const (
	serviceAccountName = "kubermatic-usercluster-controller-manager"
	roleName           = "kubermatic:usercluster-controller-manager"
	readVerbs          = "get list watch"
)

// rbac returns the roles, and then their bindings.
func (in *inputs) rbac(namespace *plan.Live) []plan.Stage {
	name := namespace.GetName()
	binding := bind(in.cluster.OnSeed(plan.RoleBinding, roleName), plan.Role, plan.Body{"kind": rbacv1.ServiceAccountKind, "name": serviceAccountName}, nil)
	// The namespace owns this one, so that it goes when the cluster does.
	clusterBinding := bind(plan.ClusterRoleBinding.On(plan.Seed, "", roleName+"-"+name), plan.ClusterRole,
		plan.Body{"kind": rbacv1.ServiceAccountKind, "name": serviceAccountName, "namespace": name},
		plan.Body{"apiVersion": "v1", "kind": plan.Namespace.Name, "name": name, "uid": string(namespace.GetUID())})
	return []plan.Stage{
		{Objects: []plan.Object{
			{Ref: in.cluster.OnSeed(plan.ServiceAccount, serviceAccountName), Want: plan.Fixed(plan.Body{})},
			role(in.cluster.OnSeed(plan.Role, roleName), namespaceRules()),
			role(plan.ClusterRole.On(plan.Seed, "", roleName), seedRules(in.release)),
		}},
		{Objects: []plan.Object{binding, clusterBinding}},
	}
}

func namespaceRules() []any {
	renewKubeconfig := rule("", "secrets", "update")
	renewKubeconfig["resourceNames"] = words("admin-kubeconfig")
	return []any{
		rule("", "secrets", readVerbs+" create"),
		rule("", "configmaps", readVerbs),
		renewKubeconfig,
		rule(api.Group, "constraints", readVerbs+" patch update"),
		rule(api.Group, "addons", readVerbs+" delete"),
	}
}

func seedRules(release api.Traits) []any {
	rules := []any{rule(api.Group, "clusters clusters/status", readVerbs+" patch update")}
	if release.Accelerators {
		rules = append(rules, rule(api.Group, "resourcequotas", readVerbs))
	}
	policyBindings := "policybindings"
	if release.PolicyBindingStatus {
		policyBindings += " policybindings/status"
	}
	return append(rules,
		rule("apiextensions.k8s.io", "customresourcedefinitions", readVerbs),
		rule("operatingsystemmanager.k8c.io", "operatingsystemprofiles operatingsystemconfigs", "*"),
		rule("apps.kubermatic.k8c.io", "applicationdefinitions", readVerbs),
		rule(api.Group, "policytemplates", readVerbs),
		rule(api.Group, policyBindings, "*"),
	)
}

func role(ref plan.Ref, rules []any) plan.Object {
	return plan.Object{Ref: ref, Want: plan.Fixed(plan.Body{"rules": rules}), Whole: []plan.Path{".rules"}}
}

func bind(ref plan.Ref, role plan.Kind, subject, owner plan.Body) plan.Object {
	body := plan.Body{
		"roleRef":  plan.Body{"apiGroup": rbacv1.GroupName, "kind": role.Name, "name": roleName},
		"subjects": []any{subject},
	}
	whole := []plan.Path{".roleRef", ".subjects"}
	if owner != nil {
		body["metadata"] = plan.Body{"ownerReferences": []any{owner}}
		whole = append(whole, ".metadata.ownerReferences")
	}
	return plan.Object{Ref: ref, Want: plan.Fixed(body), Whole: whole}
}

func rule(group, resources, verbs string) plan.Body {
	return plan.Body{"apiGroups": []any{group}, "resources": words(resources), "verbs": words(verbs)}
}

func words(text string) []any {
	var list []any
	for word := range strings.FieldsSeq(text) {
		list = append(list, word)
	}
	return list
}

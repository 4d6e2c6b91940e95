package kinds

import (
	"reflect"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/component-helpers/auth/rbac/validation"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/schema"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// access holds ServiceAccounts and the kinds of RBAC, and others that grant rights.
var access = family{
	kinds: map[groupKind]*Facts{
		keyOf(plan.ClusterRole):                                 {AsStored: keepAggregatedRules, Danger: GrantsAccess, Widens: addsRules, listing: bootstrappedListing},
		keyOf(plan.ServiceAccount):                              {FilledByKubernetes: "secrets"},
		keyOf(plan.Role):                                        {Danger: GrantsAccess, Widens: addsRules},
		keyOf(plan.ClusterRoleBinding):                          {Danger: GrantsAccess, Widens: bindsMore, listing: bootstrappedListing},
		keyOf(plan.RoleBinding):                                 {Danger: GrantsAccess, Widens: bindsMore},
		{"certificates.k8s.io", "CertificateSigningRequest"}:    {Danger: GrantsAccess},
		{"security.openshift.io", "SecurityContextConstraints"}: {Danger: GrantsAccess},
		{"authorization.openshift.io", "Role"}:                  {Danger: GrantsAccess},
		{"authorization.openshift.io", "RoleBinding"}:           {Danger: GrantsAccess},
	},
	types: schema.Hints{
		Shared: map[string]bool{"ServiceAccount.imagePullSecrets": true},
		Atomic: map[string]bool{
			"RoleRef": true,
		},
		Defaults: map[string]any{
			"PodCertificateRequestSpec.maxExpirationSeconds": int64(86400),
			"RoleRef.apiGroup": "rbac.authorization.k8s.io",
		},
		DerivedDefaults: map[string]schema.DefaultRule{
			"Subject.apiGroup": isDefaultSubjectGroup,
		},
	},
}

// keepAggregatedRules leaves the rules of an aggregated role to the controller that gathers them.
func keepAggregatedRules(role, live plan.Body) {
	if role["aggregationRule"] != nil {
		role["rules"] = live["rules"]
	}
}

func isDefaultSubjectGroup(value any, subject plan.Body) bool {
	return subject["kind"] != "ServiceAccount" && schema.Equal(nil, value, "rbac.authorization.k8s.io")
}

// addsRules counts a role that does not decode as wider.
func addsRules(live, want plan.Body) bool {
	var present, wanted rbacv1.ClusterRole
	if plan.NewLive(live).Decode(&present) != nil || plan.NewLive(want).Decode(&wanted) != nil {
		return true
	}
	if wanted.AggregationRule != nil {
		return !reflect.DeepEqual(wanted.AggregationRule, present.AggregationRule)
	}
	covered, _ := validation.Covers(present.Rules, wanted.Rules)
	return !covered
}

// bindsMore counts a binding that does not decode as wider.
func bindsMore(live, want plan.Body) bool {
	var present, wanted rbacv1.RoleBinding
	if plan.NewLive(live).Decode(&present) != nil || plan.NewLive(want).Decode(&wanted) != nil {
		return true
	}
	isNew := func(subject rbacv1.Subject) bool {
		return !slices.ContainsFunc(present.Subjects, func(bound rbacv1.Subject) bool {
			return bound.Kind == subject.Kind && bound.Name == subject.Name && bound.Namespace == subject.Namespace
		})
	}
	return wanted.RoleRef.Kind != present.RoleRef.Kind || wanted.RoleRef.Name != present.RoleRef.Name || slices.ContainsFunc(wanted.Subjects, isNew)
}

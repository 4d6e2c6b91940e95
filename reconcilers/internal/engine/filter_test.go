package engine

import (
	"testing"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

func TestKindsAreSpeltAsForKubectl(t *testing.T) {
	web := plan.Deployment.On(plan.User, "default", "web")
	for text, want := range map[string]bool{
		"Deployment": true, "deployment/web": true, "deployments.apps": true, "deploy/web": true, "*/web": true,
		"Deployment/other": false, "deployments.example.com": false, "Service/web": false,
	} {
		if filter, err := ParseObjectFilter(text); err != nil || filter.matches(web) != want {
			t.Errorf("%s: match is %t with error %v", text, !want, err)
		}
	}
	for _, text := range []string{"", "/web", "Deployment/", "Deployment/default/web"} {
		if _, err := ParseObjectFilter(text); err == nil {
			t.Errorf("%q is accepted", text)
		}
	}
}

func TestAnIgnoreRuleMayNameAnObjectWithColons(t *testing.T) {
	role := plan.ClusterRole.On(plan.User, "", "system:reader")
	for _, text := range []string{"ClusterRole/system:reader:.rules", "ClusterRole/system:reader:rules", `ClusterRole:metadata.annotations["a:b"]`} {
		if rule, err := ParseIgnoreRule(text); err != nil || !rule.objects.matches(role) {
			t.Errorf("%s: got %+v and %v", text, rule, err)
		}
	}
	if _, err := ParseIgnoreRule(".spec.replicas"); err == nil {
		t.Error("a rule without a kind is accepted")
	}
}

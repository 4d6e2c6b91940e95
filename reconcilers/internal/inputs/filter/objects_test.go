package filter

import (
	"testing"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

func TestKindsAreSpeltAsForKubectl(t *testing.T) {
	web := plan.Deployment.On(plan.User, "default", "web")
	for text, want := range map[string]bool{
		"Deployment": true, "deployment/web": true, "deployments.apps": true, "deploy/web": true, "*/web": true,
		"deployments.v1.apps": true, "deploy.apps/*": true, "deployments.v1.": false,
		"Deployment/other": false, "deployments.example.com": false, "Service/web": false,
	} {
		if filter, err := ParseObjects(text); err != nil || filter.Matches(web) != want {
			t.Errorf("%s: match is %t with error %v", text, !want, err)
		}
	}
	for _, text := range []string{"", "/web", "Deployment/", "Deployment/default/web", "Deployment/w*"} {
		if _, err := ParseObjects(text); err == nil {
			t.Errorf("%q is accepted", text)
		}
	}
}

func TestAMistypedKindIsRefused(t *testing.T) {
	for text, known := range map[string]bool{
		"*": true, "cm": true, "ingresses": true, "networkpolicies": true, "endpoints": true, "crd": true, "pods.v1.": true,
		"Gateway": true, "gateways/a": true, "gateways.v1.example.com": true, "things.other.example": true,
		"ConfgMap": false, "gw": false, "Deployment.app": false, "Gateway.apps": false, "Gatewayes": false,
		"Gatway.example.com": false, "Gateway.exampl.com": false, "Ingres.networking.k8s.io": false,
	} {
		filter, err := ParseObjects(text)
		if err != nil {
			t.Fatal(err)
		}
		if err := filter.CheckKind([]schema.GroupKind{{Group: "example.com", Kind: "Gateway"}}); (err == nil) != known {
			t.Errorf("%s: got %v", text, err)
		}
	}
}

func TestAnIgnoreMayNameAnObjectWithColons(t *testing.T) {
	role := plan.ClusterRole.On(plan.User, "", "system:reader")
	for _, text := range []string{"ClusterRole/system:reader:.rules", "ClusterRole/system:reader:rules", `ClusterRole:metadata.annotations["a:b"]`} {
		if rule, err := ParseIgnore(text); err != nil || !rule.Matches(role) {
			t.Errorf("%s: got %+v and %v", text, rule, err)
		}
	}
	if _, err := ParseIgnore(".spec.replicas"); err == nil {
		t.Error("a rule without a kind is accepted")
	}
}

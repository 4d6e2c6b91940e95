package health

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// isToldToRest reports a custom resource whose spec asks its controller for nothing.
func isToldToRest(live *plan.Live) bool {
	switch groupKind(plan.Kind{APIVersion: live.GetAPIVersion(), Name: live.GetKind()}).String() {
	case "HelmRepository.source.toolkit.fluxcd.io":
		// One of this type is only an address.
		if live.Text("spec", "type") == "oci" {
			return true
		}
	case "VirtualMachine.kubevirt.io":
		return live.Field("spec", "running") == false || live.Text("spec", "runStrategy") == "Halted"
	}
	return live.Field("spec", "suspend") == true || live.Field("spec", "paused") == true || live.Field("spec", "replicas") == int64(0)
}

// saysItRests recognises a pause that was asked for in some other way, as by an annotation.
func saysItRests(c metav1.Condition) bool {
	if c.Status == metav1.ConditionTrue {
		return slices.Contains([]string{"Paused", "Stopped", "Suspended"}, c.Type)
	}
	return c.Reason == "ReconcilePaused"
}

// mayStaySilent reports a kind whose schema has conditions, though its sound objects may never get a status.
func mayStaySilent(kind plan.Kind) bool {
	group := "." + kind.Group()
	switch {
	case strings.HasSuffix(group, ".istio.io"), group == ".cilium.io":
		return true
	case strings.HasSuffix(group, ".crossplane.io"), strings.HasSuffix(group, ".upbound.io"):
		return strings.HasSuffix(kind.Name, "ProviderConfig")
	default:
		return group == ".argoproj.io" && kind.Name == "CronWorkflow"
	}
}

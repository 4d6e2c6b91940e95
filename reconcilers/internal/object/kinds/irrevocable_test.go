package kinds

import (
	"testing"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

func TestAPinnedNodePortGoesWithTheTypeOfItsService(t *testing.T) {
	for serviceType, want := range map[any]int{"NodePort": 1, "LoadBalancer": 1, "ClusterIP": 0, nil: 0} {
		target := plan.Body{"spec": plan.Body{"type": serviceType, "ports": []any{plan.Body{"port": int64(80), "nodePort": int64(30080)}}}}
		if got := unwantedNodePorts(target, plan.Body{}); len(got) != want {
			t.Errorf("the type %v keeps %d node ports, want %d", serviceType, len(got), want)
		}
	}
}

package kkpdemo_test

import (
	"testing"

	"github.com/kubectl-usercluster/kubectl-usercluster/envtest"
	"github.com/kubectl-usercluster/kubectl-usercluster/internal/kkpdemo"
	"github.com/kubectl-usercluster/kubectl-usercluster/internal/testenv"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func TestRepairingOneClusterBringsAllOnItsServerInSync(t *testing.T) {
	ctx, master := t.Context(), testenv.Server(t, "master")
	user := testenv.ServerWith(t, envtest.ClusterOptions{Name: "user", ServiceCIDR: kkpdemo.ServiceCIDR})
	installation, err := kkpdemo.Install(ctx, master.Cluster)
	if err != nil {
		t.Fatal(err)
	}
	names, err := installation.AddFleet(ctx, 5, user.Kubeconfig())
	if err != nil {
		t.Fatal(err)
	}
	open := func(names ...string) *reconcilers.Fleet {
		fleet, err := reconcilers.Open(ctx, []reconcilers.Context{{Name: "master", Config: master.Config()}},
			reconcilers.Options{Names: names, Only: kkpdemo.FleetReconcilers()})
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(fleet.Close)
		return fleet
	}

	if outcome := open(names[0]).Repair(ctx, reconcilers.RepairOptions{}); outcome.Summary.Repaired == 0 {
		t.Fatalf("nothing was repaired: %+v", outcome)
	}
	if got := open().Check(ctx, nil).Summary; got.Clusters != len(names) || got.InSync != got.Objects || got.Errors+got.Skipped > 0 {
		t.Errorf("summary = %+v, want %d clusters in sync", got, len(names))
	}
}

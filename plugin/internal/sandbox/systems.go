package sandbox

import (
	"github.com/kubectl-usercluster/kubectl-usercluster/envtest"
	"github.com/kubectl-usercluster/kubectl-usercluster/plugin/internal/sandbox/capi"
	"github.com/kubectl-usercluster/kubectl-usercluster/plugin/internal/sandbox/hive"
	"github.com/kubectl-usercluster/kubectl-usercluster/plugin/internal/sandbox/kkp"
)

// systems names each server after the cluster that it stands for.
func systems() []system {
	return []system{
		{"kkp", kkp.Users(), kkp.Install, kkp.Break},
		{"hive", []envtest.ClusterOptions{{Name: "payments"}}, hive.Install, hive.Break},
		{"capi", []envtest.ClusterOptions{{Name: "edge"}}, capi.Install, capi.Break},
	}
}

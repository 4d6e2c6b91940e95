package fleet

import (
	"slices"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/cluster/kube"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// A finding is one verdict on an object of a server that clusters share.
type finding struct {
	pool  *kube.Pool
	route kube.RouteKey
	id    report.ObjectID
	// revision tells drifts apart. It is zero if there was none.
	revision uint64
}

// ListSharedOnce leaves an object that several clusters want, such as a seed's
// ClusterRole, with the first of them. clusters is in the order of the members.
func (s *Survey) ListSharedOnce(clusters []report.Cluster) {
	if len(clusters) < 2 {
		return
	}
	findingOf := func(i int, object *report.Object) (_ finding, shared bool) {
		member := &s.Members[i]
		if object.Server == report.ServerUser || object.State == report.ObjectError {
			return finding{}, false
		}
		return finding{member.Pool, kube.KeyOf(member.Cluster.Routes[object.Server]), object.ObjectID, object.Revision}, true
	}
	listed := map[finding]bool{}
	// A cluster that finds in sync what another has just repaired has nothing to add.
	for i := range clusters {
		for k := range clusters[i].Objects {
			if f, shared := findingOf(i, &clusters[i].Objects[k]); shared && f.revision != 0 {
				f.revision = 0
				listed[f] = true
			}
		}
	}
	for i := range clusters {
		cluster := &clusters[i]
		var repeats []int
		for k := range cluster.Objects {
			if f, shared := findingOf(i, &cluster.Objects[k]); shared {
				if listed[f] {
					repeats = append(repeats, k)
				}
				listed[f] = true
			}
		}
		if len(repeats) == 0 {
			continue
		}
		// The objects may belong to an earlier report too.
		cluster.Objects = slices.Clone(cluster.Objects)
		for _, k := range slices.Backward(repeats) {
			cluster.Objects = slices.Delete(cluster.Objects, k, k+1)
		}
		if cluster.State == report.ClusterDrifted {
			engine.Conclude(cluster, false)
		}
	}
}

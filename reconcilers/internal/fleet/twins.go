package fleet

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// twins tells which members are one cluster under two systems.
type twins struct {
	// linked holds, by the UID of either's object, the other of two members that
	// name each other. It includes those that are not selected.
	linked map[types.UID]Member
	// servers is made on first use, from the members that are selected.
	servers servers
}

// link pairs each member that names its twin with that one.
func (s *Survey) link() {
	type key struct {
		entry string
		twin  plan.Twin
	}
	naming := map[key]Member{}
	for _, member := range s.Members {
		if twin := member.Cluster.Twin; twin != nil && twin.Name != "" {
			naming[key{member.Entry, *twin}] = member
		}
	}
	s.twins.linked = map[types.UID]Member{}
	for _, member := range s.Members {
		if other, ok := naming[key{member.Entry, plan.Twin{System: member.Cluster.System, Name: member.Cluster.Name}}]; ok {
			s.twins.linked[uidOf(member.Cluster)], s.twins.linked[uidOf(other.Cluster)] = other, member
		}
	}
}

func uidOf(cluster *plan.Cluster) types.UID { return types.UID(cluster.Object.Text("metadata", "uid")) }

// MayHaveTwin reports whether TwinHold has anything to find out.
func (s *Survey) MayHaveTwin(cluster *plan.Cluster) bool {
	_, linked := s.twins.linked[uidOf(cluster)]
	return linked || cluster.Twin != nil
}

// TwinHold returns the stage that skips a cluster for the sake of another system's
// listing of it: that one is paused, or is checked in its place. Its Skip is empty if
// there is no such reason.
func (s *Survey) TwinHold(ctx context.Context, cluster *plan.Cluster, reader plan.Reader, includePaused bool) (plan.Stage, error) {
	twin, linked := s.twins.linked[uidOf(cluster)]
	switch {
	case !linked && cluster.Twin != nil:
		return plan.Stage{Skip: s.sameServer(ctx, cluster), IsEmpty: true}, nil
	case linked && cluster.Twin != nil && s.Member(twin.Info.Name) != nil:
		return plan.Stage{Skip: leftTo(&twin), IsEmpty: true}, nil
	case !linked || includePaused:
		return plan.Stage{}, nil
	}
	// The twin's object is read again, so that a pause is as fresh as the cluster's own.
	object, err := reader.Get(ctx, twin.Cluster.Ref)
	if object == nil {
		return plan.Stage{}, err
	}
	fresh, err := twin.Cluster.Refresh(object)
	if err != nil || fresh.Paused == "" {
		return plan.Stage{}, err
	}
	return plan.Stage{Skip: fmt.Sprintf("the same cluster is %s of %s, which is %s", twin.Info.Name, twin.Cluster.System, fresh.Paused)}, nil
}

func leftTo(twin *Member) string {
	return fmt.Sprintf("the same cluster is %s of %s, and is left to that one", twin.Info.Name, twin.Cluster.System)
}

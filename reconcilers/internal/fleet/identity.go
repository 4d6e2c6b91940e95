package fleet

import (
	"context"
	"errors"
	"maps"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/parallel"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/cluster/kube"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/cluster/read"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// The bounds on asking the clusters of a fleet who they are.
const (
	identifyAtOnce = 64
	identifyWithin = 30 * time.Second
)

// An identity tells one API server from another. Either part may be unknown.
type identity struct {
	// uid is that of the namespace kube-system.
	uid     string
	address string
}

// is lets the addresses decide only where one of the two has no UID.
func (i identity) is(other identity) bool {
	if i.uid != "" && other.uid != "" {
		return i.uid == other.uid
	}
	return i.address != "" && i.address == other.address
}

// servers holds the identities of a survey's members, by the UID of their objects.
type servers struct {
	mu         sync.Mutex
	identities map[types.UID]identity
	// members holds the members under each part of their identity. It is nil
	// until they have been asked.
	members map[string][]*Member
}

// inherit spares the clusters that have told an earlier survey their UID.
func (s *servers) inherit(last *servers) {
	// A survey that is still asking must not hold up discovery.
	if last.mu.TryLock() {
		defer last.mu.Unlock()
		s.identities = maps.Clone(last.identities)
	}
}

// sameServer returns why a cluster is left to a member of another system that
// leads to the same server; empty if there is none.
func (s *Survey) sameServer(ctx context.Context, cluster *plan.Cluster) string {
	known := &s.twins.servers
	known.mu.Lock()
	defer known.mu.Unlock()
	if known.members == nil {
		known.ask(ctx, s.Members)
	}
	own := known.identities[uidOf(cluster)]
	for _, part := range []string{own.uid, own.address} {
		for _, other := range known.members[part] {
			if yields(cluster, other.Cluster) && own.is(known.identities[uidOf(other.Cluster)]) {
				return leftTo(other)
			}
		}
	}
	return ""
}

// yields reports whether a cluster would be left to another, were they the same.
func yields(cluster, other *plan.Cluster) bool {
	if cluster.Twin == nil || other.System == cluster.System || other.System == report.SystemContext {
		return false
	}
	return cluster.Twin.System == "" || cluster.Twin.System == other.System
}

// ask learns the identities of the members that could be one of a pair.
func (s *servers) ask(ctx context.Context, members []Member) {
	asked := mayPair(members)
	answers := make([]identity, len(asked))
	limited, cancel := context.WithTimeout(ctx, identifyWithin)
	defer cancel()
	var asking parallel.ErrGroup
	asking.SetLimit(identifyAtOnce)
	for i, member := range asked {
		if answers[i] = s.identities[uidOf(member.Cluster)]; answers[i].uid == "" {
			asking.Go(func() error {
				answers[i] = identify(limited, member)
				return nil
			})
		}
	}
	_ = asking.Wait()
	if ctx.Err() != nil {
		// The pass that asked has ended, and the next one asks again.
		return
	}
	s.identities, s.members = map[types.UID]identity{}, map[string][]*Member{}
	for i, member := range asked {
		s.identities[uidOf(member.Cluster)] = answers[i]
		for _, part := range []string{answers[i].uid, answers[i].address} {
			if part != "" {
				s.members[part] = append(s.members[part], member)
			}
		}
	}
}

// mayPair picks the members that would yield to another, and those others.
func mayPair(members []Member) []*Member {
	// Whether one cluster yields to another depends on no more than this.
	type class struct {
		system, twin report.System
		hasTwin      bool
	}
	samples := map[class]*plan.Cluster{}
	for _, member := range members {
		c := class{system: member.Cluster.System}
		if member.Cluster.Twin != nil {
			c.twin, c.hasTwin = member.Cluster.Twin.System, true
		}
		samples[c] = member.Cluster
	}
	var picked []*Member
	for i := range members {
		for _, sample := range samples {
			if yields(members[i].Cluster, sample) || yields(sample, members[i].Cluster) {
				picked = append(picked, &members[i])
				break
			}
		}
	}
	return picked
}

// identify does not contact a cluster that is paused or offline, nor have a
// credential issued for it. One that we cannot get into has no identity, so
// that its twin is written.
func identify(ctx context.Context, member *Member) identity {
	route := member.Cluster.Routes[plan.User]
	if route == nil {
		return identity{}
	}
	resting := member.Cluster.Paused != "" || member.Cluster.Offline != ""
	if _, stored := route.Credentials.(plan.KubeconfigSecret); resting && !stored {
		return identity{}
	}
	session := read.NewSession(member.Pool, nil)
	defer session.Close()
	server := session.At(route)
	client, err := server.Client(ctx)
	if err != nil {
		return identity{}
	}
	found := identity{address: client.Address() + route.DialIP}
	if resting {
		return found
	}
	system, err := server.Get(ctx, plan.Namespace, kube.Name{Name: metav1.NamespaceSystem})
	if _, failed := errors.AsType[*kube.ServerError](err); failed {
		return identity{}
	}
	found.uid = system.Text("metadata", "uid")
	return found
}

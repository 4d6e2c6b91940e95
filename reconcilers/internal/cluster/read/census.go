package read

import (
	"context"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/cluster/kube"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// A census holds the resourceVersion of each CRD, as a scan has listed it. To decode
// a CRD from etcd takes a server longer than all else that it does for us. One that
// the scan vouches for can come from the server's cache instead, and is not stale.
type census struct {
	// done is closed once versions is final.
	done     chan struct{}
	versions map[kube.Name]string
}

// takeCensus returns a visitor that also fills the server's census, and the function that ends it.
func (s *Server) takeCensus(visitor plan.Visitor) (_ plan.Visitor, end func()) {
	taken, visit := &census{done: make(chan struct{}), versions: map[kube.Name]string{}}, visitor.Visit
	s.census.Store(taken)
	visitor.Visit = func(definition *plan.Live) {
		taken.versions[kube.NameOf(definition)] = definition.GetResourceVersion()
		visit(definition)
	}
	return visitor, func() { close(taken.done) }
}

// vouchedFor returns an object from the server's cache if the census has that very version; otherwise nil.
func (s *Server) vouchedFor(ctx context.Context, kind plan.Kind, name kube.Name) *plan.Live {
	taken := s.census.Load()
	if taken == nil || kind != plan.CustomResourceDefinition {
		return nil
	}
	// The read from etcd meets any error again.
	cached, _ := call(ctx, s, func(client *kube.Client) (*plan.Live, error) { return client.GetCached(ctx, kind, name) })
	if cached == nil {
		return nil
	}
	select {
	case <-taken.done:
	case <-ctx.Done():
		return nil
	}
	if version, listed := taken.versions[name]; !listed || version != cached.GetResourceVersion() {
		return nil
	}
	return cached
}

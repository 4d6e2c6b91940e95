package reconcilers

import (
	"context"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/cluster/kube"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/cluster/read"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// readAhead returns what to call with the name of each CRD in the manifests, as
// soon as it is seen. A server takes longer to send a large CRD than we take
// for all the rest, so it should start early. It is nil unless Options.ReadAhead
// is set, and the one cluster to check is known before the manifests are.
func (f *Fleet) readAhead(ctx context.Context) func(definition string) {
	o := f.options
	if !o.ReadAhead || len(f.entries) != 1 || o.selectsClusters() || len(o.Objects) > 0 || o.Config != "" {
		return nil
	}
	session := read.NewSession(f.entries[0].Pool, nil)
	f.ahead.Store(session)
	return func(definition string) {
		session.ReadAhead(ctx, plan.CustomResourceDefinition, kube.Name{Name: definition})
	}
}

// sharedReads starts the session that the passes of one check share. Only the
// first check gets what was read ahead.
func (f *Fleet) sharedReads(pool *kube.Pool) *read.Session {
	if session := f.ahead.Swap(nil); session != nil {
		return session
	}
	return read.NewSession(pool, nil)
}

package engine

import (
	"cmp"
	"context"
	"fmt"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/parallel"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/cluster/kube"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/cluster/read"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/schema"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// A visit is a pass's connection to the servers of its cluster.
type visit struct {
	site Site
	// cluster is the latest description of the site's cluster.
	cluster *plan.Cluster
	session *read.Session
	memory  *Memory
	// servers changes only while no reconciler runs.
	servers map[plan.Server]*read.Server
	// reads records the reads that belong to no reconciler.
	reads read.Log
	// failure and gone say why the pass could not go on.
	failure error
	gone    bool
}

func newVisit(site Site, shared *read.Session, memory *Memory) *visit {
	return &visit{site: site, cluster: site.Cluster, session: read.NewSession(site.Pool, shared), memory: cmp.Or(memory, &Memory{})}
}

// arrive connects, takes a fresh description of the cluster if asked to, and
// reports whether the pass can go on.
func (v *visit) arrive(ctx context.Context, refresh bool) bool {
	v.connect(ctx)
	if !refresh || v.cluster.Refresh == nil {
		return true
	}
	ref := v.cluster.Ref
	object, err := v.view(&v.reads, ref.Server).Get(ctx, ref.Kind, ref.Namespace, ref.Name)
	var current *plan.Cluster
	if err == nil {
		current, err = v.describedBy(object)
	}
	v.failure, v.gone = err, err == nil && current == nil
	if current != nil && current != v.cluster {
		v.cluster = current
		v.connect(ctx)
	}
	return current != nil
}

// describedBy returns the cluster as a later read of its object describes it; nil if it is gone.
func (v *visit) describedBy(object *plan.Live) (*plan.Cluster, error) {
	switch known := v.cluster.Object; {
	case object == nil || object.GetUID() != known.GetUID():
		return nil, nil
	case object.GetResourceVersion() == known.GetResourceVersion():
		return v.cluster, nil
	}
	cluster, err := v.cluster.Refresh(object)
	if err != nil {
		return nil, err
	}
	return cluster, nil
}

// isUndisturbed reads the cluster's object again, and reports whether it has
// been neither paused, resumed nor deleted. A repair can take long enough for that.
func (v *visit) isUndisturbed(ctx context.Context) bool {
	ref := v.cluster.Ref
	if v.cluster.Refresh == nil || v.servers[ref.Server] == nil {
		return true
	}
	// After a failure here the repair plans again, and arrive then reports it.
	object, err := v.servers[ref.Server].Reload(ctx, ref.Kind, nameOf(ref))
	if err != nil {
		return false
	}
	now, _ := v.describedBy(object)
	return now != nil && now.Paused == v.cluster.Paused && now.Offline == v.cluster.Offline
}

func (v *visit) connect(ctx context.Context) {
	v.servers = map[plan.Server]*read.Server{}
	for name, route := range v.cluster.Routes {
		if name == plan.User && v.cluster.Offline != "" {
			continue
		}
		v.servers[name] = v.session.At(route)
		if name != plan.User {
			v.servers[name].Reuse.Store(true)
		}
	}
	if user := v.servers[plan.User]; user != nil && v.cluster.Paused == "" {
		// The user cluster's credentials are read while the plans read their
		// inputs.
		parallel.Prefetch(func() error {
			_, err := user.Client(ctx)
			return err
		})
	}
}

// afresh returns a visit over the same connections that remembers no read. Its session must be closed.
func (v *visit) afresh() *visit {
	fresh := newVisit(v.site, nil, nil)
	fresh.cluster, fresh.servers = v.cluster, map[plan.Server]*read.Server{}
	for name := range v.servers {
		fresh.servers[name] = fresh.session.At(v.cluster.Routes[name])
		fresh.servers[name].Reuse.Store(true)
	}
	return fresh
}

// view returns a view of a server whose reads go into a log.
func (v *visit) view(log *read.Log, server plan.Server) plan.View {
	if reached := v.servers[server]; reached != nil {
		return log.View(reached)
	}
	return failing{v.noRoute(server)}
}

func (v *visit) noRoute(server plan.Server) error {
	if server == plan.User && v.cluster.Offline != "" {
		return &kube.ServerError{Err: fmt.Errorf("not contacted: %s", v.cluster.Offline)}
	}
	return &kube.ServerError{Err: fmt.Errorf("this kubeconfig does not lead to the %s cluster", server)}
}

// failing is the view of a server that there is no way to.
type failing struct{ err error }

func (f failing) Get(context.Context, plan.Kind, string, string) (*plan.Live, error) {
	return nil, f.err
}
func (f failing) List(context.Context, plan.Query) ([]*plan.Live, error)  { return nil, f.err }
func (f failing) Kind(context.Context, string, string) (plan.Kind, error) { return plan.Kind{}, f.err }
func (f failing) Identity(context.Context) (plan.Identity, error)         { return plan.Identity{}, f.err }
func (f failing) Versions(context.Context, string) ([]string, error)      { return nil, f.err }
func (f failing) Schema(context.Context, plan.Kind) (*schema.Node, error) { return nil, f.err }
func (f failing) Scan(context.Context, plan.Query, plan.Visitor) error    { return f.err }
func (f failing) Catalog(context.Context) (plan.Catalog, error)           { return plan.Catalog{}, f.err }

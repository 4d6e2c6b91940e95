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

// A connection is a pass's connection to the servers of its cluster.
type connection struct {
	destination Destination
	// cluster is the latest description of the destination's cluster.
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

func newConnection(destination Destination, shared *read.Session, memory *Memory) *connection {
	return &connection{destination: destination, cluster: destination.Cluster, session: read.NewSession(destination.Pool, shared), memory: cmp.Or(memory, &Memory{})}
}

// arrive connects, takes a fresh description of the cluster if asked to, and
// reports whether the pass can go on.
func (c *connection) connect(ctx context.Context, refresh bool) bool {
	c.openServers(ctx)
	if !refresh || c.cluster.Refresh == nil {
		return true
	}
	ref := c.cluster.Ref
	object, err := c.view(&c.reads, ref.Server).Get(ctx, ref.Kind, ref.Namespace, ref.Name)
	var current *plan.Cluster
	if err == nil {
		current, err = c.describedBy(object)
	}
	c.failure, c.gone = err, err == nil && current == nil
	if current != nil && current != c.cluster {
		c.cluster = current
		c.openServers(ctx)
	}
	return current != nil
}

// describedBy returns the cluster as a later read of its object describes it; nil if it is gone.
func (c *connection) describedBy(object *plan.Live) (*plan.Cluster, error) {
	switch known := c.cluster.Object; {
	case object == nil || object.GetUID() != known.GetUID():
		return nil, nil
	case object.GetResourceVersion() == known.GetResourceVersion():
		return c.cluster, nil
	}
	cluster, err := c.cluster.Refresh(object)
	if err != nil {
		return nil, err
	}
	return cluster, nil
}

// isUndisturbed reads the cluster's object again, and reports whether it has
// been neither paused, resumed nor deleted. A repair can take long enough for that.
func (c *connection) isUndisturbed(ctx context.Context) bool {
	ref := c.cluster.Ref
	if c.cluster.Refresh == nil || c.servers[ref.Server] == nil {
		return true
	}
	// After a failure here the repair plans again, and arrive then reports it.
	object, err := c.servers[ref.Server].Reload(ctx, ref.Kind, nameOf(ref))
	if err != nil {
		return false
	}
	now, _ := c.describedBy(object)
	return now != nil && now.Paused == c.cluster.Paused && now.Offline == c.cluster.Offline
}

func (c *connection) openServers(ctx context.Context) {
	c.servers = map[plan.Server]*read.Server{}
	for name, route := range c.cluster.Routes {
		if name == plan.User && c.cluster.Offline != "" {
			continue
		}
		c.servers[name] = c.session.At(route)
		if name != plan.User {
			c.servers[name].Reuse.Store(true)
		}
	}
	if user := c.servers[plan.User]; user != nil && c.cluster.Paused == "" {
		// The user cluster's credentials are read while the plans read their
		// inputs.
		parallel.Prefetch(func() error {
			_, err := user.Client(ctx)
			return err
		})
	}
}

// afresh returns a connection over the same connections that remembers no read. Its session must be closed.
func (c *connection) afresh() *connection {
	fresh := newConnection(c.destination, nil, nil)
	fresh.cluster, fresh.servers = c.cluster, map[plan.Server]*read.Server{}
	for name := range c.servers {
		fresh.servers[name] = fresh.session.At(c.cluster.Routes[name])
		fresh.servers[name].Reuse.Store(true)
	}
	return fresh
}

// view returns a view of a server whose reads go into a log.
func (c *connection) view(log *read.Log, server plan.Server) plan.View {
	if reached := c.servers[server]; reached != nil {
		return log.View(reached)
	}
	return failing{c.noRoute(server)}
}

func (c *connection) noRoute(server plan.Server) error {
	if server == plan.User && c.cluster.Offline != "" {
		return &kube.ServerError{Err: fmt.Errorf("not contacted: %s", c.cluster.Offline)}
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
func (f failing) ReferredSecrets(context.Context, plan.SecretNames) ([]*plan.Live, error) {
	return nil, f.err
}
func (f failing) Catalog(context.Context) (plan.Catalog, error) { return plan.Catalog{}, f.err }

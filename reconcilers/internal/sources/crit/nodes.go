package crit

import (
	"cmp"
	"context"
	"errors"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/providers/capi"
)

const poolKindName = "MachinePool"

// A node is a CritConfig and the Machine or MachinePool that it is for.
type node struct {
	config

	owner owner
	// data is the stored bootstrap Secret; nil if there is none.
	data *plan.Live
}

// An owner is what we read of a Machine or a MachinePool.
type owner struct {
	cluster        string
	version        string
	config         string
	dataSecretName string
	controlPlane   bool
	// joined is set once all of its nodes have, which in an empty pool is at once.
	joined, hasNode bool
	deleting        bool
}

type ownerKey struct {
	kind schema.GroupKind
	name string
}

func groupKind(kind plan.Kind) schema.GroupKind {
	return schema.GroupKind{Group: kind.Group(), Kind: kind.Name}
}

// keyOf leaves out the version, which a reference keeps across upgrades.
func keyOf(ref metav1.OwnerReference) ownerKey {
	return ownerKey{schema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind).GroupKind(), ref.Name}
}

func newOwner(kind plan.Kind, live *plan.Live) owner {
	machine, pool := live, kind.Name == poolKindName
	if pool {
		template, _ := live.Field("spec", "template").(plan.Body)
		machine = plan.NewLive(template)
	}
	o := owner{
		cluster:        live.Text("spec", "clusterName"),
		version:        machine.Text("spec", "version"),
		dataSecretName: machine.Text("spec", "bootstrap", "dataSecretName"),
		deleting:       live.GetDeletionTimestamp() != nil,
	}
	if machine.Text("spec", "bootstrap", "configRef", "kind") == configKind.Name {
		o.config = machine.Text("spec", "bootstrap", "configRef", "name")
	}
	if !pool {
		o.controlPlane = live.Field("metadata", "labels", capi.ControlPlaneLabel) != nil
		o.hasNode = live.Text("status", "nodeRef", "name") != ""
		o.joined = o.hasNode
		return o
	}
	replicas, stated := live.Field("spec", "replicas").(int64)
	if !stated {
		replicas = 1
	}
	nodes, _ := live.Field("status", "nodeRefs").([]any)
	o.joined, o.hasNode = int64(len(nodes)) >= replicas, len(nodes) > 0
	return o
}

// members is what a cluster has in the way of CritConfigs and machines.
type members struct {
	nodes []*node
	// unowned are meant for the cluster, but Cluster API has not adopted them yet.
	unowned []plan.Ref
	owners  []owner
	// orphanReady is set if one of unowned is ready, as after a restore.
	orphanReady bool
}

// haveUsedCAs reports whether any machine shows that the cluster has had CAs. A
// worker's dataSecretName does not, since a user may give it one beforehand.
func (m members) haveUsedCAs() bool {
	return m.orphanReady ||
		slices.ContainsFunc(m.nodes, func(n *node) bool { return n.ownsData() || n.owner.controlPlane && n.bootstrapped() }) ||
		slices.ContainsFunc(m.owners, func(o owner) bool { return o.hasNode || o.controlPlane && o.dataSecretName != "" })
}

func readMembers(ctx context.Context, management plan.View, api capi.Version, c *cluster) (m members, _ error) {
	// As in discovery, a List would be forbidden even where Crit is absent.
	served, err := management.Versions(ctx, configKind.Group())
	if err != nil || !slices.Contains(served, "v1alpha2") {
		return m, err
	}
	in := &namespace{view: management, name: c.Namespace}
	if !in.hasConfigs(ctx, "metadata.namespace", c.Namespace) {
		return m, in.err
	}
	in.ownerKinds = []plan.Kind{api.Machines()}
	if in.hasConfigs(ctx, "metadata.ownerReferences.kind", poolKindName) {
		in.ownerKinds = append(in.ownerKinds, api.Pools())
	}
	configs := in.find(ctx, configKind, plan.Naming{Field: "metadata.labels", Key: clusterNameLabel, Name: c.Name})
	named := map[string]bool{}
	for _, kind := range in.ownerKinds {
		for _, live := range in.find(ctx, kind, plan.Naming{Field: "spec.clusterName", Name: c.Name}) {
			o := newOwner(kind, live)
			m.owners, named[o.config] = append(m.owners, o), true
			configs = append(configs, in.find(ctx, configKind, plan.Naming{Field: "metadata.name", Name: o.config})...)
			configs = append(configs, in.find(ctx, configKind, plan.Naming{Field: "metadata.ownerReferences.name", Name: live.GetName()})...)
		}
	}
	slices.SortFunc(configs, func(a, b *plan.Live) int { return cmp.Compare(a.GetName(), b.GetName()) })
	for _, live := range slices.CompactFunc(configs, func(a, b *plan.Live) bool { return a.GetName() == b.GetName() }) {
		switch o, owned := in.ownerOf(ctx, live); {
		case owned && o.cluster == c.Name:
			n := &node{owner: o}
			if err := live.Decode(&n.config); err != nil {
				return m, err
			}
			m.nodes = append(m.nodes, n)
		case !owned && (named[live.GetName()] || live.Text("metadata", "labels", clusterNameLabel) == c.Name):
			m.unowned = append(m.unowned, configKind.On(plan.Management, c.Namespace, live.GetName()))
			m.orphanReady = m.orphanReady || live.Field("status", "ready") == true
		}
	}
	return m, in.err
}

// A namespace looks objects up in the indexes of its lists, since a whole fleet may share it.
type namespace struct {
	view       plan.View
	name       string
	ownerKinds []plan.Kind
	// err is the first failure, after which nothing is found. A kind that is not served is none.
	err error
}

func (n *namespace) list(ctx context.Context, query plan.Query) []*plan.Live {
	if n.err != nil {
		return nil
	}
	query.Namespace = n.name
	objects, err := n.view.List(ctx, query)
	if !errors.Is(err, plan.ErrNoAPI) {
		n.err = err
	}
	return objects
}

func (n *namespace) find(ctx context.Context, kind plan.Kind, naming plan.Naming) []*plan.Live {
	return n.list(ctx, plan.Query{Kind: kind, Naming: naming})
}

func (n *namespace) hasConfigs(ctx context.Context, field, value string) bool {
	return len(n.list(ctx, plan.Query{Kind: configKind, Naming: plan.Naming{Field: field, Name: value}, Limit: 1})) > 0
}

func (n *namespace) ownerOf(ctx context.Context, config *plan.Live) (owner, bool) {
	for _, ref := range config.GetOwnerReferences() {
		for _, kind := range n.ownerKinds {
			if groupKind(kind) != keyOf(ref).kind {
				continue
			}
			if found := n.find(ctx, kind, plan.Naming{Field: "metadata.name", Name: ref.Name}); len(found) > 0 {
				return newOwner(kind, found[0]), true
			}
		}
	}
	return owner{}, false
}

// dataName is the name that the bootstrap Secret has or will have.
func (n *node) dataName() string {
	switch {
	case n.ready():
		return n.Status.DataSecretName
	case n.owner.dataSecretName != "":
		return n.owner.dataSecretName
	default:
		return n.Name
	}
}

// ownsData reports whether the stored Secret is this config's bootstrap data.
func (n *node) ownsData() bool {
	if n.data.Text("data", capi.ValueKey) == "" {
		return false
	}
	controller := metav1.GetControllerOfNoCopy(n.data)
	return controller != nil && keyOf(*controller) == ownerKey{groupKind(configKind), n.Name}
}

// bootstrapped reports whether data was made for the node, even if the status
// that says so was lost.
func (n *node) bootstrapped() bool {
	return n.Status.Ready || n.owner.dataSecretName != "" || n.ownsData()
}

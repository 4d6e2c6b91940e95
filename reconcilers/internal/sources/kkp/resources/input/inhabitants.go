package input

import (
	"context"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/parallel"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// The label by which KKP and its dashboard know the roles that people may be
// given, and the bindings that give them.
const (
	ComponentLabel   = "component"
	RoleComponent    = "userClusterRole"
	BindingComponent = "userClusterBinding"
)

// Inhabitants are the objects of the user cluster that KKP derives others from.
// If a list cannot be read, what follows from it is left out of the plan.
type Inhabitants struct {
	Nodes Fact[[]*plan.Live]
	// Namespaces has their metadata only.
	Namespaces Fact[[]*plan.Live]
	// SourceRoles are cloned into every other namespace.
	SourceRoles Fact[[]*plan.Live]
	// OfferedRoles, with their metadata only, and Bindings are the dashboard's.
	// They are read only if the cluster has an owner.
	OfferedRoles, Bindings Fact[[]*plan.Live]
	NewBindings            []NewBinding
}

// BindingsQuery selects the dashboard's ClusterRoleBindings.
var BindingsQuery = plan.Query{Kind: plan.ClusterRoleBinding, Labels: ComponentLabel + "=" + BindingComponent}

// listInhabitants starts the lists, which AwaitInhabitants waits for.
func (c *Cluster) listInhabitants(ctx context.Context, user plan.View) {
	var reads parallel.WaitGroup
	list := func(fact *Fact[[]*plan.Live], query plan.Query) {
		reads.Go(func() { fact.Value, fact.Err = user.List(ctx, query) })
	}
	const offered = ComponentLabel + "=" + RoleComponent
	if !c.OpenShift {
		reads.Go(func() { c.Nodes.Value, c.Nodes.Err = listNodes(ctx, user) })
		list(&c.Namespaces, plan.Query{Kind: plan.Namespace, MetadataOnly: true})
		// The clones have the label too, and so need no read of their own.
		list(&c.SourceRoles, plan.Query{Kind: plan.Role, Labels: offered})
	}
	if c.OwnerEmail != "" {
		list(&c.OfferedRoles, plan.Query{Kind: plan.ClusterRole, Labels: offered, MetadataOnly: true})
		list(&c.Bindings, BindingsQuery)
	}
	c.AwaitInhabitants = func() error {
		reads.Wait()
		c.SourceRoles.Value = slices.DeleteFunc(c.SourceRoles.Value, func(role *plan.Live) bool { return role.GetNamespace() != metav1.NamespaceSystem })
		return c.nameNewBindings(ctx, user)
	}
}

func listNodes(ctx context.Context, user plan.View) ([]*plan.Live, error) {
	nodes, err := user.List(ctx, plan.Query{Kind: plan.Node, LabelsOnly: true})
	for _, node := range nodes {
		if node.Text("status", "nodeInfo", "osImage") == "" {
			// This sends no request, but has watch mode follow the Node until it names its system.
			_, _ = user.Get(ctx, plan.Node, "", node.GetName())
		}
	}
	return nodes, err
}

// A Gap is a part of the cluster that is not checked, since a list failed.
type Gap struct {
	// Unchecked is the kind of the objects concerned.
	Unchecked plan.Kind
	// Subject names those objects, in the plural.
	Subject string
	Err     error
}

// Gaps tells of the lists that failed.
func (i *Inhabitants) Gaps() []Gap {
	gaps := []Gap{
		{plan.Node, "the Nodes' labels and Flatcar's objects", i.Nodes.Err},
		{plan.Role, "the cloned Roles", i.SourceRoles.Err},
		{plan.ClusterRoleBinding, "the dashboard's bindings to roles other than Kubernetes' own", i.OfferedRoles.Err},
		{plan.ClusterRoleBinding, "the dashboard's bindings", i.Bindings.Err},
	}
	if len(i.SourceRoles.Value) > 0 {
		gaps = append(gaps, Gap{plan.Role, "the cloned Roles", i.Namespaces.Err})
	}
	return slices.DeleteFunc(gaps, func(gap Gap) bool { return gap.Err == nil })
}

// nameNewBindings finds a free name for the binding of each role that has none.
// KKP's names are random. Ours are not, so that every run shows the same plan,
// and two runs at once cannot both create one.
func (c *Cluster) nameNewBindings(ctx context.Context, user plan.View) error {
	if c.OwnerEmail == "" || c.Bindings.Err != nil {
		return nil //nolint:nilerr // Gaps tells of it.
	}
	roles := slices.Clone(BuiltinOfferedRoles)
	for _, role := range c.OfferedRoles.Value {
		roles = append(roles, role.GetName())
	}
	slices.Sort(roles)
	for _, role := range slices.Compact(roles) {
		if slices.ContainsFunc(c.Bindings.Value, func(binding *plan.Live) bool { return binding.Text("roleRef", "name") == role }) {
			continue
		}
		name, err := freeBindingName(ctx, user, role)
		if err != nil {
			return err
		}
		c.NewBindings = append(c.NewBindings, NewBinding{Name: name, Role: role})
	}
	return nil
}

// BuiltinOfferedRoles are the ClusterRoles of Kubernetes that KKP labels for its dashboard.
var BuiltinOfferedRoles = []string{"cluster-admin", "edit", "view"}

// A NewBinding is one that the dashboard lacks for a ClusterRole.
type NewBinding struct{ Name, Role string }

// freeBindingName passes over a binding that has lost its label. It is no longer the dashboard's.
func freeBindingName(ctx context.Context, user plan.View, role string) (string, error) {
	name := "usercluster:" + role
	for attempt := 2; ; attempt++ {
		taken, err := user.Get(ctx, plan.ClusterRoleBinding, "", name)
		if taken == nil || err != nil {
			return name, err
		}
		name = fmt.Sprintf("usercluster%d:%s", attempt, role)
	}
}

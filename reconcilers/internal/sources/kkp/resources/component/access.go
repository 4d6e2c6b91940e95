package component

import (
	"fmt"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/kkp/resources/build"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/kkp/resources/input"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// access lets in the members of the cluster's project, and offers three of
// Kubernetes' own roles to the dashboard.
func access(c *input.Cluster) objects { return accessConstants(c.Release.ViewersSeeBackups) }

var accessConstants = constantBy(func(backups bool) objects {
	members := func(group string, rules ...rbacv1.PolicyRule) objects {
		return build.ClusterGrant("system:kubermatic:"+group, build.Group(group), rules...)
	}
	everything := build.Allow("*", "*", "*")
	all := slices.Concat(members("owners", everything), members("editors", everything), members("viewers", viewerRules(backups)...))
	for _, name := range input.BuiltinOfferedRoles {
		all = append(all, build.New(plan.ClusterRole, "", name, &struct{}{}).AddLabels(build.Labels{input.ComponentLabel: input.RoleComponent}).Amend().Optional())
	}
	return all
})

func viewerRules(backups bool) []rbacv1.PolicyRule {
	view := func(group, resources string) rbacv1.PolicyRule {
		return build.Allow("list get watch", group, resources)
	}
	return append([]rbacv1.PolicyRule{
		view(machineGroup, "machinedeployments machinesets machines"),
		view("apps.kubermatic.k8c.io", "applicationinstallations"),
		view("", "configmaps endpoints persistentvolumeclaims pods replicationcontrollers replicationcontrollers/scale "+
			"serviceaccounts services nodes namespaces"),
		view("", "bindings events limitranges namespaces/status pods/log pods/status replicationcontrollers/status "+
			"resourcequotas resourcequotas/status"),
		view("apps", "controllerrevisions daemonsets deployments deployments/scale replicasets replicasets/scale statefulsets statefulsets/scale"),
		view("autoscaling", "horizontalpodautoscalers"),
		view("batch", "cronjobs jobs"),
		view("networking.k8s.io", "ingresses networkpolicies"),
		view("templates.gatekeeper.sh", "constrainttemplates"),
		view("constraints.gatekeeper.sh", "*"),
		view("config.gatekeeper.sh", "configs"),
	}, when(backups, view("velero.io", "backups restores schedules"))...)
}

// DashboardBindings are where the dashboard adds and removes people. KKP only
// sees to it that each offered role has one, so their subjects are never drift.
func DashboardBindings(c *input.Cluster) []*build.Object {
	var all objects
	for _, binding := range c.Bindings.Value {
		all = append(all, build.New(plan.ClusterRoleBinding, "", binding.GetName(), &struct{}{}).Amend().Optional())
	}
	for _, missing := range c.NewBindings {
		owned := missing.Role == clusterAdmin
		binding := build.ClusterRoleBinding(missing.Name, missing.Role, when(owned, build.User(c.OwnerEmail))...).Once()
		if owned {
			binding.Effect(fmt.Sprintf("gives the cluster's owner, %s, the role %s anew", c.OwnerEmail, clusterAdmin))
		}
		all = append(all, binding)
	}
	for _, binding := range all {
		binding.AddLabels(build.Labels{input.ComponentLabel: input.BindingComponent}).Warn(listSubjects)
	}
	return all
}

// listSubjects leaves the verdict to a person: nothing tells a smuggled subject from a granted one.
func listSubjects(binding *plan.Live) []report.Warning {
	subjects, _ := binding.Field("subjects").([]any)
	names := make([]string, len(subjects))
	for i, item := range subjects {
		subject := plan.NewLive(plan.MapAt(item))
		names[i] = report.ObjectID{Kind: subject.Text("kind"), Namespace: subject.Text("namespace"), Name: subject.Text("name")}.String()
	}
	return when(len(names) > 0, report.Warning{ID: "DashboardAccess", Level: report.LevelInfo, Message: fmt.Sprintf(
		"ClusterRoleBinding %s gives the role %s to %s", binding.GetName(), binding.Text("roleRef", "name"), strings.Join(names, ", "))})
}

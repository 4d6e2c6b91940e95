package component

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/owners"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/providers/kkp/api"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/kkp/resources/build"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/kkp/resources/input"
)

const (
	flatcarOperator        = "flatcar-linux-update-operator"
	flatcarOperatorAccount = flatcarOperator + "-sa"
	flatcarAgent           = "flatcar-linux-update-agent"
	flatcarImage           = "ghcr.io/flatcar/" + flatcarOperator + ":v0.9.0"
)

// flatcar reboots Nodes that run Flatcar Linux after their updates.
func flatcar(c *input.Cluster) objects {
	switch {
	case c.Nodes.Err != nil:
		return nil
	case !slices.ContainsFunc(c.Nodes.Value, runsFlatcar):
		return formerFlatcar(c)
	}
	const lock, leases = flatcarOperator + "-lock", "coordination.k8s.io"
	operator, agent := build.Account(kubeSystem, flatcarOperatorAccount), build.Account(kubeSystem, flatcarAgent)
	nodes := build.Allow(read+" update", "", "nodes")
	return slices.Concat(
		build.Grant(kubeSystem, flatcarOperator, operator,
			build.Allow("create", "", "configmaps"), build.Allow("get update", "", "configmaps", lock), build.Allow("create watch", "", "events"),
			build.Allow("create", leases, "leases"), build.Allow("get update", leases, "leases", lock)),
		build.ClusterGrant(flatcarOperator, operator, nodes),
		build.ClusterGrant(flatcarAgent, agent, nodes,
			build.Allow("get list delete", "", "pods"), build.Allow("create", "", "pods/eviction"), build.Allow("get", "apps", "daemonsets")),
		objects{
			build.ServiceAccount(kubeSystem, flatcarOperatorAccount), build.ServiceAccount(kubeSystem, flatcarAgent),
			// There is no such Role.
			build.RoleBinding(kubeSystem, flatcarAgent, flatcarAgent, agent),
			build.Deployment(flatcarOperatorWorkload(c), 1).Whole(build.PodLabels).Initial(build.Volumes).KeepPodSecurity(),
			build.DaemonSet(flatcarAgentWorkload(c)).Whole(build.PodLabels).KeepPodSecurity(),
		})
}

// runsFlatcar goes by the label that the Node will have once it is repaired.
func runsFlatcar(node *plan.Live) bool {
	return node.GetDeletionTimestamp() == nil && cmp.Or(distributionOf(node), node.Text("metadata", "labels", distributionLabel)) == flatcarLinux
}

// formerFlatcar is what KKP deletes when the last Flatcar Node goes. It misses
// the Role and RoleBindings, and it never touches a cluster that had no such
// Node, where a user may have installed the same program.
func formerFlatcar(c *input.Cluster) objects {
	var all objects
	for _, part := range []struct {
		name, account string
		workload      plan.Kind
	}{{flatcarOperator, flatcarOperatorAccount, plan.Deployment}, {flatcarAgent, flatcarAgent, plan.DaemonSet}} {
		for _, object := range build.AllUnwanted(kubeSystem, part.name, part.workload, plan.ClusterRole, plan.ClusterRoleBinding) {
			all = append(all, object.OnlyIf(func(live *plan.Live) bool { return isKKPs(object.Ref().Kind, live) }))
		}
		all = append(all, build.Unwanted(plan.ServiceAccount, kubeSystem, part.account).OnlyIfKnown(func(account *plan.Live) (bool, error) {
			if isKKPs(plan.ServiceAccount, account) {
				return true, nil
			}
			// Nobody is on record for an account without fields, so its RoleBinding, which stays, has to tell.
			binding, err := c.Peek(plan.RoleBinding, kubeSystem, part.name)
			return isKKPs(plan.RoleBinding, binding), err
		}))
	}
	return all
}

// isKKPs reports whether KKP, or a repair in its place, has written an object.
func isKKPs(kind plan.Kind, live *plan.Live) bool {
	return live != nil && slices.ContainsFunc(owners.Read(kind, live.ManagedFields).All(), func(manager *owners.Manager) bool {
		return manager.Name == api.UserFieldManager || manager.Name == owners.OurPrefix+"-"+api.ResourcesReconciler
	})
}

func flatcarOperatorWorkload(c *input.Cluster) build.Workload {
	const window = "UPDATE_OPERATOR_REBOOT_WINDOW_"
	return build.Workload{
		Namespace: kubeSystem, Name: flatcarOperator, History: c.Release.History, PodLabels: build.Labels{nameLabel: flatcarOperator},
		MaxSurge: new(intstr.FromInt32(1)), MaxUnavailable: new(intstr.FromString("25%")),
		Pod: corev1.PodSpec{
			ServiceAccountName: flatcarOperatorAccount,
			Containers: []corev1.Container{{
				Name: "update-operator", Image: c.Image(flatcarImage), Command: []string{"/bin/update-operator"},
				Env: slices.Concat(
					[]corev1.EnvVar{build.FieldEnv("POD_NAMESPACE", "metadata.namespace")},
					when(c.UpdateWindowStart != "", corev1.EnvVar{Name: window + "START", Value: c.UpdateWindowStart}),
					when(c.UpdateWindowLength != "", corev1.EnvVar{Name: window + "LENGTH", Value: c.UpdateWindowLength})),
			}},
		},
	}
}

func flatcarAgentWorkload(c *input.Cluster) build.Workload {
	var volumes []corev1.Volume
	var mounts []corev1.VolumeMount
	for _, path := range []string{"/var/run/dbus", "/etc/flatcar", "/usr/share/flatcar", "/etc/os-release"} {
		name := strings.ReplaceAll(path[1:], "/", "-")
		volumes = append(volumes, build.HostVolume(name, path, corev1.HostPathUnset))
		mounts = append(mounts, corev1.VolumeMount{Name: name, MountPath: path})
	}
	return build.Workload{
		Namespace: kubeSystem, Name: flatcarAgent, History: c.Release.History, PodLabels: build.Labels{nameLabel: flatcarAgent},
		MaxUnavailable: new(intstr.FromInt32(1)),
		Pod: corev1.PodSpec{
			ServiceAccountName: flatcarAgent,
			NodeSelector:       build.Labels{distributionLabel: flatcarLinux},
			Tolerations:        build.AnyTaint(),
			Volumes:            volumes,
			Containers: []corev1.Container{{
				Name: "update-agent", Image: c.Image(flatcarImage), Command: []string{"/bin/update-agent"},
				Env:             []corev1.EnvVar{build.FieldEnv("UPDATE_AGENT_NODE", "spec.nodeName"), build.FieldEnv("POD_NAMESPACE", "metadata.namespace")},
				SecurityContext: &corev1.SecurityContext{RunAsUser: new(int64(0))},
				VolumeMounts:    mounts,
			}},
		},
	}
}

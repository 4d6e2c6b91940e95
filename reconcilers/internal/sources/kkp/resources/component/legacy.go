package component

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/kkp/resources/build"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/kkp/resources/input"
)

// legacy is what only the 2020 design had. Today's KKP neither keeps nor deletes it.
func legacy(c *input.Cluster) objects {
	if !c.Legacy {
		return nil
	}
	return append(clusterAutoscalerRBAC(),
		machineCRD(build.Definition{Kind: "Cluster", Plural: "clusters", Short: "cl", Subresources: build.WithStatus()}),
		build.CopiedSecret(kubeSystem, "cloud-config", map[string][]byte{"config": c.CloudConfig}))
}

func clusterAutoscalerRBAC() objects {
	const role, verbs = "system:kubermatic-cluster-autoscaler", "list watch get"
	user := build.User("kubermatic:cluster-autoscaler")
	return slices.Concat(
		build.ClusterGrant(role, user,
			build.Allow(verbs, "", "nodes pods services persistentvolumeclaims persistentvolumes replicationcontrollers"),
			build.Allow("update", "", "nodes"),
			build.Allow(verbs, "apps extensions", "deployments replicasets daemonsets statefulsets"),
			build.Allow(verbs, "policy", "poddisruptionbudgets"),
			build.Allow(verbs, "storage.k8s.io", "storageclasses"),
			build.Allow(verbs, "batch", "jobs cronjobs"),
			build.Allow(verbs, machineGroup, "machinedeployments machinesets machines"),
			build.Allow("update", machineGroup, "machinedeployments machines")),
		build.Grant(kubeSystem, role, user,
			build.Allow("create", "", "configmaps"),
			build.Allow("create patch", "", "events"),
			build.Allow("get update delete", "", "configmaps", "cluster-autoscaler-status", "cluster-autoscaler")),
		build.Grant(metav1.NamespaceDefault, role, user, build.Allow("patch create", "", "events")))
}

func externalAdmin(c *input.Cluster) objects {
	if !c.Legacy && !c.Release.ExternalAdmin {
		return nil
	}
	const name = "external-admin-user"
	return administrator(name, name)
}

func administrator(account, binding string) objects {
	return objects{
		build.ServiceAccount(kubeSystem, account),
		build.ClusterRoleBinding(binding, clusterAdmin, build.Account(kubeSystem, account)),
	}
}

package component

import (
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/kkp/resources/build"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/kkp/resources/input"
)

// The levels of pod security.
const (
	baseline   = "baseline"
	privileged = "privileged"
)

// Kubernetes itself creates these namespaces.
func builtinNamespaces(c *input.Cluster) objects {
	system := namespace(c, kubeSystem, privileged)
	if c.OPA {
		system.AddLabels(gatekeeperExempt())
	}
	if !c.Release.PodSecurity {
		// Pods in the other three still get the token of their default account.
		return append(when(c.OPA, system.Amend()), defaultAccount(kubeSystem))
	}
	return append(objects{
		system.Amend(),
		namespace(c, metav1.NamespacePublic, privileged).Amend(),
		namespace(c, corev1.NamespaceNodeLease, privileged).Amend(),
		namespace(c, metav1.NamespaceDefault, baseline).Amend(),
	}, builtinAccounts()...)
}

var builtinAccounts = sync.OnceValue(func() objects {
	return objects{
		defaultAccount(kubeSystem), defaultAccount(metav1.NamespacePublic),
		defaultAccount(corev1.NamespaceNodeLease), defaultAccount(metav1.NamespaceDefault),
	}
})

func namespace(c *input.Cluster, name, level string) *build.Object {
	object := build.New(plan.Namespace, "", name, &struct{}{})
	if !c.Release.PodSecurity {
		return object
	}
	const prefix = "pod-security.kubernetes.io/"
	return object.AddLabels(build.Labels{prefix + "enforce": level, prefix + "audit": baseline, prefix + "warn": level})
}

// defaultAccount is created by the controller manager, never by KKP.
func defaultAccount(namespace string) *build.Object {
	return build.New(plan.ServiceAccount, namespace, "default", &corev1.ServiceAccount{AutomountServiceAccountToken: new(false)}).
		Amend().Optional()
}

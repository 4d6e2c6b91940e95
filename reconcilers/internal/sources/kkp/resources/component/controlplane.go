package component

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/kkp/resources/build"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/kkp/resources/input"
)

const (
	clusterAdmin = "cluster-admin"
	// The roles that let a server check who calls it.
	authDelegator = "system:auth-delegator"
	authReader    = "extension-apiserver-authentication-reader"
)

// controlPlaneRBAC lets in the programs that run on the seed.
func controlPlaneRBAC(c *input.Cluster) objects {
	subjects := append([]rbacv1.Subject{build.User("system:cloud-controller-manager")},
		when(c.Release.CloudProviderAccount, build.Account(kubeSystem, "cloud-provider"))...)
	cloudController := build.ClusterRoleBinding("cloud-controller-manager", clusterAdmin, subjects...).Labels(build.App("cloud-controller-manager"))
	return append(objects{cloudController}, controlPlaneConstants(c.Release.EndpointSlices)...)
}

var controlPlaneConstants = constantBy(func(endpointSlices bool) objects {
	rules := when(endpointSlices, build.Allow("list watch", discoveryv1.GroupName, "endpointslices"))
	return slices.Concat(controlPlaneBindings(), kubeStateMetrics(rules), prometheus(rules))
})

func controlPlaneBindings() objects {
	all := objects{
		build.New(plan.ClusterRoleBinding, "", "system:basic-user", &struct {
			Subjects []rbacv1.Subject `json:"subjects"`
		}{[]rbacv1.Subject{build.Group("system:authenticated")}}).Whole(".subjects").Amend(),
	}
	for _, user := range []string{"system:kube-scheduler", "system:kube-controller-manager"} {
		all = append(all,
			build.ClusterRoleBinding(user+"-auth-delegator", authDelegator, build.User(user)),
			build.RoleBinding(kubeSystem, user+"-authentication-reader", authReader, build.User(user)))
	}
	return append(all, build.ClusterGrant("system:kubermatic-kubeletdnat-controller", build.User("kubermatic:kubeletdnat-controller"),
		build.Allow("list get watch", "", "nodes"))...)
}

func kubeStateMetrics(endpointSlices []rbacv1.PolicyRule) objects {
	rules := slices.Concat([]rbacv1.PolicyRule{
		build.Allow("list watch", "", "configmaps secrets nodes pods services resourcequotas replicationcontrollers limitranges "+
			"persistentvolumeclaims persistentvolumes namespaces endpoints"),
	}, endpointSlices, []rbacv1.PolicyRule{
		build.Allow("list watch", "apps", "daemonsets deployments replicasets statefulsets"),
		build.Allow("list watch", "batch", "cronjobs jobs"),
		build.Allow("list watch", "autoscaling", "horizontalpodautoscalers"),
		build.Allow("create", "authentication.k8s.io", "tokenreviews"),
		build.Allow("create", "authorization.k8s.io", "subjectaccessreviews"),
		build.Allow("list watch", "policy", "poddisruptionbudgets"),
		build.Allow("list watch", "certificates.k8s.io", "certificatesigningrequests"),
		build.Allow("list watch", "storage.k8s.io", "storageclasses volumeattachments"),
		build.Allow("list watch", "networking.k8s.io", "networkpolicies ingresses"),
		build.Allow("list watch", "admissionregistration.k8s.io", "mutatingwebhookconfigurations validatingwebhookconfigurations"),
		build.Allow("list watch", "coordination.k8s.io", "leases"),
	})
	return build.Labelled(build.App("kube-state-metrics"),
		build.ClusterGrant("system:kubermatic-kube-state-metrics", build.User("kube-state-metrics"), rules...)...)
}

func prometheus(endpointSlices []rbacv1.PolicyRule) objects {
	const role = "external-prometheus"
	rules := slices.Concat([]rbacv1.PolicyRule{
		build.Allow("list watch", "", "nodes pods services namespaces endpoints"),
	}, endpointSlices, []rbacv1.PolicyRule{
		build.Allow("get", "", "services/proxy nodes/proxy pods/proxy"),
		build.Allow("list watch", "extensions", "daemonsets deployments replicasets"),
		build.Allow("list watch", "apps", "statefulsets"),
		build.Allow("list watch", "batch", "cronjobs jobs"),
		build.AllowURL("/metrics"),
	})
	return build.Labelled(build.App("prometheus"),
		build.ClusterRole(role, rules...),
		build.ClusterRoleBinding("system:"+role, role, build.User("prometheus")))
}

// apiEndpoint does what KKP's API servers are told not to.
func apiEndpoint(c *input.Cluster) objects {
	if c.Spec.ComponentsOverride.APIServer.EndpointReconcilingDisabled {
		return nil
	}
	const name, portName = "kubernetes", "https"
	ip, port := c.APIServer()
	//nolint:staticcheck // KKP keeps the deprecated kind too.
	endpoints := &corev1.Endpoints{Subsets: []corev1.EndpointSubset{{
		Addresses: []corev1.EndpointAddress{{IP: ip}},
		Ports:     []corev1.EndpointPort{{Name: portName, Port: port, Protocol: corev1.ProtocolTCP}},
	}}}
	slice := &discoveryv1.EndpointSlice{
		AddressType: discoveryv1.AddressTypeIPv4,
		Endpoints:   []discoveryv1.Endpoint{{Addresses: []string{ip}, Conditions: discoveryv1.EndpointConditions{Ready: new(true)}}},
		Ports:       []discoveryv1.EndpointPort{{Name: new(portName), Port: &port, Protocol: new(corev1.ProtocolTCP)}},
	}
	return objects{
		build.New(plan.Endpoints, metav1.NamespaceDefault, name, endpoints).
			Labels(build.Labels{discoveryv1.LabelSkipMirror: "true"}).Whole(".subsets"),
		build.New(plan.EndpointSlice, metav1.NamespaceDefault, name, slice).
			Labels(build.Labels{discoveryv1.LabelServiceName: name}).Whole(".endpoints", ".ports"),
	}
}

func caBundle(c *input.Cluster) objects {
	return objects{build.ConfigMap(kubeSystem, "ca-bundle", map[string]string{input.CABundleKey: c.CABundle}).Firm(".data")}
}

package component

import (
	"slices"
	"sync"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/kkp/resources/build"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/kkp/resources/input"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/kkp/resources/text"
)

const (
	machineControllerName = "machine-controller"
	machineGroup          = "cluster.k8s.io"
	machineVersion        = "v1alpha1"
	clusterInfo           = "cluster-info"
	// userClusterWebhook is KKP's own admission server.
	userClusterWebhook = "usercluster-webhook"
)

func machineController(c *input.Cluster) objects {
	kubeconfig := text.YAML(text.Map{"apiVersion": "v1", "kind": "Config", "clusters": []text.Map{{
		"name":    "",
		"cluster": text.Map{"server": c.ClusterURL, "certificate-authority-data": c.CA.PEM},
	}}}).SpelledBy(func() string {
		// KKP writes it with the same library, and so finds nothing to write again. These values always encode.
		encoded, _ := clientcmd.Write(clientcmdapi.Config{Clusters: map[string]*clientcmdapi.Cluster{"": {Server: c.ClusterURL, CertificateAuthorityData: c.CA.PEM}}})
		return string(encoded)
	})
	return slices.Concat(machineCRDs(), machineRBAC(c.Release.EndpointSlices), objects{
		build.ConfigMap(metav1.NamespacePublic, clusterInfo, nil).Text("kubeconfig", kubeconfig).Labels(build.App(machineControllerName)),
	})
}

var machineRBAC = constantBy(func(endpointSlices bool) objects {
	endpoints := build.Allow(read, discoveryv1.GroupName, "endpointslices")
	if !endpointSlices {
		endpoints = build.Allow(read, "", "endpoints")
	}
	const role = "system:kubermatic-machine-controller"
	user, nodes := build.User(machineControllerName), build.Group("system:bootstrappers:machine-controller:default-node-token")
	labelled := slices.Concat(objects{
		build.ClusterRole(role,
			build.Allow(read, "apiextensions.k8s.io", "customresourcedefinitions"),
			build.Allow("*", "apiextensions.k8s.io", "customresourcedefinitions", "machines.machine.k8s.io"),
			build.Allow("*", "machine.k8s.io", "machines"),
			build.Allow("*", "", "nodes"),
			build.Allow("list get delete", "", "pods"),
			build.Allow("list get watch", "", "persistentvolumes persistentvolumeclaims secrets configmaps"),
			build.Allow("create", "", "pods/eviction"),
			build.Allow("create patch", "", "events"),
			build.Allow("*", machineGroup, "machines machines/finalizers machinesets machinesets/status machinesets/finalizers "+
				"machinedeployments machinedeployments/status machinedeployments/finalizers clusters clusters/status clusters/finalizers"),
			build.Allow(read, "certificates.k8s.io", "certificatesigningrequests"),
			build.Allow("update", "certificates.k8s.io", "certificatesigningrequests/approval"),
			build.Allow("approve", "certificates.k8s.io", "signers", "kubernetes.io/kubelet-serving"),
			build.Allow("list get watch", "storage.k8s.io", "volumeattachments")),
		build.ClusterRoleBinding(role+":controller", role, user),
		build.ClusterRoleBinding(role+":kubelet-bootstrap", "system:node-bootstrapper", nodes),
		build.ClusterRoleBinding(role+":node-signer", "system:certificates.k8s.io:certificatesigningrequests:nodeclient", nodes),
		build.Role(metav1.NamespacePublic, clusterInfo, build.Allow("get", "", "configmaps", clusterInfo)),
	},
		build.Grant(metav1.NamespaceDefault, machineControllerName, user, endpoints),
		build.Grant(metav1.NamespacePublic, machineControllerName, user, build.Allow(read, "", "configmaps")),
		build.Grant(kubeSystem, machineControllerName, user,
			build.Allow("create update list watch", "", "secrets configmaps"),
			build.Allow("*", "", "endpoints", machineControllerName),
			build.Allow("create", "", "endpoints"),
			build.Allow("*", "coordination.k8s.io", "leases")),
	)
	return append(build.Labelled(build.App(machineControllerName), labelled...),
		build.RoleBinding(metav1.NamespacePublic, clusterInfo, clusterInfo, build.User("system:anonymous")))
})

var machineCRDs = sync.OnceValue(func() objects {
	type columns = []apiextensionsv1.CustomResourceColumnDefinition
	column := func(name, kind, path string) columns { return columns{{Name: name, Type: kind, JSONPath: path}} }
	platform := func(spec string) columns {
		return slices.Concat(
			column("Provider", "string", spec+".providerSpec.value.cloudProvider"),
			column("OS", "string", spec+".providerSpec.value.operatingSystem"))
	}
	kubelet := func(spec string) columns { return column("Kubelet", "string", spec+".versions.kubelet") }
	ages := slices.Concat(column("Age", "date", ".metadata.creationTimestamp"), column("Deleted", "date", ".metadata.deletionTimestamp"))
	ages[1].Priority = 1

	const template = ".spec.template.spec"
	group := slices.Concat(
		column("Replicas", "integer", ".spec.replicas"),
		column("Available-Replicas", "integer", ".status.availableReplicas"),
		platform(template))
	scalable := build.WithStatus()
	scalable.Scale = &apiextensionsv1.CustomResourceSubresourceScale{SpecReplicasPath: ".spec.replicas", StatusReplicasPath: ".status.replicas"}

	return objects{
		machineCRD(build.Definition{Kind: "Machine", Plural: "machines", Short: "ma", Columns: slices.Concat(
			platform(".spec"), column("Node", "string", ".status.nodeRef.name"),
			kubelet(".spec"), column("Address", "string", ".status.addresses[0].address"), ages)}),
		machineCRD(build.Definition{Kind: "MachineSet", Plural: "machinesets", Short: "ms", Subresources: scalable, Columns: slices.Concat(
			group, column("MachineDeployment", "string", ".metadata.ownerReferences[0].name"), kubelet(template), ages)}),
		machineCRD(build.Definition{Kind: "MachineDeployment", Plural: "machinedeployments", Short: "md", Subresources: scalable,
			Columns: slices.Concat(group, kubelet(template), ages)}),
	}
})

func machineCRD(definition build.Definition) *build.Object {
	definition.Group, definition.Versions = machineGroup, []string{machineVersion}
	return build.OpenCRD(definition).AddAnnotations(build.Labels{apiextensionsv1.KubeAPIApprovedAnnotation: "unapproved, legacy API"})
}

// Edge clusters have no machine-controller to answer a webhook.
func hasMachines(c *input.Cluster) bool { return c.Spec.Cloud.ProviderName != "edge" }

func onMachines(operations, resource string) admissionv1.RuleWithOperations {
	return build.On(operations, machineGroup, machineVersion, resource, admissionv1.NamespacedScope)
}

func machineMutation(c *input.Cluster) objects {
	const name = "machine-controller.kubermatic.io"
	hook := func(resource string) build.Webhook {
		return build.PlainHook(name+"-"+resource, seedWebhook(c, "machine-controller-webhook", "/"+resource), onMachines("CREATE UPDATE", resource))
	}
	return when(hasMachines(c), build.MutatingInPlace(name, hook("machinedeployments"), hook("machines")))
}

func machineHook(c *input.Cluster, name, path, operations string) build.Webhook {
	return build.Hook(name, seedWebhook(c, userClusterWebhook, ":6443"+path), 3, onMachines(operations, "machines"))
}

func machineValidation(c *input.Cluster) objects {
	return when(hasMachines(c), build.Validating("kubermatic-machine-validation",
		machineHook(c, "machines.cluster.k8c.io", "/validate-cluster-k8s-io-v1alpha1-machine", "CREATE")))
}

// accelerators stay in shape once they exist, even if the quota is switched off.
func accelerators(c *input.Cluster) objects {
	if !c.MayAccelerate() || !c.AcceleratorQuota && c.Accelerated == (input.Fact[bool]{}) {
		return nil
	}
	const name = "accelerator-footprints.machines.cluster.k8c.io"
	mutation := machineHook(c, name, "/mutate-machine-accelerator-footprint", "CREATE")
	mutation.ReinvocationPolicy = new(admissionv1.IfNeededReinvocationPolicy)
	return objects{
		build.Mutating(input.AcceleratorWebhook, mutation).Unless(c.Accelerated.Err),
		build.Validating(input.AcceleratorWebhook, machineHook(c, name, "/validate-machine-accelerator-footprint", "CREATE UPDATE")).
			Unless(c.Accelerated.Err),
	}
}

package component

import (
	"slices"
	"strings"
	"sync"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/kkp/resources/build"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/kkp/resources/input"
)

const (
	osmName            = "operating-system-manager"
	osmGroup           = "operatingsystemmanager.k8c.io"
	osmWebhook         = osmName + "-webhook"
	cloudInitNamespace = "cloud-init-settings"
)

func operatingSystemManager(c *input.Cluster) objects {
	const webhooks = osmName + ".kubermatic.io"
	crd := func(kind, short, digest string) *build.Object {
		definition := build.Definition{Group: osmGroup, Kind: kind, Plural: strings.ToLower(kind) + "s", Short: short, Versions: []string{"v1alpha1"}}
		return build.GeneratedCRD(definition, digest, c.CRDFiles).Labels(nil).Annotations(generatedBy("v0.13.0"))
	}
	validate := func(singular string) build.Webhook {
		return build.Hook(singular+"s."+osmGroup, seedWebhook(c, osmWebhook, "/"+singular), 30,
			build.On("CREATE UPDATE", osmGroup, "*", singular+"s", admissionv1.AllScopes))
	}
	return slices.Concat(osmRBAC(c.Release.EndpointSlices), objects{
		crd("OperatingSystemConfig", "osc", "b185a08b907c8ae6d8049a5628dcffad"),
		crd("OperatingSystemProfile", "osp", "6c5efac1e17cf0db201232e2d7b38c4f"),
		build.Validating(webhooks, validate("operatingsystemprofile"), validate("operatingsystemconfig")),
		build.MutatingInPlace(webhooks, build.PlainHook(webhooks+"-machinedeployments",
			seedWebhook(c, osmWebhook, "/mutate-v1alpha1-machinedeployment"), onMachines("CREATE UPDATE", "machinedeployments"))),
	})
}

var osmRBAC = constantBy(func(endpointSlices bool) objects {
	endpoints := build.Allow("get list", discoveryv1.GroupName, "endpointslices")
	if !endpointSlices {
		endpoints = build.Allow("get", "", "endpoints", "kubernetes")
	}
	user, labels := build.User(osmName), build.App(osmName)
	return slices.Concat(
		build.ClusterGrant("system:kubermatic-"+osmName, user,
			build.Allow("*", osmGroup, "operatingsystemprofiles operatingsystemconfigs"),
			build.Allow("get list watch patch update", machineGroup, "machinedeployments"),
			build.Allow(read, "apps", "deployments"),
			build.Allow(read, "", "secrets configmaps")),
		build.ClusterGrant("kubermatic:"+osmWebhook, build.User(osmWebhook),
			build.Allow(read, osmGroup, "operatingsystemprofiles"),
			build.Allow("create update get list watch", "coordination.k8s.io", "leases", osmName+"-leader-lock")),
		build.Labelled(labels, build.Grant(kubeSystem, osmName, user,
			build.Allow("create update get list", "", "configmaps"),
			build.Allow("create update get list", "", "secrets"),
			build.Allow("create patch", "", "events"),
			build.Allow("*", "coordination.k8s.io", "leases"))...),
		build.Grant(cloudInitNamespace, osmName, user, build.Allow("get list create delete update", "", "secrets")),
		objects{
			build.Role(metav1.NamespacePublic, osmName, build.Allow("get", "", "configmaps", clusterInfo)).Labels(labels),
			build.RoleBinding(metav1.NamespacePublic, osmName, osmName, user),
			build.Role(metav1.NamespaceDefault, osmName, endpoints).Labels(labels),
			build.RoleBinding(metav1.NamespaceDefault, osmName, osmName, user),
		},
	)
})

// cloudInit lets a new machine fetch its configuration.
func cloudInit(c *input.Cluster) objects {
	return slices.Concat(objects{namespace(c, cloudInitNamespace, privileged)}, cloudInitConstants())
}

var cloudInitConstants = sync.OnceValue(func() objects {
	const getter = "cloud-init-getter"
	return append(build.Grant(cloudInitNamespace, getter, build.Account("", getter), build.Allow("get list", "", "secrets")),
		defaultAccount(cloudInitNamespace),
		build.ServiceAccount(cloudInitNamespace, getter),
		build.TokenSecret(cloudInitNamespace, getter+"-token", getter))
})

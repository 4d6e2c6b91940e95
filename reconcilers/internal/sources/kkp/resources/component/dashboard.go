package component

import (
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/kkp/resources/build"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/kkp/resources/input"
)

const (
	dashboardNamespace = "kubernetes-dashboard"
	dashboardRole      = "system:kubernetes-dashboard"
	dashboardKeys      = "kubernetes-dashboard-key-holder"
	dashboardCSRF      = "kubernetes-dashboard-csrf"
	scraper            = "dashboard-metrics-scraper"
	scraperPort        = 8000
)

// dashboard serves the Kubernetes dashboard, which itself runs on the seed.
func dashboard(c *input.Cluster) objects {
	if on := c.Spec.KubernetesDashboard; on != nil && !on.Enabled {
		return slices.Concat(
			build.AllUnwanted(dashboardNamespace, scraper, plan.Deployment, plan.Service, plan.ServiceAccount),
			build.AllUnwanted("", "system:"+scraper, plan.ClusterRole, plan.ClusterRoleBinding),
			build.AllUnwanted(dashboardNamespace, dashboardRole, plan.Role, plan.RoleBinding),
			objects{
				build.Unwanted(plan.Secret, dashboardNamespace, dashboardKeys),
				build.Unwanted(plan.Secret, dashboardNamespace, dashboardCSRF),
				build.Unwanted(plan.Namespace, "", dashboardNamespace),
			})
	}
	return slices.Concat(dashboardConstants(), objects{
		namespace(c, dashboardNamespace, baseline),
		scraperDeployment(c),
		build.Service(dashboardNamespace, scraper, corev1.ServiceSpec{
			Selector:       build.App(scraper),
			Ports:          build.TCPService("", scraperPort, intstr.FromInt32(scraperPort)),
			IPFamilyPolicy: ipFamilyPolicy(c),
		}).Labels(build.App(scraper)),
	})
}

var dashboardConstants = sync.OnceValue(func() objects {
	ofDashboard := append(build.Grant(dashboardNamespace, dashboardRole, build.User("kubermatic:kubernetes-dashboard"),
		build.Allow("get update delete", "", "secrets", dashboardKeys, dashboardCSRF),
		build.Allow("get update", "", "configmaps", "kubernetes-dashboard-settings"),
		build.Allow("proxy", "", "services", scraper),
		build.Allow("get", "", "services/proxy", scraper, "http:"+scraper)),
		// The dashboard fills these in.
		build.Secret(dashboardNamespace, dashboardKeys),
		build.Secret(dashboardNamespace, dashboardCSRF))
	ofScraper := append(build.ClusterGrant("system:"+scraper, build.Account(dashboardNamespace, scraper),
		build.Allow(read, metricsGroup, "pods nodes")),
		build.ServiceAccount(dashboardNamespace, scraper))
	return slices.Concat(
		build.Labelled(build.App(dashboardNamespace), ofDashboard...),
		build.Labelled(build.App(scraper), ofScraper...),
		objects{defaultAccount(dashboardNamespace)})
})

func scraperDeployment(c *input.Cluster) *build.Object {
	security := build.Unprivileged(1001, new(int64(2001)))
	if !c.Release.HardenedScraper {
		security.RunAsNonRoot, security.Capabilities = nil, nil
	}
	return build.Deployment(build.Workload{
		Namespace: dashboardNamespace, Name: scraper, History: c.Release.History,
		PodLabels:      build.App(scraper),
		PodAnnotations: build.Evictable("tmp-volume"),
		Pod: corev1.PodSpec{
			ServiceAccountName: scraper,
			Containers: []corev1.Container{{
				Name:            scraper,
				Image:           c.Image("docker.io/kubernetesui/metrics-scraper:v1.0.8"),
				Command:         []string{"/metrics-sidecar"},
				Ports:           []corev1.ContainerPort{build.TCP("", scraperPort)},
				Resources:       build.Between(build.Amount("50m", "32Mi"), build.Amount("100m", "64Mi")),
				SecurityContext: security,
				VolumeMounts:    []corev1.VolumeMount{{Name: "tmp-volume", MountPath: "/tmp"}},
			}},
			Volumes: []corev1.Volume{build.EmptyVolume("tmp-volume")},
		},
	}, 2).AddLabels(build.App(scraper)).Resizable(nil)
}

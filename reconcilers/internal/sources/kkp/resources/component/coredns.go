package component

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/providers/kkp/api"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/kkp/resources/build"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/kkp/resources/input"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/kkp/resources/text"
)

const (
	coreDNSName    = "coredns"
	kubeDNS        = "kube-dns"
	corefile       = "Corefile"
	clusterService = "kubernetes.io/cluster-service"
	dnsPort        = 53
	dnsMetricsPort = 9153
)

func coreDNS(c *input.Cluster) objects {
	port := func(name string, protocol corev1.Protocol) corev1.ServicePort {
		return corev1.ServicePort{Name: name, Protocol: protocol, Port: dnsPort, TargetPort: intstr.FromInt32(dnsPort)}
	}
	return slices.Concat(coreDNSConstants(), objects{
		coreDNSDeployment(c),
		build.Service(kubeSystem, kubeDNS, corev1.ServiceSpec{
			ClusterIP: c.DNSClusterIP,
			Selector:  build.App(coreDNSName),
			Ports:     []corev1.ServicePort{port("dns-tcp", corev1.ProtocolTCP), port("dns", corev1.ProtocolUDP)},
		}).Labels(build.Labels{"app": coreDNSName, nameLabel: "KubeDNS", clusterService: "true"}),
	},
		// KKP puts Gatekeeper's budget in the place of this one.
		when(!c.OPA, build.Budget(kubeSystem, coreDNSName, build.App(coreDNSName))))
}

var coreDNSConstants = sync.OnceValue(func() objects {
	config := text.Directives(serverBlock(".",
		"errors",
		"health",
		"kubernetes cluster.local in-addr.arpa ip6.arpa {", "  pods insecure", "  fallthrough in-addr.arpa ip6.arpa", "}",
		fmt.Sprint("prometheus :", dnsMetricsPort),
		"forward . /etc/resolv.conf",
		"cache 30",
		"loop",
		"reload",
		"loadbalance"))
	return append(build.ClusterGrant("system:coredns", build.Account(kubeSystem, coreDNSName),
		build.Allow("list watch", discoveryv1.GroupName, "endpointslices"),
		build.Allow("list watch", "", "endpoints services pods namespaces")),
		build.ServiceAccount(kubeSystem, coreDNSName),
		build.ConfigMap(kubeSystem, coreDNSName, nil).Text(corefile, config).Labels(build.App(kubeDNS)))
})

// serverBlock is the part of a Corefile that serves one zone.
func serverBlock(zone string, lines ...string) string {
	return fmt.Sprintf("%s:%d {\n  %s\n}", zone, dnsPort, strings.Join(lines, "\n  "))
}

func dnsPorts(metrics int32) []corev1.ContainerPort {
	return []corev1.ContainerPort{
		build.TCP("dns-tcp", dnsPort),
		{Name: "dns", ContainerPort: dnsPort, Protocol: corev1.ProtocolUDP},
		build.TCP("metrics", metrics),
	}
}

func coreDNSDeployment(c *input.Cluster) *build.Object {
	override := cmp.Or(c.Spec.ComponentsOverride.CoreDNS, &api.Override{})
	health := intstr.FromInt32(8080)
	deployment := build.Deployment(build.Workload{
		Namespace: kubeSystem, Name: coreDNSName, History: c.Release.History, MaxUnavailable: new(intstr.FromInt32(1)),
		PodLabels:      build.Labels{"app": coreDNSName, nameLabel: kubeDNS},
		PodAnnotations: build.Evictable("tmp"),
		Pod: corev1.PodSpec{
			ServiceAccountName: coreDNSName,
			PriorityClassName:  critical,
			DNSPolicy:          corev1.DNSDefault,
			Affinity:           build.Apart(coreDNSName),
			Tolerations:        override.Tolerations,
			Containers: []corev1.Container{{
				Name:            coreDNSName,
				Image:           c.Image("registry.k8s.io/coredns/coredns:v1.10.1"),
				Args:            []string{"-conf", "/etc/coredns/" + corefile},
				Ports:           dnsPorts(dnsMetricsPort),
				Resources:       build.Between(build.Amount("50m", "32Mi"), build.Amount("100m", "64Mi")),
				LivenessProbe:   build.Probe{Port: health, Delay: 60, Timeout: 5, Failures: 5}.Get("/health"),
				ReadinessProbe:  build.Probe{Port: health}.Get("/health"),
				SecurityContext: build.Confined(build.Only("all", "NET_BIND_SERVICE")),
				VolumeMounts: []corev1.VolumeMount{
					{Name: "config-volume", MountPath: "/etc/coredns", ReadOnly: true},
					{Name: "tmp", MountPath: "/tmp"},
				},
			}},
			Volumes: []corev1.Volume{
				build.EmptyVolume("tmp"),
				build.ConfigMapVolume("config-volume", coreDNSName, corev1.KeyToPath{Key: corefile, Path: corefile}),
			},
		},
	}, c.CoreDNSReplicas)
	if c.Spec.ComponentsOverride.CoreDNS != nil {
		deployment.Whole(build.Tolerations)
	}
	// An older cluster has another selector, which cannot be changed.
	return deployment.Labels(build.App(coreDNSName)).Initial(build.Selector, build.PodLabels).Resizable(override.Resources, coreDNSName)
}

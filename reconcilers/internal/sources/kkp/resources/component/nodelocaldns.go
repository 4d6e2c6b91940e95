package component

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/kkp/resources/build"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/kkp/resources/input"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/kkp/resources/text"
)

const (
	nodeLocalName        = "node-local-dns"
	nodeLocalIP          = "169.254.20.10"
	nodeLocalHealthPort  = 8080
	nodeLocalMetricsPort = 9253
)

func nodeLocalDNS(c *input.Cluster) objects {
	if !c.NodeLocalDNS {
		return nil
	}
	addon := build.Labels{"addonmanager.kubernetes.io/mode": "Reconcile"}
	service := build.Merge(addon, build.Labels{clusterService: "true"})
	labels := build.Merge(service, build.App(nodeLocalName), build.Labels{nameLabel: nodeLocalName})
	return objects{
		build.ServiceAccount(kubeSystem, nodeLocalName).AddLabels(service),
		build.ConfigMap(kubeSystem, nodeLocalName, nil).Text(corefile, nodeLocalCorefile(c.DNSClusterIP)).AddLabels(addon),
		// An older cluster has other names in its labels, and in a selector that cannot be changed.
		build.DaemonSet(nodeLocalWorkload(c, labels)).AddLabels(labels).
			Initial(build.Selector, build.PodLabels, ".metadata.labels.app", `.metadata.labels["`+nameLabel+`"]`),
	}
}

func nodeLocalCorefile(clusterDNS string) text.Text {
	zone := func(name, cache, upstream string, extra ...string) string {
		return serverBlock(name, append([]string{
			"errors", "cache " + cache, "reload", "loop", "bind " + nodeLocalIP, "forward . " + upstream,
			fmt.Sprint("prometheus :", nodeLocalMetricsPort),
		}, extra...)...)
	}
	overTCP := clusterDNS + " {\n    force_tcp\n  }"
	return text.Directives(
		zone("cluster.local", "{\n    success 9984 30\n    denial 9984 5\n  }", overTCP, fmt.Sprint("health ", nodeLocalIP, ":", nodeLocalHealthPort)),
		zone("in-addr.arpa", "30", overTCP),
		zone("ip6.arpa", "30", overTCP),
		zone(".", "30", "/etc/resolv.conf"))
}

func nodeLocalWorkload(c *input.Cluster, labels build.Labels) build.Workload {
	ports := dnsPorts(c.Release.NodeLocalMetricsPort)
	for i := range ports {
		ports[i].HostPort = ports[i].ContainerPort
	}
	stubDomains := build.ConfigMapVolume("kube-dns-config", kubeDNS)
	stubDomains.ConfigMap.Optional = new(true)
	return build.Workload{
		Namespace: kubeSystem, Name: nodeLocalName, History: c.Release.History, MaxUnavailable: new(intstr.FromString("10%")),
		PodLabels: labels,
		Pod: corev1.PodSpec{
			ServiceAccountName:            nodeLocalName,
			PriorityClassName:             critical,
			HostNetwork:                   true,
			DNSPolicy:                     corev1.DNSDefault,
			TerminationGracePeriodSeconds: new(int64(0)),
			Tolerations:                   build.AnyTaint(),
			Containers: []corev1.Container{{
				Name:            "node-cache",
				Image:           c.Image("registry.k8s.io/dns/k8s-dns-node-cache:1.25.0"),
				Args:            []string{"-localip", nodeLocalIP, "-conf", "/etc/" + corefile},
				Ports:           ports,
				LivenessProbe:   build.Probe{Host: nodeLocalIP, Port: intstr.FromInt32(nodeLocalHealthPort), Delay: 60, Timeout: 5}.Get("/health"),
				SecurityContext: &corev1.SecurityContext{Privileged: new(true)},
				VolumeMounts: []corev1.VolumeMount{
					{Name: "xtables-lock", MountPath: "/run/xtables.lock"},
					{Name: "config-volume", MountPath: "/etc/coredns"},
					{Name: stubDomains.Name, MountPath: "/etc/kube-dns"},
				},
			}},
			Volumes: []corev1.Volume{
				build.HostVolume("xtables-lock", "/run/xtables.lock", corev1.HostPathFileOrCreate),
				build.ConfigMapVolume("config-volume", nodeLocalName, corev1.KeyToPath{Key: corefile, Path: corefile + ".base"}),
				stubDomains,
			},
		},
	}
}

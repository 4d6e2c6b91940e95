package component

import (
	"strconv"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/kkp/resources/build"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/kkp/resources/certs"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/kkp/resources/input"
)

const (
	metricsName  = "metrics-server"
	metricsGroup = "metrics.k8s.io"
	metricsCert  = "metrics-server-serving-cert"
	metricsPort  = 10250
)

// metricsServer runs in the cluster if konnectivity can reach it there, and
// otherwise on the seed.
func metricsServer(c *input.Cluster) objects {
	subject, server := build.User(metricsName), metricsOnSeed
	if c.Konnectivity {
		subject, server = build.Account(kubeSystem, metricsName), metricsInCluster
	}
	shared := append(build.ClusterGrant("system:"+metricsName, subject,
		build.Allow("get", "", "nodes/metrics"),
		build.Allow(read, "", "pods nodes")),
		build.RoleBinding(kubeSystem, metricsName+"-auth-reader", authReader, subject),
		build.APIService(build.AggregatedAPI{
			Group: metricsGroup, Version: "v1beta1", GroupPriority: 100, VersionPriority: 100,
			Service: build.ServiceName{Namespace: kubeSystem, Name: metricsName}, CABundle: c.CA.PEM,
		}))
	return append(build.Labelled(build.App(metricsName), shared...), server(c, subject)...)
}

func metricsOnSeed(c *input.Cluster, subject rbacv1.Subject) objects {
	return append(build.AllUnwanted(kubeSystem, metricsName, plan.Deployment, plan.ServiceAccount, plan.PodDisruptionBudget),
		build.Unwanted(plan.Secret, kubeSystem, metricsCert),
		build.ClusterRoleBinding(metricsName+"-auth-delegator", authDelegator, subject),
		build.ExternalService(kubeSystem, metricsName, c.SeedHost(metricsName)).Labels(build.App(metricsName)))
}

func metricsInCluster(c *input.Cluster, subject rbacv1.Subject) objects {
	labels := build.App(metricsName)
	return objects{
		build.ServiceAccount(kubeSystem, metricsName).Labels(labels),
		build.ClusterRoleBinding(metricsName+":"+authDelegator, authDelegator, subject),
		build.Certificate(kubeSystem, metricsCert, c.CA, certs.Server(metricsName+"."+kubeSystem+".svc"), servingLayout()),
		build.Deployment(metricsWorkload(c), 2).Labels(labels).Whole(build.PodLabels).Resizable(nil),
		build.Budget(kubeSystem, metricsName, labels).Whole(".spec"),
		build.Service(kubeSystem, metricsName, corev1.ServiceSpec{
			Type:           corev1.ServiceTypeClusterIP,
			Selector:       labels,
			Ports:          build.TCPService("https", 443, intstr.FromString("https")),
			IPFamilyPolicy: ipFamilyPolicy(c),
		}).Labels(labels),
	}
}

func metricsWorkload(c *input.Cluster) build.Workload {
	const certDir = "/etc/serving-cert"
	security := build.Unprivileged(1000, nil)
	security.SeccompProfile = build.DefaultSeccomp()
	return build.Workload{
		Namespace: kubeSystem, Name: metricsName, History: c.Release.History, MaxUnavailable: new(intstr.FromInt32(1)),
		PodLabels: build.App(metricsName),
		Pod: corev1.PodSpec{
			ServiceAccountName: metricsName,
			PriorityClassName:  critical,
			Affinity:           build.Apart(metricsName),
			Containers: []corev1.Container{{
				Name:    metricsName,
				Image:   c.Image("registry.k8s.io/metrics-server/metrics-server:v0.7.0"),
				Command: []string{"/metrics-server"},
				Args: []string{
					"--kubelet-insecure-tls",
					"--kubelet-use-node-status-port",
					"--secure-port", strconv.Itoa(metricsPort),
					"--metric-resolution", "15s",
					"--kubelet-preferred-address-types", "InternalIP,ExternalIP,Hostname",
					"--v", "1",
					"--tls-cert-file", certDir + "/serving.crt",
					"--tls-private-key-file", certDir + "/serving.key",
				},
				Ports:           []corev1.ContainerPort{build.TCP("https", metricsPort)},
				Resources:       build.Between(build.Amount("100m", "200Mi"), build.Amount("1", "512Mi")),
				LivenessProbe:   build.Probe{Scheme: corev1.URISchemeHTTPS, Port: intstr.FromString("https")}.Get("/livez"),
				SecurityContext: security,
				VolumeMounts:    []corev1.VolumeMount{{Name: metricsCert, MountPath: certDir, ReadOnly: true}},
			}},
			Volumes: []corev1.Volume{build.SecretVolume(metricsCert, metricsCert, build.Readable)},
		},
	}
}

package component

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/kkp/resources/build"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/kkp/resources/certs"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/kkp/resources/input"
)

const (
	mlaCertDir   = "/etc/ssl/mla"
	grafanaAgent = "grafana-agent"
	grafanaImage = "docker.io/grafana/agent:v0.29.0"
)

func mlaLabel() build.Labels { return build.Labels{"app.kubernetes.io/component": "mla"} }

// mla is the agents that send metrics and logs to the seed.
func mla(c *input.Cluster) objects {
	agents := slices.Concat(monitoring(c), logging(c))
	if !c.Monitoring && !c.Logging {
		return append(agents, build.Unwanted(plan.Namespace, "", input.MLANamespace))
	}
	return append(agents, namespace(c, input.MLANamespace, privileged).AddLabels(mlaLabel()), defaultAccount(input.MLANamespace))
}

// An mlaAgent names the objects of one agent.
type mlaAgent struct {
	name, certificates string
	workload, config   plan.Kind
}

func (a mlaAgent) role() string { return "system:mla:" + a.name }

func (a mlaAgent) unwanted() objects {
	return slices.Concat(
		build.AllUnwanted(input.MLANamespace, a.name, a.workload, a.config, plan.ServiceAccount),
		build.AllUnwanted("", a.role(), plan.ClusterRole, plan.ClusterRoleBinding),
		objects{build.Unwanted(plan.Secret, input.MLANamespace, a.certificates)})
}

// identity is who the agent is to the cluster and to the gateway. It may read
// the core resources given, and what the extra rules allow.
func (a mlaAgent) identity(c *input.Cluster, commonName, resources string, extra ...rbacv1.PolicyRule) objects {
	rules := slices.Concat(
		[]rbacv1.PolicyRule{build.Allow(read, "", resources)},
		when(c.Release.EndpointSlices, build.Allow(read, discoveryv1.GroupName, "endpointslices")),
		extra,
		[]rbacv1.PolicyRule{build.AllowURL("/metrics")})
	access := append(build.ClusterGrant(a.role(), build.Account(input.MLANamespace, a.name), rules...),
		build.ServiceAccount(input.MLANamespace, a.name))
	return append(build.Labelled(build.App(a.name), access...),
		build.Certificate(input.MLANamespace, a.certificates, c.MLACA, certs.Client(commonName), clientLayout()))
}

func (a mlaAgent) running(c *input.Cluster, pod corev1.PodSpec) build.Workload {
	pod.ServiceAccountName = a.name
	return build.Workload{
		Namespace: input.MLANamespace, Name: a.name, History: c.Release.History, Pod: pod,
		PodLabels: build.Merge(mlaLabel(), build.Labels{nameLabel: a.name, "app.kubernetes.io/instance": a.name}),
	}
}

// reloader tells the agent on a port when its configuration changes.
func reloader(c *input.Cluster, config corev1.VolumeMount, file string, port int32) corev1.Container {
	return corev1.Container{
		Name:            "prometheus-config-reloader",
		Image:           c.Image("quay.io/prometheus-operator/prometheus-config-reloader:v0.60.1"),
		ImagePullPolicy: corev1.PullAlways,
		Args: []string{
			"--listen-address=:8080",
			"--watch-interval=10s",
			"--config-file=" + config.MountPath + "/" + file,
			fmt.Sprintf("--reload-url=http://localhost:%d/-/reload", port),
		},
		Env:          []corev1.EnvVar{build.FieldEnv("POD_NAME", "metadata.name"), hostnameEnv(), {Name: "SHARD", Value: "0"}},
		Resources:    build.Between(build.Amount("10m", "10Mi"), build.Amount("100m", "100Mi")),
		VolumeMounts: []corev1.VolumeMount{config},
	}
}

func hostnameEnv() corev1.EnvVar { return build.FieldEnv("HOSTNAME", "spec.nodeName") }

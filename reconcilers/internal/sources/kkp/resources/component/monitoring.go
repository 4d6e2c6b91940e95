package component

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/providers/kkp/api"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/kkp/resources/build"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/kkp/resources/input"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/kkp/resources/text"
)

const agentConfigFile = "agent.yaml"

func monitoring(c *input.Cluster) objects {
	agent := mlaAgent{"mla-monitoring-agent", "monitoring-agent-certificates", plan.Deployment, plan.ConfigMap}
	if !c.Monitoring {
		return agent.unwanted()
	}
	predecessor := mlaAgent{"prometheus", "prometheus-certificates", plan.Deployment, plan.ConfigMap}
	spec := cmp.Or(c.Spec.MLA, &api.MLA{})
	workload := agent.running(c, monitoringPod(c, agent))
	workload.PodAnnotations = build.Evictable("storage-volume")
	return slices.Concat(
		predecessor.unwanted(),
		agent.identity(c, grafanaAgent, "endpoints nodes nodes/proxy node/metrics pods services ingresses configmaps",
			build.Allow(read, "extensions networking.k8s.io", "ingresses ingresses/status")),
		build.Labelled(build.App(agent.name),
			build.ConfigMap(input.MLANamespace, agent.name, nil).Template(agentConfigFile, monitoringConfig(c)).Unless(c.ScrapeJobs.Err),
			build.Deployment(workload, *cmp.Or(spec.MonitoringReplicas, new(int32(2)))).Resizable(spec.MonitoringResources, grafanaAgent)))
}

func monitoringConfig(c *input.Cluster) text.Template {
	config := text.Template{
		Lines: 257, Digest: "c24a6aa6a81262429cb44c26d35c7486",
		Parameters: map[string]string{"cluster:": c.ClusterName, "- url:": c.MLAGatewayURL + "/api/v1/push"},
	}
	const indent = "    "
	for _, job := range c.ScrapeJobs.Value {
		config.Blocks = append(config.Blocks, indent+strings.ReplaceAll(job, "\n", "\n"+indent)+"\n")
	}
	return config
}

func monitoringPod(c *input.Cluster, agent mlaAgent) corev1.PodSpec {
	const port = 9090
	nobody := new(int64(65534))
	config := corev1.VolumeMount{Name: "config-volume", MountPath: "/etc/config"}
	probe := build.Probe{Port: intstr.FromInt32(port), Delay: 30, Period: 5, Timeout: 4}
	return corev1.PodSpec{
		SecurityContext: &corev1.PodSecurityContext{RunAsUser: nobody, RunAsGroup: nobody, FSGroup: nobody, RunAsNonRoot: new(true)},
		Containers: []corev1.Container{{
			Name:            grafanaAgent,
			Image:           c.Image(grafanaImage),
			ImagePullPolicy: corev1.PullAlways,
			Args: []string{
				"--config.file=" + config.MountPath + "/" + agentConfigFile,
				fmt.Sprint("-server.http.address=0.0.0.0:", port),
				"-disable-reporting",
				"-metrics.wal-directory=/data/agent",
			},
			Ports:          []corev1.ContainerPort{build.TCP("", port)},
			Resources:      build.Between(build.Amount("100m", "256Mi"), build.Amount("1", "4Gi")),
			LivenessProbe:  probe.Get("/-/healthy"),
			ReadinessProbe: probe.Get("/-/ready"),
			VolumeMounts:   []corev1.VolumeMount{config, {Name: "certificates", MountPath: mlaCertDir}, {Name: "storage-volume", MountPath: "/data"}},
		}, reloader(c, config, agentConfigFile, port)},
		Volumes: []corev1.Volume{
			build.ConfigMapVolume(config.Name, agent.name),
			build.SecretVolume("certificates", agent.certificates, build.Private),
			build.EmptyVolume("storage-volume"),
		},
	}
}

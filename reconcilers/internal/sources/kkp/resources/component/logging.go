package component

import (
	"cmp"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/providers/kkp/api"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/kkp/resources/build"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/kkp/resources/input"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/kkp/resources/text"
)

// A collector is the program that reads the logs on a node.
type collector struct {
	name, image string
	args        []string
	port        int32
	dir, file   string
	config      text.Template
	// scratch gives it a /tmp.
	scratch bool
}

func logCollector(c *input.Cluster) collector {
	url := c.MLAGatewayURL + "/loki/api/v1/push"
	if !c.Release.Alloy {
		return collector{
			name: grafanaAgent, image: grafanaImage, port: 3101, dir: "/etc/agent", file: agentConfigFile,
			args:   []string{"-config.file=/etc/agent/agent.yaml", "-server.http.address=0.0.0.0:3101", "-disable-reporting"},
			config: text.Template{Lines: 272, Digest: "cadcd043ee83d0ed194c4c960fae4b4a", Parameters: map[string]string{"- url:": url}},
		}
	}
	return collector{
		name: "grafana-alloy", image: "docker.io/grafana/alloy:v1.9.2", port: 12345, dir: "/etc/alloy", file: "config.alloy", scratch: true,
		args: []string{
			"run", "/etc/alloy/config.alloy", "--server.http.listen-addr=0.0.0.0:12345",
			"--storage.path=/tmp/alloy", "--stability.level=generally-available",
		},
		config: text.Template{Lines: 317, Digest: "ba13b8fffcd03bff08077a12cc53219e", Parameters: map[string]string{"url =": strconv.Quote(url)}},
	}
}

func logging(c *input.Cluster) objects {
	agent := mlaAgent{"mla-logging-agent", "logging-agent-certificates", plan.DaemonSet, plan.Secret}
	if !c.Logging {
		return agent.unwanted()
	}
	predecessor := mlaAgent{"promtail", "promtail-certificates", plan.DaemonSet, plan.Secret}
	program := logCollector(c)
	return slices.Concat(
		predecessor.unwanted(),
		agent.identity(c, "logging-agent", "endpoints nodes nodes/proxy pods services events"),
		build.Labelled(build.App(agent.name),
			build.Secret(input.MLANamespace, agent.name).Template(program.file, program.config),
			build.DaemonSet(agent.running(c, loggingPod(c, agent, &program))).Whole(build.PodLabels).
				Resizable(cmp.Or(c.Spec.MLA, &api.MLA{}).LoggingResources, program.name)))
}

func loggingPod(c *input.Cluster, agent mlaAgent, program *collector) corev1.PodSpec {
	config := corev1.VolumeMount{Name: "config", MountPath: program.dir}
	fromHost := []corev1.VolumeMount{
		{Name: "run", MountPath: "/run/" + program.name},
		{Name: "containers", MountPath: "/var/lib/docker/containers", ReadOnly: true},
		{Name: "pods", MountPath: "/var/log/pods", ReadOnly: true},
	}
	volumes := []corev1.Volume{
		build.SecretVolume(config.Name, agent.name, build.Readable),
		build.SecretVolume("certificates", agent.certificates, build.Private),
	}
	for _, mount := range fromHost {
		volumes = append(volumes, build.HostVolume(mount.Name, mount.MountPath, corev1.HostPathUnset))
	}
	var tolerations []corev1.Toleration
	for _, role := range []string{"master", "control-plane"} {
		tolerations = append(tolerations, corev1.Toleration{
			Key: "node-role.kubernetes.io/" + role, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoSchedule,
		})
	}
	const portName = "http-metrics"
	return corev1.PodSpec{
		SecurityContext: &corev1.PodSecurityContext{RunAsUser: new(int64(0)), RunAsGroup: new(int64(0))},
		Tolerations:     append(tolerations, build.AnyTaint()...),
		Containers: []corev1.Container{{
			Name:            program.name,
			Image:           c.Image(program.image),
			ImagePullPolicy: corev1.PullAlways,
			Args:            program.args,
			Env:             []corev1.EnvVar{hostnameEnv()},
			Ports:           []corev1.ContainerPort{build.TCP(portName, program.port)},
			Resources:       build.Between(build.Amount("50m", "64Mi"), build.Amount("200m", "128Mi")),
			ReadinessProbe:  build.Probe{Port: intstr.FromString(portName), Delay: 10, Failures: 5}.Get("/-/ready"),
			SecurityContext: build.Confined(build.Only("all")),
			VolumeMounts: slices.Concat([]corev1.VolumeMount{config, {Name: "certificates", MountPath: mlaCertDir}}, fromHost,
				when(program.scratch, corev1.VolumeMount{Name: "tmp", MountPath: "/tmp"})),
		}, reloader(c, config, program.file, program.port)},
		Volumes: append(volumes, when(program.scratch, build.EmptyVolume("tmp"))...),
	}
}

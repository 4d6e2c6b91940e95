package component

import (
	"crypto/sha1"
	"encoding/hex"
	"strconv"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/kkp/resources/build"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/kkp/resources/input"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/kkp/resources/text"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

const addressContainer = "assign-address"

// envoyAgent tunnels from each node to the control plane.
func envoyAgent(c *input.Cluster) objects {
	if c.TunnelingAgentIP == "" {
		return nil
	}
	config := envoyConfig(c)
	checksum, mayRunDamaged := envoyChecksum(c.Envoy.Value, config)
	configMap := build.ConfigMap(kubeSystem, input.EnvoyAgent, nil).Text(input.EnvoyKey, config).Warn(func(*plan.Live) []report.Warning {
		return when(mayRunDamaged, report.Warning{ID: "EnvoyNotRestarted", Message: "repairing ConfigMap kube-system/" + input.EnvoyAgent +
			" restarts no pod of the envoy agent; one that started since the damage may hold the bad configuration, and can be deleted"})
	})
	overridden := when(c.Release.EnvoyOverride, input.EnvoyAgent, addressContainer)
	return build.Labelled(build.App(input.EnvoyAgent), configMap,
		build.DaemonSet(envoyWorkload(c, checksum)).Whole(build.PodTemplate).
			Resizable(c.Spec.ComponentsOverride.EnvoyAgent.Resources, overridden...).Unless(c.Envoy.Err))
}

// envoyChecksum changes only where the pods have to restart, since that cuts
// every node's tunnel. They read their configuration once, so after damage they
// still run the good one, and have the checksum that KKP will work out again.
func envoyChecksum(agent input.Envoy, config text.Text) (checksum string, mayRunDamaged bool) {
	sum := func(text string) string {
		digest := sha1.Sum([]byte(text)) //nolint:gosec // KKP's choice, and no protection
		return hex.EncodeToString(digest[:])
	}
	stored := agent.ConfigMap.Text("data", input.EnvoyKey)
	found, wanted := stored, config.Over(stored)
	if agent.ConfigMap != nil && agent.ConfigMap.Before != nil {
		found = agent.ConfigMap.Before.Text("data", input.EnvoyKey)
	}
	switch {
	case agent.Checksum == "":
	case wanted == stored && !config.IsOurSpelling(stored):
		// KKP has written it, and takes the checksum of just these bytes.
	case agent.Checksum == sum(found) && config.Over(found) != found:
		// The pods were started for the wrong text, so the settings have changed.
	default:
		return agent.Checksum, wanted != stored
	}
	return sum(wanted), false
}

func envoyWorkload(c *input.Cluster, checksum string) build.Workload {
	const configPath = "/etc/envoy/" + input.EnvoyKey
	manageInterface := func(name, mode string) corev1.Container {
		return corev1.Container{
			Name:            name,
			Image:           c.Image("quay.io/kubermatic/network-interface-manager:" + c.Tag),
			Args:            []string{"-mode", mode, "-if", "envoyagent", "-addr", c.TunnelingAgentIP},
			SecurityContext: &corev1.SecurityContext{Capabilities: build.Only("all", "NET_ADMIN")},
		}
	}
	return build.Workload{
		Namespace: kubeSystem, Name: input.EnvoyAgent, History: c.Release.History,
		PodLabels: build.Labels{"app": input.EnvoyAgent, nameLabel: input.EnvoyAgent},
		PodAnnotations: build.Labels{
			input.EnvoyChecksum:    checksum,
			"prometheus.io/scrape": "true",
			"prometheus.io/port":   strconv.Itoa(input.EnvoyStatsPort),
			"prometheus.io/path":   "/stats/prometheus",
		},
		Pod: corev1.PodSpec{
			PriorityClassName:             critical,
			HostNetwork:                   true,
			DNSPolicy:                     corev1.DNSClusterFirst,
			RestartPolicy:                 corev1.RestartPolicyAlways,
			SchedulerName:                 corev1.DefaultSchedulerName,
			TerminationGracePeriodSeconds: new(int64(corev1.DefaultTerminationGracePeriodSeconds)),
			Tolerations:                   build.AnyTaint(),
			InitContainers:                []corev1.Container{manageInterface("create-dummy-interface", "init")},
			Containers: []corev1.Container{{
				Name:            input.EnvoyAgent,
				Image:           c.Image("docker.io/envoyproxy/envoy:" + c.Release.EnvoyTag),
				Args:            []string{"--config-path", c.Release.EnvoyConfigArgument, "--use-dynamic-base-id"},
				Resources:       build.Between(build.Amount("100m", "64Mi"), build.Amount("1", "512Mi")),
				SecurityContext: &corev1.SecurityContext{Capabilities: build.Only("all", "CHOWN", "SETGID", "SETUID", "NET_BIND_SERVICE")},
				VolumeMounts:    []corev1.VolumeMount{{Name: "config-volume", MountPath: configPath, SubPath: input.EnvoyKey}},
			}, manageInterface(addressContainer, "probe")},
			Volumes: []corev1.Volume{build.ConfigMapVolume("config-volume", input.EnvoyAgent)},
		},
	}
}

const (
	envoyStats     = "service_stats"
	envoyUpstream  = "proxy_cluster"
	envoyAdminIP   = "127.0.0.1"
	envoyAdminPort = 9902
)

func envoyConfig(c *input.Cluster) text.Text {
	tunnel := func(name string, port int, target string) text.Map {
		return envoyListener(name, c.TunnelingAgentIP, port, "tcp", envoyTyped("filters.network.tcp_proxy.v3.TcpProxy", text.Map{
			"stat_prefix": "tcp_stats", "cluster": envoyUpstream, "tunneling_config": text.Map{"hostname": target},
		}))
	}
	listeners := []text.Map{envoyStatsListener(), tunnel("listener_0", c.APIServerPort, c.SeedHost("apiserver-external")+":443")}
	if !c.Konnectivity {
		listeners = append(listeners, tunnel("listener_1", c.OpenVPNPort, c.SeedHost("openvpn-server")+":1194"))
	}

	http2 := text.Map{}
	if c.Release.EnvoyKeepalive {
		http2["connection_keepalive"] = text.Map{"interval": "30s", "timeout": "5s"}
	}
	const options = "upstreams.http.v3.HttpProtocolOptions"
	upstream := envoyCluster(envoyUpstream, "LOGICAL_DNS", "5s", c.Host(), 8088)
	upstream["typed_extension_protocol_options"] = text.Map{
		"envoy.extensions." + options: envoyTyped(options, text.Map{"explicit_http_config": text.Map{"http2_protocol_options": http2}}),
	}
	return text.YAML(text.Map{
		"admin": text.Map{"access_log_path": "/dev/stdout", "address": envoySocket(envoyAdminIP, envoyAdminPort)},
		"static_resources": text.Map{
			"listeners": listeners,
			"clusters":  []text.Map{upstream, envoyCluster(envoyStats, "STATIC", "0.1s", envoyAdminIP, envoyAdminPort)},
		},
	})
}

func envoyStatsListener() text.Map {
	route := text.Map{"match": text.Map{"prefix": "/stats"}, "route": text.Map{"cluster": envoyStats}}
	return envoyListener(envoyStats, "0.0.0.0", input.EnvoyStatsPort, "envoy.filters.network.http_connection_manager",
		envoyTyped("filters.network.http_connection_manager.v3.HttpConnectionManager", text.Map{
			"stat_prefix": envoyStats,
			"route_config": text.Map{
				"name":          "local_route",
				"virtual_hosts": []text.Map{{"name": "stats_backend", "domains": []string{"*"}, "routes": []text.Map{route}}},
			},
			"http_filters": []text.Map{{"name": "envoy.filters.http.router", "typed_config": envoyTyped("filters.http.router.v3.Router", text.Map{})}},
		}))
}

func envoyListener(name, address string, port int, filter string, config text.Map) text.Map {
	return text.Map{
		"name":          name,
		"address":       envoySocket(address, port),
		"filter_chains": []text.Map{{"filters": []text.Map{{"name": filter, "typed_config": config}}}},
	}
}

func envoyCluster(name, discovery, timeout, host string, port int) text.Map {
	endpoint := text.Map{"endpoint": text.Map{"address": text.Map{"socket_address": text.Map{"address": host, "port_value": port}}}}
	return text.Map{
		"name": name, "type": discovery, "connect_timeout": timeout,
		"load_assignment": text.Map{"cluster_name": name, "endpoints": []text.Map{{"lb_endpoints": []text.Map{endpoint}}}},
	}
}

func envoySocket(address string, port int) text.Map {
	return text.Map{"socket_address": text.Map{"protocol": "TCP", "address": address, "port_value": port}}
}

func envoyTyped(extension string, config text.Map) text.Map {
	config["@type"] = "type.googleapis.com/envoy.extensions." + extension
	return config
}

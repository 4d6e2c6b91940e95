package component

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/providers/kkp/api"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/kkp/resources/build"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/kkp/resources/input"
)

const (
	konnectivityAgent      = "konnectivity-agent"
	konnectivityAccount    = "system-konnectivity-agent"
	konnectivityServer     = "system:konnectivity-server"
	konnectivityToken      = konnectivityAccount + "-token"
	konnectivityTokenDir   = "/var/run/secrets/tokens" //nolint:gosec // a path
	konnectivityHealthPort = 8134
)

func konnectivity(c *input.Cluster) objects {
	if !c.Konnectivity {
		return append(build.AllUnwanted(kubeSystem, konnectivityAgent, plan.Deployment, plan.PodDisruptionBudget),
			build.Unwanted(plan.ServiceAccount, kubeSystem, konnectivityAccount),
			// KKP means the ClusterRoleBinding, which therefore stays.
			build.Unwanted(plan.RoleBinding, kubeSystem, konnectivityServer))
	}
	labels := build.App(konnectivityAgent)
	agent := build.Deployment(konnectivityWorkload(c), 2).Whole(build.PodLabels).
		Resizable(c.Spec.ComponentsOverride.KonnectivityProxy.Resources, konnectivityAgent)
	if c.Release.KonnectivitySpread {
		agent.Adjust(func(body plan.Body, _ *plan.Live, _ plan.Minter) error {
			if !slices.ContainsFunc(c.Nodes.Value, func(node *plan.Live) bool { return node.Field("metadata", "labels", api.ZoneLabel) != nil }) {
				return c.Nodes.Err
			}
			var err error
			build.Child(body, "spec", "template", "spec")["affinity"], err = plan.BodyOf(c.Spec.ComponentsOverride.KonnectivityProxy.AntiAffinity(labels, true))
			return err
		})
	}
	return objects{
		build.ServiceAccount(kubeSystem, konnectivityAccount).Labels(labels),
		build.ClusterRoleBinding(konnectivityServer, authDelegator, build.User(konnectivityServer)).Labels(labels),
		build.Budget(kubeSystem, konnectivityAgent, labels).Whole(".spec"),
		agent,
	}
}

func konnectivityWorkload(c *input.Cluster) build.Workload {
	affinity := build.Apart(konnectivityAgent)
	if c.Release.KonnectivitySpread {
		affinity = c.Spec.ComponentsOverride.KonnectivityProxy.AntiAffinity(build.App(konnectivityAgent), false)
	}
	tag := cmp.Or(c.Release.KonnectivityTags[c.KubernetesMinor], c.Release.KonnectivityTag)
	token := &corev1.ServiceAccountTokenProjection{Audience: konnectivityServer, Path: konnectivityToken, ExpirationSeconds: new(int64(3600))}
	return build.Workload{
		Namespace: kubeSystem, Name: konnectivityAgent, History: c.Release.History, MaxUnavailable: new(intstr.FromInt32(1)),
		PodLabels: build.App(konnectivityAgent),
		Pod: corev1.PodSpec{
			ServiceAccountName: konnectivityAccount,
			PriorityClassName:  critical,
			Affinity:           affinity,
			Containers: []corev1.Container{{
				Name:          konnectivityAgent,
				Image:         c.Image("registry.k8s.io/kas-network-proxy/proxy-agent:" + tag),
				Command:       []string{"/proxy-agent"},
				Args:          konnectivityArgs(c),
				Resources:     build.Between(build.Amount("10m", "10Mi"), build.Amount("2", "100Mi")),
				LivenessProbe: build.Probe{Port: intstr.FromInt32(konnectivityHealthPort), Delay: 15, Timeout: 15}.Get("/healthz"),
				VolumeMounts:  []corev1.VolumeMount{{Name: konnectivityToken, MountPath: konnectivityTokenDir}},
			}},
			Volumes: []corev1.Volume{{Name: konnectivityToken, VolumeSource: corev1.VolumeSource{Projected: &corev1.ProjectedVolumeSource{
				DefaultMode: new(build.Readable),
				Sources:     []corev1.VolumeProjection{{ServiceAccountToken: token}},
			}}}},
		},
	}
}

func konnectivityArgs(c *input.Cluster) []string {
	const channel = "--xfr-channel-size"
	extra := c.Spec.ComponentsOverride.KonnectivityProxy.Args
	sized := slices.ContainsFunc(extra, func(arg string) bool { return strings.HasPrefix(arg, channel) })
	return slices.Concat([]string{
		"--logtostderr=true",
		"-v=3",
		"--sync-forever=true",
		"--ca-cert=/var/run/secrets/kubernetes.io/serviceaccount/ca.crt",
		"--proxy-server-host=" + c.KonnectivityHost,
		"--proxy-server-port=" + strconv.Itoa(c.KonnectivityPort),
		"--admin-server-port=8133",
		"--health-server-port=" + strconv.Itoa(konnectivityHealthPort),
		"--service-account-token-path=" + konnectivityTokenDir + "/" + konnectivityToken,
		"--keepalive-time=" + c.KonnectivityKeepalive,
	}, when(c.Release.KonnectivityChannel && !sized, channel+"=150"), extra)
}

package component

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/providers/kkp/api"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/kkp/resources/build"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/kkp/resources/input"
)

const sshAgentName = "user-ssh-keys-agent"

func sshAgent(c *input.Cluster) objects {
	account := build.ServiceAccount(kubeSystem, sshAgentName)
	if !c.SSHAgent {
		return objects{account}
	}
	agent := build.Workload{
		Namespace: kubeSystem, Name: sshAgentName, History: c.Release.History, MaxUnavailable: new(intstr.FromInt32(1)),
		PodLabels: build.App(sshAgentName),
		Pod: corev1.PodSpec{
			ServiceAccountName: sshAgentName,
			Tolerations:        build.AnyTaint(),
			Containers: []corev1.Container{{
				Name:            sshAgentName,
				Image:           c.Image("quay.io/kubermatic/" + sshAgentName + ":" + c.Tag),
				ImagePullPolicy: corev1.PullAlways,
				Command:         []string{"/usr/local/bin/" + sshAgentName},
				VolumeMounts:    []corev1.VolumeMount{{Name: "root", MountPath: "/root"}, {Name: "home", MountPath: "/home"}},
			}},
			Volumes: []corev1.Volume{
				build.HostVolume("root", "/root", corev1.HostPathDirectoryOrCreate),
				build.HostVolume("home", "/home", corev1.HostPathDirectoryOrCreate),
			},
		},
	}
	// An extra key would open every node.
	keys := build.CopiedSecret(kubeSystem, api.SSHKeysSecret, c.SSHKeys).Whole(".data")
	if c.SSHKeys == nil && c.KeysOnMaster {
		keys.Unverifiable("the seed has no Secret " + api.SSHKeysSecret + ", and only the master knows whether this key is revoked")
	}
	if c.KeysInDoubt {
		keys.NeverGrown()
	}
	return append(build.Grant(kubeSystem, sshAgentName, build.Account("", sshAgentName), build.Allow(read, "", "secrets", api.SSHKeysSecret)),
		account,
		build.DaemonSet(agent).Whole(build.PodLabels),
		keys)
}

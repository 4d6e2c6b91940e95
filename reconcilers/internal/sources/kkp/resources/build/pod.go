package build

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// Matching selects by labels.
func Matching(labels Labels) *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchLabels: labels}
}

// Amount is a quantity of CPU and of memory. An empty CPU is left out.
func Amount(cpu, memory string) corev1.ResourceList {
	list := corev1.ResourceList{corev1.ResourceMemory: resource.MustParse(memory)}
	if cpu != "" {
		list[corev1.ResourceCPU] = resource.MustParse(cpu)
	}
	return list
}

// Between requests one amount and limits to another.
func Between(requests, limits corev1.ResourceList) corev1.ResourceRequirements {
	return corev1.ResourceRequirements{Requests: requests, Limits: limits}
}

// TCP is a container's port.
func TCP(name string, port int32) corev1.ContainerPort {
	return corev1.ContainerPort{Name: name, ContainerPort: port, Protocol: corev1.ProtocolTCP}
}

// FieldEnv is a variable that holds a field of the pod.
func FieldEnv(name, path string) corev1.EnvVar {
	return corev1.EnvVar{Name: name, ValueFrom: &corev1.EnvVarSource{FieldRef: &corev1.ObjectFieldSelector{APIVersion: "v1", FieldPath: path}}}
}

// A Probe is an HTTP probe. Zero fields have Kubernetes' defaults; times are seconds.
type Probe struct {
	Scheme                           corev1.URIScheme
	Host                             string
	Port                             intstr.IntOrString
	Delay, Period, Timeout, Failures int32
}

// Get probes a path.
func (p Probe) Get(path string) *corev1.Probe {
	return &corev1.Probe{
		ProbeHandler: corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{
			Scheme: cmp.Or(p.Scheme, corev1.URISchemeHTTP), Host: p.Host, Port: p.Port, Path: path,
		}},
		InitialDelaySeconds: p.Delay,
		PeriodSeconds:       cmp.Or(p.Period, 10),
		TimeoutSeconds:      cmp.Or(p.Timeout, 1),
		FailureThreshold:    cmp.Or(p.Failures, 3),
		SuccessThreshold:    1,
	}
}

// DefaultSeccomp is the runtime's profile.
func DefaultSeccomp() *corev1.SeccompProfile {
	return &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault}
}

// Only drops all capabilities but these. KKP spells "all" in both cases, and
// the server tells them apart.
func Only(all corev1.Capability, kept ...corev1.Capability) *corev1.Capabilities {
	return &corev1.Capabilities{Drop: []corev1.Capability{all}, Add: kept}
}

// Confined is a container that can neither gain privileges nor write to its image.
func Confined(capabilities *corev1.Capabilities) *corev1.SecurityContext {
	return &corev1.SecurityContext{AllowPrivilegeEscalation: new(false), ReadOnlyRootFilesystem: new(true), Capabilities: capabilities}
}

// Unprivileged is a confined container of a user other than root.
func Unprivileged(user int64, group *int64) *corev1.SecurityContext {
	context := Confined(Only("ALL"))
	context.RunAsNonRoot, context.RunAsUser, context.RunAsGroup = new(true), &user, group
	return context
}

// AnyTaint lets a pod run on every node.
func AnyTaint() []corev1.Toleration {
	return []corev1.Toleration{
		{Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoSchedule},
		{Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoExecute},
	}
}

// Evictable lets the cluster autoscaler evict a pod in spite of a local volume.
func Evictable(volume string) Labels {
	return Labels{"cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes": volume}
}

// Apart mildly prefers to keep the pods of an app on different nodes.
func Apart(app string) *corev1.Affinity {
	return &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{
		PreferredDuringSchedulingIgnoredDuringExecution: []corev1.WeightedPodAffinityTerm{{
			Weight:          10,
			PodAffinityTerm: corev1.PodAffinityTerm{LabelSelector: Matching(App(app)), TopologyKey: corev1.LabelHostname},
		}},
	}}
}

// The modes of the files in a volume.
const (
	Readable int32 = 0o644
	Private  int32 = 0o400
)

// ConfigMapVolume holds the given keys of a ConfigMap, or all.
func ConfigMapVolume(name, configMap string, keys ...corev1.KeyToPath) corev1.Volume {
	return corev1.Volume{Name: name, VolumeSource: corev1.VolumeSource{ConfigMap: &corev1.ConfigMapVolumeSource{
		LocalObjectReference: corev1.LocalObjectReference{Name: configMap}, Items: keys, DefaultMode: new(Readable),
	}}}
}

// SecretVolume holds a Secret.
func SecretVolume(name, secret string, mode int32) corev1.Volume {
	return corev1.Volume{Name: name, VolumeSource: corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: secret, DefaultMode: &mode}}}
}

// HostVolume is a path on the node.
func HostVolume(name, path string, kind corev1.HostPathType) corev1.Volume {
	return corev1.Volume{Name: name, VolumeSource: corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: path, Type: &kind}}}
}

// EmptyVolume is scratch space.
func EmptyVolume(name string) corev1.Volume {
	return corev1.Volume{Name: name, VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}}
}

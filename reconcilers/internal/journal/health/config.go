package health

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// usesAny reports whether a workload's Pods use one of some ConfigMaps and Secrets.
func usesAny(workload plan.Ref, live *plan.Live, config map[plan.Ref]bool) bool {
	if live == nil || len(config) == 0 || workloads[groupKind(workload.Kind)] == nil {
		return false
	}
	if workload.Kind.Name != plan.Pod.Name {
		live = plan.NewLive(plan.MapAt(live.Object, "spec", "template"))
	}
	configMaps, secrets := configOf(&decodePod(live).Spec)
	isAmong := func(kind plan.Kind) func(string) bool {
		return func(name string) bool { return config[kind.On(workload.Server, workload.Namespace, name)] }
	}
	return slices.ContainsFunc(configMaps, isAmong(plan.ConfigMap)) || slices.ContainsFunc(secrets, isAmong(plan.Secret))
}

// configOf returns the names of the ConfigMaps and Secrets that a Pod uses.
func configOf(pod *corev1.PodSpec) (configMaps, secrets []string) {
	for _, secret := range pod.ImagePullSecrets {
		secrets = append(secrets, secret.Name)
	}
	for _, volume := range pod.Volumes {
		switch {
		case volume.ConfigMap != nil:
			configMaps = append(configMaps, volume.ConfigMap.Name)
		case volume.Secret != nil:
			secrets = append(secrets, volume.Secret.SecretName)
		case volume.CSI != nil && volume.CSI.NodePublishSecretRef != nil:
			secrets = append(secrets, volume.CSI.NodePublishSecretRef.Name)
		case volume.Projected != nil:
			for _, source := range volume.Projected.Sources {
				if source.ConfigMap != nil {
					configMaps = append(configMaps, source.ConfigMap.Name)
				} else if source.Secret != nil {
					secrets = append(secrets, source.Secret.Name)
				}
			}
		}
	}
	for _, container := range slices.Concat(pod.InitContainers, pod.Containers) {
		inMaps, inSecrets := variablesOf(&container)
		configMaps, secrets = append(configMaps, inMaps...), append(secrets, inSecrets...)
	}
	return configMaps, secrets
}

// variablesOf returns the names of the ConfigMaps and Secrets from which a container takes variables.
func variablesOf(container *corev1.Container) (configMaps, secrets []string) {
	for _, source := range container.EnvFrom {
		if source.ConfigMapRef != nil {
			configMaps = append(configMaps, source.ConfigMapRef.Name)
		} else if source.SecretRef != nil {
			secrets = append(secrets, source.SecretRef.Name)
		}
	}
	for _, variable := range container.Env {
		switch source := variable.ValueFrom; {
		case source == nil:
		case source.ConfigMapKeyRef != nil:
			configMaps = append(configMaps, source.ConfigMapKeyRef.Name)
		case source.SecretKeyRef != nil:
			secrets = append(secrets, source.SecretKeyRef.Name)
		}
	}
	return configMaps, secrets
}

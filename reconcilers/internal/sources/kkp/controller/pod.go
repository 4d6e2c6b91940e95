package controller

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/providers/kkp/api"
)

const (
	metricsPort = 8085
	healthPort  = 8086
	nobody      = int64(65534)

	cacheVolume  = "applications-cache"
	proberVolume = "http-prober-bin"
	tempVolume   = "temp"

	kubeconfigDir      = "/etc/kubernetes/kubeconfig"
	infraKubeconfigDir = "/etc/kubernetes/kubevirt"
	caBundleDir        = "/opt/ca-bundle/"
	cacheDir           = "/" + cacheVolume
	proberDir          = "/" + proberVolume

	// The prober waits for the API server, and then starts the controller.
	prober      = proberDir + "/http-prober"
	proberImage = "quay.io/kubermatic/http-prober:v0.5.1"
)

func (in *inputs) pod(ctx context.Context) (corev1.PodSpec, error) {
	controller, err := in.container(ctx)
	if err != nil {
		return corev1.PodSpec{}, err
	}
	copyProber := withDefaults(corev1.Container{
		Name:         "copy-http-prober",
		Image:        api.RewriteImage(proberImage, in.manager.Registry),
		Command:      []string{"/bin/cp", "/usr/local/bin/http-prober", prober},
		VolumeMounts: []corev1.VolumeMount{{Name: proberVolume, MountPath: proberDir}},
	})
	pod := corev1.PodSpec{
		ServiceAccountName: serviceAccountName,
		ImagePullSecrets:   []corev1.LocalObjectReference{{Name: "dockercfg"}},
		SecurityContext: &corev1.PodSecurityContext{
			RunAsNonRoot:   new(true),
			RunAsUser:      new(nobody),
			RunAsGroup:     new(nobody),
			FSGroup:        new(nobody),
			SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
		},
		InitContainers: []corev1.Container{copyProber},
	}
	pod.Volumes, controller.VolumeMounts = in.volumes()
	pod.Containers = []corev1.Container{controller}
	return pod, nil
}

func (in *inputs) container(ctx context.Context) (corev1.Container, error) {
	if in.manager.Tag == "" {
		return corev1.Container{}, errors.New("KKP's version is unknown: Deployment " + api.SeedManagerDeployment +
			" is missing, or has neither an image tag nor the label app.kubernetes.io/version")
	}
	args, err := in.arguments(ctx)
	if err != nil {
		return corev1.Container{}, err
	}
	command, err := json.Marshal(struct {
		Command string   `json:"command"`
		Args    []string `json:"args"`
	}{"/usr/local/bin/user-cluster-controller-manager", args})
	if err != nil {
		return corev1.Container{}, err
	}
	env, err := in.environment(ctx)
	return withDefaults(corev1.Container{
		Name:    api.ControllerDeployment,
		Image:   api.RewriteImage(in.manager.Repository, in.manager.Registry) + ":" + in.manager.Tag,
		Command: []string{prober},
		Args: []string{
			"-endpoint", "https://" + in.cluster.Status.Address.InternalURL + "/healthz", "-insecure",
			"-retries", "100", "-retry-wait", "2", "-timeout", "1", "-command", string(command),
		},
		Env: env,
		ReadinessProbe: &corev1.Probe{
			ProbeHandler:     corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{Path: "/readyz", Port: intstr.FromInt32(healthPort), Scheme: corev1.URISchemeHTTP}},
			FailureThreshold: 5,
			PeriodSeconds:    5,
			SuccessThreshold: 1,
			TimeoutSeconds:   15,
		},
		Resources: corev1.ResourceRequirements{
			Requests: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("25m"), corev1.ResourceMemory: resource.MustParse("32Mi")},
			Limits:   corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("500m"), corev1.ResourceMemory: resource.MustParse("512Mi")},
		},
	}), err
}

// adapt completes the container with what KKP takes over from the live Deployment.
func adapt(container corev1.Container, live *plan.Live, override api.Override) (corev1.Container, error) {
	container.SecurityContext = &corev1.SecurityContext{
		AllowPrivilegeEscalation: new(false),
		ReadOnlyRootFilesystem:   new(true),
		Capabilities:             &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
	}
	if procMount := api.ControllerContainer(live).Text("securityContext", "procMount"); procMount != "" {
		container.SecurityContext.ProcMount = new(corev1.ProcMountType(procMount))
	}
	var err error
	container.Resources, err = api.ContainerResources(live, container.Name, container.Resources, override.Resources)
	return container, err
}

// withDefaults sets what KKP sets. Unlike the API server, it does not pull a
// latest tag anew.
func withDefaults(container corev1.Container) corev1.Container {
	container.ImagePullPolicy = corev1.PullIfNotPresent
	container.TerminationMessagePath = corev1.TerminationMessagePathDefault
	container.TerminationMessagePolicy = corev1.TerminationMessageReadFile
	return container
}

func (in *inputs) volumes() (volumes []corev1.Volume, mounts []corev1.VolumeMount) {
	mount := func(name, path string, source corev1.VolumeSource) {
		volumes = append(volumes, corev1.Volume{Name: name, VolumeSource: source})
		mounts = append(mounts, corev1.VolumeMount{Name: name, MountPath: path, ReadOnly: source.EmptyDir == nil})
	}
	mode := new(corev1.SecretVolumeSourceDefaultMode)
	secret := func(name, path string) {
		mount(name, path, corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: name, DefaultMode: mode}})
	}
	scratch := func(name, path string, limit *resource.Quantity) {
		mount(name, path, corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{SizeLimit: limit}})
	}

	secret(kubeconfigSecret, kubeconfigDir)
	caBundle := corev1.LocalObjectReference{Name: caBundleConfigMap}
	mount(caBundle.Name, caBundleDir, corev1.VolumeSource{ConfigMap: &corev1.ConfigMapVolumeSource{LocalObjectReference: caBundle, DefaultMode: mode}})
	scratch(tempVolume, "/tmp/", nil)
	scratch(cacheVolume, cacheDir, cmp.Or(in.cluster.Spec.ApplicationSettings.CacheSize, new(resource.MustParse("300Mi"))))
	if in.provider == kubeVirt {
		secret(infraKubeconfigSecret, infraKubeconfigDir)
	}
	scratch(proberVolume, proberDir, nil)
	return volumes, mounts
}

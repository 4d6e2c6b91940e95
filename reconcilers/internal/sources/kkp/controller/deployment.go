package controller

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/providers/kkp/api"
)

const (
	podPath           = ".spec.template.spec"
	restartAnnotation = "kubermatic.k8c.io/last-restart"
)

func (in *inputs) deployment(ctx context.Context) (plan.Object, error) {
	object := plan.Object{
		Ref:      in.cluster.OnSeed(plan.Deployment, api.ControllerDeployment),
		Effect:   "restarts the usercluster-controller",
		EffectOf: ".spec.template",
		Whole: []plan.Path{
			".spec.selector", ".spec.strategy", podPath + ".containers", podPath + ".initContainers",
			podPath + ".volumes", podPath + ".imagePullSecrets", podPath + ".securityContext",
		},
	}
	app := map[string]string{"app": api.ControllerDeployment}
	pod, err := in.pod(ctx)
	if err != nil {
		return object, err
	}
	for _, name := range in.secretVariables(pod.Containers[0].Env) {
		object.Masked = append(object.Masked, podPath+".containers[*].env[name="+name+"].value")
	}
	if err := in.schedule(ctx, &object, &pod, app); err != nil {
		return object, err
	}
	podLabels, err := in.revisionLabels(ctx, &pod)
	if err != nil {
		return object, err
	}
	maps.Copy(podLabels, app)
	podLabels["cluster"] = in.cluster.Name

	override, one := in.override(), intstr.FromInt32(1)
	wanted := appsv1.Deployment{
		ObjectMeta: metav1.ObjectMeta{Labels: app},
		Spec: appsv1.DeploymentSpec{
			Replicas:             new(ptr.Deref(override.Replicas, 1)),
			RevisionHistoryLimit: in.release.History,
			Selector:             &metav1.LabelSelector{MatchLabels: app},
			Strategy: appsv1.DeploymentStrategy{
				Type:          appsv1.RollingUpdateDeploymentStrategyType,
				RollingUpdate: &appsv1.RollingUpdateDeployment{MaxSurge: &one, MaxUnavailable: &one},
			},
			Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: podLabels, Annotations: in.podAnnotations()}, Spec: pod},
		},
	}
	object.Want = func(live *plan.Live, _ plan.Minter) (plan.Body, error) {
		container, err := adapt(pod.Containers[0], live, override)
		if err != nil {
			return nil, err
		}
		adapted := wanted
		adapted.Spec.Template.Spec.Containers = []corev1.Container{container}
		return plan.BodyOf(&adapted)
	}
	return object, nil
}

// secretVariables names the variables whose literal value, wanted or live, is a secret.
func (in *inputs) secretVariables(env variables) []string {
	var names []string
	for _, variable := range env {
		// A person may have put the credential itself in place of the reference.
		if from := variable.ValueFrom; from != nil && from.SecretKeyRef != nil {
			names = append(names, variable.Name)
		}
	}
	// A proxy may be spelt without a scheme, and is then no URL to the engine.
	if strings.Contains(in.seed.Spec.ProxySettings.HTTPProxy, "@") || hasProxyPassword(in.live) {
		names = append(names, proxyVariables...)
	}
	return names
}

func hasProxyPassword(deployment *plan.Live) bool {
	env, _ := api.ControllerContainer(deployment).Field("env").([]any)
	return slices.ContainsFunc(env, func(item any) bool {
		body, _ := item.(plan.Body)
		variable := plan.NewLive(body)
		return slices.Contains(proxyVariables, variable.Text("name")) && strings.Contains(variable.Text("value"), "@")
	})
}

func (in *inputs) override() api.Override {
	return ptr.Deref(in.cluster.Spec.ComponentsOverride.UserClusterController, api.Override{})
}

// schedule sets tolerations and affinity where KKP does. Elsewhere they are
// left as found, even if we wrote them.
func (in *inputs) schedule(ctx context.Context, object *plan.Object, pod *corev1.PodSpec, app map[string]string) error {
	claim := func(field string, ours bool) bool {
		if ours {
			object.Whole = append(object.Whole, podPath+field)
		} else {
			object.Initial = append(object.Initial, podPath+field)
		}
		return ours
	}
	override := in.override()
	overridden := in.cluster.Spec.ComponentsOverride.UserClusterController != nil
	if claim(".tolerations", override.Tolerations != nil || overridden && in.release.OverrideClearsTolerations) {
		pod.Tolerations = override.Tolerations
	}
	if !claim(".affinity", ptr.Deref(override.Replicas, 1) > 1 && in.release.ControllerSpread) {
		return nil
	}
	zones, err := in.seedHasZones(ctx)
	pod.Affinity = override.AntiAffinity(app, zones)
	return err
}

func (in *inputs) podAnnotations() map[string]string {
	return map[string]string{
		"prometheus.io/scrape": "true",
		"prometheus.io/path":   "/metrics",
		"prometheus.io/port":   strconv.Itoa(metricsPort),
		restartAnnotation:      in.cluster.Annotations[restartAnnotation],
		"cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes": strings.Join([]string{cacheVolume, proberVolume, tempVolume}, ","),
	}
}

// revisionLabels restart the pod when a Secret or ConfigMap that it uses changes.
func (in *inputs) revisionLabels(ctx context.Context, pod *corev1.PodSpec) (map[string]string, error) {
	var used []plan.Ref
	for _, volume := range pod.Volumes {
		if volume.Secret != nil {
			used = append(used, in.cluster.OnSeed(plan.Secret, volume.Secret.SecretName))
		}
		if volume.ConfigMap != nil {
			used = append(used, in.cluster.OnSeed(plan.ConfigMap, volume.ConfigMap.Name))
		}
	}
	for _, variable := range pod.Containers[0].Env {
		if from := variable.ValueFrom; from != nil && from.SecretKeyRef != nil {
			used = append(used, in.cluster.OnSeed(plan.Secret, from.SecretKeyRef.Name))
		}
	}
	labels := map[string]string{}
	for _, ref := range used {
		live, err := plan.Require(ctx, in.read, ref)
		if err != nil {
			return nil, err
		}
		labels[ref.Name+"-"+strings.ToLower(ref.Kind.Name)+"-revision"] = live.GetResourceVersion()
	}
	return labels, nil
}

package build

import (
	"cmp"
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/providers/kkp/api"
)

// Parts of a workload that some components treat in a way of their own.
const (
	Selector       plan.Path = ".spec.selector"
	PodTemplate    plan.Path = ".spec.template"
	PodLabels      plan.Path = ".spec.template.metadata.labels"
	PodAnnotations plan.Path = ".spec.template.metadata.annotations"
	Volumes        plan.Path = ".spec.template.spec.volumes"
	Tolerations    plan.Path = ".spec.template.spec.tolerations"
)

// A Workload is what Deployments and DaemonSets have in common.
type Workload struct {
	Namespace, Name string
	// PodLabels are the selector too.
	PodLabels      Labels
	PodAnnotations Labels
	Pod            corev1.PodSpec
	// History is left alone if nil.
	History *int32
	// MaxUnavailable, if nil, leaves the strategy alone once the workload exists.
	MaxUnavailable *intstr.IntOrString
	// MaxSurge goes with it in a Deployment, and is 25% if nil.
	MaxSurge *intstr.IntOrString
}

// Deployment runs some replicas of a workload.
func Deployment(w Workload, replicas int32) *Object {
	rollout := &appsv1.RollingUpdateDeployment{MaxSurge: new(intstr.FromInt32(1)), MaxUnavailable: new(intstr.FromInt32(0))}
	if w.MaxUnavailable != nil {
		rollout = &appsv1.RollingUpdateDeployment{MaxSurge: cmp.Or(w.MaxSurge, new(intstr.FromString("25%"))), MaxUnavailable: w.MaxUnavailable}
	}
	object := w.object(plan.Deployment, &appsv1.Deployment{Spec: appsv1.DeploymentSpec{
		Replicas:             &replicas,
		RevisionHistoryLimit: w.History,
		Selector:             Matching(w.PodLabels),
		Strategy:             appsv1.DeploymentStrategy{Type: appsv1.RollingUpdateDeploymentStrategyType, RollingUpdate: rollout},
		Template:             w.template(),
	}})
	if w.MaxUnavailable == nil {
		object.Initial(".spec.strategy")
	}
	return object
}

// DaemonSet runs a workload on every node.
func DaemonSet(w Workload) *Object {
	spec := appsv1.DaemonSetSpec{RevisionHistoryLimit: w.History, Selector: Matching(w.PodLabels), Template: w.template()}
	if w.MaxUnavailable != nil {
		spec.UpdateStrategy = appsv1.DaemonSetUpdateStrategy{
			Type:          appsv1.RollingUpdateDaemonSetStrategyType,
			RollingUpdate: &appsv1.RollingUpdateDaemonSet{MaxUnavailable: w.MaxUnavailable},
		}
	}
	return w.object(plan.DaemonSet, &appsv1.DaemonSet{Spec: spec})
}

func (w *Workload) object(kind plan.Kind, value any) *Object {
	object := New(kind, w.Namespace, w.Name, value).
		Whole(Selector, ".spec.template.spec.containers", Volumes, ".spec.template.spec.securityContext").
		Adjust(keepProcMount)
	object.containers = w.Pod.Containers
	object.planned.Effect, object.planned.EffectOf = "restarts its pods", ".spec.template"
	if w.Pod.Tolerations != nil {
		object.Whole(Tolerations)
	}
	if w.Pod.Affinity != nil {
		object.Whole(".spec.template.spec.affinity")
	}
	if w.Pod.NodeSelector != nil {
		object.Whole(".spec.template.spec.nodeSelector")
	}
	return object
}

// keepProcMount keeps, as KKP does, a field that Kubernetes once filled in.
func keepProcMount(body plan.Body, live *plan.Live, _ plan.Minter) error {
	for _, list := range []string{"initContainers", "containers"} {
		for _, stored := range items(live.Field("spec", "template", "spec", list)) {
			security, _ := stored["securityContext"].(plan.Body)
			if security["procMount"] == nil {
				continue
			}
			for _, container := range items(Child(body, "spec", "template", "spec")[list]) {
				if wanted, ok := container["securityContext"].(plan.Body); ok && container["name"] == stored["name"] {
					copyFields(wanted, security, "procMount")
				}
			}
		}
	}
	return nil
}

// KeepPodSecurity leaves the pod's security context as it is, but for a missing seccomp profile.
func (o *Object) KeepPodSecurity() *Object {
	return o.Adjust(func(body plan.Body, live *plan.Live, _ plan.Minter) error {
		maps.Copy(Child(body, "spec", "template", "spec", "securityContext"), plan.MapAt(live.Field("spec", "template", "spec", "securityContext")))
		return nil
	})
}

// template adds what KKP gives every pod and container.
func (w *Workload) template() corev1.PodTemplateSpec {
	pod := w.Pod
	pod.SecurityContext = cmp.Or(pod.SecurityContext, &corev1.PodSecurityContext{})
	pod.SecurityContext.SeccompProfile = DefaultSeccomp()
	for _, containers := range [][]corev1.Container{pod.InitContainers, pod.Containers} {
		for i := range containers {
			containers[i].ImagePullPolicy = cmp.Or(containers[i].ImagePullPolicy, corev1.PullIfNotPresent)
			containers[i].TerminationMessagePath = corev1.TerminationMessagePathDefault
			containers[i].TerminationMessagePolicy = corev1.TerminationMessageReadFile
		}
	}
	return corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: w.PodLabels, Annotations: w.PodAnnotations}, Spec: pod}
}

// Resizable lets an autoscaler's annotation replace the containers' resources.
// An override, which may be nil, outranks it for the containers named.
func (o *Object) Resizable(override *corev1.ResourceRequirements, overridden ...string) *Object {
	return o.Adjust(func(body plan.Body, live *plan.Live, _ plan.Minter) error {
		bodies := items(Child(body, "spec", "template", "spec")["containers"])
		for i := range o.containers {
			container, own := &o.containers[i], override
			if !slices.Contains(overridden, container.Name) {
				own = nil
			}
			resources, err := api.ContainerResources(live, container.Name, container.Resources, own)
			if err != nil {
				return err
			}
			bodies[i]["resources"] = encode(&resources)
		}
		return nil
	})
}

// Budget keeps one pod available. Without labels it leaves the selector alone.
func Budget(namespace, name string, pods Labels) *Object {
	budget := &policyv1.PodDisruptionBudget{Spec: policyv1.PodDisruptionBudgetSpec{MinAvailable: new(intstr.FromInt32(1))}}
	// The server refuses maxUnavailable beside minAvailable.
	object := New(plan.PodDisruptionBudget, namespace, name, budget).Whole(".spec.maxUnavailable")
	if pods != nil {
		budget.Spec.Selector = Matching(pods)
		object.Whole(Selector)
	}
	return object
}

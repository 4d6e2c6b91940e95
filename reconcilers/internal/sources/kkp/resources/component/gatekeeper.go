package component

import (
	"slices"
	"strconv"
	"sync"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/kkp/resources/build"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/kkp/resources/input"
)

const (
	gatekeeperNamespace  = "gatekeeper-system"
	gatekeeperAccount    = "gatekeeper-admin"
	gatekeeperRole       = "gatekeeper-manager-role"
	gatekeeperBinding    = "gatekeeper-manager-rolebinding"
	gatekeeperController = "gatekeeper-controller-manager"
	gatekeeperAudit      = "gatekeeper-audit"
	gatekeeperService    = "gatekeeper-webhook-service"
	gatekeeperCert       = "gatekeeper-webhook-server-cert"
	gatekeeperValidating = "gatekeeper-validating-webhook-configuration"
	gatekeeperMutating   = "gatekeeper-mutating-webhook-configuration"
	gatekeeperIgnore     = "admission.gatekeeper.sh/ignore"
	gatekeeperPort       = 8443
)

func gatekeeperLabel() build.Labels { return build.Labels{"gatekeeper.sh/system": "yes"} }

func gatekeeperExempt() build.Labels { return build.Labels{gatekeeperIgnore: "true"} }

func gatekeeperPods(plane, operation string) build.Labels {
	return build.Merge(gatekeeperLabel(), build.Labels{"control-plane": plane, "gatekeeper.sh/operation": operation})
}

func gatekeeper(c *input.Cluster) objects {
	if !c.OPA {
		return withoutGatekeeper()
	}
	return slices.Concat(gatekeeperCRDs(c), gatekeeperConstants(), gatekeeperWebhooks(c), objects{
		namespace(c, gatekeeperNamespace, privileged).AddLabels(gatekeeperExempt()),
		gatekeeperControllerDeployment(c),
		gatekeeperAuditDeployment(c),
	})
}

// withoutGatekeeper covers a Gatekeeper that a user installed too, as KKP's deletions do.
var withoutGatekeeper = sync.OnceValue(func() objects {
	all := slices.Concat(
		build.AllUnwanted(gatekeeperNamespace, gatekeeperController, plan.Deployment, plan.PodDisruptionBudget),
		build.AllUnwanted(gatekeeperNamespace, gatekeeperRole, plan.Role, plan.ClusterRole),
		build.AllUnwanted(gatekeeperNamespace, gatekeeperBinding, plan.RoleBinding, plan.ClusterRoleBinding),
		objects{
			build.Unwanted(plan.ValidatingWebhookConfiguration, "", gatekeeperValidating),
			build.Unwanted(plan.MutatingWebhookConfiguration, "", gatekeeperMutating),
			build.Unwanted(plan.Deployment, gatekeeperNamespace, gatekeeperAudit),
			build.Unwanted(plan.Service, gatekeeperNamespace, gatekeeperService),
			build.Unwanted(plan.ServiceAccount, gatekeeperNamespace, gatekeeperAccount),
			build.Unwanted(plan.Namespace, "", gatekeeperNamespace),
		})
	for _, kind := range gatekeeperKinds() {
		all = append(all, build.Unwanted(plan.CustomResourceDefinition, "", kind.Name()))
	}
	return all
})

var gatekeeperConstants = sync.OnceValue(func() objects {
	const manage = "create delete get list patch update watch"
	events := build.Allow("create patch", "", "events")
	labelled := build.Labelled(gatekeeperLabel(),
		build.ServiceAccount(gatekeeperNamespace, gatekeeperAccount),
		build.Role(gatekeeperNamespace, gatekeeperRole, events, build.Allow(manage, "", "secrets")),
		build.ClusterRole(gatekeeperRole,
			events,
			build.Allow(read, "*", "*"),
			build.Allow("get list patch update watch", admissionv1.GroupName, "mutatingwebhookconfigurations", gatekeeperMutating),
			build.Allow(manage, "apiextensions.k8s.io", "customresourcedefinitions"),
			build.Allow(manage, "config.gatekeeper.sh", "configs"),
			build.Allow("get patch update", "config.gatekeeper.sh", "configs/status"),
			build.Allow(manage, "constraints.gatekeeper.sh", "*"),
			build.Allow(manage, "externaldata.gatekeeper.sh", "providers"),
			build.Allow(manage, "mutations.gatekeeper.sh", "*"),
			build.Allow(manage, "status.gatekeeper.sh", "*"),
			build.Allow(manage, "templates.gatekeeper.sh", "constrainttemplates"),
			// The stray commas are KKP's.
			build.Allow("delete get patch update", "templates.gatekeeper.sh", "constrainttemplates/finalize,rs"),
			build.Allow("get patch update", "templates.gatekeeper.sh", "constrainttemplates,/status"),
			build.Allow(manage, admissionv1.GroupName, "validatingwebhookconfigurations", gatekeeperValidating)),
		// KKP gives the budget no selector, and a twin in kube-system.
		build.Budget(gatekeeperNamespace, gatekeeperController, nil),
		build.Budget(kubeSystem, gatekeeperController, nil),
		// Gatekeeper fills it in.
		build.Secret(gatekeeperNamespace, gatekeeperCert).AddLabels(build.App(gatekeeperController)),
		build.Service(gatekeeperNamespace, gatekeeperService, corev1.ServiceSpec{
			Type:     corev1.ServiceTypeClusterIP,
			Selector: gatekeeperPods("controller-manager", "webhook"),
			Ports:    build.TCPService("", 443, intstr.FromInt32(gatekeeperPort)),
		}).AddLabels(build.App(gatekeeperController)))
	return append(labelled,
		defaultAccount(gatekeeperNamespace),
		build.RoleBinding(gatekeeperNamespace, gatekeeperBinding, gatekeeperRole, build.Account("", gatekeeperAccount)),
		build.ClusterRoleBinding(gatekeeperBinding, gatekeeperRole, build.Account(gatekeeperNamespace, gatekeeperAccount)))
})

func gatekeeperWebhooks(c *input.Cluster) objects {
	hook := func(name, path, group, resources string) build.Webhook {
		hook := build.Hook(name+".gatekeeper.sh", build.AtService(gatekeeperNamespace, gatekeeperService, "/v1/"+path, nil),
			int32(c.OPATimeout), build.On("CREATE UPDATE", group, "*", resources, admissionv1.AllScopes)) //nolint:gosec // the server checks the range
		hook.FailurePolicy = new(admissionv1.Ignore)
		hook.NamespaceSelector.MatchExpressions = []metav1.LabelSelectorRequirement{
			{Key: "control-plane", Operator: metav1.LabelSelectorOpDoesNotExist},
			{Key: gatekeeperIgnore, Operator: metav1.LabelSelectorOpDoesNotExist},
			{Key: corev1.LabelMetadataName, Operator: metav1.LabelSelectorOpNotIn, Values: []string{gatekeeperNamespace}},
		}
		return hook
	}
	mutating := build.Unwanted(plan.MutatingWebhookConfiguration, "", gatekeeperMutating)
	if c.OPAMutation {
		mutating = build.Mutating(gatekeeperMutating, hook("mutation", "mutate", "*", "*")).Labels(gatekeeperLabel()).InjectedCA()
	}
	return objects{mutating, build.Validating(gatekeeperValidating,
		hook("validation", "admit", "*", "* pods/ephemeralcontainers pods/exec pods/log pods/eviction pods/portforward pods/proxy pods/attach "+
			"pods/binding deployments/scale replicasets/scale statefulsets/scale replicationcontrollers/scale services/proxy nodes/proxy services/status"),
		hook("check-ignore-label", "admitlabel", "", "namespaces"),
	).Labels(gatekeeperLabel()).InjectedCA()}
}

// gatekeeperWorkload is what the controller and the audit have in common.
func gatekeeperWorkload(c *input.Cluster, name string, labels build.Labels, args ...string) build.Workload {
	const healthPort = 9090
	probe := build.Probe{Port: intstr.FromInt32(healthPort), Delay: 15, Timeout: 15}
	return build.Workload{
		Namespace: gatekeeperNamespace, Name: name, History: c.Release.History,
		PodLabels: build.Merge(labels, build.App(name)),
		Pod: corev1.PodSpec{
			ServiceAccountName:            gatekeeperAccount,
			PriorityClassName:             critical,
			NodeSelector:                  build.Labels{corev1.LabelOSStable: "linux"},
			TerminationGracePeriodSeconds: new(int64(60)),
			Containers: []corev1.Container{{
				Name:            name,
				Image:           c.Image("docker.io/openpolicyagent/gatekeeper:v3.12.0"),
				ImagePullPolicy: corev1.PullAlways,
				Command:         []string{"/manager"},
				Args:            args,
				Env: []corev1.EnvVar{
					{Name: "POD_NAMESPACE", Value: gatekeeperNamespace},
					build.FieldEnv("POD_NAME", "metadata.name"),
					{Name: "NAMESPACE", Value: gatekeeperNamespace},
					{Name: "CONTAINER_NAME", Value: "manager"},
				},
				Ports:           []corev1.ContainerPort{build.TCP("", 8888), build.TCP("", healthPort)},
				Resources:       build.Between(build.Amount("100m", "512Mi"), build.Amount("", "512Mi")),
				LivenessProbe:   probe.Get("/healthz"),
				ReadinessProbe:  probe.Get("/readyz"),
				SecurityContext: build.Unprivileged(1000, new(int64(999))),
			}},
			Volumes: []corev1.Volume{build.SecretVolume(gatekeeperCert, gatekeeperCert, build.Readable)},
		},
	}
}

func gatekeeperControllerDeployment(c *input.Cluster) *build.Object {
	workload := gatekeeperWorkload(c, gatekeeperController, gatekeeperPods("controller-manager", "webhook"),
		"--port="+strconv.Itoa(gatekeeperPort),
		"--logtostderr",
		"--exempt-namespace="+gatekeeperNamespace,
		"--exempt-namespace="+kubeSystem,
		"--operation=webhook",
		"--enable-mutation="+strconv.FormatBool(c.OPAMutation),
		"--admission-events-involved-namespace=false",
		"--disable-opa-builtin={http.send}",
		"--enable-generator-resource-expansion=false",
		"--log-mutations=false",
		"--max-serving-threads=-1",
		"--metrics-backend=prometheus",
		"--mutation-annotations=false")
	workload.PodAnnotations = build.Evictable("tmp-volume")
	container := &workload.Pod.Containers[0]
	container.Ports = slices.Insert(container.Ports, 0, build.TCP("", gatekeeperPort))
	container.VolumeMounts = []corev1.VolumeMount{{Name: gatekeeperCert, MountPath: "/certs"}}
	return build.Deployment(workload, 1).AddLabels(workload.PodLabels).Resizable(c.Spec.OPAIntegration.ControllerResources, gatekeeperController)
}

func gatekeeperAuditDeployment(c *input.Cluster) *build.Object {
	workload := gatekeeperWorkload(c, gatekeeperAudit, gatekeeperPods("audit", "audit"),
		"--logtostderr",
		"--operation=audit",
		"--operation=status",
		"--operation=mutation-status",
		"--constraint-violations-limit=20",
		"--audit-events-involved-namespace=false",
		"--audit-match-kind-only=false",
		"--validating-webhook-configuration-name="+gatekeeperValidating,
		"--mutating-webhook-configuration-name="+gatekeeperMutating,
		"--enable-generator-resource-expansion=false",
		"--metrics-backend=prometheus",
		"--disable-cert-rotation=true")
	workload.Pod.AutomountServiceAccountToken = new(true)
	workload.Pod.Volumes = slices.Insert(workload.Pod.Volumes, 0, build.EmptyVolume("tmp-volume"))
	workload.Pod.Containers[0].VolumeMounts = []corev1.VolumeMount{
		{Name: "tmp-volume", MountPath: "/tmp/audit"},
		{Name: gatekeeperCert, MountPath: "/certs", ReadOnly: true},
	}
	return build.Deployment(workload, 1).Labels(workload.PodLabels).Whole(build.PodLabels, build.PodAnnotations).
		Resizable(c.Spec.OPAIntegration.AuditResources, gatekeeperAudit)
}

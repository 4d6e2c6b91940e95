package schema

import (
	"math"
	"slices"
	"strings"
)

// What the API server fills in, which no published schema has in full. A
// default that is missing here costs a dry run; it is reported as drift only
// where that is refused, and then as unconfirmed.

// defaults holds the constant defaults, by Go type and JSON field.
var defaults = map[string]any{
	"CSIDriverSpec.attachRequired":       true,
	"CSIDriverSpec.fsGroupPolicy":        "ReadWriteOnceWithFSType",
	"CSIDriverSpec.podInfoOnMount":       false,
	"CSIDriverSpec.requiresRepublish":    false,
	"CSIDriverSpec.seLinuxMount":         false,
	"CSIDriverSpec.storageCapacity":      false,
	"CSIDriverSpec.volumeLifecycleModes": []any{"Persistent"},

	"ConfigMapVolumeSource.defaultMode":   int64(0o644),
	"DownwardAPIVolumeSource.defaultMode": int64(0o644),
	"ProjectedVolumeSource.defaultMode":   int64(0o644),
	"SecretVolumeSource.defaultMode":      int64(0o644),
	"HostPathVolumeSource.type":           "",

	"AzureDiskVolumeSource.cachingMode":          "ReadWrite",
	"AzureDiskVolumeSource.fsType":               "ext4",
	"AzureDiskVolumeSource.kind":                 "Shared",
	"AzureDiskVolumeSource.readOnly":             false,
	"ISCSIPersistentVolumeSource.iscsiInterface": "default",
	"ISCSIVolumeSource.iscsiInterface":           "default",
	"RBDVolumeSource.keyring":                    "/etc/ceph/keyring",
	"RBDVolumeSource.pool":                       "rbd",
	"RBDVolumeSource.user":                       "admin",

	"Container.terminationMessagePath":   "/dev/termination-log",
	"Container.terminationMessagePolicy": "File",
	"ContainerPort.protocol":             "TCP",
	"GRPCAction.service":                 "",
	"HTTPGetAction.path":                 "/",
	"HTTPGetAction.scheme":               "HTTP",
	"ObjectFieldSelector.apiVersion":     "v1",
	"ResourceFieldSelector.divisor":      "0",
	"Probe.failureThreshold":             int64(3),
	"Probe.periodSeconds":                int64(10),
	"Probe.successThreshold":             int64(1),
	"Probe.timeoutSeconds":               int64(1),

	"PodSpec.dnsPolicy":                     "ClusterFirst",
	"PodSpec.enableServiceLinks":            true,
	"PodSpec.preemptionPolicy":              "PreemptLowerPriority",
	"PodSpec.priority":                      int64(0),
	"PodSpec.restartPolicy":                 "Always",
	"PodSpec.schedulerName":                 "default-scheduler",
	"PodSpec.securityContext":               map[string]any{},
	"PodSpec.terminationGracePeriodSeconds": int64(30),

	"ServiceAccountTokenProjection.expirationSeconds": int64(3600),

	"DaemonSetSpec.revisionHistoryLimit":     int64(10),
	"DaemonSetUpdateStrategy.type":           "RollingUpdate",
	"RollingUpdateDaemonSet.maxSurge":        int64(0),
	"RollingUpdateDaemonSet.maxUnavailable":  int64(1),
	"DeploymentSpec.progressDeadlineSeconds": int64(600),
	"DeploymentSpec.replicas":                int64(1),
	"DeploymentSpec.revisionHistoryLimit":    int64(10),
	"DeploymentStrategy.type":                "RollingUpdate",
	"RollingUpdateDeployment.maxSurge":       "25%",
	"RollingUpdateDeployment.maxUnavailable": "25%",
	"ReplicaSetSpec.replicas":                int64(1),
	"ReplicationControllerSpec.replicas":     int64(1),

	"StatefulSetSpec.podManagementPolicy":                         "OrderedReady",
	"StatefulSetSpec.replicas":                                    int64(1),
	"StatefulSetSpec.revisionHistoryLimit":                        int64(10),
	"StatefulSetUpdateStrategy.type":                              "RollingUpdate",
	"RollingUpdateStatefulSetStrategy.maxUnavailable":             int64(1),
	"RollingUpdateStatefulSetStrategy.partition":                  int64(0),
	"StatefulSetPersistentVolumeClaimRetentionPolicy.whenDeleted": "Retain",
	"StatefulSetPersistentVolumeClaimRetentionPolicy.whenScaled":  "Retain",

	"CronJobSpec.concurrencyPolicy":          "Allow",
	"CronJobSpec.failedJobsHistoryLimit":     int64(1),
	"CronJobSpec.successfulJobsHistoryLimit": int64(3),
	"CronJobSpec.suspend":                    false,
	"JobSpec.completionMode":                 "NonIndexed",
	"JobSpec.completions":                    int64(1),
	"JobSpec.manualSelector":                 false,
	"JobSpec.parallelism":                    int64(1),
	"JobSpec.suspend":                        false,

	"PodFailurePolicyOnPodConditionsPattern.status": "True",
	"HorizontalPodAutoscalerSpec.minReplicas":       int64(1),
	"HPAScalingRules.selectPolicy":                  "Max",
	"HorizontalPodAutoscalerSpec.metrics": []any{object{"type": "Resource", "resource": object{
		"name": "cpu", "target": object{"type": "Utilization", "averageUtilization": int64(80)},
	}}},
	"HorizontalPodAutoscalerSpec.targetCPUUtilizationPercentage": int64(80),

	"ExemptPriorityLevelConfiguration.lendablePercent":           int64(0),
	"ExemptPriorityLevelConfiguration.nominalConcurrencyShares":  int64(0),
	"FlowSchemaSpec.matchingPrecedence":                          int64(1000),
	"LimitedPriorityLevelConfiguration.lendablePercent":          int64(0),
	"LimitedPriorityLevelConfiguration.nominalConcurrencyShares": int64(30),
	"QueuingConfiguration.handSize":                              int64(8),
	"QueuingConfiguration.queueLengthLimit":                      int64(50),
	"QueuingConfiguration.queues":                                int64(64),

	"DeviceSubRequest.allocationMode":   "ExactCount",
	"DeviceSubRequest.count":            int64(1),
	"DeviceToleration.operator":         "Equal",
	"ExactDeviceRequest.allocationMode": "ExactCount",
	"ExactDeviceRequest.count":          int64(1),

	"ClientIPConfig.timeoutSeconds":             int64(10800),
	"EndpointPort.name":                         "",
	"EndpointPort.protocol":                     "TCP",
	"NetworkPolicyPort.protocol":                "TCP",
	"ServicePort.protocol":                      "TCP",
	"ServiceSpec.allocateLoadBalancerNodePorts": true,
	"ServiceSpec.externalTrafficPolicy":         "Cluster",
	"ServiceSpec.internalTrafficPolicy":         "Cluster",
	"ServiceSpec.sessionAffinity":               "None",
	"ServiceSpec.type":                          "ClusterIP",
	"IngressClassParametersReference.scope":     "Cluster",

	"NamespaceSpec.finalizers":                           []any{"kubernetes"},
	"PersistentVolumeClaimSpec.volumeMode":               "Filesystem",
	"PersistentVolumeClaimStatus.phase":                  "Pending",
	"PersistentVolumeSpec.persistentVolumeReclaimPolicy": "Retain",
	"PersistentVolumeSpec.volumeMode":                    "Filesystem",
	"PriorityClass.preemptionPolicy":                     "PreemptLowerPriority",
	"RoleRef.apiGroup":                                   "rbac.authorization.k8s.io",
	"Secret.type":                                        "Opaque",
	"StorageClass.reclaimPolicy":                         "Delete",
	"StorageClass.volumeBindingMode":                     "Immediate",

	"CustomResourceConversion.strategy":           "None",
	"MatchResources.matchPolicy":                  "Equivalent",
	"MatchResources.namespaceSelector":            map[string]any{},
	"MatchResources.objectSelector":               map[string]any{},
	"MutatingWebhook.failurePolicy":               "Fail",
	"MutatingWebhook.matchPolicy":                 "Equivalent",
	"MutatingWebhook.namespaceSelector":           map[string]any{},
	"MutatingWebhook.objectSelector":              map[string]any{},
	"MutatingWebhook.reinvocationPolicy":          "Never",
	"MutatingWebhook.timeoutSeconds":              int64(10),
	"Rule.scope":                                  "*",
	"ServiceReference.port":                       int64(443),
	"ValidatingAdmissionPolicySpec.failurePolicy": "Fail",
	"ValidatingWebhook.failurePolicy":             "Fail",
	"ValidatingWebhook.matchPolicy":               "Equivalent",
	"ValidatingWebhook.namespaceSelector":         map[string]any{},
	"ValidatingWebhook.objectSelector":            map[string]any{},
	"ValidatingWebhook.timeoutSeconds":            int64(10),
}

// placedDefaults holds the defaults that a struct has only as one field of another.
var placedDefaults = map[string]object{
	"HorizontalPodAutoscalerBehavior.scaleDown": {"policies": []any{scalingPolicy("Percent", 100)}},
	"HorizontalPodAutoscalerBehavior.scaleUp": {
		"policies": []any{scalingPolicy("Pods", 4), scalingPolicy("Percent", 100)}, "stabilizationWindowSeconds": int64(0),
	},
}

func scalingPolicy(kind string, value int64) any {
	return object{"type": kind, "value": value, "periodSeconds": int64(15)}
}

type defaultRule = func(value any, parent map[string]any) bool

// derivedDefaults recognises the defaults that are not constants.
var derivedDefaults = map[string]defaultRule{
	"Container.imagePullPolicy":               isDefaultPullPolicy,
	"CustomResourceDefinitionNames.listKind":  fromKind(func(kind string) string { return kind + "List" }),
	"CustomResourceDefinitionNames.singular":  fromKind(strings.ToLower),
	"JobSpec.backoffLimit":                    isDefaultBackoffLimit,
	"JobSpec.podReplacementPolicy":            isDefaultReplacementPolicy,
	"NetworkPolicySpec.policyTypes":           isDefaultPolicyTypes,
	"PersistentVolumeClaimSpec.dataSourceRef": sameAs("dataSource"),
	"PodSpec.serviceAccount":                  sameAs("serviceAccountName"),
	"ServiceSpec.ipFamilyPolicy":              isDefaultFamilyPolicy,
	"ServicePort.targetPort":                  sameAs("port"),
	"Subject.apiGroup":                        isDefaultSubjectGroup,
	// The claim templates of a StatefulSet are sent back with their type.
	"TypeMeta.apiVersion": oneOf("v1"),
	"TypeMeta.kind":       oneOf("PersistentVolumeClaim"),

	// The server allocates these, and keeps them if an update leaves them out.
	"ServicePort.nodePort":            allocated,
	"ServiceSpec.clusterIP":           func(value any, _ map[string]any) bool { return value != "None" },
	"ServiceSpec.clusterIPs":          allocated,
	"ServiceSpec.healthCheckNodePort": allocated,
	"ServiceSpec.ipFamilies":          allocated,
	// A claim is bound once.
	"PersistentVolumeClaimSpec.volumeName": allocated,
}

func allocated(any, map[string]any) bool { return true }

func oneOf(values ...any) defaultRule {
	return func(value any, _ map[string]any) bool {
		return slices.ContainsFunc(values, func(candidate any) bool { return Equal(nil, candidate, value) })
	}
}

func sameAs(sibling string) defaultRule {
	return func(value any, parent map[string]any) bool { return Equal(nil, value, parent[sibling]) }
}

func fromKind(derive func(kind string) string) defaultRule {
	return func(value any, names map[string]any) bool {
		kind, _ := names["kind"].(string)
		return Equal(nil, value, derive(kind))
	}
}

// isDefaultPullPolicy goes by the image's tag.
func isDefaultPullPolicy(value any, container map[string]any) bool {
	image, _ := container["image"].(string)
	name, _, pinned := strings.Cut(image, "@")
	_, tag, tagged := strings.Cut(name[strings.LastIndex(name, "/")+1:], ":")
	if tag == "latest" || !tagged && !pinned {
		return Equal(nil, value, "Always")
	}
	return Equal(nil, value, "IfNotPresent")
}

func isDefaultPolicyTypes(value any, spec map[string]any) bool {
	if isZero(spec["egress"]) {
		return Equal(nil, value, []any{"Ingress"})
	}
	return Equal(nil, value, []any{"Ingress", "Egress"})
}

func isDefaultSubjectGroup(value any, subject map[string]any) bool {
	return subject["kind"] != "ServiceAccount" && Equal(nil, value, "rbac.authorization.k8s.io")
}

func isDefaultFamilyPolicy(value any, spec map[string]any) bool {
	return value == "SingleStack" || value == "RequireDualStack" && spec["clusterIP"] == "None" && isZero(spec["selector"])
}

func isDefaultBackoffLimit(value any, spec map[string]any) bool {
	if spec["backoffLimitPerIndex"] != nil {
		return value == int64(math.MaxInt32)
	}
	return value == int64(6)
}

func isDefaultReplacementPolicy(value any, spec map[string]any) bool {
	if spec["podFailurePolicy"] != nil {
		return value == "Failed"
	}
	return value == "TerminatingOrFailed"
}

package kinds

import (
	"strings"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/schema"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// podSpec holds the types that a Pod shares with the templates of Pods.
var podSpec = family{
	types: schema.Hints{
		UniqueNames: map[string]schema.Naming{"Container.ports": schema.MaybeNamed},
		ListKeys: map[string][]string{
			"Container.ports":                   {"containerPort", "protocol"},
			"EphemeralContainerCommon.ports":    {"containerPort", "protocol"},
			"PodSpec.topologySpreadConstraints": {"topologyKey", "whenUnsatisfiable"},
			"ResourceRequirements.claims":       {"name"},
		},
		Atomic: map[string]bool{
			"ConfigMapKeySelector":  true,
			"FileKeySelector":       true,
			"NodeSelector":          true,
			"ObjectFieldSelector":   true,
			"PodSpec.nodeSelector":  true,
			"ResourceFieldSelector": true,
			"SecretKeySelector":     true,
		},
		Unions: map[string][]string{
			"VolumeSource":     schema.EveryField,
			"EnvVar":           {"value", "valueFrom"},
			"EnvVarSource":     {"fieldRef", "resourceFieldRef", "configMapKeyRef", "secretKeyRef", "fileKeyRef"},
			"VolumeMount":      {"subPath", "subPathExpr"},
			"PodResourceClaim": {"resourceClaimName", "resourceClaimTemplateName"},
			"LifecycleHandler": {"exec", "httpGet", "tcpSocket", "sleep"},
			"ProbeHandler":     {"exec", "httpGet", "tcpSocket", "grpc"},
		},
		Choices:  map[string]bool{"ProbeHandler": true},
		Cleanups: map[string]schema.Cleanup{"PodSpec": withoutOrphanedMounts, "Container": withoutPropagation},
		Needs: map[string]map[string]schema.Need{
			"Container": {
				// Of the init containers, only a sidecar may have these.
				"lifecycle": sidecar, "livenessProbe": sidecar, "readinessProbe": sidecar, "startupProbe": sidecar,
				"restartPolicyRules": {Field: "restartPolicy"},
			},
			"PodSpec": {
				"dnsPolicy":             {If: "None", Field: "dnsConfig"},
				"hostUsers":             {If: false, Field: "hostNetwork", Not: true},
				"shareProcessNamespace": {If: true, Field: "hostPID", Not: true},
			},
			"SecurityContext": {
				"privileged":               {If: true, Field: "allowPrivilegeEscalation", Not: false},
				"allowPrivilegeEscalation": {If: false, Field: "privileged", Not: true},
			},
			"TopologySpreadConstraint": {"matchLabelKeys": {Field: "labelSelector"}},
			"VolumeMount":              {"recursiveReadOnly": {Field: "readOnly", Value: true}},
		},
		Variants: map[string]map[string]string{
			"AppArmorProfile": {"localhostProfile": "Localhost"},
			"SeccompProfile":  {"localhostProfile": "Localhost"},
		},
		Defaults: map[string]any{
			"FileKeySelector.optional":                        false,
			"HTTPGetAction.protocol":                          "HTTP1",
			"ScaleIOVolumeSource.fsType":                      "xfs",
			"ScaleIOVolumeSource.storageMode":                 "ThinProvisioned",
			"ConfigMapVolumeSource.defaultMode":               int64(0o644),
			"DownwardAPIVolumeSource.defaultMode":             int64(0o644),
			"ProjectedVolumeSource.defaultMode":               int64(0o644),
			"SecretVolumeSource.defaultMode":                  int64(0o644),
			"HostPathVolumeSource.type":                       "",
			"AzureDiskVolumeSource.cachingMode":               "ReadWrite",
			"AzureDiskVolumeSource.fsType":                    "ext4",
			"AzureDiskVolumeSource.kind":                      "Shared",
			"AzureDiskVolumeSource.readOnly":                  false,
			"ISCSIVolumeSource.iscsiInterface":                "default",
			"RBDVolumeSource.keyring":                         "/etc/ceph/keyring",
			"RBDVolumeSource.pool":                            "rbd",
			"RBDVolumeSource.user":                            "admin",
			"Container.terminationMessagePath":                "/dev/termination-log",
			"Container.terminationMessagePolicy":              "File",
			"ContainerPort.protocol":                          "TCP",
			"GRPCAction.service":                              "",
			"HTTPGetAction.path":                              "/",
			"HTTPGetAction.scheme":                            "HTTP",
			"ObjectFieldSelector.apiVersion":                  "v1",
			"ResourceFieldSelector.divisor":                   "0",
			"Probe.failureThreshold":                          int64(3),
			"Probe.periodSeconds":                             int64(10),
			"Probe.successThreshold":                          int64(1),
			"Probe.timeoutSeconds":                            int64(1),
			"PodSpec.dnsPolicy":                               "ClusterFirst",
			"PodSpec.enableServiceLinks":                      true,
			"PodSpec.preemptionPolicy":                        "PreemptLowerPriority",
			"PodSpec.priority":                                int64(0),
			"PodSpec.restartPolicy":                           "Always",
			"PodSpec.schedulerName":                           "default-scheduler",
			"PodSpec.securityContext":                         plan.Body{},
			"PodSpec.terminationGracePeriodSeconds":           int64(30),
			"ServiceAccountTokenProjection.expirationSeconds": int64(3600),
		},
		DerivedDefaults: map[string]schema.DefaultRule{
			"Container.imagePullPolicy": isDefaultPullPolicy,
			"PodSpec.serviceAccount":    sameAs("serviceAccountName"),
		},
		Completions: map[string]schema.Completion{
			"PodSpec": completeServiceAccount,
			"Volume":  completeVolume,
		},
	},
}

var sidecar = schema.Need{Field: "restartPolicy", Value: "Always"}

// isDefaultPullPolicy goes by the image's tag.
func isDefaultPullPolicy(value any, container plan.Body) bool {
	image, _ := container["image"].(string)
	name, _, pinned := strings.Cut(image, "@")
	_, tag, tagged := strings.Cut(name[strings.LastIndex(name, "/")+1:], ":")
	if tag == "latest" || !tagged && !pinned {
		return schema.Equal(nil, value, "Always")
	}
	return schema.Equal(nil, value, "IfNotPresent")
}

// completeServiceAccount resolves the deprecated alias, which loses against the field it stands for.
func completeServiceAccount(spec plan.Body) plan.Body {
	switch {
	case schema.IsEmpty(spec["serviceAccount"]):
		return spec
	case schema.IsEmpty(spec["serviceAccountName"]):
		return with(spec, "serviceAccountName", spec["serviceAccount"])
	default:
		return with(spec, "serviceAccount", spec["serviceAccountName"])
	}
}

func completeVolume(volume plan.Body) plan.Body {
	for name, value := range volume {
		if name != "name" && value != nil {
			return volume
		}
	}
	return with(volume, "emptyDir", plan.Body{})
}

package schema

// What Go's tags do not say about the structure of built-in types. Types go by
// their Go name and fields by their JSON name. A test holds listKeys and
// atomicTypes against a real server's OpenAPI.

// listKeys overrides the patch tags: nil for a list that is replaced whole, and
// no keys for a set.
var listKeys = map[string][]string{
	"Container.ports":                                        {"containerPort", "protocol"},
	"EphemeralContainerCommon.ports":                         {"containerPort", "protocol"},
	"ServiceSpec.ports":                                      {"port", "protocol"},
	"PodSpec.topologySpreadConstraints":                      {"topologyKey", "whenUnsatisfiable"},
	"ResourceRequirements.claims":                            {"name"},
	"CSIDriverSpec.volumeLifecycleModes":                     {},
	"ValidatingAdmissionPolicyBindingSpec.validationActions": {},
	"JSONSchemaProps.x-kubernetes-validations":               nil,
}

// atomicTypes lists the structs, and the fields of map type, that are replaced whole.
var atomicTypes = map[string]bool{
	"ConfigMapKeySelector":               true,
	"FileKeySelector":                    true,
	"LabelSelector":                      true,
	"LocalObjectReference":               true,
	"MatchResources":                     true,
	"NodeSelector":                       true,
	"ObjectFieldSelector":                true,
	"ObjectReference":                    true,
	"OwnerReference":                     true,
	"ParamKind":                          true,
	"ParamRef":                           true,
	"PodSpec.nodeSelector":               true,
	"ReplicationControllerSpec.selector": true,
	"ResourceFieldSelector":              true,
	"RoleRef":                            true,
	"Scheduling.nodeSelector":            true,
	"ScopeSelector":                      true,
	"SecretKeySelector":                  true,
	"SecretReference":                    true,
	"ServiceBackendPort":                 true,
	"ServiceSpec.selector":               true,
	"TypedLocalObjectReference":          true,
	"Variable":                           true,
}

// unions lists the fields of which a struct may have only one.
var unions = map[string][]string{
	"EnvVar":                  {"value", "valueFrom"},
	"EnvVarSource":            {"fieldRef", "resourceFieldRef", "configMapKeyRef", "secretKeyRef", "fileKeyRef"},
	"IngressBackend":          {"service", "resource"},
	"LifecycleHandler":        {"exec", "httpGet", "tcpSocket", "sleep"},
	"PodDisruptionBudgetSpec": {"minAvailable", "maxUnavailable"},
	"ProbeHandler":            {"exec", "httpGet", "tcpSocket", "grpc"},
	"WebhookClientConfig":     {"url", "service"},
}

// variants lists the fields that only one value of a struct's "type" allows.
var variants = map[string]map[string]string{
	"AppArmorProfile":           {"localhostProfile": "Localhost"},
	"DeploymentStrategy":        {"rollingUpdate": "RollingUpdate"},
	"SeccompProfile":            {"localhostProfile": "Localhost"},
	"StatefulSetUpdateStrategy": {"rollingUpdate": "RollingUpdate"},
}

package kinds

import (
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// This file says what to leave out when a cluster is compared with its past, or with another cluster.

// churnedKinds lists, by group, the kinds whose objects controllers make and remove all the time.
var churnedKinds = map[string][]string{
	"":                                  {"Event", "Pod"},
	"events.k8s.io":                     {"Event"},
	"apps":                              {"ControllerRevision"},
	"certificates.k8s.io":               {"CertificateSigningRequest", "PodCertificateRequest"},
	"coordination.k8s.io":               {"Lease", "LeaseCandidate"},
	"internal.apiserver.k8s.io":         {"StorageVersion"},
	"networking.k8s.io":                 {"IPAddress"},
	"resource.k8s.io":                   {"ResourceSlice"},
	"storage.k8s.io":                    {"CSINode", "CSIStorageCapacity", "VolumeAttachment"},
	"acme.cert-manager.io":              {"Challenge", "Order"},
	"cert-manager.io":                   {"CertificateRequest"},
	"cilium.io":                         {"CiliumEndpoint", "CiliumEndpointSlice", "CiliumIdentity", "CiliumNode"},
	"crd.projectcalico.org":             {"BlockAffinity", "IPAMBlock", "IPAMHandle"},
	"karpenter.sh":                      {"NodeClaim"},
	"oauth.openshift.io":                {"OAuthAccessToken", "OAuthAuthorizeToken"},
	"reports.kyverno.io":                {"ClusterEphemeralReport", "EphemeralReport"},
	"wgpolicyk8s.io":                    {"ClusterPolicyReport", "PolicyReport"},
	"aquasecurity.github.io":            {"ConfigAuditReport", "ExposedSecretReport", "SbomReport", "VulnerabilityReport"},
	"autoscaling.k8s.io":                {"VerticalPodAutoscalerCheckpoint"},
	"machineconfiguration.openshift.io": {"MachineConfigNode"},
}

// IsChurned reports whether controllers make and remove the objects of a kind all the time.
func IsChurned(kind plan.Kind) bool { return slices.Contains(churnedKinds[kind.Group()], kind.Name) }

// IsDerived reports whether Kubernetes makes an object from others, so that it only repeats their changes.
func IsDerived(kind plan.Kind, live *plan.Live) bool {
	label := func(key string) string { return live.Text("metadata", "labels", key) }
	switch keyOf(kind) {
	case keyOf(plan.ReplicaSet), keyOf(plan.Job), groupKind{"resource.k8s.io", "ResourceClaim"}:
		return metav1.GetControllerOf(live) != nil
	case keyOf(plan.EndpointSlice):
		return strings.HasSuffix(label("endpointslice.kubernetes.io/managed-by"), "-controller.k8s.io") || isAPIServerAddress(live.GetNamespace(), live.GetName())
	case keyOf(plan.Endpoints):
		// Before Kubernetes 1.33, only the field manager tells.
		return strings.Contains(string(live.ManagedFields), `"kube-controller-manager"`) || isAPIServerAddress(live.GetNamespace(), live.GetName())
	case keyOf(plan.APIService):
		return label("kube-aggregator.kubernetes.io/automanaged") != ""
	case keyOf(plan.ConfigMap):
		return slices.Contains([]string{"kube-root-ca.crt", "openshift-service-ca.crt", "cluster-autoscaler-status"}, live.GetName())
	}
	return false
}

func isAPIServerAddress(namespace, name string) bool {
	return namespace == metav1.NamespaceDefault && name == "kubernetes"
}

// churnedAnnotations are notes that controllers rewrite, and records that repeat the rest of an object.
var churnedAnnotations = []string{
	LastApplied, Footprint, "kapp.k14s.io/original", "kapp.k14s.io/original-diff-md5", "objectset.rio.cattle.io/applied",
	"banzaicloud.com/last-applied", "control-plane.alpha.kubernetes.io/leader",
}

// DropChurn removes from an object, in place, its status, the metadata that the server keeps,
// and the fields that controllers keep up to date.
func DropChurn(kind plan.Kind, body plan.Body) {
	metadata := plan.MapAt(body, "metadata")
	deleting := metadata["deletionTimestamp"]
	deleteKeys(metadata, serverMetadata...)
	if deleting != nil {
		metadata["deletionTimestamp"] = deleting
	}
	deleteKeys(plan.MapAt(metadata, "annotations"), controllerAnnotations...)
	deleteKeys(plan.MapAt(metadata, "annotations"), churnedAnnotations...)
	deleteKeys(plan.MapAt(metadata, "labels"), "kubernetes.io/legacy-token-last-used")
	dropIfEmpty(metadata, "annotations", "labels")
	delete(body, "status")
	if keyOf(kind) == keyOf(plan.ClusterRole) && body["aggregationRule"] != nil {
		delete(body, "rules")
	}
}

func dropIfEmpty(parent plan.Body, names ...string) {
	for _, name := range names {
		if fields, isMap := parent[name].(plan.Body); isMap && len(fields) == 0 {
			delete(parent, name)
		}
	}
}

// ComesWithNamespace reports whether an object is in every namespace, and has nothing in it.
func ComesWithNamespace(ref plan.Ref, body plan.Body) bool {
	return keyOf(ref.Kind) == keyOf(plan.ServiceAccount) && ref.Name == "default" && len(body) == 1 && len(plan.MapAt(body, "metadata")) == 0
}

// localConfigMaps hold the addresses, authorities or settings of one control plane.
var localConfigMaps = []string{
	"kube-public/cluster-info", "kube-system/extension-apiserver-authentication", "kube-system/kube-apiserver-legacy-service-account-token-tracking",
}

// IsLocal reports whether an object belongs to the machines or the identity of
// one cluster, so that no other cluster can be expected to have the same.
func IsLocal(ref plan.Ref, body func() plan.Body) bool {
	switch keyOf(ref.Kind) {
	case keyOf(plan.Node), groupKind{"networking.k8s.io", "ServiceCIDR"}:
		return true
	case keyOf(plan.Service):
		return isAPIServerAddress(ref.Namespace, ref.Name)
	case keyOf(plan.PersistentVolume):
		return plan.MapAt(body(), "metadata", "annotations")["pv.kubernetes.io/provisioned-by"] != nil
	case keyOf(plan.ConfigMap):
		return slices.Contains(localConfigMaps, ref.Namespace+"/"+ref.Name)
	case keyOf(plan.Secret):
		return ref.Namespace == metav1.NamespaceSystem && strings.HasPrefix(ref.Name, "bootstrap-token-")
	}
	return false
}

// localAnnotations hold what a cluster allocated. A key that ends in a dot or a slash is a prefix.
var localAnnotations = []string{
	"openshift.io/sa.scc.", "volume.kubernetes.io/", "volume.beta.kubernetes.io/storage-provisioner", "cloud.google.com/neg-status",
	"field.cattle.io/publicEndpoints", "ingress.kubernetes.io/backends", "metallb.io/ip-allocated-from-pool", corev1.ServiceAccountUIDKey,
}

// DropAllocated removes from an object, in place, what its cluster allocated or
// injected: addresses, node ports, bound volumes, tokens, and the times in annotations.
func DropAllocated(kind plan.Kind, body plan.Body) {
	spec := plan.MapAt(body, "spec")
	switch keyOf(kind) {
	case keyOf(plan.Service):
		if spec["clusterIP"] != corev1.ClusterIPNone {
			delete(spec, "clusterIP")
		}
		deleteKeys(spec, "clusterIPs", "healthCheckNodePort", "loadBalancerIP")
		if ports, ok := spec["ports"].([]any); ok {
			spec["ports"] = withoutNodePorts(ports, func(plan.Body) bool { return true })
		}
	case keyOf(plan.PersistentVolumeClaim):
		delete(spec, "volumeName")
	case keyOf(plan.ServiceAccount):
		delete(body, "secrets")
	case keyOf(plan.Job), keyOf(plan.PersistentVolume), keyOf(plan.Secret):
		Of(kind).DropLocal(body)
	}
	for _, metadata := range []plan.Body{plan.MapAt(body, "metadata"), plan.MapAt(spec, "template", "metadata")} {
		maps.DeleteFunc(plan.MapAt(metadata, "annotations"), isLocalAnnotation)
		dropIfEmpty(metadata, "annotations", "labels")
	}
}

func isLocalAnnotation(key string, value any) bool {
	text, _ := value.(string)
	_, err := time.Parse(time.RFC3339, text)
	return err == nil || slices.ContainsFunc(localAnnotations, func(prefix string) bool { return strings.HasPrefix(key, prefix) })
}

// IsChecksum reports whether an annotation is a digest of other objects, by which
// a chart restarts Pods when those change. It may be the digest of a Secret.
func IsChecksum(key string, value any) bool {
	const shortestDigest = 32
	text, _ := value.(string)
	return NamesChecksum(key) && len(text) >= shortestDigest && strings.Trim(text, "0123456789abcdef") == ""
}

// NamesChecksum reports whether an annotation's key is of the kind that checksums have.
func NamesChecksum(key string) bool {
	return slices.ContainsFunc([]string{"checksum", "hash", "secret", "sha256sum"}, func(word string) bool { return strings.Contains(strings.ToLower(key), word) })
}

// NamesSecretChecksum reports whether a key is like checksum/secret. A guess of a password can be tested against its value.
func NamesSecretChecksum(key string) bool {
	mentions := func(words ...string) bool {
		return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(strings.ToLower(key), word) })
	}
	return mentions("checksum", "hash", "sha256") && mentions("secret", "password", "credential")
}

// NameStem returns a name without the suffix that kustomize, the API server or a
// hash has added: "flags-" for "flags-7g2k9". It is empty for any other name.
func NameStem(name, generateName string) string {
	if generateName != "" {
		return generateName
	}
	cut := strings.LastIndex(name, "-") + 1
	suffix := name[cut:]
	consistsOf := func(letters string) bool { return strings.Trim(suffix, letters) == "" }
	// Generated suffixes have no vowels. Some words have none either, such as "https", but those have no digit.
	isRandom := consistsOf("bcdfghjklmnpqrstvwxz2456789") && (len(suffix) >= 8 || len(suffix) == 5 && strings.ContainsAny(suffix, "2456789"))
	isHash := consistsOf("0123456789abcdef") && len(suffix) >= 8
	// A number, such as a port or a date, was chosen by somebody.
	if cut > 1 && !consistsOf("0123456789") && (isRandom || isHash) {
		return name[:cut]
	}
	return ""
}

package kinds

import (
	"path"
	"slices"
	"strings"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/fieldpath"
)

// Annotations that tools keep on objects of any kind.
const (
	// LastApplied is where client-side apply keeps a copy of the manifest.
	LastApplied = "kubectl.kubernetes.io/last-applied-configuration"
	// Footprint is our record of the fields that a manifest had.
	Footprint = "usercluster.dev/footprint"
)

// sensitive lists the labels and annotations that grant access or switch
// protection off. A * stands for any text.
var sensitive = []string{
	// Role aggregation, by Kubernetes and by the projects that copy its scheme.
	"*aggregate-to-*", "rbac.authorization.kubernetes.io/autoupdate",
	// Pod Security and other admission.
	"pod-security.kubernetes.io/*", "security.openshift.io/*", "openshift.io/run-level", "openshift.io/sa.scc.*",
	"openshift.io/node-selector", "scheduler.alpha.kubernetes.io/*", "admission.gatekeeper.sh/ignore",
	"admissions.enforcer/disabled", "policy.sigstore.dev/*", "container.apparmor.security.beta.kubernetes.io/*",
	"seccomp.security.alpha.kubernetes.io/*", "*webhook*/ignore", "*webhook*/exclude", "*webhook*/disable*", "kubernetes.io/enforce-mountable-secrets",
	// Access to devices that other Pods are using.
	"resource.kubernetes.io/admin-access", "resource.k8s.io/admin-access",
	// Cloud identities.
	"eks.amazonaws.com/role-arn", "iam.amazonaws.com/*", "iam.gke.io/*", "azure.workload.identity/*", "aadpodidbinding",
	"eks.amazonaws.com/audience", "pod-identity.alibabacloud.com/*", "ack.alibabacloud.com/role-name", "serviceaccounts.openshift.io/oauth-*",
	// Sidecar injection, which brings or takes away mutual TLS and credentials.
	"istio-injection", "istio.io/rev", "istio.io/dataplane-mode", "sidecar.istio.io/inject", "linkerd.io/inject",
	"config.linkerd.io/*", "kuma.io/sidecar-injection", "consul.hashicorp.com/connect-inject", "vault.hashicorp.com/*",
	"appmesh.k8s.aws/sidecarInjectorWebhook", "openservicemesh.io/sidecar-injection", "traffic.sidecar.istio.io/*", "dapr.io/enabled",
	// The use of a Secret from elsewhere.
	"reflector.v1.k8s.emberstack.com/*", "replicator.v1.mittwald.de/*", "cert-manager.io/allow-direct-injection",
	"argocd.argoproj.io/secret-type", "kubed.appscode.com/sync",
	// Who can reach a Service or an Ingress.
	"*.ingress.kubernetes.io/*-snippet", "*.ingress.kubernetes.io/enable-global-auth", "*.ingress.kubernetes.io/satisfy",
	"service.beta.kubernetes.io/aws-load-balancer-scheme", "alb.ingress.kubernetes.io/scheme",
	"nginx.org/*-snippets", "*.ingress.kubernetes.io/enable-cors", "*.ingress.kubernetes.io/mirror-*",
}

// IsSensitive reports whether a label or annotation grants access or switches
// protection off. more holds the user's own patterns.
func IsSensitive(key string, value any, more []string) bool {
	matches := func(pattern string) bool {
		// path.Match would not let a * cross the slash of a key.
		matched, _ := path.Match(strings.ReplaceAll(pattern, "/", " "), strings.ReplaceAll(key, "/", " "))
		return matched
	}
	// The strictest level of Pod Security takes nothing away, and removing it would.
	tightens := strings.HasPrefix(key, "pod-security.kubernetes.io/") && (value == "restricted" || value == "latest")
	return slices.ContainsFunc(more, matches) || !tightens && slices.ContainsFunc(sensitive, matches)
}

// IsRecord reports whether a path leads to, or into, an annotation that records an object's manifest.
func IsRecord(path fieldpath.Path) bool {
	return len(path) > 2 && path[0].Field == "metadata" && path[1].Field == "annotations" && (path[2].Field == LastApplied || path[2].Field == Footprint)
}

// IsSecretChecksum reports whether a path leads, by fields alone, to an annotation such as checksum/secret.
func IsSecretChecksum(path fieldpath.Path) bool {
	last := len(path) - 1
	inList := slices.ContainsFunc(path, func(step fieldpath.Step) bool { return step.IsItem })
	return last > 0 && !inList && path[last-1].Field == "annotations" && NamesSecretChecksum(path[last].Field)
}

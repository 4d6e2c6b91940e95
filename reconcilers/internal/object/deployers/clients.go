package deployers

import (
	"slices"
	"strings"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// These are the field managers that are known, and are no deployer's.

// interactive lists the tools that people work with, in lower case. Only whole
// names count, or "dashboard" would claim "dashboard-operator".
var interactive = []string{
	"oc", "k9s", "kubectx", "kubecolor", "curl", "wget", "httpie", "postman", "postmanruntime", "insomnia", "vscode",
	// A web console's manager is the first word of the browser's User-Agent, or of its own.
	"mozilla", "dashboard", "dashboard-api", "kubernetes-dashboard", "kubernetes-dashboard-api", "headlamp", "headlamp-server",
	"lens", "openlens", "freelens", "k8slens", "node-fetch", "axios", "electron", "undici", "azureportal",
	"aptakube", "kubenav", "octant", "seabird", "kubeterm", "kubeui", "k8studio", "kubeview", "skooner", "portainer",
	"kui", "monokle", "kdash", "kubernetic", "kubewall", "kubepi", "k8dash",
	// Argo CD writes under this name when somebody edits a live object in its web interface.
	ArgoCDServer,
}

// IsInteractive reports whether a field manager is that of a tool which people
// work with by hand. Ask ByManager first: kubectl is both.
func IsInteractive(manager string) bool {
	name := programOf(manager)
	// OpenShift's console operator has the bare word for its name.
	isConsole := strings.HasSuffix(name, "console") && name != "console"
	return isConsole || strings.HasPrefix(name, "kubectl") || slices.Contains(interactive, name)
}

// OnlyCreates reports whether a field manager is a command of kubectl that makes objects and never edits them.
func OnlyCreates(manager string) bool {
	return slices.Contains([]string{"kubectl-create", "kubectl-run", "kubectl-expose", "kubectl-autoscale", "kubectl-debug"}, manager)
}

// OnlyEdits reports whether a person's field manager is a command of kubectl that needs an object to exist.
func OnlyEdits(manager string) bool {
	return strings.HasPrefix(manager, "kubectl-") && !OnlyCreates(manager)
}

// The field managers of two of Kubernetes' own components.
const (
	APIServer         = "kube-apiserver"
	ControllerManager = "kube-controller-manager"
)

// IsKubernetes reports whether a field manager is one of Kubernetes' own components.
func IsKubernetes(manager string) bool {
	return slices.Contains([]string{APIServer, ControllerManager, "kube-scheduler", "kubelet", "kubeadm", "api-priority-and-fairness-config-producer-v1"}, manager)
}

// ArgoCDServer is the field manager of Argo CD's API server, both for what people do through it and for its own writes.
const ArgoCDServer = "argocd-server"

// KeepsOwnState reports whether an entry of managedFields is that of Argo CD's server on argocd-secret. It
// fills in its signing key and the admin's password when it starts, and keeps accounts' tokens there.
func KeepsOwnState(manager string, fields plan.Body) bool {
	if manager != ArgoCDServer {
		return false
	}
	for key := range plan.MapAt(fields, "f:data") {
		if slices.Contains([]string{"f:server.secretkey", "f:admin.password"}, key) || strings.HasPrefix(key, "f:accounts.") {
			return true
		}
	}
	return false
}

// MakesForItself reports whether a Secret is one that Argo CD's server makes when it starts.
func MakesForItself(manager, secret string) bool {
	return manager == ArgoCDServer && slices.Contains([]string{"argocd-secret", "argocd-initial-admin-secret"}, secret)
}

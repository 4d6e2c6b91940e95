package deployers

import (
	"slices"
	"strings"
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
	"argocd-server",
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

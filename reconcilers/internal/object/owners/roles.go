package owners

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// OurPrefix starts the name of each of our field managers.
const OurPrefix = "kubectl-usercluster"

// ClientSideApply is the field manager of `kubectl apply`.
const ClientSideApply = "kubectl-client-side-apply"

// A Role is what a writer is to the objects that it writes.
type Role int

const (
	// Controller is any writer that the table does not know. What it adds is kept.
	Controller Role = iota
	// Person works by hand. What a person adds is drift.
	Person
	// Deployer installs objects from manifests that it keeps elsewhere.
	Deployer
	// Server is the API server, which writes defaults and its own built-in objects.
	Server
)

// known maps whole names of field managers, in lower case, to their roles.
// Only whole names count, or "dashboard" would claim "dashboard-operator".
var known = map[string]Role{
	"kube-apiserver": Server,

	"oc": Person, "k9s": Person, "kubectx": Person, "curl": Person, "httpie": Person, "postman": Person, "postmanruntime": Person,
	// A web console's manager is the first word of the browser's User-Agent, or of its own.
	"mozilla": Person, "dashboard": Person, "dashboard-api": Person, "headlamp": Person, "headlamp-server": Person,
	"lens": Person, "openlens": Person, "freelens": Person, "node-fetch": Person, "aptakube": Person, "kubenav": Person, "octant": Person, "seabird": Person,
	"kubernetes-dashboard": Person, "kubernetes-dashboard-api": Person, "kubeterm": Person, "kubeui": Person, "k8slens": Person,
	"k8studio": Person, "kubeview": Person, "skooner": Person, "portainer": Person, "kui": Person, "monokle": Person, "kdash": Person,
	"azureportal": Person, "insomnia": Person, "wget": Person, "kubecolor": Person, "vscode": Person,
	"axios": Person, "electron": Person, "undici": Person, "kubernetic": Person, "kubewall": Person, "kubepi": Person, "k8dash": Person,
	// Argo CD writes under this name when somebody edits a live object in its web interface.
	"argocd-server": Person,

	ClientSideApply: Deployer, "kubectl-last-applied": Deployer,
	"helm": Deployer, "helm-controller": Deployer, "kustomize-controller": Deployer, "fleetagent": Deployer,
	"argocd-controller": Deployer, "argocd-application-controller": Deployer, "kapp": Deployer, "kapp-controller": Deployer,
	"terraform": Deployer, "hashicorp": Deployer,
}

// families maps the beginnings of names to their roles. The first that matches counts.
var families = []struct {
	prefix string
	role   Role
}{
	{"kubectl", Person},
	{"terraform-provider-", Deployer},
	{"pulumi-", Deployer},
}

// Roles tells who is a person, a deployer or a controller. Its fields hold
// prefixes of managers' names, which outrank what it knows by itself.
type Roles struct {
	People, Deployers, Controllers []string
}

// Of returns a manager's role.
func (r Roles) Of(manager *Manager) Role {
	name := strings.TrimSuffix(strings.ToLower(manager.Name), ".exe")
	switch role, isKnown := known[name]; {
	case manager.IsOurs():
		return Deployer
	case startsWithAny(manager.Name, r.People):
		return Person
	case startsWithAny(manager.Name, r.Deployers):
		return Deployer
	case startsWithAny(manager.Name, r.Controllers):
		return Controller
	case isKnown:
		return role
	case strings.HasSuffix(name, "console") && name != "console":
		// OpenShift's console operator has the bare word for its name.
		return Person
	case name == "kubectl" && manager.Applies():
		return Deployer
	}
	for _, family := range families {
		if strings.HasPrefix(name, family.prefix) {
			return family.role
		}
	}
	return Controller
}

// ByHand reports whether a person may be behind a write. `kubectl apply`
// deploys, but is also how a person changes an object from a file of their own.
func (r Roles) ByHand(manager *Manager) bool {
	role := r.Of(manager)
	return role == Person || role == Deployer && !manager.IsOurs() && strings.HasPrefix(strings.ToLower(manager.Name), "kubectl")
}

// Deploys reports whether a manager's next run depends on what it owns, or on
// a record of its own. An unknown client that uses server-side apply may be a pipeline.
func (r Roles) Deploys(manager *Manager) bool {
	role := r.Of(manager)
	return role == Deployer || role == Controller && manager.Applies()
}

// creators are the people's tools that make objects, and never edit them.
var creators = []string{"kubectl-create", "kubectl-run", "kubectl-expose", "kubectl-autoscale"}

// mayInstall rules out editors, and the controllers that the user or Kubernetes has named.
func (r Roles) mayInstall(manager *Manager) bool {
	switch r.Of(manager) {
	case Person:
		return slices.Contains(creators, manager.Name)
	case Controller:
		return manager.Name != "kube-controller-manager" && !startsWithAny(manager.Name, r.Controllers)
	default:
		return true
	}
}

func startsWithAny(name string, prefixes []string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(strings.ToLower(name), strings.ToLower(prefix)) })
}

// IsOurs reports whether the entry is that of one of our field managers.
func (m *Manager) IsOurs() bool { return strings.HasPrefix(m.Name, OurPrefix) }

// Applies reports whether the entry comes from a server-side apply.
func (m *Manager) Applies() bool { return m.Operation == metav1.ManagedFieldsOperationApply }

package owners

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/deployers"
)

// OurPrefix starts the name of each of our field managers.
const OurPrefix = "kubectl-usercluster"

// FilesPrefix starts the names of those that write from the user's files.
const FilesPrefix = OurPrefix + "-manifests"

// AddedByFiles owns what files have added to an object of a Helm release. Were that handed
// to Helm, it would pass for a part of the release.
const AddedByFiles = FilesPrefix + ".added"

// A Role is what a writer is to the objects that it writes.
type Role int

const (
	// Controller is any writer that package deployers does not know. What it adds is kept.
	Controller Role = iota
	// Person works by hand. What a person adds is drift.
	Person
	// Deployer installs objects from manifests that it keeps elsewhere.
	Deployer
	// Server is the API server, which writes defaults and its own built-in objects.
	Server
)

// Roles tells who is a person, a deployer or a controller. Its fields hold
// prefixes of managers' names, which outrank what it knows by itself.
type Roles struct {
	People, Deployers, Controllers []string
}

// Of returns a manager's role.
func (r Roles) Of(manager *Manager) Role {
	switch {
	case manager.IsOurs():
		return Deployer
	case startsWithAny(manager.Name, r.People):
		return Person
	case startsWithAny(manager.Name, r.Deployers):
		return Deployer
	case startsWithAny(manager.Name, r.Controllers), deployers.KeepsOwnState(manager.Name, manager.Fields):
		return Controller
	case manager.Name == deployers.APIServer:
		return Server
	case manager.Tool() != nil:
		return Deployer
	case deployers.IsInteractive(manager.Name):
		return Person
	default:
		return Controller
	}
}

// ByHand reports whether a person may be behind a write. `kubectl apply`
// deploys, but is also how a person changes an object from a file of their own.
func (r Roles) ByHand(manager *Manager) bool {
	role := r.Of(manager)
	isKubectl := !manager.IsOurs() && strings.HasPrefix(strings.ToLower(manager.Name), "kubectl")
	return role == Person || role == Deployer && isKubectl
}

// Deploys reports whether a manager's next run depends on what it owns, or on
// a record of its own. An unknown client that uses server-side apply may be a pipeline.
func (r Roles) Deploys(manager *Manager) bool {
	role := r.Of(manager)
	return role == Deployer || role == Controller && manager.Applies()
}

// mayHaveDeployed rules out editors, and the controllers that the user or Kubernetes has named.
func (r Roles) mayHaveDeployed(manager *Manager) bool {
	switch r.Of(manager) {
	case Person:
		return deployers.OnlyCreates(manager.Name)
	case Controller:
		return manager.Name != deployers.ControllerManager && !startsWithAny(manager.Name, r.Controllers)
	default:
		return true
	}
}

func startsWithAny(name string, prefixes []string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(strings.ToLower(name), strings.ToLower(prefix)) })
}

// IsOurs reports whether the entry is that of one of our field managers.
func (m *Manager) IsOurs() bool { return strings.HasPrefix(m.Name, OurPrefix) }

// Tool returns the deployer that writes under the entry's name; nil if no known one does.
func (m *Manager) Tool() *deployers.Tool { return deployers.ByManager(m.Name, m.Applies()) }

// Applies reports whether the entry comes from a server-side apply.
func (m *Manager) Applies() bool { return m.Operation == metav1.ManagedFieldsOperationApply }

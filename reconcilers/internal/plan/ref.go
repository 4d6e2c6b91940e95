package plan

import (
	"strings"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// Server is one of the API servers that a cluster's objects live on.
type Server = report.Server

// The servers of a cluster.
const (
	Management = report.ServerManagement
	Seed       = report.ServerSeed
	User       = report.ServerUser
)

// A Kind is a type of object and where the API serves it. Stating it spares
// the discovery requests.
type Kind struct {
	APIVersion string
	Name       string
	// Resource is the plural in URLs.
	Resource   string
	Namespaced bool
}

// Group is the API group; empty for the core group.
func (k Kind) Group() string {
	group, _, found := strings.Cut(k.APIVersion, "/")
	if !found {
		return ""
	}
	return group
}

// On names an object of this kind.
func (k Kind) On(server Server, namespace, name string) Ref {
	return Ref{Server: server, Kind: k, Namespace: namespace, Name: name}
}

// A Ref names an object on one of a cluster's servers.
type Ref struct {
	Server    Server
	Kind      Kind
	Namespace string
	Name      string
}

// String gives "Kind namespace/name".
func (r Ref) String() string {
	if r.Namespace == "" {
		return r.Kind.Name + " " + r.Name
	}
	return r.Kind.Name + " " + r.Namespace + "/" + r.Name
}

// ID names the object in a report.
func (r Ref) ID() report.ObjectID {
	return report.ObjectID{Server: r.Server, APIVersion: r.Kind.APIVersion, Kind: r.Kind.Name, Namespace: r.Namespace, Name: r.Name}
}

package census

import (
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/deployers"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/owners"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// Who objects are counted under, besides the tools of package deployers and
// the deployers that are known only by their field manager.
const (
	HandMade = "hand-made"
	// The server keeps no record of writers for an object without fields, such as a bare ServiceAccount.
	Unknown = "unknown"

	helmRecords  = "helm-records"
	byUs         = "kubectl-usercluster"
	byKubernetes = "kubernetes"
	byController = "controllers"
)

// An origin is how an object came to be, as far as its metadata tells.
type origin struct {
	deployer string
	// applied is set if the last-applied annotation is what the object should be.
	applied *deployers.LastApplied
	// maker is the field manager of the person who made it; empty if none did.
	maker string
}

func (t *Taker) originOf(kind plan.Kind, object *metav1.ObjectMeta) origin {
	if tracker := deployers.TrackerOf(object); tracker != nil {
		return origin{deployer: tracker.Name}
	}
	if applied := deployers.AppliedByKubectl(kind, object); applied != nil {
		return origin{deployer: deployers.Kubectl.Name, applied: applied}
	}
	writers := writersOf(object)
	deployer := t.deployerOf(object, writers)
	switch maker := t.makerAmong(writers, object); {
	case deployer == "" && maker != "":
		return origin{deployer: HandMade, maker: maker}
	case object.Labels["owner"] == "helm" && strings.HasPrefix(object.Name, "sh.helm.release."):
		return origin{deployer: helmRecords}
	case metav1.GetControllerOfNoCopy(object) != nil:
		return origin{deployer: byController}
	case deployers.IsReleased(object) && !isGitOps(object):
		return origin{deployer: deployers.Helm.Name}
	case deployer != "":
		return origin{deployer: deployer}
	case len(object.ManagedFields) == 0 && kind == plan.ServiceAccount && object.Name == "default":
		return origin{deployer: byKubernetes}
	case len(object.ManagedFields) == 0:
		return origin{deployer: Unknown}
	case deployers.IsKubernetes(object.ManagedFields[0].Manager):
		return origin{deployer: byKubernetes}
	default:
		return origin{deployer: byController}
	}
}

// isGitOps reports whether Flux or Argo CD deployed an object last. Helm's marks on it are then left over.
func isGitOps(object *metav1.ObjectMeta) bool {
	tool := deployers.Of(object)
	return tool != nil && tool.GitOps
}

// writersOf leaves out those who wrote only a status or a scale.
func writersOf(object *metav1.ObjectMeta) []owners.Manager {
	var writers []owners.Manager
	for _, entry := range object.ManagedFields {
		if entry.Subresource == "" {
			writers = append(writers, owners.Manager{Name: entry.Manager, Operation: entry.Operation, Time: deployers.TimeOf(entry)})
		}
	}
	return writers
}

// deployerOf names the tool that deployed an object; empty if none did. It prefers
// any other tool to kubectl, from which such tools take objects over.
func (t *Taker) deployerOf(object *metav1.ObjectMeta, writers []owners.Manager) string {
	isDeployer := func(writer owners.Manager) bool { return t.roles.Of(&writer) == owners.Deployer }
	if !slices.ContainsFunc(writers, isDeployer) {
		return ""
	}
	tool := deployers.Of(object)
	if tool != nil && tool != deployers.Kubectl {
		return tool.Name
	}
	// What is left is we, kubectl, and the managers that the user has called deployers.
	switch i := slices.IndexFunc(writers, func(writer owners.Manager) bool { return isDeployer(writer) && writer.Tool() == nil }); {
	case i < 0:
		return deployers.Kubectl.Name
	case writers[i].IsOurs():
		return byUs
	default:
		return strings.ToLower(writers[i].Name)
	}
}

// creationSlack allows for the two times being taken apart, and cut to seconds.
const creationSlack = 2 * time.Second

// makerAmong names the person who made the object. The server does not record
// who created one, but only who last wrote each field, and when.
func (t *Taker) makerAmong(writers []owners.Manager, object *metav1.ObjectMeta) string {
	if i := slices.IndexFunc(writers, func(w owners.Manager) bool { return deployers.OnlyCreates(w.Name) }); i >= 0 {
		return writers[i].Name
	}
	if len(writers) == 0 || len(object.OwnerReferences) > 0 {
		return ""
	}
	first := slices.MinFunc(writers, func(a, b owners.Manager) int { return a.Time.Compare(b.Time) })
	others := slices.DeleteFunc(slices.Clone(writers), func(w owners.Manager) bool { return t.roles.Of(&w) == owners.Person })
	switch {
	case len(others) == 0:
		// Whoever made it, all that it says now was written by people.
		return first.Name
	case strings.HasPrefix(first.Name, "kubectl-") || first.Time.Sub(object.CreationTimestamp.Time) > creationSlack:
		// kubectl's other commands change only what exists.
		return ""
	case slices.ContainsFunc(others, func(w owners.Manager) bool { return !w.Time.After(first.Time) }):
		return ""
	default:
		return first.Name
	}
}

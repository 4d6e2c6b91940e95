package scan

import (
	"encoding/json"
	"slices"
	"strings"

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

func (s *Scanner) originOf(kind plan.Kind, object *metav1.ObjectMeta) origin {
	if tracker := deployers.TrackerOf(object); tracker != nil {
		return origin{deployer: tracker.Name}
	}
	if applied := deployers.AppliedByKubectl(kind, object); applied != nil {
		return origin{deployer: deployers.Kubectl.Name, applied: applied}
	}
	writers := writersOf(object)
	deployer := s.deployerOf(object, writers)
	switch maker := s.makerAmong(kind, writers, object); {
	case deployer == "" && kind == plan.Secret && deployers.MakesForItself(maker, object.Name):
		return origin{deployer: byController}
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
func (s *Scanner) deployerOf(object *metav1.ObjectMeta, writers []owners.Manager) string {
	isDeployer := func(writer owners.Manager) bool { return s.auditor.Roles.Of(&writer) == owners.Deployer }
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

// makerAmong names the person who made the object. The server does not record
// who created one, but only who last wrote each field, and when.
func (s *Scanner) makerAmong(kind plan.Kind, writers []owners.Manager, object *metav1.ObjectMeta) string {
	if i := slices.IndexFunc(writers, func(w owners.Manager) bool { return deployers.OnlyCreates(w.Name) }); i >= 0 {
		return writers[i].Name
	}
	if len(writers) == 0 || len(object.OwnerReferences) > 0 {
		return ""
	}
	first := slices.MinFunc(writers, func(a, b owners.Manager) int { return a.Time.Compare(b.Time) })
	others := slices.DeleteFunc(slices.Clone(writers), func(w owners.Manager) bool { return s.auditor.Roles.Of(&w) == owners.Person })
	switch {
	case deployers.OnlyEdits(first.Name):
		// The edit may have overwritten all that the object's deployer owned.
		return ""
	case len(others) == 0 && !hasLostItsCreator(kind, object):
		// Whoever made it, all that it says now was written by people.
		return first.Name
	case len(others) == 0 || first.Time.Sub(object.CreationTimestamp.Time) > owners.CreationSlack:
		return ""
	case slices.ContainsFunc(others, func(w owners.Manager) bool { return !w.Time.After(first.Time) }):
		return ""
	default:
		return first.Name
	}
}

// hasLostItsCreator reports whether people have overwritten the whole body of an object that was deployed by server-side apply.
func hasLostItsCreator(kind plan.Kind, object *metav1.ObjectMeta) bool {
	// The entries were decoded from JSON, so they encode.
	entries, _ := json.Marshal(object.ManagedFields)
	record := owners.Read(kind, entries)
	return record.HasLostItsCreator() && slices.ContainsFunc(record.All(), (*owners.Manager).WroteTheBody)
}

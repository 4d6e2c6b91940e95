package census

import (
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/kinds"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/owners"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// Who objects are counted under, besides the tools in kinds.Trackers and
// the deployers that are known only by their field manager.
const (
	HandMade = "hand-made"
	// The server keeps no record of writers for an object without fields, such as a bare ServiceAccount.
	Unknown = "unknown"

	byKubectl    = "kubectl-apply"
	byHelm       = "helm"
	helmRecords  = "helm-records"
	byUs         = "kubectl-usercluster"
	byKubernetes = "kubernetes"
	byController = "controllers"
)

// toolNames maps field managers to the names that their objects are counted under.
var toolNames = map[string]string{
	"kubectl": byKubectl, owners.ClientSideApply: byKubectl, "kubectl-last-applied": byKubectl,
	"helm-controller": byHelm, "fleetagent": byHelm, "kustomize-controller": "flux",
	"argocd-controller": "argocd", "argocd-application-controller": "argocd", "hashicorp": "terraform",
	"kube-apiserver": byKubernetes, "kube-controller-manager": byKubernetes, "kube-scheduler": byKubernetes, "kubelet": byKubernetes, "kubeadm": byKubernetes,
	"api-priority-and-fairness-config-producer-v1": byKubernetes,
}

// An origin is how an object came to be, as far as its metadata tells.
type origin struct {
	deployer string
	// applied is set if the last-applied annotation is what the object should be.
	applied *Applied
	// maker is the field manager of the person who made it; empty if none did.
	maker string
}

func (t *Taker) originOf(kind plan.Kind, object *metav1.ObjectMeta) origin {
	if deployer := markedBy(object); deployer != "" {
		return origin{deployer: deployer}
	}
	writers := writersOf(object)
	deployer := t.deployerAmong(writers)
	_, released := object.Annotations[kinds.HelmRelease]
	controlled := metav1.GetControllerOfNoCopy(object) != nil
	// After Helm or Argo CD has adopted an object, its annotation is a left-over.
	if !released && !controlled && deployer != "argocd" && deployer != "flux" {
		if applied := readApplied(kind, object.Namespace, object.Name, object.Annotations[kinds.LastApplied]); applied != nil {
			return origin{deployer: byKubectl, applied: applied}
		}
	}
	// Marks do not rule this out, since a person's copy of an object has them too.
	switch maker := t.makerAmong(writers, object); {
	case deployer == "" && maker != "":
		return origin{deployer: HandMade, maker: maker}
	case object.Labels["owner"] == "helm" && strings.HasPrefix(object.Name, "sh.helm.release."):
		return origin{deployer: helmRecords}
	case controlled:
		return origin{deployer: byController}
	case released:
		return origin{deployer: byHelm}
	case deployer != "":
		return origin{deployer: deployer}
	case len(object.ManagedFields) == 0 && kind == plan.ServiceAccount && object.Name == "default":
		return origin{deployer: byKubernetes}
	case len(object.ManagedFields) == 0:
		return origin{deployer: Unknown}
	case toolNames[object.ManagedFields[0].Manager] == byKubernetes:
		return origin{deployer: byKubernetes}
	default:
		return origin{deployer: byController}
	}
}

// markedBy names the controller that tracks an object. Several write last-applied
// too, but to them it is a by-product and not the truth.
func markedBy(object *metav1.ObjectMeta) string {
	// What controllers make from an object inherits its marks.
	if metav1.GetControllerOfNoCopy(object) != nil {
		return ""
	}
	for _, mark := range kinds.Trackers {
		value := object.Annotations[mark.Key] + object.Labels[mark.Key]
		// Argo CD's mark names its object, so that a copy does not count.
		if value != "" && (mark.Key != kinds.ArgoTracking || !strings.Contains(value, "/") || strings.HasSuffix(value, "/"+object.Name)) {
			return mark.Deployer
		}
	}
	return ""
}

// writersOf leaves out those who wrote only a status or a scale.
func writersOf(object *metav1.ObjectMeta) []owners.Manager {
	var writers []owners.Manager
	for _, entry := range object.ManagedFields {
		if entry.Subresource == "" {
			writers = append(writers, owners.Manager{Name: entry.Manager, Operation: entry.Operation, Time: timeOf(entry)})
		}
	}
	return writers
}

func timeOf(entry metav1.ManagedFieldsEntry) time.Time {
	if entry.Time == nil {
		return time.Time{}
	}
	return entry.Time.Time
}

// deployerAmong prefers any other tool to kubectl, from which such tools take objects over.
func (t *Taker) deployerAmong(writers []owners.Manager) (deployer string) {
	for _, writer := range writers {
		name := strings.ToLower(writer.Name)
		switch {
		case t.roles.Of(&writer) != owners.Deployer || deployer != "" && deployer != byKubectl:
		case writer.IsOurs():
			deployer = byUs
		case toolNames[name] != "":
			deployer = toolNames[name]
		case strings.HasPrefix(name, "terraform") || strings.HasPrefix(name, "pulumi"):
			deployer, _, _ = strings.Cut(name, "-")
		default:
			deployer = name
		}
	}
	return deployer
}

// creatingCommands are the field managers of kubectl that only ever make an object.
var creatingCommands = []string{"kubectl-create", "kubectl-run", "kubectl-expose", "kubectl-autoscale", "kubectl-debug"}

// creationSlack allows for the two times being taken apart, and cut to seconds.
const creationSlack = 2 * time.Second

// makerAmong names the person who made the object. The server does not record
// who created one, but only who last wrote each field, and when.
func (t *Taker) makerAmong(writers []owners.Manager, object *metav1.ObjectMeta) string {
	if i := slices.IndexFunc(writers, func(w owners.Manager) bool { return slices.Contains(creatingCommands, w.Name) }); i >= 0 {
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

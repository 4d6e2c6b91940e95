package argocd

import (
	"reflect"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/objects"
)

const (
	prefix          = "argocd.argoproj.io/"
	skipReconcile   = prefix + "skip-reconcile"
	installationKey = prefix + "installation-id"
	instanceLabel   = "app.kubernetes.io/instance"
	settingsName    = "argocd-cm"
	synced          = "Synced"
	outOfSync       = "OutOfSync"
	unknown         = "Unknown"
)

// Kind is Argo CD's Application.
var Kind = plan.Kind{APIVersion: "argoproj.io/v1alpha1", Name: "Application", Resource: "applications", Namespaced: true}

// An application has the fields that we read. Whoever may edit it may also forge its status.
type application struct {
	metav1.ObjectMeta `json:"metadata"`

	// Operation is set while a sync is asked for or runs.
	Operation *struct{} `json:"operation"`

	Spec struct {
		Project     string `json:"project"`
		Destination struct {
			Name      string `json:"name"`
			Server    string `json:"server"`
			Namespace string `json:"namespace"`
		} `json:"destination"`
		IgnoreDifferences []ignoreRule `json:"ignoreDifferences"`
		SyncPolicy        struct {
			Options   []string `json:"syncOptions"`
			Automated *struct {
				Enabled  *bool `json:"enabled"`
				SelfHeal bool  `json:"selfHeal"`
			} `json:"automated"`
		} `json:"syncPolicy"`
	} `json:"spec"`

	Status struct {
		ReconciledAt metav1.Time `json:"reconciledAt"`
		Conditions   []struct {
			Type string `json:"type"`
		} `json:"conditions"`
		// Resources lists what Git wants now, and what is left over.
		Resources []resource `json:"resources"`
		// Sync is about what was compared last, which need not have been deployed.
		Sync struct {
			Revisions  `json:",inline"`
			ComparedTo Sources `json:"comparedTo"`
		} `json:"sync"`
		// History has each full sync that succeeded, the oldest first.
		History []struct {
			Revisions `json:",inline"`
			Sources   `json:",inline"`
			StartedAt metav1.Time `json:"deployStartedAt"`
		} `json:"history"`
		OperationState struct {
			Operation struct {
				Sync struct {
					Options []string `json:"syncOptions"`
				} `json:"sync"`
			} `json:"operation"`
			Phase      string      `json:"phase"`
			StartedAt  metav1.Time `json:"startedAt"`
			SyncResult Revisions   `json:"syncResult"`
		} `json:"operationState"`
	} `json:"status"`
}

// Revisions has the one revision of spec.source, or those of spec.sources. The name is exported for decoding alone.
type Revisions struct {
	One  string   `json:"revision"`
	Many []string `json:"revisions"`
}

func (r Revisions) equal(other Revisions) bool {
	return r.One == other.One && slices.Equal(r.Many, other.Many)
}

// Sources has the one source of an Application, or all of them. The name is exported for decoding alone.
type Sources struct {
	Source  map[string]any   `json:"source"`
	Sources []map[string]any `json:"sources"`
}

func (s Sources) equal(other Sources) bool {
	if len(s.Sources) > 0 {
		return reflect.DeepEqual(s.Sources, other.Sources)
	}
	return reflect.DeepEqual(s.Source, other.Source)
}

type resource struct {
	Group     string `json:"group"`
	Version   string `json:"version"`
	Kind      string `json:"kind"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	// Status is empty for a hook, and for a manifest that is to be skipped.
	Status          string `json:"status"`
	RequiresPruning bool   `json:"requiresPruning"`
	Hook            bool   `json:"hook"`
}

// isDesired allows for a repository that cannot be read. Argo CD then has no
// manifest for any object, and lists each one as unknown and to be pruned.
func (r resource) isDesired() bool {
	isLeftOver := r.RequiresPruning && r.Status != unknown
	return r.Status != "" && !r.Hook && !isLeftOver
}

func (r resource) object() *objects.Object {
	return &objects.Object{APIVersion: strings.TrimPrefix(r.Group+"/"+r.Version, "/"), Kind: r.Kind, Namespace: r.Namespace, Name: r.Name}
}

func (r resource) ref() plan.Ref { return r.object().Type().On(plan.User, r.Namespace, r.Name) }

// instanceName is what the Application's objects are marked with.
func (a *application) instanceName(home string) string {
	if a.Namespace == home {
		return a.Name
	}
	return a.Namespace + "_" + a.Name
}

// hasMovedOn reports whether Git may want something else than the last full sync deployed.
func (a *application) hasMovedOn() bool {
	history, sync := a.Status.History, a.Status.Sync
	if len(history) == 0 || slices.ContainsFunc(a.Status.Resources, func(r resource) bool { return r.RequiresPruning && r.Status == unknown }) {
		return true
	}
	last := history[len(history)-1]
	return !sync.equal(last.Revisions) || !sync.ComparedTo.equal(last.Sources)
}

// hasSyncOption reports whether all syncs have an option, or the last one had it.
func (a *application) hasSyncOption(option string) bool {
	return slices.Contains(a.Spec.SyncPolicy.Options, option) || slices.Contains(a.Status.OperationState.Operation.Sync.Options, option)
}

func (a *application) isSyncing() bool {
	return a.Operation != nil || slices.Contains(underWay, a.Status.OperationState.Phase)
}

func (a *application) selfHeals() bool {
	automated := a.Spec.SyncPolicy.Automated
	return automated != nil && automated.SelfHeal && (automated.Enabled == nil || *automated.Enabled)
}

// Package deployers is the one table of the tools that deploy objects: their
// field managers, and the labels and annotations that they set or obey.
package deployers

import (
	"slices"
	"strings"
)

// A Tool deploys objects from manifests that it keeps elsewhere.
type Tool struct {
	// Name is what the tool's objects are counted under in a report.
	Name string
	// Title is the tool's name in a sentence.
	Title string
	// GitOps is set for the controllers that render their manifests themselves, so
	// that the files of a checkout need not be what they deploy.
	GitOps bool
	// UsesHelm is set if the tool records what it deploys as Helm releases.
	UsesHelm bool

	// managers are the tool's field managers, and prefixes the beginnings of more, in lower case.
	// The first manager is the usual one. A tool with neither writes under a name that others use too.
	managers, prefixes []string
	// tracking are the marks that the tool adds to what it deploys. No manifest need have them.
	tracking []mark
	// optOuts tell the tool that an object's drift does not matter.
	optOuts []mark
	// pauses tell the tool to leave an object alone for now.
	pauses []mark
	// keeps make an object outlive its manifest.
	keeps []mark
	// hooks make an object a step of an installation, an upgrade, a test or a removal.
	hooks []mark
}

// ClientSideApply is the field manager of `kubectl apply`.
const ClientSideApply = "kubectl-client-side-apply"

// The tools that other packages have to tell apart.
var (
	Kubectl = &Tool{Name: "kubectl-apply", Title: "kubectl", managers: []string{ClientSideApply, "kubectl-last-applied"}}

	Helm = &Tool{
		Name: "helm", Title: "Helm", UsesHelm: true, managers: []string{"helm"},
		keeps: []mark{{key: "helm.sh/resource-policy", values: []string{"keep"}}},
		hooks: []mark{{key: "helm.sh/hook", values: []string{
			"pre-install", "post-install", "pre-upgrade", "post-upgrade", "pre-rollback", "post-rollback",
			"pre-delete", "post-delete", "test", "test-success", "test-failure",
		}}},
	}

	// Flux is Flux's kustomize-controller, and FluxHelm its helm-controller.
	Flux = &Tool{
		Name: "flux", Title: "Flux", GitOps: true, managers: []string{"kustomize-controller"},
		tracking: []mark{{key: fluxName, place: label}, {key: fluxNamespace, place: label, qualifies: true}},
		pauses: []mark{
			{key: "kustomize.toolkit.fluxcd.io/reconcile", place: either, values: []string{"disabled"}},
			{key: "kustomize.toolkit.fluxcd.io/ssa", place: either, values: []string{"Ignore"}},
		},
		keeps: []mark{
			{key: "kustomize.toolkit.fluxcd.io/prune", place: either, values: []string{"disabled"}},
			{key: "kustomize.toolkit.fluxcd.io/reconcile", place: either, values: []string{"disabled"}},
		},
	}
	FluxHelm = &Tool{
		Name: "helm", Title: "Flux", GitOps: true, UsesHelm: true, managers: []string{"helm-controller"},
		tracking: []mark{{key: fluxHelmName, place: label}, {key: fluxHelmNamespace, place: label, qualifies: true}},
		optOuts:  []mark{{key: "helm.toolkit.fluxcd.io/driftDetection", place: either, values: []string{"disabled"}}},
	}

	ArgoCD = &Tool{
		Name: "argocd", Title: "Argo CD", GitOps: true, managers: []string{"argocd-controller", "argocd-application-controller"},
		tracking: []mark{{key: argoTrackingID}, {key: argoInstance, place: either}, {key: "argocd.argoproj.io/installation-id", qualifies: true}},
		keeps:    []mark{{key: "argocd.argoproj.io/sync-options", values: []string{"Prune=false", "Prune=confirm", "Delete=false", "Delete=confirm"}}},
		hooks:    []mark{{key: "argocd.argoproj.io/hook", values: []string{"PreSync", "Sync", "PostSync", "SyncFail", "PreDelete", "PostDelete", "Skip"}}},
	}

	Fleet = &Tool{Name: "helm", Title: "Fleet", UsesHelm: true, managers: []string{"fleetagent"}}

	Sveltos = &Tool{
		Name: "sveltos", Title: "Sveltos",
		tracking: []mark{{key: "projectsveltos.io/reference-name", place: either}},
		optOuts:  []mark{{key: "projectsveltos.io/driftDetectionIgnore"}},
	}
)

// SveltosManager is the field manager of the releases that Sveltos installs. It
// is the name of its program, which many operators have too.
const SveltosManager = "manager"

const (
	fluxName          = "kustomize.toolkit.fluxcd.io/name"
	fluxNamespace     = "kustomize.toolkit.fluxcd.io/namespace"
	fluxHelmName      = "helm.toolkit.fluxcd.io/name"
	fluxHelmNamespace = "helm.toolkit.fluxcd.io/namespace"
	argoTrackingID    = "argocd.argoproj.io/tracking-id"
	argoInstance      = "argocd.argoproj.io/instance"
)

// tools is in order of precedence, for an object that has the marks of several.
var tools = []*Tool{
	ArgoCD, Flux, FluxHelm,
	{Name: "kkp-addons", Title: "KKP's addon controller", tracking: []mark{{key: "kubermatic-addon", place: either}}},
	{Name: "hive", Title: "Hive", tracking: []mark{{key: "hive.openshift.io/managed", place: either}}},
	{Name: "addon-manager", Title: "the add-on manager", tracking: []mark{{key: "addonmanager.kubernetes.io/mode", place: either}}},
	{Name: "config-sync", Title: "Config Sync", managers: []string{"configsync.gke.io"}, tracking: []mark{{key: "configmanagement.gke.io/managed", place: either}}},
	Sveltos,
	{Name: "rancher", Title: "Rancher", tracking: []mark{{key: "objectset.rio.cattle.io/id", place: either}}},
	{Name: "kapp", Title: "kapp", managers: []string{"kapp", "kapp-controller"}, tracking: []mark{{key: "kapp.k14s.io/identity", place: either}}},
	{Name: "terraform", Title: "Terraform", UsesHelm: true, prefixes: []string{"terraform-provider-helm"}},
	{Name: "terraform", Title: "Terraform", managers: []string{"terraform", "hashicorp"}, prefixes: []string{"terraform-provider-"}},
	{Name: "pulumi", Title: "Pulumi", prefixes: []string{"pulumi-"}},
	Fleet, Helm, Kubectl,
}

// Manager is the tool's usual field manager; empty if it has none of its own.
func (t *Tool) Manager() string {
	if len(t.managers) == 0 {
		return ""
	}
	return t.managers[0]
}

// ByManager returns the tool that writes under a field manager; nil if no known one
// does. applies is set for a server-side apply, for which kubectl uses its bare name.
func ByManager(manager string, applies bool) *Tool {
	name := programOf(manager)
	if name == "kubectl" && applies {
		return Kubectl
	}
	for _, tool := range tools {
		if slices.Contains(tool.managers, name) || slices.ContainsFunc(tool.prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) }) {
			return tool
		}
	}
	return nil
}

// programOf evens out the spellings of a field manager, which is by default the name of the client's program.
func programOf(manager string) string { return strings.TrimSuffix(strings.ToLower(manager), ".exe") }

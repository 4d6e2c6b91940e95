package deployers

import (
	"fmt"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// wrote is an update at some second, by a manager that owns some labels or annotations.
func wrote(manager string, second int64, keys ...string) metav1.ManagedFieldsEntry {
	fields := "{}"
	if len(keys) > 0 {
		fields = `{"f:metadata":{"f:labels":{"f:` + strings.Join(keys, `":{},"f:`) + `":{}}}}`
	}
	return metav1.ManagedFieldsEntry{Manager: manager, Time: &metav1.Time{Time: time.Unix(second, 0)}, FieldsV1: metav1.NewFieldsV1(fields)}
}

func object(t *testing.T, metadata string, entries ...metav1.ManagedFieldsEntry) *metav1.ObjectMeta {
	t.Helper()
	object := &metav1.ObjectMeta{Namespace: "web", Name: "app", ManagedFields: entries}
	if err := yaml.Unmarshal([]byte("{"+metadata+"}"), object); err != nil {
		t.Fatal(err)
	}
	return object
}

func body(t *testing.T, metadata string) (body plan.Body) {
	t.Helper()
	if err := yaml.Unmarshal([]byte("{metadata: {name: app, "+metadata+"}}"), &body); err != nil {
		t.Fatal(err)
	}
	return body
}

func titleOf(tool *Tool) string {
	if tool == nil {
		return ""
	}
	return tool.Title
}

func TestMarksCountOnlyWithEvidence(t *testing.T) {
	const (
		flux  = "labels: {" + fluxName + ": apps}"
		argo  = "annotations: {" + argoTrackingID + ": 'shop:/ConfigMap:web/app'}"
		addon = "labels: {kubermatic-addon: canal}"
	)
	for name, c := range map[string]struct {
		object *metav1.ObjectMeta
		want   string
	}{
		"Flux's own":                 {object(t, flux, wrote("kustomize-controller", 0)), "Flux"},
		"a copy of Flux's":           {object(t, flux, wrote(ClientSideApply, 0, fluxName)), ""},
		"Argo CD's own":              {object(t, argo, wrote("argocd-controller", 0)), "Argo CD"},
		"an ID of another object":    {object(t, strings.Replace(argo, "web/app", "web/db", 1), wrote("argocd-controller", 0)), ""},
		"edited in Argo CD's UI":     {object(t, argo, wrote("argocd-server", 0, argoTrackingID)), ""},
		"inherited from the owner":   {object(t, flux+", ownerReferences: [{controller: true}]", wrote("kustomize-controller", 0)), ""},
		"an add-on, by kubectl":      {object(t, addon, wrote(ClientSideApply, 0, "kubermatic-addon")), "KKP's addon controller"},
		"labelled as one by hand":    {object(t, addon, wrote(ClientSideApply, 0), wrote("kubectl-label", 1, "kubermatic-addon")), ""},
		"a manager without its mark": {object(t, "", wrote("kustomize-controller", 0)), ""},
	} {
		if got := titleOf(TrackerOf(c.object)); got != c.want {
			t.Errorf("%s: tracked by %q, want %q", name, got, c.want)
		}
	}
}

func TestWhoDeployedLast(t *testing.T) {
	status := wrote("argocd-controller", 9)
	status.Subresource = "status"
	for name, c := range map[string]struct {
		entries []metav1.ManagedFieldsEntry
		want    *Tool
	}{
		"nobody known":             {[]metav1.ManagedFieldsEntry{wrote("operator", 0), wrote("k9s", 1)}, nil},
		"kubectl alone":            {[]metav1.ManagedFieldsEntry{wrote(ClientSideApply, 0)}, Kubectl},
		"kubectl over Helm":        {[]metav1.ManagedFieldsEntry{wrote("Helm.exe", 0), wrote(ClientSideApply, 5)}, Helm},
		"Argo CD adopts":           {[]metav1.ManagedFieldsEntry{wrote("argocd-controller", 5), wrote("helm", 0)}, ArgoCD},
		"in the same second":       {[]metav1.ManagedFieldsEntry{wrote("helm", 5), wrote("kustomize-controller", 5)}, Flux},
		"Helm takes it back":       {[]metav1.ManagedFieldsEntry{wrote("argocd-controller", 5), wrote("helm", 6)}, Helm},
		"a status deploys nothing": {[]metav1.ManagedFieldsEntry{wrote("helm", 0), status}, Helm},
	} {
		if got := Of(object(t, "", c.entries...)); got != c.want {
			t.Errorf("%s: deployed by %q, want %q", name, titleOf(got), titleOf(c.want))
		}
	}
}

func TestOwnerThatMarksName(t *testing.T) {
	for _, c := range []struct {
		tool           *Tool
		metadata, want string
	}{
		{Flux, "labels: {" + fluxName + ": apps, " + fluxNamespace + ": flux-system}", "flux-system/apps"},
		{FluxHelm, "labels: {" + fluxName + ": apps}", ""},
		{ArgoCD, "annotations: {" + argoTrackingID + ": 'shop:apps/Deployment:web/app'}", "shop"},
		{ArgoCD, "annotations: {" + argoTrackingID + ": 'team_shop:apps/Deployment:web/app'}", "team/shop"},
		{ArgoCD, "annotations: {" + argoTrackingID + ": 'shop:apps/Deployment:web/other'}", ""},
	} {
		if got := c.tool.OwnerOf(body(t, c.metadata)).String(); got != c.want {
			t.Errorf("%s names %q, want %q", c.metadata, got, c.want)
		}
	}
}

func TestMarksThatToolsObey(t *testing.T) {
	for metadata, want := range map[string]string{
		"annotations: {helm.sh/resource-policy: keep}":                                  "keep",
		"labels: {helm.sh/resource-policy: keep}":                                       "",
		"annotations: {argocd.argoproj.io/sync-options: 'Validate=false, prune=False'}": "keep",
		"annotations: {argocd.argoproj.io/sync-options: Validate=false}":                "",
		"labels: {kustomize.toolkit.fluxcd.io/reconcile: Disabled}":                     "keep pause",
		"annotations: {kustomize.toolkit.fluxcd.io/reconcile: enabled}":                 "",
		"annotations: {helm.sh/hook: 'crd-install,post-install'}":                       "hook",
		"annotations: {helm.sh/hook: crd-install}":                                      "",
		"labels: {helm.toolkit.fluxcd.io/driftDetection: disabled}":                     "opt-out",
		"annotations: {projectsveltos.io/driftDetectionIgnore: ''}":                     "opt-out",
	} {
		object := body(t, metadata)
		var got []string
		for _, meaning := range []struct {
			name  string
			holds bool
		}{
			{"keep", KeepMark(object) != ""}, {"pause", Flux.PauseMark(object) != ""},
			{"hook", IsHook(object)}, {"opt-out", FluxHelm.OptsOut(object) || Sveltos.OptsOut(object)},
		} {
			if meaning.holds {
				got = append(got, meaning.name)
			}
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s means %q, want %q", metadata, got, want)
		}
	}
}

func TestReleaseMarksAManifestAsHelmDoes(t *testing.T) {
	manifest := body(t, "labels: {app.kubernetes.io/managed-by: Tiller, tier: null}")
	before := fmt.Sprint(manifest)
	marked := plan.NewLive(Release{"web", "shop"}.Mark(manifest))
	if got := fmt.Sprint(ReleaseOf(marked), marked.Field("metadata", "labels")); got != "web/shop map[app.kubernetes.io/managed-by:Helm tier:]" {
		t.Errorf("got %s", got)
	}
	if fmt.Sprint(manifest) != before {
		t.Errorf("the manifest has changed to %v", manifest)
	}
}

func TestWhenLastAppliedIsBelieved(t *testing.T) {
	applied := func(kind, metadata, more string) string {
		document := fmt.Sprintf(`{"apiVersion":"v1","kind":%q,"metadata":{%s}}`, kind, metadata)
		return fmt.Sprintf("annotations: {kubectl.kubernetes.io/last-applied-configuration: %q, %s}", document, more)
	}
	own, released := applied("ConfigMap", `"name":"app"`, ""), applied("ConfigMap", `"name":"app"`, ReleaseNameKey+": shop")
	kubectl := wrote(ClientSideApply, 0, ReleaseNameKey)
	for name, c := range map[string]struct {
		object *metav1.ObjectMeta
		want   bool
	}{
		"kubectl's own":            {object(t, own, kubectl), true},
		"of another name":          {object(t, applied("ConfigMap", `"name":"db"`, ""), kubectl), false},
		"of another namespace":     {object(t, applied("ConfigMap", `"name":"app","namespace":"shop"`, ""), kubectl), false},
		"of another kind":          {object(t, applied("Secret", `"name":"app"`, ""), kubectl), false},
		"on a controller's object": {object(t, own+", ownerReferences: [{controller: true}]", kubectl), false},
		"Argo CD's by-product":     {object(t, own, wrote("argocd-controller", 0)), false},
		"adopted by Helm's SDK":    {object(t, released, kubectl, wrote("installer", 1, ReleaseNameKey)), false},
		"a copy with Helm's marks": {object(t, released, kubectl), true},
	} {
		if got := AppliedByKubectl(plan.ConfigMap, c.object) != nil; got != c.want {
			t.Errorf("%s: believed is %t", name, got)
		}
	}
}

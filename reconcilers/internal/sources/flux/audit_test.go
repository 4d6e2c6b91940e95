package flux_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	ft "github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/fleet/fleettest"
)

const switched = "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: %s, namespace: NS, annotations: {kustomize.toolkit.fluxcd.io/%s}}, data: {a: b}}\n"

func TestAnAuditLeavesAloneWhatFluxDoes(t *testing.T) {
	b := newBed(t)
	manifests := shop + fmt.Sprintf(switched+switched+switched, "never", "ssa: Ignore", "once", "ssa: IfNotPresent", "merged", "ssa: Merge")
	b.deploy("shop", "one", "", manifests)
	b.publish("shop", "two", strings.ReplaceAll(manifests, "web:1", "web:2"))
	b.Management.Delete(t, b.Ref("ConfigMap", "never"))
	b.console("ConfigMap", "once", "{data: {a: c}}")
	ft.Equal(t, "drift", nil, ft.Drift(b.Check()))

	b.console("ConfigMap", "settings", "{metadata: {annotations: {kustomize.toolkit.fluxcd.io/ssa: IfNotPresent}}, data: {level: debug}}")
	b.console("Service", "web", "{metadata: {annotations: {kustomize.toolkit.fluxcd.io/ssa: merge}}}")
	ft.Equal(t, "drift after a person's switches", []string{"ConfigMap settings", "Service web"}, ft.Drift(b.Check()))
}

func TestAnAbsentObjectIsInDoubtWithoutItsManifest(t *testing.T) {
	b := newBed(t)
	manifests := shop + fmt.Sprintf(switched, "never", "ssa: Ignore")
	b.deploy("shop", "one", "", manifests)
	b.Management.Delete(t, b.Ref("ConfigMap", "never"))
	b.Management.Delete(t, b.Ref("Service", "web"))
	b.publish("shop", "two", strings.ReplaceAll(manifests, "web:1", "web:2"))
	ft.Equal(t, "outlooks by a later revision", []string{"web: undone"}, ft.Outlooks(b.Check()))

	b.Options.Flux.Artifacts += "/elsewhere"
	r := b.Check()
	ft.Equal(t, "outlooks without an artifact", []string{"never: unknown", "web: unknown"}, ft.Outlooks(r))
	for _, object := range r.Clusters[0].Objects {
		ft.Equal(t, "the doubt about "+object.Name, object.State.Drifted(), strings.Contains(object.Message, "one that Flux never creates"))
	}

	b.Patch("Kustomization", "shop", "{spec: {commonMetadata: {labels: {kustomize.toolkit.fluxcd.io/reconcile: disabled}}}}")
	ft.Equal(t, "drift where the Kustomization itself has the mark", nil, ft.Drift(b.Check()))
}

func TestAnAuditFindsAnObjectThatWasReplaced(t *testing.T) {
	b := newBed(t)
	b.deploy("shop", "one", "", shop)
	b.Management.Delete(t, b.Ref("ConfigMap", "settings"))
	b.Management.CreateObjects(t, "kubectl-create", b.objects("{apiVersion: v1, kind: ConfigMap, metadata: {name: settings, namespace: NS}, data: {level: debug}}")...)
	ranAt := func(time string) {
		b.Patch("Kustomization", "shop", fmt.Sprintf("{status: {history: [{lastReconciled: %q, lastReconciledStatus: ReconciliationSucceeded}]}}", time), "status")
	}
	ranAt("2020-01-01T00:00:00Z")
	ft.Equal(t, "drift", []string{"ConfigMap settings"}, ft.Drift(b.Check()))

	// Flux has seen the object since and left it, as it does under ssa: IfNotPresent.
	ranAt("2120-01-01T00:00:00Z")
	ft.Equal(t, "drift after another run", nil, ft.Drift(b.Check()))
}

func TestAnInventorySilencesNoCriticalWarning(t *testing.T) {
	const binding = `{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: backdoor, namespace: NS},
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}, subjects: [{kind: User, name: eve}]}`
	b := newBed(t)
	b.Management.CreateObjects(t, "kubectl-create", b.objects(binding)...)
	b.record("shop", "one", "", binding)
	b.Options.Flux.Artifacts += "/elsewhere"
	b.Options.Namespace, b.Options.HandMade = b.Namespace, true
	ft.Includes(t, ft.WarningTexts(b.Check()), "backdoor was made by hand")
}

func TestAllValuesAreMaskedWithoutTheSecretOfTheVariables(t *testing.T) {
	b := newBed(t)
	b.deploy("shop", "one", "postBuild: {substituteFrom: [{kind: Secret, name: gone}]}", strings.Replace(shop, "[serve]", "[a-long-value-from-the-secret]", 1))
	b.console("Deployment", "web", "[{op: add, path: /spec/template/spec/containers/0/args/-, value: -v}]")
	b.Options.Bodies = true
	r := b.Check()
	ft.Equal(t, "drift", []string{"Deployment web"}, ft.Drift(r))
	shown := []any{r}
	for _, object := range r.Clusters[0].Objects {
		shown = append(shown, object.Bodies)
	}
	text, err := json.Marshal(shown)
	ft.Must(t, err)
	ft.ExpectHidden(t, string(text), "a-long-value-from-the-secret")
}

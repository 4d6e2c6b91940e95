package argocd_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/testenv"
	ft "github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/fleet/fleettest"
)

const container = "web .spec.template.spec.containers[name=web]"

func TestEditsAreFoundAndRepairedWithoutTrace(t *testing.T) {
	b := newBed(t, "hub")
	b.sync(false, shop)
	before := b.User.Get(t, b.ref("Deployment", "web"))
	b.ExpectHeld()

	b.console("Deployment", "web", addDebug)
	b.console("Deployment", "web", `[{op: replace, path: /spec/template/spec/containers/0/image, value: "web:fix"},
  {op: add, path: /spec/template/spec/containers/0/args/-, value: -v}]`)
	b.console("Service", "web", `{spec: {selector: {track: canary}}}`)
	b.User.Patch(t, "kubectl-patch", b.ref("ConfigMap", "settings"), `{data: {extra: "1", level: null}}`)
	ft.Equal(t, "outlooks", ft.Sorted([]string{
		container + ".env[name=DEBUG]: unnoticed", "web .spec.selector.track: unnoticed", "settings .data.extra: unnoticed",
		container + ".image: undone", container + ".args[1]: undone", "settings .data.level: undone",
	}), ft.Outlooks(b.Check()))
	b.Settle()
	ft.ExpectNoTrace(t, before, b.User.Get(t, b.ref("Deployment", "web")))

	b.User.Delete(t, b.ref("Service", "web"))
	b.Options.From = []string{"argocd/shop"}
	b.ExpectHeld("Service web: Missing, audited")
}

func TestObjectsWithoutATrustedManifestAreAudited(t *testing.T) {
	b := newBed(t, "hub")
	b.sync(true, shop)
	b.User.Patch(t, "kubectl-set", b.ref("Deployment", "web"), addDebug)
	// Only Argo CD can know that a field was removed.
	b.Patch("Application", "shop", "[{op: replace, path: /status/resources/0/status, value: OutOfSync}]")
	r := b.Check()
	ft.Equal(t, "drift", []string{"ConfigMap settings", "Deployment web"}, ft.Drift(r))
	ft.Equal(t, "outlooks", []string{"settings .: undone", container + ".env[name=DEBUG]: unnoticed"}, ft.Outlooks(r))

	b.sync(false, strings.ReplaceAll(settings, "settings", "reapplied"))
	const theirs = `{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"reapplied"},"data":{"level":"debug"}}`
	b.User.Patch(t, "kubectl-client-side-apply", b.ref("ConfigMap", "reapplied"),
		fmt.Sprintf("{metadata: {annotations: {kubectl.kubernetes.io/last-applied-configuration: %q, argocd.argoproj.io/tracking-id: null}}, data: {level: debug}}", theirs))
	b.Options.From = []string{"argocd/shop"}
	ft.Includes(t, ft.Verdicts(b.Repair()), "ConfigMap reapplied: Edited, audited")
	ft.Equal(t, "writes", nil, b.Writes())
}

func TestAnAutoscalerOfTheApplicationCounts(t *testing.T) {
	b := newBed(t, "hub")
	b.sync(false, shop+`{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: web},
  spec: {maxReplicas: 9, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}}}`)
	b.User.Patch(t, "kube-controller-manager", b.ref("Deployment", "web"), "{spec: {replicas: 7}}", "scale")
	b.ExpectHeld()
}

func TestGitHasMovedOn(t *testing.T) {
	b := newBed(t, "hub")
	b.sync(false, settings)
	b.console("ConfigMap", "settings", "{data: {level: debug}}")
	b.Patch("Application", "shop", "{status: {sync: {revision: two}}}")
	b.ExpectHeld("ConfigMap settings: Modified, held as refused")

	// Argo CD has looked since, and found the object in sync: so Git has the hot fix.
	b.Patch("Application", "shop", fmt.Sprintf("{status: {reconciledAt: %q}}", timestamp(time.Minute)))
	b.ExpectHeld()

	b.console("ConfigMap", "settings", "{data: {extra: '1'}}")
	b.ExpectHeld("ConfigMap settings: Modified, held as refused")
	b.Options.From = []string{"argocd/shop"}
	b.Settle()
	ft.Equal(t, "data", ft.YAML(t, "{level: debug}"), b.User.Get(t, b.ref("ConfigMap", "settings")).Object["data"])
}

func TestIgnoreRules(t *testing.T) {
	b := newBed(t, "hub")
	b.sync(false, shop)
	b.Load(`
apiVersion: v1
kind: ConfigMap
metadata: {name: argocd-cm}
data:
  resource.customizations.ignoreDifferences.apps_Deployment: "jsonPointers: [/spec/replicas]"
  resource.customizations.ignoreDifferences.all: "managedFieldsManagers: [kubectl-tune]"
  resource.customizations: "Service: {ignoreDifferences: 'jsonPointers: [/spec/ports/0/targetPort]'}"`)
	rules := func(jq string) {
		b.Patch("Application", "shop", fmt.Sprintf(`{spec: {ignoreDifferences: [{group: "*", kind: Deploy*, name: web, jqPathExpressions: [%q]},
  {kind: ConfigMap, name: other, jsonPointers: [/data]}]}}`, jq))
	}
	rules(`.spec.template.spec.containers[].env[] | select(.name == "MODE")`)
	b.console("Deployment", "web", "[{op: replace, path: /spec/replicas, value: 5}, {op: replace, path: /spec/template/spec/containers/0/env/0/value, value: test}]")
	b.console("Service", "web", "[{op: replace, path: /spec/ports/0/targetPort, value: 81}]")
	b.User.Patch(t, "kubectl-tune", b.ref("ConfigMap", "settings"), "{data: {level: debug}}")
	b.ExpectHeld()

	before := b.User.Get(t, b.ref("Deployment", "web"))
	b.console("Deployment", "web", addDebug)
	b.ExpectHeld("Deployment web: Modified, held as refused")
	b.console("ConfigMap", "settings", "{data: {extra: '1'}}")
	ft.Equal(t, "drift", []string{"ConfigMap settings", "Deployment web"}, ft.Drift(b.Check()))
	b.Options.From = []string{"argocd/shop"}
	b.Settle()
	ft.ExpectNoTrace(t, before, b.User.Get(t, b.ref("Deployment", "web")))

	rules(`.spec.template.spec.containers[].env[] | select(.name | test("^M"))`)
	b.ExpectHeld("Deployment web: Modified, held as refused")
}

func TestWhenArgoCDCorrectsNothing(t *testing.T) {
	for why, test := range map[string]struct{ patch, verdict string }{
		"self-heal is off":             {patch: "{spec: {syncPolicy: {automated: {enabled: false}}}}"},
		"failing with ComparisonError": {patch: "{status: {conditions: [{type: ComparisonError}]}}"},
		"its last sync failed":         {patch: "{status: {operationState: {phase: Failed, syncResult: {revision: one}}}}"},
		"last looked at it":            {patch: fmt.Sprintf("{status: {reconciledAt: %q}}", timestamp(-time.Hour))},
		"skip-reconcile":               {patch: "{metadata: {annotations: {argocd.argoproj.io/skip-reconcile: 'true'}}}", verdict: ", held as paused"},
	} {
		t.Run(why, func(t *testing.T) {
			b := newBed(t, "hub")
			b.sync(false, settings)
			b.Patch("Application", "shop", test.patch)
			b.console("ConfigMap", "settings", "{data: {level: debug}}")
			b.Options.From = []string{"argocd/shop"}
			r := b.Check()
			ft.Includes(t, ft.WarningTexts(r), why)
			ft.Equal(t, "verdicts", []string{"ConfigMap settings: Modified" + test.verdict}, ft.Verdicts(r))
			ft.Equal(t, "outlooks", []string{"settings .data.level: next-sync"}, ft.Outlooks(r))
		})
	}
}

func TestNothingIsWrittenDuringASync(t *testing.T) {
	b := newBed(t, "hub")
	b.sync(false, settings)
	b.console("ConfigMap", "settings", "{data: {level: debug}}")
	b.Options.From = []string{"argocd/shop"}
	b.ToManagement.Intercept(testenv.Before(func(testenv.Request) {
		b.Patch("Application", "shop", "{operation: {sync: {revision: two}}}")
	}).When(testenv.Request.DryRun))
	b.ExpectHeld("ConfigMap settings: Modified, held as refused")
}

func TestAStatusGivesATenantNoRight(t *testing.T) {
	b := newBed(t, "hub")
	b.sync(false, settings+"{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: reader}, rules: [{apiGroups: [''], resources: [pods], verbs: ['*']}]}")
	b.console("Role", "reader", "{rules: [{apiGroups: [''], resources: [pods], verbs: [get]}]}")
	b.console("ConfigMap", "settings", fmt.Sprintf("{metadata: {annotations: {argocd.argoproj.io/tracking-id: 'other:/ConfigMap:%s/settings'}}}", b.target))
	b.ExpectHeld("ConfigMap settings: Modified, held as refused", "Role reader: Modified, held as access")
}

func TestADestinationWithAndWithoutItsHub(t *testing.T) {
	b := newBed(t, "destination")
	server := b.register()
	b.destination = "name: edge"
	b.sync(false, shop)
	b.console("Deployment", "web", addDebug)
	b.User.Delete(t, b.ref("Service", "web"))
	ft.Equal(t, "verdicts on the hub itself", nil, ft.Verdicts(b.Check()))
	ft.Includes(t, ft.Errors(b.Check()), "its destination is another cluster, which --systems argocd reaches")

	alone := &bed{Bed: ft.New(t, b.User, b.User)}
	alone.Options.From = []string{"argocd"}
	alone.ExpectHeld("Deployment web: Modified, held as refused")
	ft.Equal(t, "warnings without the hub", []string{"ApplicationUnread"}, ft.Warnings(alone.Check()))
	alone.Options.From = []string{"argocd/shop"}
	alone.Settle()

	b.Patch("Application", "shop", fmt.Sprintf("{spec: {destination: {name: null, server: %q}}}", server))
	b.console("Deployment", "web", addDebug)
	b.Options.Systems, b.Options.All = []string{"argocd"}, true
	ft.Equal(t, "verdicts through the hub", []string{"Deployment web: Modified", "Service web: Missing, audited"}, ft.Verdicts(b.Check()))
	ft.Equal(t, "drift after a repair", []string{"Service web"}, ft.Drift(b.Repair()))

	b.Options.All = false
	r := b.Check()
	ft.Equal(t, "drift on the hub and its fleet", []string{"Service web"}, ft.Drift(r))
	ft.Equal(t, "errors on the hub and its fleet", nil, ft.Errors(r))
}

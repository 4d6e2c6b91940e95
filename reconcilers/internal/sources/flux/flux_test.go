package flux_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/fluxdemo"
	"github.com/kubectl-usercluster/kubectl-usercluster/internal/testenv"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers"
	ft "github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/fleet/fleettest"
)

const (
	container = "web .spec.template.spec.containers[name=web]"
	addDebug  = `[{op: add, path: /spec/template/spec/containers/0/env/-, value: {name: DEBUG, value: "1"}}]`
)

func TestEditsAreFoundAndRepairedWithoutTrace(t *testing.T) {
	b := newBed(t)
	b.deploy("shop", "one", "", shop)
	before := b.Get("Deployment", "web")
	ft.Equal(t, "verdicts before any edit", nil, ft.Verdicts(b.Check()))

	b.console("Deployment", "web", addDebug)
	b.console("Deployment", "web", `[{op: replace, path: /spec/template/spec/containers/0/image, value: "web:fix"},
  {op: add, path: /spec/template/spec/containers/0/args/-, value: -v}, {op: replace, path: /spec/revisionHistoryLimit, value: 1}]`)
	b.console("Service", "web", `{spec: {selector: {track: canary}}}`)
	b.Patch("ConfigMap", "settings", `{data: {extra: "1", level: null}}`)
	ft.Equal(t, "outlooks", ft.Sorted([]string{
		container + ".env[name=DEBUG]: unnoticed", "web .spec.revisionHistoryLimit: unnoticed",
		container + ".image: undone", container + ".args[1]: undone", "web .spec.selector.track: undone",
		"settings .data.extra: undone", "settings .data.level: undone",
	}), ft.Outlooks(b.Check()))

	b.Settle()
	repaired := b.Get("Deployment", "web")
	ft.ExpectNoTrace(t, before, repaired)
	b.deploy("shop", "one", "", shop)
	ft.Equal(t, "the generation after Flux's next run", repaired.GetGeneration(), b.Get("Deployment", "web").GetGeneration())

	b.deploy("shop", "two", "", strings.NewReplacer("web:1", "web:2", " args: [serve],", "").Replace(shop))
	if spec := fmt.Sprint(b.Get("Deployment", "web").Object["spec"]); strings.Contains(spec, "args") || !strings.Contains(spec, "web:2") {
		t.Errorf("a later commit has not landed in full: %s", spec)
	}
	ft.Equal(t, "verdicts after that commit", nil, ft.Verdicts(b.Check()))
}

func TestAMissingObjectIsCreatedOnlyIfItsKustomizationIsNamed(t *testing.T) {
	b := newBed(t)
	b.deploy("shop", "one", "", shop)
	before := b.Get("ConfigMap", "settings")
	b.Management.Delete(t, b.Ref("ConfigMap", "settings"))
	ft.Equal(t, "outlooks", []string{"settings: undone"}, ft.Outlooks(b.Check()))
	b.ExpectHeld("ConfigMap settings: Missing, held as access")

	// To lift a pause lifts nothing else.
	b.Patch("Kustomization", "shop", "{spec: {suspend: true}}")
	b.Options.IncludePaused = true
	b.ExpectHeld("ConfigMap settings: Missing, held as access")

	// A tenant's Kustomization of the same name is not the one that the user means.
	b.Management.Create(t, "flux", fmt.Sprintf("{apiVersion: %s, kind: Kustomization, metadata: {name: shop, namespace: %s}}", fluxdemo.KustomizeAPI, b.Management.Namespace(t)))
	b.Options.From = []string{"flux/shop"}
	b.ExpectHeld("ConfigMap settings: Missing, held as access")

	b.Options.From = []string{"flux/" + b.Namespace + "/shop"}
	b.Settle()
	ft.ExpectNoTrace(t, before, b.Get("ConfigMap", "settings"))
}

func TestAStatusGivesATenantNoRight(t *testing.T) {
	b := newBed(t)
	const role = "{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: 'shop:reader', namespace: NS}, rules: [{apiGroups: [''], resources: [pods], verbs: [%s]}]}\n---\n"
	const others = "{apiVersion: v1, kind: ConfigMap, metadata: {name: others, namespace: NS}, data: {owner: %s}}"
	b.deploy("shop", "one", "", fmt.Sprintf(role, "get"))
	b.LoadObjects(b.objects(fmt.Sprintf(others, "platform"))...)
	b.record("shop", "two", "", fmt.Sprintf(role+others, "'*'", "tenant"))
	b.ExpectHeld("ConfigMap others: Modified, held as refused", "Role shop:reader: Modified, held as access")

	// Nor does it hide an edit of somebody else's object.
	b.Patch("ConfigMap", "others", "{data: {extra: '1'}}")
	b.record("shop", "three", "ignore: [{paths: ['', /data]}]", strings.Replace(fmt.Sprintf(others, "platform"), "NS", "NS, labels: {kustomize.toolkit.fluxcd.io/ssa: Ignore}", 1))
	ft.Equal(t, "drift", []string{"ConfigMap others"}, ft.Drift(b.Check()))
}

func TestObjectsAreAuditedWhereTheBuildIsNotProven(t *testing.T) {
	status := func(b *bed, kind, patch string) { b.Patch(kind, "shop", patch, "status") }
	for why, spoil := range map[string]func(*bed){
		"moved on from one":        func(b *bed) { b.publish("shop", "two", strings.ReplaceAll(shop, "web:1", "web:2")) },
		"does not have the digest": func(b *bed) { b.publish("shop", "one", strings.ReplaceAll(shop, "web:1", "web:2")) },
		"encrypted with SOPS": func(b *bed) {
			b.Patch("Kustomization", "shop", "{spec: {decryption: {provider: sops}}}")
			b.publish("shop", "one", strings.ReplaceAll(shop, "info", "'ENC[AES256_GCM]'"))
		},
		"its status has no digest": func(b *bed) { status(b, "Kustomization", "{status: {history: null}}") },
		"its artifact is refused":  func(b *bed) { status(b, "GitRepository", "{status: {artifact: {digest: 'sha256:00'}}}") },
		"not in that source's directory": func(b *bed) {
			status(b, "GitRepository", "{status: {artifact: {url: '/gitrepository/"+b.Namespace+"/shop/../other/one.tar.gz'}}}")
		},
		"404 Not Found":    func(b *bed) { b.Options.Flux.Artifacts += "/elsewhere" },
		"shop, is missing": func(b *bed) { b.Management.Delete(b.T, b.Ref("GitRepository", "shop")) },
		"with its variables is missing": func(b *bed) {
			b.Patch("Kustomization", "shop", "{spec: {postBuild: {substituteFrom: [{kind: Secret, name: absent}]}}}")
		},
	} {
		t.Run(why, func(t *testing.T) {
			b := newBed(t)
			b.deploy("shop", "one", "", shop)
			spoil(b)
			b.Patch("Deployment", "web", addDebug)
			b.Management.Delete(t, b.Ref("Service", "web"))
			b.Options.From = []string{"flux/shop"}
			b.ExpectHeld("ConfigMap settings: InSync, audited", "Deployment web: Edited, audited", "Service web: Missing, audited")
			ft.Includes(t, ft.WarningTexts(b.Check()), why)
		})
	}
}

func TestArtifactsComeByPortForward(t *testing.T) {
	b := newBed(t)
	b.Options.Flux.Artifacts = ""
	t.Cleanup(b.artifacts.Stop)
	ft.Must(t, b.artifacts.Start(t.Context(), b.Management.Config()))
	b.deploy("shop", "one", "", shop)
	b.console("Deployment", "web", addDebug)
	const readable = "kustomizations,gitrepositories,deployments,services,configmaps,pods,namespaces,horizontalpodautoscalers"
	check := func(resources string) []string {
		user := b.Management.UserWith(t, testenv.Rule("get,list", "*", readable), testenv.Rule("create", "", resources))
		fleet, err := reconcilers.Open(t.Context(), []reconcilers.Context{{Name: "test", Config: user.Config()}}, b.Options)
		ft.Must(t, err)
		defer fleet.Close()
		r := fleet.Check(t.Context(), nil)
		ft.Equal(t, "errors", nil, ft.Errors(r))
		return append(ft.Verdicts(r), ft.WarningTexts(r)...)
	}
	ft.Equal(t, "verdicts", []string{"Deployment web: Modified"}, check("pods/portforward"))
	ft.Includes(t, check("events"), `cannot create resource "pods/portforward"`)

	local := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the address in the status was dialled") }))
	defer local.Close()
	for _, host := range []string{local.URL, "http://web." + b.Namespace + ".svc"} {
		b.Patch("GitRepository", "shop", fmt.Sprintf("{status: {artifact: {url: '%s/gitrepository/%s/shop/one.tar.gz'}}}", host, b.Namespace), "status")
		ft.Includes(t, check("pods/portforward"), "is not the Service of Flux's source-controller")
	}
}

func TestKustomizePrintsNothingAboutATenantsFiles(t *testing.T) {
	b := newBed(t)
	b.deploy("shop", "one", "", shop)
	b.Management.Apply(t, "source-controller", b.artifacts.Publish(b.Namespace, "shop", "one", map[string]string{
		"app.yaml": strings.ReplaceAll(shop, "NS", b.Namespace),
		"kustomization.yaml": `{resources: [app.yaml], vars: [{name: "UNUSED\e[2J", objref: {apiVersion: v1, kind: Service, name: web}}],
  patchesJson6902: [{target: {kind: ConfigMap, name: settings}, patch: '- {op: replace, path: /data/level, value: info}'}]}`,
	}))
	stdout, stderr := b.Run("diff", "--from", "flux", "--flux-artifacts", b.Options.Flux.Artifacts)
	if stderr != "" || !strings.Contains(stdout, "all in sync") || strings.Contains(stdout, "audited") {
		t.Errorf("got the output %q, and on stderr %q", stdout, stderr)
	}
}

func TestVariablesFromSecretsAreMasked(t *testing.T) {
	const password, pasted = "correct-horse-battery-staple", "a-value-that-a-person-pasted"
	b := newBed(t)
	b.Load(`{apiVersion: v1, kind: Secret, metadata: {name: vars}, stringData: {A: "` + password + `\n", B: zq7}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: vars}, data: {A: overruled, REGION: north}}`)
	b.variables = []string{"${A}", password, "${A^^}", strings.ToUpper(password), "${B}", "zq7", "${REGION}", "north"}
	b.deploy("shop", "one", "postBuild: {substituteFrom: [{kind: ConfigMap, name: vars}, {kind: Secret, name: vars}, {kind: Secret, name: absent, optional: true}]}",
		`{apiVersion: v1, kind: ConfigMap, metadata: {name: settings, namespace: NS}, data: {a: "db/${A}", b: "x${B}", c: "${A^^}", d: "${REGION}"}}`)
	b.console("ConfigMap", "settings", "{data: {a: "+pasted+", b: null, c: null, d: south, e: "+password+"}}")
	b.Options.Bodies = true
	r := b.Check()
	ft.Equal(t, "verdicts", []string{"ConfigMap settings: Modified"}, ft.Verdicts(r))
	shown, err := json.Marshal([]any{r, r.Clusters[0].Objects[0].Bodies})
	ft.Must(t, err)
	ft.ExpectHidden(t, string(shown), password, strings.ToUpper(password), pasted)
	if strings.Contains(string(shown), "xzq7") || !strings.Contains(string(shown), "north") {
		t.Errorf("just the Secret's values should be hidden in %s", shown)
	}
	b.Settle()
	ft.Equal[any](t, "the repaired value", "db/"+password, ft.Field(b.Get("ConfigMap", "settings").Object, "data.a"))

	// An object that is only audited has the same values.
	b.Patch("Kustomization", "shop", "{spec: {postBuild: {substitute: {REGION: west}}}}")
	b.console("ConfigMap", "settings", "{data: {b: xzq7x}}")
	r = b.Check()
	ft.Equal(t, "verdicts", []string{"ConfigMap settings: Edited, audited"}, ft.Verdicts(r))
	shown, err = json.Marshal([]any{r, r.Clusters[0].Objects[0].Bodies})
	ft.Must(t, err)
	if ft.ExpectHidden(t, string(shown), password, strings.ToUpper(password)); strings.Contains(string(shown), "xzq7") {
		t.Errorf("a short value is shown in %s", shown)
	}
}

func TestWhenFluxCorrectsNothing(t *testing.T) {
	for why, test := range map[string]struct {
		spec, status, verdict string
		later                 time.Duration
	}{
		"it is suspended": {spec: "{suspend: true}", verdict: ", held as paused"},
		"it is failing with DependencyNotReady": {
			status: "{conditions: [{type: Ready, status: 'False', reason: DependencyNotReady, observedGeneration: 1}]}",
		},
		"it is failing with BuildFailed": {
			spec: "{prune: true}", status: "{conditions: [{type: Ready, status: 'False', reason: BuildFailed, observedGeneration: 1}]}", verdict: ", held as refused",
		},
		"though its interval is 10m": {later: time.Hour},
	} {
		t.Run(why, func(t *testing.T) {
			b := newBed(t)
			b.deploy("shop", "one", "", shop)
			if test.spec != "" {
				b.Patch("Kustomization", "shop", "spec: "+test.spec)
			}
			if test.status != "" {
				b.Patch("Kustomization", "shop", "status: "+test.status, "status")
			}
			b.Options.Now = func() time.Time { return time.Now().Add(test.later) }
			b.console("ConfigMap", "settings", "{data: {level: debug}}")
			r := b.Check()
			ft.Includes(t, ft.WarningTexts(r), why)
			ft.Equal(t, "verdicts", []string{"ConfigMap settings: Modified" + test.verdict}, ft.Verdicts(r))
			ft.Equal(t, "outlooks", []string{"settings .data.level: next-sync"}, ft.Outlooks(r))
			if b.Options.IncludePaused = true; !strings.Contains(test.verdict, "refused") {
				b.Settle()
			}
		})
	}
}

func TestWhatFluxIsToldToLeaveAlone(t *testing.T) {
	const marked = "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: %s, namespace: NS, annotations: {kustomize.toolkit.fluxcd.io/%s}}, data: {a: b}}\n"
	b := newBed(t)
	b.deploy("shop", "one", "ignore: [{paths: [/spec/replicas], target: {kind: Deploy.*}}]",
		shop+fmt.Sprintf(marked+marked, "never", "reconcile: disabled", "once", "ssa: IfNotPresent"))
	b.Management.Delete(t, b.Ref("ConfigMap", "never"))
	b.console("ConfigMap", "once", "{data: {a: c}}")
	b.console("Deployment", "web", "{spec: {replicas: 9}}")
	b.ExpectHeld()

	b.Patch("ConfigMap", "settings", "{metadata: {annotations: {kustomize.toolkit.fluxcd.io/reconcile: disabled}}, data: {level: debug}}")
	b.ExpectHeld("ConfigMap settings: Modified, held as paused")
	b.Patch("ConfigMap", "settings", "{data: {level: info}}")
	ft.Equal(t, "drift of the mark alone", []string{"ConfigMap settings"}, ft.Drift(b.Check()))
}

func TestSelection(t *testing.T) {
	const configMap = "{apiVersion: v1, kind: ConfigMap, metadata: {name: %s, namespace: %s}, data: {by: %s}}\n---\n"
	b := newBed(t)
	other := b.Management.Namespace(t)
	b.deploy("a", "one", "", fmt.Sprintf(configMap+configMap, "shared", "NS", "a", "away", other, "a"))
	b.deploy("b", "one", "", fmt.Sprintf(configMap, "shared", "NS", "b"))
	checked := func(namespace string, from ...string) (names []string) {
		b.Options.Namespace, b.Options.From = namespace, from
		r := b.Check()
		ft.Equal(t, "verdicts", nil, ft.Verdicts(r))
		for _, object := range r.Clusters[0].Objects {
			names = append(names, path.Base(object.Source.Name)+":"+object.Name)
		}
		return ft.Sorted(names)
	}
	ft.Equal(t, "all", []string{"a:away", "b:shared"}, checked("", "flux"))
	ft.Equal(t, "warnings", []string{"SharedObject"}, ft.Warnings(b.Check()))
	ft.Equal(t, "by name", []string{"a:away"}, checked("", "flux/a"))
	ft.Equal(t, "by the namespace of the objects", []string{"a:away"}, checked(other, "flux"))
}

func TestObjectsInAnotherClusterAreUnchecked(t *testing.T) {
	b := newBed(t)
	b.deploy("local", "one", "", "{apiVersion: v1, kind: ConfigMap, metadata: {name: local, namespace: NS}}")
	b.record("remote", "one", "kubeConfig: {secretRef: {name: edge}}", shop)
	check := func(from string) []string {
		b.Options.From = []string{from}
		r := b.Check()
		ft.Equal(t, "verdicts", nil, ft.Verdicts(r))
		return ft.Errors(r)
	}
	const unchecked = "it is not checked: spec.kubeConfig"
	ft.Includes(t, check("flux"), unchecked)
	ft.Equal(t, "errors of the other one", nil, check("flux/local"))
	b.Options.From = []string{"all"}
	ft.Includes(t, ft.Warnings(b.Check()), "OtherCluster")
	ft.Equal(t, "errors of the whole cluster", nil, ft.Errors(b.Check()))

	b.Options.Config = filepath.Join(t.TempDir(), "usercluster.yaml")
	ft.Must(t, os.WriteFile(b.Options.Config, []byte("{apiVersion: usercluster.dev/v1, kind: Config, ignore: [{kind: Kustomization, name: remote}]}"), 0o600))
	ft.Equal(t, "errors under an ignore rule", nil, check("flux"))
	ft.Includes(t, check("flux/remote"), unchecked)
}

func TestARunOfFluxDuringARepairIsNotUndone(t *testing.T) {
	b := newBed(t)
	b.deploy("shop", "one", "", shop)
	isRead := func(r testenv.Request) bool { return strings.Contains(r.Path, "/deployments") }
	b.ToManagement.Intercept(testenv.Before(func(testenv.Request) {
		b.deploy("shop", "two", "", strings.ReplaceAll(shop, "web:1", "web:2"))
	}).Times(1).When(isRead))
	b.ExpectHeld()
}

func TestWatchFollowsEditsAndCommits(t *testing.T) {
	b := newBed(t)
	b.deploy("shop", "one", "", shop)
	b.Watch("kustomizations", "gitrepositories", "configmaps")
	editAndAwait := func(level string) {
		b.console("ConfigMap", "settings", "{data: {level: edited}}")
		b.Await("the repair", func() bool { return ft.Field(b.Get("ConfigMap", "settings").Object, "data.level") == level })
	}
	editAndAwait("info")
	ft.Equal(t, "downloads of one artifact", 1, b.downloads.Load())
	b.deploy("shop", "two", "", strings.ReplaceAll(shop, "info", "warn"))
	editAndAwait("warn")
}

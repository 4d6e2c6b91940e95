package drift_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

const configHead = "apiVersion: usercluster.dev/v1\nkind: Config\n"

// configured returns the options for a repository whose config file has the given text.
func configured(t *testing.T, config string, files map[string]string) reconcilers.Options {
	t.Helper()
	root := writeTree(t, writeTree(t, t.TempDir(), files), map[string]string{"fleet.yaml": configHead + config})
	return reconcilers.Options{Config: filepath.Join(root, "fleet.yaml"), Manifests: &reconcilers.Manifests{}}
}

func TestEachClusterGetsItsOverlay(t *testing.T) {
	t.Parallel()
	// Each namespace stands for a cluster.
	prod, dev := newSubject(t, ""), newSubject(t, "")
	contexts := []reconcilers.Context{{Name: "dev", Config: dev.config, Namespace: dev.namespace}, {Name: "prod", Config: prod.config, Namespace: prod.namespace}}
	prod.options = configured(t, `sources:
- kustomize: overlays/{cluster}
- {files: [policies/], recursive: true}
- {files: [hubs.yaml], clusters: usercluster.dev/system=hive}
`, map[string]string{
		"base/kustomization.yaml": "resources: [app.yaml]", "base/app.yaml": configMap("app", ""),
		"overlays/prod/kustomization.yaml": "{resources: [../../base], namePrefix: prod-}",
		"overlays/dev/kustomization.yaml":  "{resources: [../../base], namePrefix: dev-}",
		"policies/deep/policy.yaml":        configMap("policy", ""), "hubs.yaml": configMap("hub", ""),
	})
	prod.options.Prune, prod.options.Manifests.ApplySet = true, "set"
	repair := func() *report.Report { return prod.open(contexts...).Repair(t.Context(), reconcilers.RepairOptions{}) }
	prod.wantDrift(repair())
	prod.wantExisting(true, "ConfigMap", "prod-app", "policy")
	prod.wantExisting(false, "ConfigMap", "dev-app", "hub")
	dev.wantExisting(true, "ConfigMap", "dev-app", "policy")

	root := filepath.Dir(prod.options.Config)
	removeAll(t, root, "overlays", "dev")
	writeTree(t, root, map[string]string{"overlays/prod/kustomization.yaml": "resources: [../../base]"})
	// No known cluster is one of Hive's, so nothing is pruned until that source goes.
	wantText(t, repair().Clusters[1], string(report.ReasonNoMatch))
	prod.wantExisting(true, "ConfigMap", "prod-app")
	writeTree(t, root, map[string]string{"fleet.yaml": configHead + "sources:\n- kustomize: overlays/{cluster}\n- {files: [policies/], recursive: true}\n"})
	got := repair()
	wantText(t, got.Clusters[0], "fleet.yaml:4: there is no ", "dev for this cluster", `"name":"policy"`)
	if got.Clusters[0].State != report.ClusterError || got.Clusters[1].State != report.ClusterInSync {
		t.Errorf("got %s", asJSON(got))
	}
	dev.wantExisting(true, "ConfigMap", "dev-app")
	prod.wantExisting(false, "ConfigMap", "prod-app")
}

func TestRulesOfAConfigFile(t *testing.T) {
	t.Parallel()
	s, other := newSubject(t, ""), newSubject(t, "")
	manifests := configMap("ca-one", "bundle: a, mode: a") + configMap("app", "bundle: a") + configMap("once", "")
	s.options = configured(t, fmt.Sprintf(`sources:
- files: [all.yaml]
- {files: [other.yaml], namespace: %s}
ignore:
- {kind: cm, name: "ca-*", namespace: %s, paths: [.data.bundle]}
- {kind: "Config*", name: once, reason: runs once}
- {name: app, clusters: env=elsewhere}
managers: {people: [portal], controllers: [curl]}
sensitiveLabels: [example.com/grant-*]
`, other.namespace, s.namespace), map[string]string{"all.yaml": manifests, "other.yaml": configMap("ca-two", "bundle: a")})
	wantText(t, s.repair().Clusters[0].Warnings, "fleet.yaml:8 leaves out ConfigMap "+s.namespace+"/once: runs once")
	s.wantExisting(false, "ConfigMap", "once")

	s.patch(person, "ConfigMap", "ca-one", "data: {bundle: b}")
	s.patch("curl", "ConfigMap", "app", "data: {kept: b}")
	s.patch(person, "ConfigMap", "app", "metadata: {labels: {example.com/team: a}}")
	s.wantDrift(s.diff())
	s.patch(person, "ConfigMap", "app", "metadata: {labels: {example.com/grant-all: a}}")
	s.patch(person, "ConfigMap", "ca-one", "data: {mode: b}")
	s.patch(person, "ConfigMap", "app", "data: {bundle: b}")
	s.patch("portal-v2", "ConfigMap", "app", "data: {added: b}")
	other.patch(person, "ConfigMap", "ca-two", "data: {bundle: b}")
	s.wantDrift(s.diff(), ".data.mode", ".data.bundle", ".data.added", ".data.bundle", `.metadata.labels["example.com/grant-all"]`)
}

func TestAnIgnoredObjectIsNotPrunedAndHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	s := newSet(t, configMap("former", "")+configMap("spared", ""))
	s.options = configured(t, "sources: [{files: [all.yaml]}]\nignore: [{name: spared}, {name: never}]", map[string]string{"all.yaml": configMap("app", "") + configMap("never", "")})
	s.options.Prune, s.options.Manifests.ApplySet = true, "set"
	s.repair()
	s.wantExisting(true, "ConfigMap", "app", "spared")
	s.wantExisting(false, "ConfigMap", "former", "never")
}

func TestARuleThatCanMatchNothingIsRefused(t *testing.T) {
	t.Parallel()
	files := map[string]string{"overlays/a/app.yaml": configMap("app", ""), "overlays/b/app.yaml": thing("example.com", "app")}
	for rule, want := range map[string]string{
		"kind: Thing":                             "",
		"kind: Other.example.org":                 "",
		"kind: '*Map'":                            "",
		"paths: [.spec.anything]":                 "",
		"{kind: Secret, paths: [.stringData.a]}":  "",
		"kind: Deploymnet":                        `fleet.yaml:5: the rule can match nothing: "Deploymnet" is no kind`,
		"kind: 'Z*'":                              `fleet.yaml:5: the rule can match nothing: "Z*" is no kind`,
		"kind: Deployment/web":                    "neither KIND nor KIND.GROUP",
		"kind: deploy\n  paths:\n  - .spec.repli": "fleet.yaml:7: the rule can match nothing",
		"paths: ['.a[']":                          "fleet.yaml:5: the rule can match nothing",
		"kind: ClusterRole\n  namespace: web":     "fleet.yaml:6: the rule can match nothing: a ClusterRole has no namespace",
		"namespace: Web":                          "not the name of a namespace",
		"name: 'a['":                              "no valid glob",
		"name: web/app":                           "a namespace has a key of its own",
	} {
		options := configured(t, "sources: [{files: ['overlays/{cluster}']}]\nignore:\n- "+rule, files)
		fleet, err := reconcilers.Open(t.Context(), []reconcilers.Context{{Name: "a", Config: server(t).Config()}}, options)
		if err == nil {
			fleet.Close()
		}
		if (err == nil) != (want == "") || !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v, want %q", rule, err, want)
		}
	}
}

func TestFlagsTakeThePlaceOfTheFilesSources(t *testing.T) {
	t.Parallel()
	s := newSubject(t, "")
	s.options = configured(t, "sources: [{files: [all.yaml]}]\nignore: [{name: once}, {kind: Thing}]", map[string]string{"all.yaml": configMap("all", "")})
	s.options.Manifests.Files = []string{writeTree(t, t.TempDir(), map[string]string{"one.yaml": configMap("one", "") + configMap("once", "")})}
	s.wantDrift(s.diff(), "Missing ConfigMap one")
}

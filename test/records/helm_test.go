package records_test

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/testenv"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

const (
	shop     = "testdata/shop"
	password = "correct-horse-battery"
)

func underEachHelm(t *testing.T, test func(*testing.T, testenv.Helm)) {
	t.Helper()
	for _, version := range testenv.Helms() {
		t.Run(string(version), func(t *testing.T) { test(t, version) })
	}
}

func TestReleaseIsRepairedAndHelmGoesOn(t *testing.T) {
	underEachHelm(t, func(t *testing.T, version testenv.Helm) {
		s := newScene(t, "helm")
		s.helm(version, "install", "shop", shop)
		fresh := s.diff()
		s.wantFindings(fresh)
		if fresh.Summary.Objects != 7 || fresh.Summary.Warnings > 0 {
			t.Errorf("want 7 objects, without the hook and the CRD, and no warning: %s", asJSON(fresh))
		}
		wantText(t, fresh.Clusters[0].Objects[0], `"reconciler":"helm"`, `"source":{"name":"`+s.namespace+`/shop","chart":"shop-1.2.3","revision":1}`)

		s.edit("Deployment", "shop", `[{op: replace, path: /spec/template/spec/containers/0/image, value: "shop:hotfix"},
			{op: replace, path: /spec/template/spec/containers/0/env, value: [{name: DEBUG, value: "1"}]}]`)
		s.edit("Secret", "shop", "stringData: {password: pasted-by-a-person}")
		s.edit("Gadget", "shop", "spec: {mode: test}")
		s.Delete(t, s.ref("Service", "shop"))
		s.Delete(t, s.ref("ConfigMap", "migration"))
		drifted := s.diff()
		s.wantFindings(drifted, "Modified Deployment shop", "Modified Secret shop", "Modified Gadget shop", "Missing Service shop")
		wantText(t, drifted, `"manager":"kubectl-edit"`, "DEBUG")
		rendered, _ := s.open().Render(t.Context())
		wantText(t, rendered, "meta.helm.sh/release-name", "DATABASE")
		s.wantNoWrites()

		repaired := s.repair()
		s.wantFindings(repaired)
		s.wantFindings(s.diff())
		wantNoText(t, []any{drifted, rendered, repaired}, password, base64.StdEncoding.EncodeToString([]byte(password)), "pasted-by-a-person")
		wantNoText(t, fmt.Sprint(s.proxy.Writes()), "sh.helm.release", "migration")
		for _, kind := range []string{"Deployment", "Secret", "Gadget", "Service"} {
			wantNoText(t, s.Get(t, s.ref(kind, "shop")), "usercluster", "generateName")
		}

		// The upgrade changes or drops each field that the repair wrote.
		s.helm(version, "upgrade", "shop", shop, "--set", "image=shop:2,mode=sale,password=another-long-password,debugPort=false")
		s.wantFindings(s.diff())
		wantNoText(t, s.field("Service", "shop", "spec", "ports"), "debug")
		s.helm(version, "rollback", "shop", "1")
		rolledBack := s.diff()
		s.wantFindings(rolledBack)
		wantText(t, rolledBack, `"revision":3`)
		s.helm(version, "uninstall", "shop")
		s.wantField("<absent>", "Service", "shop")
	})
}

func TestFailedUpgradeLeadsToNoWrite(t *testing.T) {
	underEachHelm(t, func(t *testing.T, version testenv.Helm) {
		s := newScene(t, "helm")
		chart := testenv.Chart(t, map[string]string{"templates/all.yaml": configMap("app", `mode: "{{ .Values.mode }}"`) +
			"---\n{apiVersion: v1, kind: Service, metadata: {name: app}, spec: {ports: [{port: {{ .Values.port }} }]}}"})
		s.helm(version, "install", "app", chart, "--set", "mode=old,port=80")
		if _, err := version.Try(t, s.Cluster, "upgrade", "app", chart, "-n", s.namespace, "--set", "mode=new,port=99999"); err == nil {
			t.Fatal("the upgrade did not fail")
		}
		got := s.repair()
		s.wantFindings(got)
		wantText(t, warningsOf(got, "ReleaseNotDeployed"), "revision 2", "failed")
		s.wantField("new", "ConfigMap", "app", "data", "mode")

		s.helm(version, "rollback", "app", "1")
		s.wantFindings(s.repair())
		s.wantNoWrites()
	})
}

func TestConfigMapDriver(t *testing.T) {
	s := newScene(t, "helm")
	install := testenv.Helm3.Command(t, s.Cluster, "install", "app", "-n", s.namespace,
		testenv.Chart(t, map[string]string{"templates/app.yaml": configMap("app", "mode: old, mode: wanted")}))
	install.Env = append(install.Env, "HELM_DRIVER=configmap")
	if output, err := install.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	s.edit("ConfigMap", "app", "data: {mode: edited}")
	s.wantFindings(s.repair())
	s.wantField("wanted", "ConfigMap", "app", "data", "mode")
}

func TestUpgradeThatBeginsMeanwhileIsLeftAlone(t *testing.T) {
	for name, run := range map[string]func(*scene) *report.Report{"diff": (*scene).diff, "reconcile": (*scene).repair} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, "helm")
			s.deploy("helm", record{name: "app", manifest: configMap("app", "mode: old")})
			s.proxy.Intercept(testenv.Before(func(testenv.Request) {
				s.store(record{name: "app", revision: 2, status: "pending-upgrade", manifest: configMap("app", "mode: new")})
				s.Patch(t, "helm", s.ref("ConfigMap", "app"), "data: {mode: new}")
			}).Times(1).When(func(r testenv.Request) bool { return strings.HasSuffix(r.Path, "/configmaps/app") }))
			got := run(s)
			s.wantFindings(got)
			wantText(t, warningsOf(got, "ReleaseNotDeployed"), "pending-upgrade")
			s.wantNoWrites()
		})
	}
}

func TestBadRecordFailsOnlyItsRelease(t *testing.T) {
	s := newScene(t, "helm")
	s.deploy("helm", record{name: "good", manifest: configMap("good", "mode: wanted")})
	s.edit("ConfigMap", "good", "data: {mode: edited}")
	s.store(record{name: "no-json", payload: pack([]byte(`{"name": "` + password))})
	s.store(record{name: "no-gzip", payload: pack([]byte(password))[:12]})
	s.store(record{name: "bomb", payload: pack(make([]byte, 65<<20))})
	s.store(record{name: "no-yaml", manifest: "kind: Secret\nstringData: {password: [" + password})
	s.store(record{name: "renamed", payload: []byte(`{"name": "other", "namespace": "other", "version": 1}`)})
	s.store(record{name: "forbidden"})
	s.store(record{name: "blank"})
	s.edit("Secret", "sh.helm.release.v1.blank.v1", `stringData: {release: "\n"}`)
	s.store(record{name: "odd-file", payload: fmt.Appendf(nil,
		`{"name": "odd-file", "namespace": %q, "version": 1, "info": {"status": "deployed"}, "chart": {"files": [{"name": "README", "data": "YW\nJj"}]}}`, s.namespace)})
	s.store(record{name: "removed-api", manifest: "{apiVersion: policy/v1beta1, kind: PodDisruptionBudget, metadata: {name: old}}\n" + configMap("rest", "")})
	s.proxy.Intercept(testenv.Refuse(http.StatusForbidden).When(func(r testenv.Request) bool {
		return strings.HasSuffix(r.Path, ".forbidden.v1") || strings.Contains(r.Query.Get("labelSelector"), "status=deployed")
	}))
	got := s.repair()
	s.wantFindings(got, "Failed no-json", "Failed no-gzip", "Failed bomb", "Failed no-yaml", "Failed renamed", "Failed forbidden", "Failed blank", "Error PodDisruptionBudget old")
	s.wantField("wanted", "ConfigMap", "good", "data", "mode")
	s.wantField("rest", "ConfigMap", "rest", "metadata", "name")
	wantText(t, got, "limit of 64 MiB")
	wantNoText(t, got, password)
}

func TestForbiddenIsNeverNoReleases(t *testing.T) {
	s := newScene(t, "helm")
	s.deploy("helm", record{name: "tenant", manifest: configMap("app", "mode: wanted")})
	s.edit("ConfigMap", "app", "data: {mode: edited}")
	s.wantFindings(s.as(s.UserWith(t, testenv.Rule("get,list,patch", "", "configmaps"))).diff(), "Failed")

	tenant := s.UserIn(t, s.namespace, testenv.Rule("*", "", "secrets,configmaps"))
	denied := s.as(tenant).everywhere().diff()
	s.wantFindings(denied, "Failed", "Failed")
	wantText(t, denied, "forbidden", "--namespace")

	// Who may list the namespaces is shown the releases that are in reach.
	s.proxy.Intercept(testenv.Refuse(http.StatusForbidden).When(func(r testenv.Request) bool {
		return strings.HasSuffix(r.Path, "/secrets") && !strings.Contains(r.Path, "/"+s.namespace+"/")
	}))
	partial := s.from("helm/tenant").everywhere().diff()
	s.wantFindings(partial, "Failed", "Modified ConfigMap app")
	wantText(t, partial.Clusters[0].Errors, "kube-system")

	s.wantFindings(s.as(tenant).repair())
	s.wantField("wanted", "ConfigMap", "app", "data", "mode")
}

func TestManyReleasesCostFewRequests(t *testing.T) {
	s := newScene(t, "helm")
	const releases = 30
	for i := range releases {
		name := fmt.Sprint("app-", i)
		s.deploy("helm", record{name: name, manifest: configMap(name, "mode: wanted")})
	}
	s.wantFindings(s.diff())
	if requests := s.proxy.Requests(); len(requests) > 15 {
		t.Errorf("%d requests for %d releases: %v", len(requests), releases, requests)
	}
	// Each write is to a kind in which records are kept, and must not start the repair over.
	for i := range releases {
		s.edit("ConfigMap", fmt.Sprint("app-", i), "data: {mode: edited}")
	}
	s.wantFindings(s.repair())
}

// A release that is uninstalled and installed again has a new record of the same name.
func TestARecordFromAStaleCacheIsNotBelieved(t *testing.T) {
	s := newScene(t, "helm")
	const name = "sh.helm.release.v1.app.v1"
	var cached atomic.Pointer[[]byte]
	s.proxy.Intercept(testenv.Rewrite(func(_ testenv.Request, answer []byte) []byte {
		if bytes.Contains(answer, []byte(name)) {
			cached.CompareAndSwap(nil, &answer)
		}
		return *cmp.Or(cached.Load(), &answer)
	}).When(func(r testenv.Request) bool { return r.Query.Get("resourceVersion") == "0" }))

	s.store(record{name: "app", manifest: configMap("old", "")})
	testenv.Eventually(t, func() error {
		if s.diff(); cached.Load() == nil {
			return errors.New("no answer from the server's cache has had the record")
		}
		return nil
	})
	s.Delete(t, s.ref("Secret", name))
	s.store(record{name: "app", manifest: configMap("new", "")})
	s.wantFindings(s.diff(), "Missing ConfigMap new")
}

func TestNamePicksARelease(t *testing.T) {
	s := newScene(t)
	s.store(record{name: "picked", manifest: configMap("picked", "")})
	s.store(record{name: "other", manifest: configMap("other", "")})
	s.wantFindings(s.from("helm/picked").everywhere().diff(), "Missing ConfigMap picked")
	s.wantFindings(s.from("helm/"+s.namespace+"/picked").diff(), "Missing ConfigMap picked")
	s.wantFindings(s.from("all", "helm/picked").diff(), "Missing ConfigMap picked", "Missing ConfigMap other")
	if typo := s.from("helm/pickd").diff(); typo.Summary.Errors != 1 {
		t.Errorf("a name that matches nothing is no error: %s", asJSON(typo))
	}
}

func TestObjectThatAnotherReleaseTookOver(t *testing.T) {
	s := newScene(t, "helm")
	chart := testenv.Chart(t, map[string]string{"templates/app.yaml": configMap("app", `owner: "{{ .Release.Name }}"`)})
	s.helm(testenv.Helm4, "install", "first", chart)
	s.helm(testenv.Helm4, "install", "second", chart, "--take-ownership")
	s.wantFindings(s.repair())
	s.wantFindings(s.from("helm/first").repair(), "Modified ConfigMap app")

	s.Delete(t, s.ref("ConfigMap", "app"))
	missing := s.repair()
	s.wantFindings(missing, "Missing ConfigMap app")
	wantText(t, missing.Clusters[0].Objects, "/first", "/second")
	s.wantNoWrites()
}

func TestObjectThatFilesWantTooGoesByItsMarks(t *testing.T) {
	s := newScene(t, "helm")
	s.deploy("helm", record{name: "app", manifest: configMap("marked", "mode: helm") + configMap("unmarked", "mode: helm")})
	s.edit("ConfigMap", "marked", "data: {mode: edited}")
	s.edit("ConfigMap", "unmarked", "{metadata: {annotations: null}, data: {mode: edited}}")
	file := filepath.Join(t.TempDir(), "app.yaml")
	if err := os.WriteFile(file, []byte(configMap("marked", "mode: file")+configMap("unmarked", "mode: file")), 0o600); err != nil {
		t.Fatal(err)
	}
	s.options.Manifests = &reconcilers.Manifests{Files: []string{file}, Namespace: s.namespace}
	s.wantFindings(s.diff(), "Modified ConfigMap marked", "Modified ConfigMap unmarked")
	s.wantFindings(s.repair())
	s.wantField("helm", "ConfigMap", "marked", "data", "mode")
	s.wantField("file", "ConfigMap", "unmarked", "data", "mode")
}

// So many objects are read page by page, and not kept.
func TestDriftAmongThousandsIsFound(t *testing.T) {
	s := newScene(t, "helm")
	var manifest strings.Builder
	for i := range 2000 {
		fmt.Fprintf(&manifest, "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: absent-%d}}\n", i)
	}
	s.store(record{name: "many", manifest: manifest.String()})
	manifest.Reset()
	for i := range 12 {
		manifest.WriteString(configMap(fmt.Sprint("app-", i), "mode: wanted"))
	}
	s.deploy("helm", record{name: "app", manifest: manifest.String()})
	s.edit("ConfigMap", "app-3", "data: {mode: edited}")
	s.edit("ConfigMap", "app-4", "metadata: {labels: null}")
	s.edit("ConfigMap", "app-5", "metadata: {labels: {note: harmless}}")
	got := s.diff()
	if summary := got.Summary; summary.InSync != 10 || summary.Drifted != 2002 || summary.Errors > 0 {
		t.Errorf("got %+v", summary)
	}
	wantText(t, got.Clusters[0].Warnings, "app-5 keeps what a person added")
}

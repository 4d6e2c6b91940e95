package manifests

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/inputs/document"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

func configMap(name string) string {
	return "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: " + name + "\n"
}

const secretHead = "apiVersion: v1\nkind: Secret\nmetadata: {name: s}\n"

func fromText(text string) Input { return Input{Files: []string{"-"}, Stdin: strings.NewReader(text)} }

// enterTree writes files to a new directory and makes it the current one.
func enterTree(t *testing.T, files map[string]string) {
	t.Helper()
	t.Chdir(t.TempDir())
	for path, text := range files {
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
}

func mustLoad(t testing.TB, input Input) *bundle {
	t.Helper()
	b := load(input, newOrigin())
	if err := b.problem(); err != nil {
		t.Fatal(err)
	}
	return b
}

func wantError(t *testing.T, input Input, parts ...string) {
	t.Helper()
	err := load(input, newOrigin()).problem()
	for _, part := range parts {
		if err == nil || !strings.Contains(filepath.ToSlash(err.Error()), part) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("got error %v, want one with %q and without the secret", err, part)
		}
	}
}

func TestSources(t *testing.T) {
	enterTree(t, map[string]string{
		"app/a.yaml":               configMap("a"),
		"app/b.json":               `{"apiVersion": "v1", "kind": "ConfigMapList", "items": [{"metadata": {"name": "b"}}]}`,
		"app/notes.txt":            configMap("notes"),
		"app/empty.yml":            "# nothing\n",
		"app/sub/c.yml":            "kind: List\nitems:\n- {kind: List, items: [{apiVersion: v1, kind: ConfigMap, metadata: {name: c}}]}\n",
		"app/..2026/a.yaml":        configMap("a"),
		"base/kustomization.yaml":  "resources: [d.yaml]\n",
		"app/.lint.yaml":           "checks: []\n",
		"app/.history/a.yaml":      configMap("old"),
		"base/d.yaml":              configMap("d"),
		"stage/kustomization.yaml": "resources: [../base]\nnamePrefix: stage-\n",
	})
	for want, input := range map[string]Input{
		"a b":       {Files: []string{"app"}},
		"a b c":     {Files: []string{"app"}, Recursive: true},
		"a":         {Files: []string{"app/*.yaml"}},
		"old":       {Files: []string{"app/.history"}},
		"d stage-d": {Kustomizations: []string{"base", "stage"}},
		"notes e":   {Files: []string{"app/notes.txt", "-"}, Stdin: strings.NewReader(configMap("e"))},
		"stage-d":   {Kustomizations: []string{"stage"}},
	} {
		var names []string
		for _, o := range mustLoad(t, input).objects {
			names = append(names, o.Name)
		}
		if got := strings.Join(names, " "); got != want {
			t.Errorf("%+v: got %q, want %q", input, got, want)
		}
	}
	wantError(t, Input{Files: []string{"."}}, "no objects in .; a subdirectory needs -R")
	wantError(t, Input{Files: []string{"app/empty.yml"}}, "no objects in app/empty.yml")
	wantError(t, Input{Files: []string{"app"}, Kustomizations: []string{"base"}}, "-k cannot be used with -f")
	if _, err := NewCatalog(Settings{ApplySet: "deployments/x"}); !strings.Contains(fmt.Sprint(err), "Secret or a ConfigMap") {
		t.Errorf("got %v", err)
	}
}

func TestInputThatMayLackObjectsIsNotComplete(t *testing.T) {
	enterTree(t, map[string]string{
		"app/a.yaml": configMap("a"), "elsewhere/b.yaml": configMap("b"), "truncated.yaml": "\n", "disabled.yaml": "# nothing\n",
		"marks.yaml": "\ufeff---\nnull\n", "list.yaml": "kind: List\nitems: []\n", "bare/notes.txt": "", "broken/c.yaml": configMap("c"),
		"built/kustomization.yaml": "resources: [a.yaml, b.yaml]\n", "built/a.yaml": configMap("a"), "built/b.yaml": "",
	})
	if err := errors.Join(os.Symlink("../elsewhere", "app/link"), os.Symlink("../gone", "broken/link")); err != nil {
		t.Skip(err)
	}
	for _, test := range []struct {
		input Input
		want  string
	}{
		{Input{Files: []string{"app", "disabled.yaml"}}, ""},
		{Input{Files: []string{"app", "truncated.yaml"}}, "truncated.yaml: it has no objects"},
		{Input{Files: []string{"app", "-"}, Stdin: strings.NewReader("")}, "stdin: it has no objects"},
		{Input{Files: []string{"app", "marks.yaml"}}, "marks.yaml: it has no objects"},
		{Input{Files: []string{"app", "list.yaml"}}, "list.yaml: it has no objects"},
		{Input{Files: []string{"app", "bare"}}, "bare: it has no manifests"},
		{Input{Kustomizations: []string{"built"}}, "built/b.yaml: it has no objects"},
		{Input{Files: []string{"broken"}, Recursive: true}, "broken/link: -R does not follow"},
		{Input{Files: []string{"app"}, Recursive: true}, "app/link: -R does not follow"},
		{Input{Files: []string{"app", "app/link"}, Recursive: true}, ""},
		{Input{Files: []string{"app", "elsewhere"}, Recursive: true}, ""},
	} {
		err := incomplete(mustLoad(t, test.input).trail.doubts)
		if (err == nil) != (test.want == "") || !strings.Contains(filepath.ToSlash(fmt.Sprint(err)), test.want) {
			t.Errorf("%+v: got %v, want %q", test.input, err, test.want)
		}
	}
}

func TestAllFaultsAreReportedAtOnce(t *testing.T) {
	enterTree(t, map[string]string{
		"a.yaml": configMap("a") + "---\n" + secretHead + "stringData:\n  a: \"hunter2\n",
		"b.yaml": "# first\n" + configMap("a") + "---\nkind: Secret\nmetadata:\n  name: 5\n",
	})
	wantError(t, Input{Files: []string{"a.yaml", "b.yaml", "c.yaml"}},
		"a.yaml:10: invalid YAML",
		"b.yaml:7: Secret: apiVersion is missing",
		"b.yaml:9: Secret: metadata.name must be a string",
		"c.yaml: ")
}

func TestFaultsOfObjects(t *testing.T) {
	for text, want := range map[string]string{
		"hunter2":        "stdin:1: not a Kubernetes object",
		configMap("a/b"): "stdin:4: ConfigMap a/b: metadata.name may not",
		configMap("a") + "  labels:\n    v: 1.0\n":  "stdin:6: ConfigMap a: .metadata.labels.v must be a string",
		secretHead + "data:\n  password: hunter2\n": "stdin:5: Secret s: .data.password is not valid base64",
		secretHead + "stringData: hunter2\n":        "stdin:4: Secret s: .stringData must be a map",
		secretHead + "stringData: {a: [hunter2]}\n": ".stringData.a must be a string",

		"apiVersion: batch/v1\nkind: Job\nmetadata: {generateName: a-}":            "give the object a name",
		"apiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization":         "use -k",
		"kind: List\nitems:\n- 1\n- apiVersion: v1\n  kind: Pod\n  metadata: {}\n": "stdin:6: Pod: metadata.name is missing",
	} {
		wantError(t, fromText(text), want)
	}
}

func TestMistypedValues(t *testing.T) {
	wantError(t, fromText(`apiVersion: v1
kind: Pod
metadata: {name: a}
spec:
  priority: "2"
  hostNetwork: hunter2
  containers:
  - args: [--port, 80]
    env: [{name: A, value: true}]
    resources: {limits: {memory: 1GB, cpu: 0.5}}
`),
		"stdin:5: Pod a: .spec.priority must be a number",
		"stdin:6: Pod a: .spec.hostNetwork must be true or false",
		"stdin:8: Pod a: .spec.containers[0].args[1] must be a string",
		"stdin:9: Pod a: .spec.containers[0].env[0].value must be a string",
		"stdin:10: Pod a: .spec.containers[0].resources.limits.memory must be a quantity")
}

func TestMasksAreRefused(t *testing.T) {
	for _, value := range []string{"***", "*** (before)", "*** (after)", "*** (live)", "*** (desired)", plan.Placeholder, "postgres://app:***@db/x", "a: 1\ntoken: *** (after)\n"} {
		encoded := plan.EncodeSecretData(map[string][]byte{"k": []byte(value)})["k"]
		for _, text := range []string{
			fmt.Sprintf("%sdata:\n  k: %q\n", secretHead, value),
			fmt.Sprintf("%sdata:\n  k: %q\n", secretHead, encoded),
			fmt.Sprintf("%sstringData:\n  k: %q\n", secretHead, value),
			fmt.Sprintf("apiVersion: example.com/v1\nkind: Widget\nmetadata: {name: w}\nspec:\n- k: %q\n", value),
		} {
			wantError(t, fromText(text), "stdin:5: ", "holds a mask")
		}
	}
	for _, value := range []string{"*", "* * * * *", "**********", "*** Welcome ***", "a ***bold*** word"} {
		mustLoad(t, fromText(fmt.Sprintf("%sdata:\n  k: %q\n", configMap("a"), value)))
	}
}

func TestExportsLoadAsCleanManifests(t *testing.T) {
	const server = "uid: u, resourceVersion: '7', ownerReferences: [{kind: Pod, name: a, uid: o}], generation: 2, creationTimestamp: 2026-01-01T00:00:00Z"
	const service, job = "apiVersion: v1\nkind: Service\n", "apiVersion: batch/v1\nkind: Job\n"
	const token = "apiVersion: v1\nkind: Secret\ntype: kubernetes.io/service-account-token\n"
	const volume = "apiVersion: v1\nkind: PersistentVolume\n"
	for exported, clean := range map[string]string{
		"apiVersion: apps/v1\nkind: Deployment\nstatus: {replicas: 1}\nmetadata: {name: a, " + server + ", managedFields: [{manager: m}], annotations: {" +
			corev1.LastAppliedConfigAnnotation + ": '***', deployment.kubernetes.io/revision: '3'}}": "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: a}",
		service + "metadata: {name: a, " + server + "}\nspec: {clusterIP: 10.0.0.9, clusterIPs: [10.0.0.9]}": service + "metadata: {name: a}\nspec: {}",
		service + "metadata: {name: a, " + server + "}\nspec: {clusterIP: None}":                             service + "metadata: {name: a}\nspec: {clusterIP: None}",
		service + "metadata: {name: a, " + server + ", annotations: {" + corev1.LastAppliedConfigAnnotation + `: '{"spec":{"clusterIP":"10.0.0.9"}}'}}` +
			"\nspec: {clusterIP: 10.0.0.9}": service + "metadata: {name: a}\nspec: {clusterIP: 10.0.0.9}",
		token + "metadata: {name: a, labels: {kubernetes.io/legacy-token-last-used: '2026-01-01', a: b}, annotations: {kubernetes.io/service-account.uid: u, a: b}}\n" +
			"data: {token: eA==, ca.crt: eA==, namespace: eA==, own: eA==}": token + "metadata: {name: a, labels: {a: b}, annotations: {a: b}}\ndata: {own: eA==}",
		volume + "metadata: {name: a, " + server + "}\nspec: {claimRef: {name: a, uid: u, resourceVersion: '1'}}": volume + "metadata: {name: a}\nspec: {claimRef: {name: a}}",
		job + "metadata: {name: a, " + server + "}\nspec: {selector: {matchLabels: {controller-uid: u}}, template: {metadata: {labels: {controller-uid: u, app: a}}}}": job +
			"metadata: {name: a}\nspec: {template: {metadata: {labels: {app: a}}}}",
	} {
		want, got := mustLoad(t, fromText(clean)).objects[0].Body, mustLoad(t, fromText(exported)).objects[0].Body
		if difference := cmp.Diff(want, got); difference != "" {
			t.Errorf("%s\n%s", exported, difference)
		}
	}
}

func TestOnlyAnIssuedTokenIsDropped(t *testing.T) {
	for _, text := range []string{
		secretHead + "type: kubernetes.io/service-account-token\n",
		"apiVersion: v1\nkind: Secret\nmetadata: {name: s, uid: u}\n",
	} {
		if body := mustLoad(t, fromText(text+"data: {token: eA==}")).objects[0].Body; plan.MapAt(body, "data")["token"] == nil {
			t.Errorf("%s lost its token", text)
		}
	}
}

const encrypted = "ENC[AES256_GCM,data:eA==,iv:eA==,tag:eA==,type:str]"

func TestCiphertextIsRefused(t *testing.T) {
	enterTree(t, map[string]string{
		"kustomization.yaml": "secretGenerator: [{name: s, envs: [db.env]}]\nconfigMapGenerator: [{name: c, envs: [db.env]}]\n",
		"db.env":             "password=" + encrypted + "\n",
	})
	wantError(t, Input{Kustomizations: []string{"."}}, "Secret s-", "ConfigMap c-", ".data.password is encrypted with SOPS")
	const custom = "apiVersion: example.com/v1\nkind: Vault\nmetadata: {name: v}\nspec:\n  k: " + encrypted + "\n"
	for _, text := range []string{secretHead + "data:\n  k: " + encrypted + "\nsops: {}\n", custom} {
		wantError(t, fromText(text), "stdin:5: ", "encrypted with SOPS")
	}
	// An operator decrypts the first, and the second only speaks of ciphertext.
	mustLoad(t, fromText(custom+"sops:\n  mac: "+encrypted+"\n"))
	mustLoad(t, fromText(configMap("a")+"data:\n  help: Values look like ENC[AES256_GCM,data:...]\n"))
}

func TestHooksAreSetAside(t *testing.T) {
	for annotation, want := range map[string]int{
		"helm.sh/hook: test": 1, "helm.sh/hook: 'pre-install, Post-Upgrade'": 1, "argocd.argoproj.io/hook: PreSync": 1,
		"helm.sh/hook: crd-install": 0, "helm.sh/hook: ''": 0, "helm.sh/hook-weight: '1'": 0, "example.com/hook: test": 0,
	} {
		b := mustLoad(t, fromText(configMap("a")+"---\n"+configMap("b")+"  annotations: {"+annotation+"}\n"))
		if len(b.hooks) != want || len(b.objects) != 2-want {
			t.Errorf("%s: %d hooks and %d objects", annotation, len(b.hooks), len(b.objects))
		}
	}
	wantError(t, fromText("{apiVersion: batch/v1, kind: Job, metadata: {generateName: a-, annotations: {helm.sh/hook: test}}}"), "no objects in stdin but hooks")
}

func TestTooManyDocumentsAreRefused(t *testing.T) {
	for _, text := range []string{
		strings.Repeat("a: 1\n---\n", document.MaxDocuments+1),
		strings.Repeat("{}", document.MaxDocuments+1),
		"kind: List\nitems:\n" + strings.Repeat("- 1\n", document.MaxDocuments),
	} {
		wantError(t, fromText(text), "stdin: the input has more documents and objects than the limit of 200000")
	}
}

func TestOversizedFileIsRefusedUnread(t *testing.T) {
	enterTree(t, map[string]string{"huge.yaml": ""})
	if err := os.Truncate("huge.yaml", maxInput+1); err != nil {
		t.Fatal(err)
	}
	wantError(t, Input{Files: []string{"huge.yaml"}}, "huge.yaml: the input is larger than the limit of 128 MiB")
}

func TestKustomizeErrorsQuoteNoSecret(t *testing.T) {
	const resource, data = "resources: [r.yaml]\n", "stringData: {k: hunter2}\n"
	for _, test := range []struct{ kustomization, file, want string }{
		{resource, secretHead + "stringData:\n  k: \"hunter2\n", "r.yaml:5: invalid YAML"},
		{resource, secretHead + "stringData:\n  k: *hunter2\n", "r.yaml:5: invalid YAML"},
		{resource, "apiVersion: v1\nkind: Secret\n" + data, "missing metadata.name"},
		{resource, secretHead + "a: &a [*a]\n", "r.yaml:4: the nesting is deeper"},
		{"resources: [absent.yaml]\n", "", "absent.yaml"},
		{"secretGenerator: [{name: s, literals: [hunter2]}]\n", "", "literal sources"},
		{"secretGenerator: [{name: s, envs: [r.yaml]}]\n", "PASSWORD=\xfchunter2\n", "r.yaml"},
		{resource + "patches: [{patch: 'k: hunter2'}]\n", secretHead, "patch"},
		{resource + "patches: [{patch: '[{\"op\": \"add\", \"path\": \"/a\", \"value\": \"hunter2\"}]'}]\n", secretHead, "target"},
		{resource + "patches: [{target: {kind: Secret}, patch: '[{\"op\": \"test\", \"path\": \"/stringData/k\", \"value\": \"hunter2x\"}]'}]\n", secretHead + data, "testing value"},
		{resource + "patches:\n- patch: |\n    apiVersion: v1\n    kind: Secret\n    metadata: {name: other}\n    " + data, secretHead, "other"},
	} {
		enterTree(t, map[string]string{"kustomization.yaml": test.kustomization, "r.yaml": test.file})
		wantError(t, Input{Kustomizations: []string{"."}}, test.want)
	}
}

const benchmarkApp = `---
apiVersion: v1
kind: ConfigMap
metadata:
  name: app-%[1]d
  labels:
    app.kubernetes.io/name: app-%[1]d
data:
  config.yaml: |
    listen: ":8080"
    level: info
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: app-%[1]d
  labels:
    app.kubernetes.io/name: app-%[1]d
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/name: app-%[1]d
  template:
    metadata:
      labels:
        app.kubernetes.io/name: app-%[1]d
    spec:
      containers:
      - name: app
        image: registry.example.com/app:1.2.3
        args: ["--config", "/etc/app/config.yaml"]
        env:
        - name: MODE
          value: "production"
        ports:
        - containerPort: 8080
        readinessProbe:
          httpGet: {path: /ready, port: 8080}
        resources:
          requests:
            cpu: 100m
            memory: 128Mi
`

func BenchmarkLoad(b *testing.B) {
	for _, count := range []int{1000, 10000} {
		var text strings.Builder
		for i := range count / 2 {
			fmt.Fprintf(&text, benchmarkApp, i)
		}
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				mustLoad(b, fromText(text.String()))
			}
		})
	}
}

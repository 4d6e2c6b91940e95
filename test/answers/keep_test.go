package answers_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/testenv"
)

func TestKeepEditsTheVeryLines(t *testing.T) {
	t.Parallel()
	original := shop(t)
	c := newCheckout(t, map[string]string{"shop.yaml": original})
	c.kubectl("apply", "-f", "shop.yaml")
	c.edit("Deployment", "web", "{spec: {replicas: 9}, metadata: {labels: {tier: null}}}")
	c.edit("Deployment", "web", containers(`{name: app, image: "shop/web:1.5", args: [--port, "8080"], env: [{name: MODE}, {name: WORKERS}, {name: DEBUG, value: "true"}],
		readinessProbe: {httpGet: {port: http, path: /ready}}}`))
	c.edit("Service", "web", "{spec: {ports: [{port: 80, $patch: delete}, {name: http, port: 8080, targetPort: http}]}}")
	c.edit("ConfigMap", "web", `{data: {nginx.conf: "server {\n  listen 81;\n}\n", flags.json: '{"checkout": "new", "search": true}'}}`)
	c.edit("Role", "web", `{rules: [{apiGroups: [""], resources: [configmaps], verbs: [get, list, watch]}, {apiGroups: [""], resources: [events], verbs: [create]}]}`)
	version := c.Get(t, c.ref(prod, "Deployment", "web")).GetResourceVersion()

	c.want(2, "keep deploy/web -f shop.yaml", "+  replicas: 9 # enough for a weekday", "Give --yes")
	c.want(2, "keep deploy/web -f shop.yaml --yes --field .spec.paused", ".spec.paused has not drifted", ".spec.replicas")
	c.want(2, "keep deploy/nope -f shop.yaml --yes", "deploy/nope matches no object")
	c.wantFile("shop.yaml", original)

	c.want(0, "keep deploy/web -f shop.yaml --yes --field .spec.replicas", "Kept 1 field in shop.yaml")
	c.wantFile("shop.yaml", original, "replicas: 2", "replicas: 9")
	c.want(1, "diff -f shop.yaml", "4 drifted")

	c.want(0, "keep deploy/web svc/web cm/web role/web -f shop.yaml --yes")
	c.wantFile("shop.yaml", original, "replicas: 2", "replicas: 9", ", tier: 'front'", "", "web:1.4", "web:1.5", ", --verbose", "",
		"\"4\"}\n", "\"4\"}\n            - {name: DEBUG, value: \"true\"}\n",
		"1024Mi\n", "1024Mi\n          readinessProbe:\n            httpGet:\n              port: http\n              path: /ready\n",
		"port: 80\n", "port: 8080\n", "listen 80", "listen 81", `"stable"`, `"new"`, "get, list", "get, list, watch")
	c.want(0, "diff -f shop.yaml", "all in sync")
	c.want(0, "keep deploy/web -f shop.yaml", "no drift to keep")
	if now := c.Get(t, c.ref(prod, "Deployment", "web")).GetResourceVersion(); now != version {
		t.Error("keep has written to the cluster")
	}
}

func TestKeepSpellsOutWhatTheServerNoLongerDerives(t *testing.T) {
	t.Parallel()
	original := strings.NewReplacer("shop/proxy:2", "shop/proxy", "selector: {app: web}", "selector: {app: web}\n  type: NodePort").Replace(shop(t))
	c := newCheckout(t, map[string]string{"shop.yaml": original})
	c.kubectl("create", "-f", "shop.yaml")
	c.edit("Deployment", "web", containers(`{name: proxy, image: "shop/proxy:3"}`))
	c.Patch(t, person, c.ref(prod, "Service", "web"), "[{op: replace, path: /spec/ports/0/port, value: 81}]")
	ports, _, _ := unstructured.NestedSlice(c.Get(t, c.ref(prod, "Service", "web")).Object, "spec", "ports")
	nodePort := fmt.Sprint("targetPort: http\n    nodePort: ", ports[0].(map[string]any)["nodePort"])
	c.run(0, "keep deploy/web svc/web -f shop.yaml --yes")
	c.wantFile("shop.yaml", original, "port: 80\n", "port: 81\n", "targetPort: http", nodePort, "shop/proxy", "shop/proxy:3", "# the app\n", "# the app\n          imagePullPolicy: Always\n")
}

func TestKeepInListsJSONAndLinks(t *testing.T) {
	t.Parallel()
	const list = "{\r\n\t\"apiVersion\": \"v1\", \"kind\": \"List\", \"items\": [\r\n" +
		"\t\t{\"apiVersion\": \"v1\", \"kind\": \"Secret\", \"metadata\": {\"name\": \"a\"}, \"stringData\": {\"k\": \"only-in-the-secret\"}}, " +
		"{\"apiVersion\": \"v1\", \"kind\": \"ConfigMap\", \"metadata\": {\"name\": \"a\"}, \"data\": {\"k\": \"old\"}}\r\n\t]\r\n}"
	c := newCheckout(t, map[string]string{"real/all.json": list})
	if err := os.Symlink(filepath.Join("real", "all.json"), filepath.Join(c.dir, "link.json")); err != nil {
		t.Skip(err)
	}
	c.run(0, "reconcile -f link.json")
	c.edit("ConfigMap", "a", "{data: {k: new}}")
	wantNone(t, c.want(0, "keep cm/a -f link.json --yes", "not shown"), "only-in-the-secret")
	c.wantFile("real/all.json", list, `"old"`, `"new"`)
}

func TestKeepLeavesTheFilesWhenItCannotProveTheEdit(t *testing.T) {
	t.Parallel()
	const anchored = `apiVersion: v1
kind: List
items:
- {apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: &shared {mode: strict}}
- {apiVersion: v1, kind: ConfigMap, metadata: {name: b}, data: *shared}
`
	c := newCheckout(t, map[string]string{"in/shop.yaml": shop(t), "in/anchored.yaml": anchored})
	c.run(0, "reconcile -f in --all-contexts --yes")
	c.edit("ConfigMap", "a", "{data: {mode: lax}}")
	c.edit("Deployment", "web", "{spec: {replicas: 9}}")
	c.edit("Role", "web", `{rules: [{apiGroups: [""], resources: [configmaps], verbs: [get]}, {apiGroups: [""], resources: [events], verbs: ["*"]}]}`)
	c.Delete(t, c.ref(prod, "Service", "web"))

	c.want(2, "keep deploy/web cm/a -f in --yes", "anchored.yaml: line 4", "YAML anchor")
	c.want(2, "keep deploy/web -f in --yes --all-contexts", "would make .spec.replicas", "on dev drift")
	c.want(2, "keep role/web -f in --yes --field .rules[0]", ".rules has other changes too")
	c.want(2, "keep svc/web -f in --yes", "it is missing")
	must(t, os.Chmod(filepath.Join(c.dir, "in", "shop.yaml"), 0o400))
	c.want(2, "keep deploy/web -f in --yes", "read-only")
	c.wantFile("in/shop.yaml", shop(t))
	c.wantFile("in/anchored.yaml", anchored)
}

func TestKeepNeverWritesASecret(t *testing.T) {
	t.Parallel()
	original := shop(t) + "---\n{apiVersion: v1, kind: Secret, metadata: {name: db, labels: {tier: a}}, stringData: {key: first-secret-value}}\n"
	c := newCheckout(t, map[string]string{"shop.yaml": original})
	c.run(0, "reconcile -f shop.yaml")
	c.edit("Secret", "db", "{metadata: {labels: {tier: b}}, stringData: {key: second-secret-value}}")
	c.edit("ConfigMap", "web", "{data: {pasted: second-secret-value}}")
	c.edit("Deployment", "web", containers("{name: app, env: [{name: DB_PASSWORD, value: third-secret-value}]}"))

	printed := c.want(2, "keep cm/web deploy/web -f shop.yaml --yes --show-secrets", "holds a secret")
	printed += c.want(1, "keep secret/db -f shop.yaml --yes", "Not kept", ".data.key holds a secret", "Kept 1 field")
	wantNone(t, printed, "secret-value")
	c.wantFile("shop.yaml", original, "tier: a", "tier: b")
}

func TestKeepPatchesTheOverlay(t *testing.T) {
	t.Parallel()
	const (
		base    = "resources: [shop.yaml]\n"
		overlay = "# Production.\nnamePrefix: eu-\nresources:\n  - ../base\n"
		own     = "resources: [../base]\nimages:\n- name: shop/web\n  newTag: \"1.4\" # pinned\nreplicas: [{name: web, count: 3}]\npatches:\n- path: more.yaml\n"
		patch   = "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: web}\nspec:\n  minReadySeconds: 5 # slow start\n"
	)
	c := newCheckout(t, map[string]string{
		"base/kustomization.yaml": base, "base/shop.yaml": shop(t), "eu/kustomization.yaml": overlay, "own/kustomization.yaml": own, "own/more.yaml": patch,
	})
	c.run(0, "reconcile -k eu -k own")

	c.edit("Deployment", "eu-web", "{spec: {replicas: 9}}")
	c.run(0, "keep deploy/eu-web -k eu --yes")
	c.wantFile("eu/kustomization.yaml", overlay+`patches:
  - target:
      kind: Deployment
      name: web
    patch: |
      apiVersion: apps/v1
      kind: Deployment
      metadata:
        name: web
      spec:
        replicas: 9
`)
	c.edit("Deployment", "eu-web", containers(`{name: proxy, image: "shop/proxy:3"}`))
	c.run(0, "keep deploy/eu-web -k eu --yes")
	c.edit("Deployment", "eu-web", containers(`{name: app, args: [--quiet], env: [{name: MODE, $patch: delete}, {name: DEBUG, value: "1"}], resources: {limits: null}}`))
	c.edit("Service", "eu-web", "{spec: {ports: [{port: 80, $patch: delete}, {name: http, port: 8080, targetPort: http}]}}")
	c.run(0, "keep deploy/eu-web svc/eu-web -k eu --yes")
	if text := c.read("eu/kustomization.yaml"); strings.Count(text, "target:") != 2 || !strings.HasPrefix(text, overlay) {
		t.Errorf("want one patch for each object after what was there:\n%s", text)
	}

	c.edit("Deployment", "web", "{spec: {replicas: 4, minReadySeconds: 10}}")
	c.edit("Deployment", "web", containers(`{name: app, image: "shop/web:1.5"}`))
	c.run(0, "keep deploy/web -k own --yes")
	c.wantFile("own/kustomization.yaml", own, "1.4", "1.5", "count: 3", "count: 4")
	c.wantFile("own/more.yaml", patch, "5 #", "10 #")

	c.want(0, "diff -k eu -k own", "all in sync")
	c.wantFile("base/kustomization.yaml", base)
	c.wantFile("base/shop.yaml", shop(t))
}

func TestKeepRefusesToRenameAGeneratedConfigMap(t *testing.T) {
	t.Parallel()
	const generated = "configMapGenerator:\n- {name: flags, literals: [mode=strict]}\n"
	c := newCheckout(t, map[string]string{"app/kustomization.yaml": generated})
	name := c.report(0, "reconcile -k app").Clusters[0].Objects[0].Name
	c.edit("ConfigMap", name, "{data: {mode: lax}}")
	c.want(2, "keep -k app --yes cm/"+name, "no file was changed", "configMapGenerator")
	c.wantFile("app/kustomization.yaml", generated)
}

func TestKeepGuessesTheValuesOfARelease(t *testing.T) {
	t.Parallel()
	c := newCheckout(t, nil)
	chart := testenv.Chart(t, map[string]string{
		"values.yaml": "image: {repository: shop/web, tag: ''}\nreplicaCount: 2\nworkers: 2\nresources: {}\nlog: {level: info}\n",
		"templates/web.yaml": `apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: {{ .Values.replicaCount }}
  minReadySeconds: 5
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers:
      - name: app
        image: {{ .Values.image.repository }}:{{ .Values.image.tag | default "1.4" }}
        env: [{name: LOG_LEVEL, value: {{ .Values.log.level }}}]
        resources: {{ toJson .Values.resources }}
`})
	install := []string{"upgrade", "--install", "shop", chart, "-n", c.namespaces[prod], "--set", "log.level=warn"}
	testenv.Helm3.Run(t, c.Cluster, install...)
	c.edit("Deployment", "web", "{spec: {replicas: 9, minReadySeconds: 7}}")
	c.edit("Deployment", "web", containers(`{name: app, image: "shop/web:1.5", env: [{name: LOG_LEVEL, value: debug}], resources: {limits: {memory: 1Gi}}}`))

	values, all := c.run(1, "keep deploy/web -n "+c.namespaces[prod])
	if !strings.Contains(values, "is a guess") || !strings.Contains(all, "seems to set .spec.minReadySeconds") {
		t.Errorf("got\n%s", all)
	}
	c.edit("Deployment", "web", "{spec: {minReadySeconds: 5}}")
	version := c.Get(t, c.ref(prod, "Deployment", "web")).GetGeneration()
	c.write("values.yaml", values)
	testenv.Helm3.Run(t, c.Cluster, append(install[:len(install)-2], "-f", filepath.Join(c.dir, "values.yaml"))...)
	if c.Get(t, c.ref(prod, "Deployment", "web")).GetGeneration() != version {
		t.Errorf("an upgrade with these values has changed the Deployment:\n%s", values)
	}
	c.want(0, "diff --from helm -n "+c.namespaces[prod], "all in sync")
}

func TestKeepPrintsAHandMadeObject(t *testing.T) {
	t.Parallel()
	c := newCheckout(t, nil)
	c.kubectl("create", "deployment", "debug", "--image=busybox:1", "--port=80")
	c.kubectl("create", "service", "nodeport", "debug", "--tcp=80:8080")
	c.kubectl("create", "secret", "generic", "debug", "--from-literal=key=only-in-the-secret")
	c.Patch(t, "some-controller", c.ref(prod, "Deployment", "debug"), "{metadata: {annotations: {example.com/seen: yesterday}, finalizers: [example.com/hold]}}")

	manifests, _ := c.run(0, "keep deploy/debug svc/debug -n "+c.namespaces[prod])
	wantNone(t, manifests, "uid", "resourceVersion", "creationTimestamp", "status", "clusterIP", "nodePort", "example.com", "terminationMessagePath", "Policy", "{}", "null")
	c.write("debug.yaml", manifests)
	c.want(0, "diff -f debug.yaml --strict", "2 objects", "all in sync")
	wantNone(t, c.want(0, "keep secret/debug --show-secrets -n "+c.namespaces[prod], "***", "must be filled in"), "only-in-the-secret", "b25seS1pbi10aGUtc2VjcmV0")
}

func TestAValuePastedFromAnySecretReachesNoFile(t *testing.T) {
	t.Parallel()
	const pasted = "Pasted-From-Elsewhere-1"
	original := strings.Replace(shop(t), "# enough for a weekday", `# {"$setter": "replicas"}`, 1)
	c := newCheckout(t, map[string]string{"shop.yaml": original})
	c.kubectl("apply", "-f", "shop.yaml")
	c.kubectl("create", "secret", "generic", "unrelated", "--from-literal=dsn="+pasted)
	c.kubectl("create", "configmap", "by-hand", "--from-literal=dsn="+pasted)
	c.edit("Deployment", "web", "{spec: {replicas: 9}}")
	c.edit("Deployment", "web", containers("{name: app, workingDir: /mnt/"+pasted+"}"))

	printed := c.want(1, "keep deploy/web -f shop.yaml --yes", "workingDir holds a secret", "+  replicas: 9 # {")
	c.wantFile("shop.yaml", original, "replicas: 2", "replicas: 9")
	printed += c.want(0, "keep cm/by-hand", `dsn: "***"`)
	printed += c.want(0, "accept deploy/web -f shop.yaml --for 1d --reason why --config new.yaml", "is not in the file")
	wantNone(t, printed+c.read("new.yaml"), pasted)
	c.want(0, "diff -f shop.yaml --config new.yaml", "1 accepted")
}

func TestKeepAPortWhoseTargetWasItsDefault(t *testing.T) {
	t.Parallel()
	const original = "apiVersion: v1\nkind: Service\nmetadata: {name: cache}\nspec:\n  ports:\n    - port: 6379\n"
	c := newCheckout(t, map[string]string{"cache.yaml": original})
	c.kubectl("apply", "-f", "cache.yaml")
	c.kubectl("create", "service", "clusterip", "cache", "--tcp=80", "-n", c.namespaces[dev])
	c.Patch(t, person, c.ref(prod, "Service", "cache"), "[{op: replace, path: /spec/ports/0/port, value: 6380}]")
	c.run(0, "keep svc/cache -f cache.yaml --yes")
	c.wantFile("cache.yaml", original, "6379", "6380\n      targetPort: 6379")
	c.want(0, "keep svc/cache -f cache.yaml", "no drift to keep")
}

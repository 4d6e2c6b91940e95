package changes_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"pgregory.net/rapid"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/property"
	"github.com/kubectl-usercluster/kubectl-usercluster/internal/testenv"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

var stagingAndProd = []string{"staging", "prod"}

func TestCompareShowsOnlyWhatMatters(t *testing.T) {
	s := newScene(t)
	for i, cluster := range s.both() {
		flags := []string{"flags-7g2k9", "flags-h4m8c"}[i]
		s.create(cluster, "deployer", object("ConfigMap", flags, fmt.Sprintf("data: {same: x, beta: '%t'}", i == 0))+
			deployment("web", 2, "image: web, envFrom: [{configMapRef: {name: "+flags+"}}]")+
			object("Service", "web", "spec: {type: NodePort, selector: {app: web}, ports: [{port: 80}]}")+
			object("Secret", "db", fmt.Sprintf("stringData: {user: Shared-User-1, password: Own-Pa55word-%d}", i)))
		cluster.Patch(t, "kubectl-rollout", s.ref("Deployment", "web"),
			fmt.Sprintf("{spec: {template: {metadata: {annotations: {kubectl.kubernetes.io/restartedAt: '2026-01-0%dT00:00:00Z'}}}}}", i+1))
	}
	// This is a copy of the other cluster's secret.
	s.create(s.staging, person, object("ConfigMap", "extra", "data: {a: b}")+object("ConfigMap", "pasted", "data: {note: Own-Pa55word-1}"))
	s.create(s.prod, person, object("ConfigMap", "pasted", "data: {}"))
	s.wantDifferences(stagingAndProd,
		"ConfigMap flags-* .data.beta: staging=true prod=false", "ConfigMap extra: staging=present prod=<nil>",
		"ConfigMap pasted .data.note: staging=*** prod=<nil>", "Secret db .data.password: staging=*** (1) prod=*** (2)")
	s.wantDifferences([]string{"staging", "prod", "--object", "secret,deploy", "--ignore", "Secret:.data.password"})

	for _, format := range formats {
		text := s.run(1, "compare", "staging", "prod", format)
		wantText(t, text, "flags-")
		wantNoText(t, text, "Own-Pa55word", "T3duLVBhNTV3b3Jk")
	}
	wantText(t, strings.Join(strings.Fields(s.run(1, "compare", "staging", "prod")), " "), "staging prod ConfigMap", `.data.beta "true" "false"`, "present missing", "4 different")

	// Snapshots need no kubeconfig.
	first, second := s.snapshot(), filepath.Join(t.TempDir(), "prod.json.gz")
	s.run(0, "snapshot", "--context", "prod", "--to", second)
	offline := *s
	offline.kubeconfig = filepath.Join(t.TempDir(), "none")
	offline.wantDifferences([]string{first, second, "--object", "secret,cm/extra"},
		"ConfigMap extra: saved.json.gz=present prod.json.gz=<nil>", "Secret db .data.password: unknown", "Secret db .data.user: unknown")
	s.wantDifferences([]string{"staging", second, "--object", "secret"}, "Secret db .data.password: unknown", "Secret db .data.user: unknown")
	offline.wantDifferences([]string{first, second, "--object", "secret", "--ignore", "Secret:.data"})

	// Of one cluster at two times, more is known.
	s.wantDifferences([]string{first, s.snapshot()})
	s.edit("Secret", "db", "{stringData: {password: Third-Pa55word}}")
	s.wantDifferences([]string{first, "staging"}, "Secret db .data.password: saved.json.gz=*** (before) staging=*** (after)")
}

func TestTheOddOneOutComesFirst(t *testing.T) {
	s := newScene(t)
	s.create(s.staging, "deployer", object("ConfigMap", "settings", "data: {level: info}"))
	s.create(s.prod, "deployer", object("ConfigMap", "settings", "data: {level: debug}"))
	files := map[string]string{"odd": s.prod.KubeconfigFile()}
	for _, name := range []string{"a", "b", "staging"} {
		files[name] = s.staging.KubeconfigFile()
	}
	s.kubeconfig = kubeconfigOf(t, files)
	c := decode[report.Comparison](t, s.try("", "compare", "--all-contexts", "-n", s.namespace, "-o", "json"))
	if got := fmt.Sprint(c.Groups, differencesIn(c)); got != "[[odd] [a b staging]] [ConfigMap settings .data.level: odd=debug a,b,staging=info]" {
		t.Error(got)
	}
	wantText(t, s.run(1, "compare", "--all-contexts"), "3 clusters agree: a, b, staging")
}

func TestNamespacesArePaired(t *testing.T) {
	s := newScene(t)
	canary := s.namespace + "-canary"
	s.createNamespace(s.staging, canary)
	s.createNamespace(s.prod, canary)
	for namespace, level := range map[string]string{s.namespace: "info", canary: "debug"} {
		s.staging.Create(t, "deployer", fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: c, namespace: %s}, data: {db: db.%[1]s.svc, level: %s}}", namespace, level))
	}
	s.wantDifferences([]string{"staging", "staging", "--map-namespace", canary + "=" + s.namespace},
		"ConfigMap c .data.level: "+canary+"=debug staging=info")
}

// A change can be made and taken back.
type change struct {
	// object is the one that must be named, as "Kind name", and field a part of the one line about it.
	object, field string
	make, revert  func()
}

func TestOneRandomChangeIsNamedAndNothingElse(t *testing.T) {
	s := newScene(t)
	// The other tests leave differences in their own namespaces.
	config := filepath.Join(t.TempDir(), "config.yaml")
	namespaces, err := s.staging.Typed.CoreV1().Namespaces().List(t.Context(), metav1.ListOptions{})
	must(t, err)
	rules := []string{"apiVersion: usercluster.dev/v1\nkind: Config\nignore:\n- {kind: '*', name: 'user-*'}\n"}
	for _, namespace := range namespaces.Items {
		if name := namespace.Name; name != s.namespace && name != "default" && !strings.HasPrefix(name, "kube-") {
			rules = append(rules, "- {namespace: "+name+"}\n")
		}
	}
	write(t, config, strings.Join(rules, ""))
	const releases = 3
	for i := range releases {
		for _, cluster := range s.both() {
			s.helm(testenv.Helms()[i%2], cluster, "install", fmt.Sprint("app", i), chart)
		}
	}
	compare := func() *report.Comparison {
		return decode[report.Comparison](t, s.try("", "compare", "staging", "prod", "--config", config, "-o", "json"))
	}
	if c := compare(); len(c.Objects)+len(c.Errors) > 0 || c.Summary.Same < 7*releases {
		t.Fatalf("the clusters differ from the start: %q %v", differencesIn(c), c.Errors)
	}

	// Each round reads two whole clusters, so only the first draws are carried out.
	const rounds = 25
	round := 0
	property.Check(t, func(r *rapid.T) {
		c := s.drawChange(r, fmt.Sprint("app", rapid.IntRange(0, releases-1).Draw(r, "release")))
		if round++; round > rounds && !t.Failed() {
			return
		}
		file := s.snapshot()
		c.make()
		defer c.revert()
		past := changesIn(decode[report.Report](t, s.try("", "diff", "--since", file, "-n", s.namespace, "-o", "json")))
		for command, lines := range map[string][]string{"compare": differencesIn(compare()), "--since": past} {
			if len(lines) != 1 || !strings.Contains(lines[0], c.object) || !strings.Contains(lines[0], c.field) {
				t.Errorf("%s: want only %s %s, got %q", command, c.object, c.field, lines)
			}
		}
	})
}

func (s *scene) drawChange(r *rapid.T, name string) change {
	word := rapid.StringMatching("x[a-z]{2,6}").Draw(r, "word")
	manager := rapid.SampledFrom([]string{person, "k9s", "an-operator"}).Draw(r, "manager")
	kind := rapid.SampledFrom([]string{"ConfigMap", "Deployment", "Secret", "Service"}).Draw(r, "kind")
	patch := func(kind, field, there, back string) change {
		return change{kind + " " + name, field,
			func() { s.staging.Patch(s.t, manager, s.ref(kind, name), there) },
			func() { s.staging.Patch(s.t, "helm", s.ref(kind, name), back) }}
	}
	set := func(kind, field, template string, there, back any) change {
		return patch(kind, field, fmt.Sprintf(template, there), fmt.Sprintf(template, back))
	}
	const container = "[{op: replace, path: /spec/template/spec/containers/0/image, value: '%v'}]"
	password := s.staging.Get(s.t, s.ref("Secret", name)).Object["data"].(map[string]any)["password"]
	account := s.staging.Get(s.t, s.ref("ServiceAccount", name+"-metrics"))
	account.SetResourceVersion("")
	changes := []change{
		set(kind, ".metadata.labels."+word, "{metadata: {labels: {"+word+": %v}}}", "set", "null"),
		set(kind, ".metadata.annotations."+word, "{metadata: {annotations: {"+word+": %v}}}", "set", "null"),
		set("ConfigMap", ".data.level", "{data: {level: %v}}", word, "info"),
		set("ConfigMap", ".data.level", "{data: {level: %v}}", "null", "info"),
		set("Secret", ".data.password", "{data: {password: %v}}", "T3RoZXItUGE1NXdvcmQ=", password),
		set("Secret", ".data."+word, "{data: {"+word+": %v}}", "T3RoZXItUGE1NXdvcmQ=", "null"),
		set("Deployment", ".spec.replicas", "{spec: {replicas: %v}}", rapid.IntRange(2, 4).Draw(r, "replicas"), 1),
		set("Deployment", ".image", container, word, "app:1"),
		set("Service", ".spec.selector.app", "{spec: {selector: {app: %v}}}", word, name),
		{"ConfigMap " + word, "",
			func() { s.create(s.staging, manager, object("ConfigMap", word, "data: {a: b}")) },
			func() { s.staging.Delete(s.t, s.ref("ConfigMap", word)) }},
		{"ServiceAccount " + account.GetName(), "",
			func() { s.staging.Delete(s.t, s.ref("ServiceAccount", account.GetName())) },
			func() { s.staging.CreateObjects(s.t, "helm", account) }},
	}
	return changes[rapid.Uint().Draw(r, "change")%uint(len(changes))]
}

func TestReleasesAreComparedByChartAndValues(t *testing.T) {
	s := newScene(t)
	s.helm(testenv.Helm4, s.staging, "install", "shop", chart, "--set", "licence=First-Licence-123")
	s.helm(testenv.Helm4, s.prod, "install", "shop", chart, "--set", "licence=First-Licence-123")
	s.helm(testenv.Helm4, s.prod, "upgrade", "shop", chart, "--reuse-values")
	s.wantDifferences(stagingAndProd)

	s.helm(testenv.Helm4, s.prod, "upgrade", "shop", chart, "--set", "replicas=3,metrics=false,licence=Second-Licence-456")
	s.edit("Service", "shop", "{metadata: {labels: {team: shop}}}")
	got := s.try("", "compare", "staging", "prod", "-n", s.namespace, "-o", "json")
	c := decode[report.Comparison](t, got)
	wantText(t, strings.Join(differencesIn(c), "\n"), "Release shop .values.replicas: staging=<nil> prod=3", "Release shop .values.licence: staging=*** (1) prod=*** (2)",
		"Release shop Deployment shop .spec.replicas: staging=1 prod=3", "Release shop ServiceAccount shop-metrics: staging=present prod=<nil>", "Service shop .metadata.labels.team")
	wantNoText(t, got.out, "-Licence-", "sh.helm.release")
	if len(c.Objects) != 2 {
		t.Errorf("want the release and the Service, got %q", differencesIn(c))
	}
}

func TestWhatComesWithAVersionIsLeftOut(t *testing.T) {
	s := newScene(t)
	role := func(name, verbs string) string {
		return "---\n{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: " + name + "}, rules: [{apiGroups: [''], resources: [pods], verbs: [" + verbs + "]}]}\n"
	}
	s.create(s.staging, "kube-apiserver", role("newer", "get")+role("edited", "get"))
	s.create(s.prod, "kube-apiserver", role("edited", "get"))
	s.wantDifferences(stagingAndProd, "Role newer: staging=present prod=<nil>")

	s.create(s.staging, "kube-apiserver", role("grown", "get, watch"))
	s.create(s.prod, "kube-apiserver", role("grown", "get"))
	wantText(t, s.run(0, "compare", "staging", "prod"), "version of Kubernetes", "objects: 2")

	s.edit("Role", "edited", "[{op: replace, path: /rules/0/verbs/0, value: delete}]")
	wantText(t, s.run(1, "compare", "staging", "prod"), "/edited", "1 different")
}

package changes_test

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/testenv"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

func since(file string) []string { return []string{"--since", file} }

func TestSinceNamesEachChangeAndItsWriter(t *testing.T) {
	s := newScene(t)
	s.create(s.staging, "an-operator", deployment("web", 1, "image: 'web:1'")+deployment("scaled", 1, "image: 'web:1'")+
		object("ConfigMap", "doomed", "data: {a: b}")+object("ConfigMap", "reborn", "data: {a: b}")+object("Service", "web", "spec: {selector: {app: web}, ports: [{port: 80}]}"))
	file := s.snapshot()
	s.wantChanges(since(file))

	s.edit("Deployment", "web", `[{op: replace, path: /spec/template/spec/containers/0/image, value: "web:2"}]`)
	s.staging.Patch(t, "kube-controller-manager", s.ref("Deployment", "scaled"), "{spec: {replicas: 3}}", "scale")
	s.staging.Delete(t, s.ref("ConfigMap", "doomed"))
	s.staging.Delete(t, s.ref("ConfigMap", "reborn"))
	s.create(s.staging, "kubectl-create", object("ConfigMap", "reborn", "data: {a: b}")+object("ConfigMap", "new", "data: {a: b}")+
		"---\n{apiVersion: coordination.k8s.io/v1, kind: Lease, metadata: {name: leader}}")
	s.wantChanges(since(file),
		"Modified Deployment web .spec.template.spec.containers[name=app].image: web:1 -> web:2 by kubectl-edit",
		"Added ConfigMap new by kubectl-create", "Modified ConfigMap reborn by kubectl-create", "Deleted ConfigMap doomed")

	text := s.run(1, "diff", "--since", file)
	wantText(t, text, "was web:1 → now web:2 (by kubectl-edit, ", "deleted and created again", "1 added, 2 modified, 1 deleted", "Compared with the snapshot")
	if strings.Index(text, "Deleted") < strings.Index(text, "Added") {
		t.Errorf("a deletion has no time, and so belongs at the end:\n%s", text)
	}
	wantText(t, s.run(1, "diff", "--since", file, "-o", "diff"), "--- before/", "-      - image: web:1", "+      - image: web:2")
	s.wantChanges([]string{"--since", file, "--object", "deploy", "--ignore", "Deployment:.spec.template"})
	wantText(t, s.run(2, "diff", "--since", file, "--object", "deploy/wbe"), "matches nothing")
}

func TestSecretsChangeWithoutATrace(t *testing.T) {
	s := newScene(t)
	const old, next, other, named = "first-Pa55word-9f2", "second-Pa55word-7c1", "token-81b6c0d2aa", "Only-Named-4471"
	s.create(s.staging, "deployer", object("Secret", "db", "stringData: {password: "+old+", token: "+other+"}")+
		object("ConfigMap", "stale", "data: {copy: "+old+", level: info}")+object("ConfigMap", "follows", "data: {copy: "+old+", level: info}")+
		deployment("web", 1, "image: web, env: [{name: DB_PASSWORD, value: "+named+"}]"))
	s.edit("Secret", "db", fmt.Sprintf("{metadata: {annotations: {checksum: %x}}}", sha256.Sum256([]byte(old))))
	file := s.snapshot()
	var secrets []string
	for _, value := range []string{old, next, other, named, string(s.staging.Get(t, s.ref("Secret", "db")).GetUID())} {
		secrets = append(secrets, value, base64.StdEncoding.EncodeToString([]byte(value)))
	}
	secrets = append(secrets, fmt.Sprintf("%x", sha256.Sum256([]byte(old))))
	wantNoText(t, unpacked(t, file), secrets...)

	s.staging.Patch(t, "kubectl-label", s.ref("Secret", "db"), "{metadata: {labels: {team: shop}}}")
	s.wantChanges(since(file), "Modified Secret db .metadata.labels.team: -> shop by kubectl-label")

	file = s.snapshot()
	s.staging.Patch(t, "kubectl-patch", s.ref("Secret", "db"), "{stringData: {password: "+next+"}}")
	s.edit("ConfigMap", "stale", "{data: {level: debug}}")
	// These two are written by their first writer again, perhaps within the same second.
	s.staging.Patch(t, "deployer", s.ref("ConfigMap", "follows"), "{data: {copy: "+next+"}}")
	s.staging.Patch(t, "deployer", s.ref("Deployment", "web"), `[{op: replace, path: /spec/template/spec/containers/0/env/0/value, value: Other-Named-99}]`)
	const changed = "*** (before) -> *** (after) by "
	s.wantChanges(since(file),
		"Modified Secret db .data.password: "+changed+"kubectl-patch",
		"Modified ConfigMap stale .data.level: info -> debug by kubectl-edit",
		"Modified ConfigMap follows .data.copy: "+changed+"deployer",
		"Modified Deployment web .spec.template.spec.containers[name=app].env[name=DB_PASSWORD].value: "+changed+"deployer")
	for _, format := range formats {
		// No Secret has the old password any more, but the snapshot shows that it was one.
		wantNoText(t, s.run(1, "diff", "--since", file, format), append(secrets, "Other-Named-99")...)
	}
}

func TestAHelmUpgradeIsOneEntry(t *testing.T) {
	s := newScene(t)
	for _, helm := range testenv.Helms() {
		name := string(helm)
		s.helm(helm, s.staging, "install", name, chart, "--set", "licence=First-Licence-123")
		defer s.staging.Delete(t, testenv.Ref{Kind: "ValidatingWebhookConfiguration", Name: s.namespace + "-" + name})
		file := s.snapshot()
		wantNoText(t, unpacked(t, file), "First-Licence", "sh.helm.release")

		s.helm(helm, s.staging, "upgrade", name, chart, "--set", "tag=two,metrics=false,licence=Second-Licence-456")
		s.edit("Service", name, "{metadata: {labels: {team: shop}}}")
		r := decode[report.Report](t, s.try("", "diff", "--since", file, "-o", "json", "-n", s.namespace))
		lines, head := strings.Join(changesIn(r), "\n"), "Modified Release "+name+" "
		wantText(t, lines, head+".revision: 1 -> 2 by helm", head+".values.tag: -> two by helm", head+".values.licence: *** (before) -> *** (after)",
			head+"Deployment "+name+" .spec.template.spec.containers[name=app].image: app:1 -> app:two by helm",
			head+"ServiceAccount "+name+"-metrics: deleted", "Modified Service "+name+" .metadata.labels.team: -> shop by kubectl-edit")
		if r.Summary.Drifted != 2 {
			t.Errorf("want the upgrade and the edit, got\n%s", lines)
		}
		wantNoText(t, s.run(1, "diff", "--since", file, "-o", "html"), "-Licence-", "sh.helm.release")
	}
}

func TestSinceADurationSaysWhatItCannotSee(t *testing.T) {
	s := newScene(t)
	s.helm(testenv.Helm3, s.staging, "install", "shop", chart, "--set", "licence=First-Licence-123")
	defer s.staging.Delete(t, testenv.Ref{Kind: "ValidatingWebhookConfiguration", Name: s.namespace + "-shop"})
	s.create(s.staging, "an-operator", object("ConfigMap", "settings", "data: {level: info, mode: fast}"))
	// The server's times are in whole seconds.
	start := time.Now().Truncate(time.Second).Add(time.Second)
	time.Sleep(time.Until(start))
	sinceStart := func() []string { return since(max(time.Since(start)-100*time.Millisecond, time.Millisecond).String()) }
	wantText(t, s.run(0, append([]string{"diff"}, sinceStart()...)...), "deletions of objects and fields cannot be seen")

	s.edit("ConfigMap", "settings", "{data: {level: debug}}")
	s.create(s.staging, "kubectl-create", object("ConfigMap", "new", "data: {a: b}"))
	s.helm(testenv.Helm3, s.staging, "upgrade", "shop", chart, "--set", "replicas=2,licence=Second-Licence-456")
	got := s.try("", append([]string{"diff", "-o", "json", "-n", s.namespace}, sinceStart()...)...)
	r := decode[report.Report](t, got)
	wantText(t, strings.Join(changesIn(r), "\n"), "Modified ConfigMap settings .data.level: -> debug by kubectl-edit", "Added ConfigMap new by kubectl-create",
		"Modified Release shop .revision: 1 -> 2", "Modified Release shop .values.replicas: -> 2", ".values.licence: *** (before) -> *** (after)")
	wantNoText(t, got.out, "-Licence-", ".data.mode")
	if got.code != 1 || r.Summary.Drifted != 3 {
		t.Errorf("exit code %d with\n%s", got.code, strings.Join(changesIn(r), "\n"))
	}
}

func TestWhatCannotBeReadIsUncheckedAndNotDeleted(t *testing.T) {
	s := newScene(t)
	s.create(s.staging, "deployer", deployment("web", 1, "image: web")+object("ConfigMap", "settings", "data: {a: b}"))
	limited := s.as(s.staging.UserIn(t, s.namespace, testenv.Rule("get,list", "", "*")).KubeconfigFile())
	whole, partial := s.snapshot(), filepath.Join(t.TempDir(), "partial.json.gz")
	wantText(t, limited.run(2, "snapshot", "--to", partial), "Saved ", "deployments.apps")

	for _, text := range []string{limited.run(2, "diff", "--since", whole), s.run(2, "diff", "--since", partial), s.run(2, "compare", whole, partial)} {
		wantText(t, text, "are unchecked", "deployments.apps")
		wantNoText(t, text, "Deployment ")
	}
	limited.wantChanges([]string{"--since", whole, "--object", "cm"})
	s.wantChanges(since(s.snapshot("--object", "cm")))
}

func TestASnapshotIsPrivateAndWholeOrNotThere(t *testing.T) {
	s := newScene(t)
	s.create(s.staging, "deployer", object("ConfigMap", "settings", "data: {a: b}"))
	file := filepath.Join(t.TempDir(), "saved.json.gz")
	write(t, file, "yesterday's")
	must(t, os.Chmod(file, 0o644))

	// Without the Secrets, their copies would be saved in the clear.
	proxy := testenv.NewProxy(t, s.staging.Config())
	proxy.Intercept(testenv.Refuse(http.StatusInternalServerError).When(func(r testenv.Request) bool { return strings.HasSuffix(r.Path, "/secrets") }))
	wantText(t, s.as(proxy.KubeconfigFile()).run(2, "snapshot", "--to", file), "is not written", "secrets")
	proxy.Intercept(testenv.Drop().When(func(r testenv.Request) bool { return strings.HasSuffix(r.Path, "/deployments") }))
	wantText(t, s.as(proxy.KubeconfigFile()).run(2, "snapshot", "--to", file), "is not written", "cannot reach")
	if writes := proxy.Writes(); testenv.ReadFile(t, file) != "yesterday's" || len(writes) > 0 {
		t.Errorf("a failed snapshot replaced the file, or wrote %v", writes)
	}
	wantText(t, s.run(2, "diff", "--since", file), "cannot use "+file+" as a snapshot")

	s.run(0, "snapshot", "--to", file)
	if info, err := os.Stat(file); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("the file is not private: %v, %v", info.Mode(), err)
	}
	wantText(t, s.run(2, "diff", "--since", file, "--context", "prod"), "is a snapshot of another cluster (staging")
	// A fleet's file serves each of its clusters.
	s.wantChanges([]string{"--since", s.snapshot("--all-contexts"), "--context", "prod"})
}

func TestFlagsThatDoNotFitAreRefused(t *testing.T) {
	s := newScene(t)
	s.create(s.staging, "deployer", deployment("web", 1, "image: web"))
	file := s.snapshot()
	for _, command := range []string{"diff --since " + file, "diff --since 1h", "compare staging " + file} {
		for flag, want := range map[string]string{
			"--ignore=Deployment:.spec.replicaz": `there is no field "replicaz"`,
			"--ignore=Deploymnet:.spec.replicas": "looks like Deployment misspelt",
			"--object=deploy,confgmap":           "looks like ConfigMap misspelt",
		} {
			wantText(t, s.run(2, append(strings.Fields(command), flag)...), want)
		}
	}
	wantText(t, s.run(2, "diff", "--since", file, "--report", "json="+file)+s.run(2, "compare", "prod", file, "--report", "json="+file), "would replace a file")
	s.wantChanges(since(file))
	for command, want := range map[string]string{
		"snapshot":                                 "needs --to FILE",
		"snapshot --to .":                          "needs a regular file",
		"snapshot --to nowhere/x.gz":               "there is no directory nowhere",
		"diff --since yesterday":                   "neither a snapshot file nor a duration",
		"diff --since=":                            "neither a snapshot file nor a duration",
		"diff --since=-2h":                         "must be above zero",
		"diff --since 2h --from helm":              "--from cannot be used with --since",
		"diff --base main":                         "--base needs -f or -k",
		"compare":                                  "at least two",
		"compare staging":                          "at least two clusters, and has 1",
		"compare staging prdo":                     "no context and no file is named prdo",
		"compare staging lost.json.gz":             "lost.json.gz: no such file",
		"compare staging prod --map-namespace a":   "want two namespaces",
		"compare staging prod --map-namespace a=b": "no cluster has anything to compare in the namespace a",
		"compare staging prod --object cm/none":    "matches no object",
	} {
		wantText(t, s.run(2, strings.Fields(command)...), want)
	}
}

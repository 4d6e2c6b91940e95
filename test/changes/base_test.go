package changes_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/testenv"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// A repository is a Git work tree.
type repository struct {
	t   *testing.T
	dir string
}

func newRepository(t *testing.T) repository {
	if _, err := exec.LookPath("git"); err != nil {
		testenv.SkipUnlessCI(t, err.Error())
	}
	r := repository{t, t.TempDir()}
	r.git("init", "--initial-branch=main")
	return r
}

func (r repository) git(args ...string) string {
	r.t.Helper()
	output, err := exec.Command("git", append([]string{"-C", r.dir, "-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"}, args...)...).CombinedOutput()
	if err != nil {
		r.t.Fatalf("git %v: %v\n%s", args, err, output)
	}
	return string(output)
}

func (r repository) write(name, text string) { write(r.t, filepath.Join(r.dir, name), text) }

func (r repository) commit() {
	r.git("add", "--all")
	r.git("commit", "--message=Deploy")
}

func TestAPreviewSetsTheChangeApartFromOlderDrift(t *testing.T) {
	s, repo := newScene(t), newRepository(t)
	dir := filepath.Join(repo.dir, "app")
	kustomization := func(level string, resources ...string) string {
		return "resources: [" + strings.Join(resources, ", ") + "]\nconfigMapGenerator: [{name: flags, literals: [level=" + level + ", same=x]}]\n"
	}
	const from = "envFrom: [{configMapRef: {name: flags}}]"
	repo.write(".gitattributes", "app/old.yaml export-ignore\n")
	repo.write("app/kustomization.yaml", kustomization("info", "web.yaml", "old.yaml", "other.yaml"))
	repo.write("app/web.yaml", deployment("web", 2, "image: 'web:1', env: [{name: DROPPED, value: x}], ports: [{containerPort: 80}], "+from))
	repo.write("app/old.yaml", object("Secret", "old", "stringData: {password: Old-Pa55word-11}"))
	repo.write("app/other.yaml", object("ConfigMap", "other", "data: {a: b}"))
	repo.commit()
	s.run(0, "reconcile", "-k", dir, "--yes", "--journal", "off")
	base := []string{"-k", dir, "--base", "main"}
	s.wantChanges(base)

	s.edit("ConfigMap", "other", "{data: {a: Old-Pa55word-11}}")
	s.edit("Deployment", "web", "{spec: {replicas: 9}}")
	s.wantChanges(base, "Older ConfigMap other", "Older Deployment web")

	repo.write("app/kustomization.yaml", kustomization("debug", "web.yaml", "new.yaml", "other.yaml"))
	repo.write("app/web.yaml", deployment("web", 2, "image: 'web:2', ports: [{containerPort: 80, protocol: TCP}], "+from))
	repo.write("app/new.yaml", object("Secret", "new", "stringData: {password: New-Pa55word-22}"))
	must(t, os.Remove(filepath.Join(dir, "old.yaml")))
	repo.git("add", "app/new.yaml")
	status := repo.git("status", "--porcelain")

	got := s.try("", append([]string{"diff", "-n", s.namespace, "-o", "json"}, base...)...)
	lines := changesIn(decode[report.Report](t, got))
	const container = "Modified Deployment web .spec.template.spec.containers[name=app]"
	wantText(t, strings.Join(lines, "\n"), container+".image: web:1 -> web:2", container+".env[name=DROPPED]: map[name:DROPPED value:x] ->", container+".envFrom[0]",
		"Modified Deployment web overwrites .spec.replicas: -> 9 2 by kubectl-edit", " .data.level: info -> debug", "Deleted ConfigMap flags-",
		"Added Secret new .data.password: -> ***", "Deleted Secret old", "Older ConfigMap other")
	if got.code != 1 || len(lines) != 9 {
		t.Errorf("exit code %d with\n%s", got.code, strings.Join(lines, "\n"))
	}
	for _, format := range formats {
		wantNoText(t, s.run(1, append([]string{"diff", format}, base...)...), "Pa55word", "UGE1NXdvcm", "usercluster-base-")
	}
	wantText(t, s.run(1, append([]string{"diff"}, base...)...), "it replaces flags-", "would put 2 over the live value 9 (by kubectl-edit", "from main:app/kustomization.yaml",
		"2 added, 1 modified, 2 deleted", "apart from older drift in 1 object")
	if after := repo.git("status", "--porcelain"); after != status {
		t.Errorf("the work tree or the index has changed from\n%s to\n%s", status, after)
	}
}

func TestABaseMayBeAPathOrLackTheFiles(t *testing.T) {
	s, repo := newScene(t), newRepository(t)
	repo.write("before/a.yaml", object("ConfigMap", "a", "data: {level: info}")+object("ConfigMap", "never-made", "data: {}"))
	repo.commit()
	repo.write("after/a.yaml", object("ConfigMap", "a", "data: {level: debug}"))
	before, after := filepath.Join(repo.dir, "before"), filepath.Join(repo.dir, "after")
	s.wantChanges([]string{"-f", after, "--base", "HEAD"}, "Added ConfigMap a .data.level: -> debug")

	s.create(s.staging, "deployer", object("ConfigMap", "a", "data: {level: info}"))
	s.wantChanges([]string{"-f", after, "--base", before}, "Modified ConfigMap a .data.level: info -> debug")
	// A change that writes down what somebody did by hand changes nothing.
	s.edit("ConfigMap", "a", "{data: {level: debug}}")
	s.wantChanges([]string{"-f", after, "--base", before})

	wantText(t, s.run(2, "diff", "-f", after, "--base", "mian"), "--base mian: there is no such path or revision")
	wantText(t, s.run(2, "diff", "-f", after, "--base=--output=x"), "there is no such path or revision")
	repo.write("after/a.yaml", object("ConfigMap", "a", "data: {level: 5}")+object("ConfigMap", "b", "data: {}"))
	wantNoText(t, s.run(2, "diff", "-f", after, "--base", before), "Deleted")
}

func TestAReleaseIsTheBaseOfHelmTemplate(t *testing.T) {
	s := newScene(t)
	app := testenv.Chart(t, map[string]string{
		"templates/web.yaml": deployment("web", 1, "image: 'web:{{ .Values.tag }}', {{ if .Values.debug }}env: [{name: DEBUG, value: x}]{{ end }}"),
		"templates/old.yaml": "{{ if .Values.debug }}\n" + object("ConfigMap", "debug", "data: {a: b}") + "{{ end }}",
	})
	s.helm(testenv.Helm3, s.staging, "install", "shop", app, "--set", "tag=1,debug=true")
	preview := func(code int, values string, want ...string) {
		t.Helper()
		got := s.try(s.helm(testenv.Helm3, s.staging, "template", "shop", app, "--set", values), "diff", "-f", "-", "--base", "helm/shop", "-n", s.namespace, "-o", "json")
		s.wantLines(got, code, changesIn(decode[report.Report](t, got)), want)
	}
	const container = "Modified Deployment web .spec.template.spec.containers[name=app]"
	preview(0, "tag=1,debug=true")
	preview(1, "tag=1", container+".env[name=DEBUG]: map[name:DEBUG value:x] ->", "Deleted ConfigMap debug")
	preview(1, "tag=2,debug=true", container+".image: web:1 -> web:2")
	got := s.try(object("ConfigMap", "a", "data: {}"), "diff", "-f", "-", "--base", "helm/shpo", "-n", s.namespace)
	if wantText(t, got.out, "there is no Helm release shpo"); got.code != 2 {
		t.Errorf("exit code %d", got.code)
	}
}

func TestAPreviewFollowsAMovedDirectory(t *testing.T) {
	s, repo := newScene(t), newRepository(t)
	stays, goes := object("ConfigMap", "stays", "data: {a: b}"), object("ConfigMap", "goes", "data: {c: d}")
	repo.write("apps/old/stays.yaml", stays)
	repo.write("apps/old/goes.yaml", goes)
	repo.commit()
	s.create(s.staging, "deployer", stays+goes)
	must(t, os.RemoveAll(filepath.Join(repo.dir, "apps", "old")))
	repo.write("new/stays.yaml", stays)
	base := []string{"-f", filepath.Join(repo.dir, "new"), "--base", "main"}
	wantText(t, s.run(0, append([]string{"diff"}, base...)...), "is not in main", "none as deleted")
	repo.git("add", "--all")
	s.wantChanges(base, "Deleted ConfigMap goes")
}

func TestAChartMayReachIntoAnotherNamespace(t *testing.T) {
	s := newScene(t)
	other := s.namespace + "-other"
	s.createNamespace(s.staging, other)
	s.createNamespace(s.prod, other)
	app := testenv.Chart(t, map[string]string{"templates/all.yaml": object("ConfigMap", "here", "data: {a: b}") +
		object("ConfigMap", "there, namespace: "+other, "data: {level: {{ .Values.level }} }")})
	s.helm(testenv.Helm3, s.staging, "install", "shop", app, "--set", "level=info")
	got := s.try(s.helm(testenv.Helm3, s.staging, "template", "shop", app, "--set", "level=debug"), "diff", "-f", "-", "--base", "helm/shop", "-n", s.namespace, "-o", "json")
	s.wantLines(got, 1, changesIn(decode[report.Report](t, got)), []string{"Modified ConfigMap there .data.level: info -> debug"})
}

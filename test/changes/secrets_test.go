package changes_test

import (
	"path/filepath"
	"testing"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/testenv"
)

func TestAFormerSecretStaysMaskedWhereAListShifts(t *testing.T) {
	s := newScene(t)
	const old = "Former-Pa55word-1"
	s.create(s.staging, "deployer", object("Secret", "db", "stringData: {password: "+old+"}")+
		deployment("web", 1, "image: web, args: [run, --dsn, "+old+", --level=info]"))
	file := s.snapshot()
	s.edit("Secret", "db", "{stringData: {password: Current-Pa55word-2}}")
	s.edit("Deployment", "web", "[{op: replace, path: /spec/template/spec/containers/0/args, value: [run, --fast, --dsn, --quiet, "+old+", --level=debug]}]")
	for _, format := range formats {
		wantNoText(t, s.run(1, "diff", "--since", file, format)+s.run(1, "compare", file, "staging", format), "Pa55word")
	}
	wantText(t, s.run(1, "diff", "--since", file), "--fast", "--level=debug")
}

func TestValuesThatGoIntoASecretAreMasked(t *testing.T) {
	s := newScene(t)
	app := testenv.Chart(t, map[string]string{
		"templates/secret.yaml": "apiVersion: v1\nkind: Secret\nmetadata: {name: agent, labels: {tag: {{ .Values.tag }}}}\n" +
			"stringData:\n  same: Never-Changes-1\n  agent.yaml: |\n    tag: {{ .Values.tag }}\n    {{- toYaml .Values.clients | nindent 4 }}\n",
		"templates/web.yaml": deployment("web", 1, "image: 'web:{{ .Values.tag }}'"),
	})
	install := func(cluster *testenv.Cluster, tag, header string) {
		s.helm(testenv.Helm3, cluster, "upgrade", "--install", "agent", app, "--set", "tag="+tag+",clients[0].headers.X-Scope=Tenant "+header)
	}
	install(s.staging, "first-tag", "Pasted-One-111")
	install(s.prod, "first-tag", "Pasted-Two-222")
	file := s.snapshot()
	wantNoText(t, unpacked(t, file), "Pasted-")
	wantText(t, unpacked(t, file), `"tag":"first-tag"}}`)

	install(s.staging, "second-tag", "Pasted-Six-666")
	for _, format := range formats {
		wantNoText(t, s.run(1, "diff", "--since", file, format)+s.run(1, "compare", "staging", "prod", format)+s.run(1, "diff", "--since", "1h", format), "Pasted-")
	}
	// The two revisions tell which keys of the Secret the upgrade has changed.
	const release, changed = "Modified Release agent ", ": *** (before) -> *** (after) by helm"
	s.wantChanges(since(file), release+".revision: 1 -> 2 by helm", release+".values.tag: first-tag -> second-tag by helm",
		release+".values.clients[0].headers.X-Scope"+changed, release+`Secret agent .data["agent.yaml"]`+changed,
		release+"Secret agent .metadata.labels.tag: first-tag -> second-tag by helm",
		release+"Deployment web .spec.template.spec.containers[name=app].image: web:first-tag -> web:second-tag by helm")
}

func TestACopyIsNotSavedIfItsSecretMayBeReadButNotListed(t *testing.T) {
	const pasted = "pasted-Hunter6"
	s := newScene(t)
	s.create(s.staging, "deployer", object("Secret", "db", "stringData: {a: "+pasted+"}")+object("ConfigMap", "settings", "data: {a: "+pasted+", b: plain}")+
		deployment("web", 1, "image: web, envFrom: [{secretRef: {name: db}}]"))
	user := s.staging.UserIn(t, s.namespace, testenv.Rule("list", "", "configmaps"), testenv.Rule("list", "apps", "deployments"), testenv.Rule("get", "", "secrets"))
	file := filepath.Join(t.TempDir(), "saved.json.gz")
	wantText(t, s.as(user.KubeconfigFile()).run(2, "snapshot", "--to", file), "Saved ")
	wantText(t, unpacked(t, file), "plain")
	wantNoText(t, unpacked(t, file), pasted)
}

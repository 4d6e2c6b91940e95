package records_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/testenv"
)

func TestACopyIsMaskedWhicheverSourceHasItsSecret(t *testing.T) {
	const ofRelease, ofApply = "release-Hunter2", "applied-Hunter3"
	secret := func(name, value string) string {
		return "---\n{apiVersion: v1, kind: Secret, metadata: {name: " + name + "}, stringData: {password: " + value + "}}\n"
	}
	s := newScene(t, "helm", "last-applied")
	s.deploy("helm", record{name: "shop", manifest: secret("shop", ofRelease) + configMap("shop", "a: b")})
	s.kubectl(secret("applied", ofApply)+configMap("applied", "a: b"), "apply", "-f", "-")
	s.edit("ConfigMap", "shop", "data: {a: "+ofApply+"}")
	s.edit("ConfigMap", "applied", "data: {a: "+ofRelease+"}")
	for _, got := range []any{s.diff(), s.repair()} {
		wantText(t, got, `"live":"*** (before)"`)
		wantNoText(t, got, ofRelease, ofApply)
	}
}

func TestACopyIsMaskedWhereOnlyALiveObjectRefersToItsSecret(t *testing.T) {
	const pasted, referring = "pasted-Hunter6", "envFrom: [{secretRef: {name: db}}]"
	var many strings.Builder
	for i := range 2000 {
		many.WriteString(configMap(fmt.Sprint("absent-", i), ""))
	}
	for name, deploy := range map[string]func(*scene){
		"last-applied": func(s *scene) {
			s.kubectl(deployment("web", "", referring)+configMap("app", "a: b"), "apply", "-f", "-")
		},
		// Of this Deployment only the metadata is read.
		"all": func(s *scene) {
			s.create("terraform", deployment("web", "", referring)+configMap("app", "a: b, c: d"))
		},
		// So many objects are let go once they are found in sync.
		"helm": func(s *scene) {
			s.store(record{name: "many", manifest: many.String()})
			s.deploy("helm", record{name: "app", manifest: configMap("app", "a: b")})
			for i := range 12 {
				s.deploy("helm", record{name: fmt.Sprint("web-", i), manifest: deployment(fmt.Sprint("web-", i), "", "")})
			}
			s.Patch(s.t, "injector", s.ref("Deployment", "web-3"), "spec: {template: {spec: {imagePullSecrets: [{name: db}]}}}")
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, name)
			s.create("admin", "{apiVersion: v1, kind: Secret, metadata: {name: db}, stringData: {a: "+pasted+"}}")
			deploy(s)
			s.edit("ConfigMap", "app", "data: {a: "+pasted+"}")
			got := s.diff()
			wantText(t, got, `"path":".data.a","live":"***`)
			wantNoText(t, got, pasted)
		})
	}
}

func TestAPasswordFromAReleasesValuesIsMaskedUnderAnyName(t *testing.T) {
	const password = "values-Hunter5"
	s := newScene(t, "helm")
	chart := testenv.Chart(t, map[string]string{"templates/app.yaml": configMap("shop", `DB_PASSWORD: "{{ .Values.db.password }}", dsn: "app:{{ .Values.db.password }}@tcp(db)"`) +
		configMap("other", `pw: "{{ .Values.db.password }}"`)})
	s.helm(testenv.Helm4, "install", "shop", chart, "--set", "db.password="+password)
	s.edit("ConfigMap", "shop", "data: null")
	s.edit("ConfigMap", "other", "data: null")
	for _, got := range []any{s.diff(), s.repair()} {
		wantText(t, got, ".data.pw", ".data.dsn", `"desired":"***"`)
		wantNoText(t, got, password)
	}
}

func TestAReleasesValueCalledSecretShowsOnlyIfItNamesOne(t *testing.T) {
	const words = "my-own-words"
	s := newScene(t, "helm")
	s.kubectl("{apiVersion: v1, kind: Secret, metadata: {name: basic-auth}}", "create", "-f", "-")
	chart := testenv.Chart(t, map[string]string{"templates/app.yaml": configMap("shop", `signing: "{{ .Values.jwt.secret }}", flags: "--auth-secret={{ .Values.auth.secret }}"`)})
	s.helm(testenv.Helm4, "install", "shop", chart, "--set", "jwt.secret="+words+",auth.secret=basic-auth")
	s.edit("ConfigMap", "shop", "data: null")
	got := s.diff()
	wantText(t, got, ".data.signing", "--auth-secret=basic-auth")
	wantNoText(t, got, words)
}

// So many Secrets are read page by page, and only their values are kept.
func TestACopyIsMaskedAmongThousandsOfSecrets(t *testing.T) {
	const filledIn = "filled-Hunter4"
	secrets := func(prefix string, count int) string {
		var manifest strings.Builder
		for i := range count {
			fmt.Fprintf(&manifest, "---\n{apiVersion: v1, kind: Secret, metadata: {name: %s-%d}, stringData: {password: ''}}\n", prefix, i)
		}
		return manifest.String()
	}
	s := newScene(t, "helm")
	s.store(record{name: "many", manifest: secrets("absent", 2000)})
	s.deploy("helm", record{name: "shop", manifest: secrets("shop", 12) + configMap("shop", "a: b")})
	s.edit("Secret", "shop-3", "stringData: {password: "+filledIn+"}")
	s.edit("ConfigMap", "shop", "data: {a: "+filledIn+"}")
	got := s.diff()
	wantText(t, got, `"live":"*** (before)"`)
	wantNoText(t, got, filledIn)
}

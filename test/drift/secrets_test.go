package drift_test

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"strings"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/testenv"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

const wantedSecret, liveSecret = "wanted-hunter2", "stored-hunter3"

// wantNoSecret searches a value for both secrets, plain and at each alignment of base64.
func wantNoSecret(t *testing.T, value any) {
	t.Helper()
	for _, secret := range []string{wantedSecret, liveSecret} {
		wantNoText(t, value, secret)
		for skip := range 3 {
			wantNoText(t, value, base64.StdEncoding.EncodeToString([]byte(secret[skip:skip+12])))
		}
	}
}

func secret(metadata, rest string) string {
	return "{apiVersion: v1, kind: Secret, metadata: {name: app, " + metadata + "}, " + rest + "}"
}

// revision returns an object that holds another.
func revision(object string) string {
	return "{apiVersion: apps/v1, kind: ControllerRevision, metadata: {name: app}, revision: 1, data: {resources: [" + object + "]}}"
}

func TestSecretsNeverShow(t *testing.T) {
	t.Parallel()
	stored := "stringData: {a: " + liveSecret + "}"
	wanted := "stringData: {a: " + wantedSecret + "}"
	for name, test := range map[string]struct {
		live, wanted string
		fails        bool
	}{
		"missing":             {wanted: secret("", wanted)},
		"changed":             {live: secret("", stored), wanted: secret("", wanted)},
		"key removed":         {live: secret("", stored), wanted: secret("", "")},
		"re-created":          {live: secret("", "immutable: true, "+stored), wanted: secret("", wanted)},
		"last applied":        {live: secret(`annotations: {kubectl.kubernetes.io/last-applied-configuration: '{"a":"`+liveSecret+`"}'}`, ""), wanted: secret("", wanted)},
		"another tool's copy": {live: secret(`annotations: {kapp.k14s.io/original: '{"a":"`+liveSecret+`"}'}`, stored), wanted: secret("", wanted)},
		"copy in a label":     {live: secret("labels: {a: "+liveSecret+"}", stored), wanted: secret("", wanted)},
		"pasted into a workload": {
			live:   secret("", stored) + "\n" + deployment("env: [{name: A, value: "+liveSecret+"}], args: [--password="+wantedSecret+"]"),
			wanted: secret("", wanted) + "\n" + deployment("env: [{name: A, valueFrom: {secretKeyRef: {name: app, key: a}}}]"),
		},
		"pasted from a file": {
			live:   deployment("env: [{name: A, value: " + liveSecret + "}, {name: B, value: " + wantedSecret + "}]"),
			wanted: secret("", `stringData: {env: "USER=app\nPASSWORD=`+liveSecret+`\n", json: '{"auths":{"a":{"password":"`+wantedSecret+`"}}}'}`) + "\n" + deployment(""),
		},
		"pasted within base64": {
			live:   deployment("args: [" + base64.StdEncoding.EncodeToString([]byte("user:"+wantedSecret)) + "]"),
			wanted: secret("", wanted) + "\n" + deployment(""),
		},
		"within another object": {live: revision(secret("", stored)), wanted: revision(secret("", wanted))},
		"copy in the manifests": {wanted: secret("", wanted) + "\n" + configMap("app", `config: "user: app\npassword: `+wantedSecret+`"`)},
		"password in a URL":     {live: configMap("app", "url: 'db://app:"+liveSecret+"@db/'"), wanted: configMap("app", "url: 'db://app:"+wantedSecret+"@db/'")},

		"invalid for its type":     {wanted: secret("", "type: kubernetes.io/dockerconfigjson, stringData: {.dockerconfigjson: "+wantedSecret+"}"), fails: true},
		"invalid key":              {live: secret("", stored), wanted: secret("", "stringData: {'a b': "+wantedSecret+"}"), fails: true},
		"invalid label":            {live: secret("", stored), wanted: secret("labels: {a: '-'}", wanted), fails: true},
		"mistyped, missing":        {wanted: secret("finalizers: maybe", wanted), fails: true},
		"mistyped, changed":        {live: secret("", stored), wanted: secret("finalizers: maybe", wanted), fails: true},
		"copy in an invalid field": {wanted: secret("", wanted) + "\n" + deployment("imagePullPolicy: "+wantedSecret), fails: true},
		"misspelt":                 {wanted: secret("", strings.Replace(wanted, "stringData", "stringdata", 1)), fails: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSubject(t, test.wanted)
			s.create(person, test.live)
			s.options = reconcilers.Options{Bodies: true, Foreign: true, Recreate: true}
			rendered, _ := s.open().Render(t.Context())
			checked, repaired := s.diff(), s.tryRepair()
			wantNoSecret(t, []any{rendered, checked, repaired})
			for _, object := range checked.Clusters[0].Objects {
				wantNoSecret(t, object.Bodies)
			}
			if failed := repaired.Summary.Errors > 0; failed != test.fails || checked.Summary.InSync > 0 {
				t.Errorf("failed: %t, want %t\n%s\n%s", failed, test.fails, asJSON(checked), asJSON(repaired))
			}
		})
	}
}

func TestRenderedSecretIsRefusedAsInput(t *testing.T) {
	t.Parallel()
	s := newSubject(t, secret("", "stringData: {a: "+wantedSecret+"}"))
	load := func() error {
		rendered, _ := s.open().Render(t.Context())
		fleet, err := reconcilers.Open(t.Context(), []reconcilers.Context{{Name: "drift", Config: s.config}}, reconcilers.Options{
			Manifests: &reconcilers.Manifests{Files: []string{"-"}, Stdin: strings.NewReader(asJSON(rendered[0].Object))},
		})
		if err == nil {
			fleet.Close()
		}
		return err
	}
	if err := load(); err == nil || !strings.Contains(err.Error(), "mask") {
		t.Errorf("got %v, want the mask refused", err)
	}
	s.options.ShowSecrets = true
	if err := load(); err != nil {
		t.Error(err)
	}
}

func TestCopyIsMaskedWhenItsSecretIsLeftOut(t *testing.T) {
	t.Parallel()
	s := newSubject(t, secret("", "stringData: {a: "+wantedSecret+"}")+"\n"+configMap("app", "a: b"))
	s.create(person, secret("", "stringData: {a: "+liveSecret+"}")+"\n"+configMap("app", "a: "+liveSecret))
	s.options.Objects = []string{"ConfigMap"}
	got := s.diff()
	s.wantDrift(got, ".data.a")
	wantNoSecret(t, got)
}

func TestCopyOfASecretThatIsOnlyReferredToIsMasked(t *testing.T) {
	t.Parallel()
	const referring, pasted = "env: [{name: A, valueFrom: {secretKeyRef: {name: app, key: a}}}]", "env: [{name: A, value: " + liveSecret + "}]"
	for name, test := range map[string]struct{ live, wanted string }{
		"in place of the reference":          {deployment(pasted), deployment(referring)},
		"in another object":                  {deployment(referring) + configMap("app", "a: "+liveSecret), deployment(referring) + configMap("app", "a: b")},
		"in another than the live reference": {deployment(referring) + configMap("app", "a: "+liveSecret), deployment("") + configMap("app", "a: b")},
		"beside a live reference":            {deployment(pasted + ", envFrom: [{secretRef: {name: app}}]"), deployment("env: [{name: A, value: b}]")},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSubject(t, test.wanted)
			s.create(person, secret("", "stringData: {a: "+liveSecret+"}")+"\n"+test.live)
			s.options.Bodies = true
			dir, proxy, drift := s.journaled(false), s.proxied(), s.diff()
			wantText(t, drift, "***")
			for _, object := range drift.Clusters[0].Objects {
				wantNoSecret(t, object.Bodies)
			}
			wantNoSecret(t, []any{drift, s.repair(), filesIn(t, dir)})

			proxy.Reset()
			s.options.Bodies = false
			s.wantDrift(s.diff())
			wantNoText(t, fmt.Sprint(proxy.Requests()), "secrets")
			wantNoSecret(t, s.tryUndo(""))
			s.wantSameDrift(drift)
		})
	}
}

func TestValueOfAKeyCalledSecretShowsOnlyIfItNamesOne(t *testing.T) {
	t.Parallel()
	annotated := func(secret, data string) string {
		return "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: app, annotations: {example.com/secret: " + secret + "}}, data: {a: " + data + "}}\n"
	}
	const words = "my-own-words"
	s := newSubject(t, annotated("basic-auth", "b"))
	s.create(person, "{apiVersion: v1, kind: Secret, metadata: {name: basic-auth}, stringData: {a: "+liveSecret+"}}\n"+annotated(words, liveSecret))
	dir, proxy, drift := s.journaled(false), s.proxied(), s.diff()
	wantText(t, drift, `"desired":"basic-auth"`)
	outputs := []any{drift, s.repair(), filesIn(t, dir), s.tryUndo("")}
	wantNoSecret(t, outputs)
	wantNoText(t, outputs, words)
	wantNoText(t, fmt.Sprint(proxy.Requests()), words)
	wantText(t, s.get("ConfigMap", "app"), words, liveSecret)

	// as checks with a role that has only some rights on Secrets.
	as := func(verbs []string, names ...string) *report.Report {
		user := s.as(s.cluster.UserIn(t, s.namespace,
			rbacv1.PolicyRule{APIGroups: []string{""}, Resources: []string{"configmaps"}, Verbs: []string{"*"}},
			rbacv1.PolicyRule{APIGroups: []string{""}, Resources: []string{"secrets"}, Verbs: verbs, ResourceNames: names}).Config())
		proxy := user.proxied()
		got := user.diff()
		wantText(t, got, "example.com/secret")
		wantNoText(t, []any{got, fmt.Sprint(proxy.Requests())}, words)
		return got
	}
	for _, got := range []*report.Report{as([]string{"get"}, "basic-auth"), as([]string{"list"})} {
		wantNoSecret(t, got)
		wantText(t, got, `"desired":"basic-auth"`)
		wantNoText(t, got, "ValuesHidden")
	}

	// Any Secret may be read, but nothing tells which values name one.
	blind := as([]string{"get"})
	wantNoSecret(t, blind)
	wantText(t, blind, "ValuesHidden", "cannot list")

	// Who may read no Secret still sees a diff.
	none := as([]string{"create"})
	wantText(t, none, `"desired":"b"`)
	wantNoText(t, none, "basic-auth", "ValuesHidden")
}

func TestCopyOfADesiredSecretIsMaskedForWhoMayOnlyListIt(t *testing.T) {
	t.Parallel()
	s := newSubject(t, secret("", "stringData: {a: "+wantedSecret+"}")+"\n"+configMap("app", "a: b"))
	s.create(person, secret("", "stringData: {a: "+liveSecret+"}")+"\n"+configMap("app", "a: "+liveSecret))
	user := s.cluster.UserIn(t, s.namespace, testenv.Rule("*", "", "configmaps"), testenv.Rule("list", "", "secrets"))
	got := s.as(user.Config()).diff()
	wantText(t, got, `"live":"*** (before)"`)
	wantNoSecret(t, got)
}

func TestOwnFilesRenderAsInputThoughTheyHoldAPassword(t *testing.T) {
	t.Parallel()
	s := newSubject(t, deployment("env: [{name: DB_PASSWORD, value: "+wantedSecret+"}], args: [--token="+wantedSecret+"]"))
	rendered, _ := s.open().Render(t.Context())
	wantText(t, rendered[0].Object, `"value":"`+wantedSecret, "--token="+wantedSecret)
	wantNoSecret(t, s.repair())
	s.manifest = asJSON(rendered[0].Object)
	s.wantDrift(s.diff())
}

func TestCopyIsMaskedWhenItIsPrunedWithItsSecret(t *testing.T) {
	t.Parallel()
	s := newSet(t, secret("", "stringData: {a: "+liveSecret+"}")+"\n"+configMap("app", "a: "+liveSecret))
	s.manifest, s.options.Bodies = configMap("other", ""), true
	var shown []any
	for _, object := range s.diff().Clusters[0].Objects {
		shown = append(shown, object.Bodies)
	}
	wantText(t, shown, "a: '***'")
	wantNoSecret(t, shown)
}

func TestFormerValueOfASecretStaysMasked(t *testing.T) {
	t.Parallel()
	holding := func(value string) string {
		return secret("", "stringData: {a: "+value+"}") + "\n" + deployment("env: [{name: A, value: "+value+"}]")
	}
	t.Run("dropped from an ApplySet", func(t *testing.T) {
		s := newSet(t, holding(liveSecret))
		s.manifest = secret("", "") + "\n" + deployment("")
		wantNoSecret(t, s.repair())
	})
	t.Run("rotated by an earlier run", func(t *testing.T) {
		s := newSubject(t, holding(liveSecret))
		s.repair()
		s.patch(person, "Secret", "app", "stringData: {a: "+wantedSecret+"}")
		s.manifest = holding(wantedSecret)
		wantNoSecret(t, s.repair())
	})
}

func TestCopyOfAReferredSecretIsMaskedInAnotherNamespace(t *testing.T) {
	t.Parallel()
	s := newSubject(t, deployment("envFrom: [{secretRef: {name: app}}]"))
	s.create(person, secret("", "stringData: {a: "+liveSecret+"}")+"\n"+s.manifest)
	elsewhere := "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: app, namespace: " + s.cluster.Namespace(t) + "}, data: {a: %s}}\n"
	s.cluster.Apply(t, person, fmt.Sprintf(elsewhere, liveSecret))
	s.manifest += fmt.Sprintf(elsewhere, "b")
	dir, proxy := s.journaled(false), s.proxied()
	drift := s.diff()
	wantText(t, drift, "***")

	proxy.Intercept(testenv.Refuse(http.StatusInternalServerError).When(func(r testenv.Request) bool { return strings.Contains(r.Path, "secrets") }))
	refused := s.tryRepair()
	wantText(t, refused, "the journal would not be safe")
	wantNoWrites(t, proxy)

	proxy.Intercept(nil)
	wantNoSecret(t, []any{drift, refused, s.repair(), filesIn(t, dir)})
}

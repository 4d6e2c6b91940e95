package flux

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/fluxdemo"
)

type repository = map[string]string

// configMap is spelt as kustomize prints it.
func configMap(name string) string {
	return "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: " + name + "\n"
}

func pod(image string) string {
	return "apiVersion: v1\nkind: Pod\nmetadata:\n  name: web\nspec:\n  containers:\n  - image: " + image + "\n    name: web\n"
}

// prove builds files, and asks for the digest of want.
func prove(t *testing.T, files repository, spec string, variables map[string]variable, want string) (*build, error) {
	t.Helper()
	packed := fluxdemo.Pack(files)
	unpacked, err := unpack(packed, fluxdemo.Digest(packed), unlimited())
	var decoded BuildSpec
	if err = errors.Join(err, yaml.UnmarshalStrict([]byte(spec), &decoded)); err != nil {
		t.Fatal(err)
	}
	return rebuild(unpacked, &decoded, variables, fluxdemo.Digest([]byte(want)))
}

func TestRebuild(t *testing.T) {
	const images = "{resources: [pod.yaml], images: [{name: web, newName: mirror/web}]}"
	for name, test := range map[string]struct {
		files repository
		spec  string
		want  []string
	}{
		"no kustomization": {
			files: repository{
				"apps/web.yaml": configMap("third"), "apps/web/a.yml": configMap("second"), "apps/data.json": "{}", "other.yaml": configMap("other"),
				"apps/base/Kustomization": "resources: [in.yaml]", "apps/base/in.yaml": configMap("first"), "apps/base/out.yaml": configMap("unlisted"),
			},
			spec: "path: ./apps", want: []string{configMap("first"), configMap("second"), configMap("third")},
		},
		"no manifests": {files: repository{"README.md": ""}},
		"settings that replace the file's": {
			files: repository{"kustomization.yaml": "{resources: [a.yaml], namespace: old, namePrefix: old-, nameSuffix: -kept, unknown: 1}", "a.yaml": configMap("a")},
			spec:  "{targetNamespace: new, namePrefix: new-}", want: []string{configMap("new-a-kept") + "  namespace: new\n"},
		},
		"a base beside the path": {
			files: repository{"prod/kustomization.yaml": "resources: [../a.yaml]", "a.yaml": configMap("a")},
			spec:  "path: prod", want: []string{configMap("a")},
		},
		"patches and components": {
			files: repository{"app/pod.yaml": pod("web"), "extra/kustomization.yaml": "{kind: Component, resources: [a.yaml]}", "extra/a.yaml": configMap("a")},
			spec: `{path: app, components: [../extra, ../absent], ignoreMissingComponents: true,
  patches: [{target: {kind: Pod}, patch: '- {op: replace, path: /spec/containers/0/image, value: patched}'}]}`,
			want: []string{pod("patched"), configMap("a")},
		},
		"images that are merged": {
			files: repository{"kustomization.yaml": images, "pod.yaml": pod("web:1")},
			spec:  "images: [{name: web, newTag: '2'}]", want: []string{pod("mirror/web:2")},
		},
		"images that are replaced": {
			files: repository{"kustomization.yaml": images, "pod.yaml": pod("web:1")},
			spec:  "images: [{name: web, newTag: '2'}]", want: []string{pod("web:2")},
		},
		"deprecated fields": {
			files: repository{
				"kustomization.yaml": "resources: [app]", "base/kustomization.yaml": "resources: [a.yaml]", "base/a.yaml": configMap("a"),
				"app/kustomization.yaml": "{bases: [../base], commonLabels: {team: shop}, patchesStrategicMerge: [patch.yaml]}",
				"app/patch.yaml":         configMap("a") + "data: {a: b}",
			},
			want: []string{"apiVersion: v1\ndata:\n  a: b\nkind: ConfigMap\nmetadata:\n  labels:\n    team: shop\n  name: a\n"},
		},
		"an address that is only data": {
			files: repository{"kustomization.yaml": "{resources: [a.yaml], commonAnnotations: {docs: 'https://docs.example'}}", "a.yaml": configMap("a")},
			want:  []string{"apiVersion: v1\nkind: ConfigMap\nmetadata:\n  annotations:\n    docs: https://docs.example\n  name: a\n"},
		},
		"values that JSON spells otherwise": {
			files: repository{"a.yaml": configMap("a") + "spec: {day: 2027-01-02, ratio: 2.0e6}"},
			want:  []string{configMap("a") + "spec:\n  day: \"2027-01-02T00:00:00Z\"\n  ratio: 2000000\n"},
		},
		"no variable at all": {files: repository{"pod.yaml": pod("${IMAGE:=web}")}, spec: "postBuild: {}", want: []string{pod("${IMAGE:=web}")}},
		"substitution without variables": {
			files: repository{"pod.yaml": pod("${IMAGE:=web}")}, spec: "postBuild: {substituteStrategy: Always}", want: []string{pod("web")},
		},
	} {
		t.Run(name, func(t *testing.T) {
			want := strings.Join(test.want, "---\n")
			if _, err := prove(t, test.files, test.spec, nil, want); err != nil {
				t.Error(err)
			}
			if _, err := prove(t, test.files, test.spec, nil, want+"# other"); !errors.Is(err, errUnproven) {
				t.Errorf("another digest gives %v", err)
			}
		})
	}
}

func TestFieldsFromSecretsAreMasked(t *testing.T) {
	const manifest = `apiVersion: v1
kind: Pod
metadata:
  annotations:
    %s: key
  name: %s
spec:
  containers:
  - args:
    - %s
    env:
    - name: PLAIN
      value: %s
    - name: PIN
      value: %s
    name: web
`
	variables := map[string]variable{"PIN": {"ab", true}, "REGION": {"eu", false}}
	built, err := prove(t, repository{"pod.yaml": fmt.Sprintf(manifest, "${PIN}", "web-${PIN}", "-${PIN^^}", "${REGION}", "${UNSET:=${PIN:0:1}}")},
		"", variables, fmt.Sprintf(manifest, "ab", "web-ab", "-AB", "eu", "a"))
	if err != nil {
		t.Fatal(err)
	}
	want := []string{
		`["metadata"]["annotations"]`,
		`["spec"]["containers"][name="web"]["args"][*]`,
		`["spec"]["containers"][name="web"]["env"][name="PIN"]["value"]`,
	}
	if got := slices.Sorted(slices.Values(built.Masked[keyOf("Pod", "", "web-ab")])); !slices.Equal(got, want) {
		t.Errorf("the masked fields are %q", got)
	}
}

func TestAClusterScopedObjectIsMaskedWithoutAProof(t *testing.T) {
	files := repository{"a.yaml": "{apiVersion: example.com/v1, kind: ClusterIssuer, metadata: {name: acme}, spec: {email: '${MAIL}'}}"}
	built, _ := prove(t, files, "targetNamespace: certs", map[string]variable{"MAIL": {"a@b", true}}, "")
	if got := built.Masked[keyOf("ClusterIssuer", "", "acme")]; !slices.Equal(got, []string{`["spec"]["email"]`}) {
		t.Errorf("the masked fields are %q", got)
	}
}

func TestNothingRemoteIsFetched(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { t.Errorf("%s was fetched", r.URL) }))
	defer server.Close()
	const transformer = "{apiVersion: builtin, kind: PatchTransformer, metadata: {name: a}, Path: 'URL'}"
	for _, kustomization := range []string{
		"resources: ['URL']", "Resources: ['URL']", "bases: ['URL']", "components: ['URL']", "crds: ['URL']", "configurations: ['URL']",
		"openapi: {path: 'URL'}", "patches: [{path: 'URL'}]", "patchesStrategicMerge: ['URL']", "patchesJson6902: [{path: 'URL', target: {name: a}}]",
		"replacements: [{path: 'URL'}]", "configMapGenerator: [{name: a, files: ['key=URL']}]", "secretGenerator: [{name: a, env: 'URL'}]",
		"generators: ['URL']", "validators: ['URL']", "transformers: [plugin/transformer.yaml]", "transformers: [/base/plugin/transformer.yaml]",
		"transformers: [plugin]", fmt.Sprintf("transformers: [%q]", transformer),
	} {
		withURL := strings.NewReplacer("URL", server.URL+"/org/repo").Replace
		files := repository{
			"kustomization.yaml": "resources: [base]", "base/kustomization.yaml": withURL(kustomization),
			"base/plugin/transformer.yaml": withURL(transformer), "base/plugin/kustomization.yaml": "resources: [transformer.yaml]",
		}
		for _, spec := range []string{"path: .", "path: base"} {
			if _, err := prove(t, files, spec, nil, ""); err == nil || !strings.Contains(err.Error(), "remote") {
				t.Errorf("%s at %s gives the error %v", kustomization, spec, err)
			}
		}
	}
	if _, err := prove(t, repository{"a.yaml": configMap("a")}, "components: ['"+server.URL+"/org/repo']", nil, ""); !errors.Is(err, errRemote) {
		t.Errorf("a remote component in the spec gives %v", err)
	}
	for reference, want := range map[string]bool{
		"github.com/org/repo": true, "git@git.example:org/repo": true, "git::https://git.example/a": true, "ssh://git.example/a": true, "file:///a": true,
		"./github.com/a": false, "../base": false, "system:reader.yaml": false,
	} {
		if remote.MatchString(reference) != want {
			t.Errorf("%s counts as remote: %v", reference, !want)
		}
	}
}

func TestBuildsThatAreRefused(t *testing.T) {
	const secret = "correct-horse-battery"
	doubling := repository{"d30/kustomization.yaml": "namePrefix: a\n#" + strings.Repeat(" ", 1<<20)}
	for i := range 30 {
		doubling[fmt.Sprintf("d%d/kustomization.yaml", i)] = fmt.Sprintf("resources: [../d%d, ../d%[1]d/.]", i+1)
	}
	for name, test := range map[string]struct {
		files      repository
		spec, want string
	}{
		"no such path":        {repository{"a.yaml": ""}, "path: apps", "no directory apps"},
		"a file outside":      {repository{"kustomization.yaml": "resources: [../../../go.mod]"}, "", "does not exist"},
		"no manifest":         {repository{"a.yaml": "password: " + secret}, "", "kustomize"},
		"bad kustomization":   {repository{"kustomization.yaml": "secretGenerator: " + secret}, "", "not a valid kustomization"},
		"a bad expression":    {repository{"a.yaml": pod("${" + secret + "}")}, "postBuild: {substituteStrategy: Always}", "Pod web: it has a ${...}"},
		"a Helm chart":        {repository{"kustomization.yaml": "helmCharts: [{name: a}]"}, "", "kustomize"},
		"bases that multiply": {doubling, "path: d0", "limit of 64 MiB"},
	} {
		_, err := prove(t, test.files, test.spec, nil, "")
		if err == nil || !strings.Contains(err.Error(), test.want) || strings.Contains(err.Error(), secret) {
			t.Errorf("%s gives the error %v, want %q", name, err, test.want)
		}
	}
}

package manifests

import (
	"bytes"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/kyaml/filesys"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/property"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/objects"
)

// largeDefinition returns a CRD whose schema is worth setting aside, and has some more lines.
func largeDefinition(more ...string) string {
	schema := "type: object" + strings.Repeat(" ", leastSchema) + "\n" + strings.Join(more, "\n")
	return `apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: as.example.com
spec:
  group: example.com
  versions:
  - name: v1
    schema:
      openAPIV3Schema:
        ` + strings.ReplaceAll(schema, "\n", "\n        ") + `
    served: true
`
}

// schemaLines are what YAML's libraries read or write in different ways.
var schemaLines = []string{
	"enum: [yes, on, n, 0o17, 017, 1e3, 1.0, 2001-01-01]", "maximum: 9223372036854775807", "default: null", "required: [a, null]",
	"title: >\n  one\n    two\n  three", "pattern: |+\n  kept\n", `format: "a\Nb"`, `example: "\x7f"`, "y: n", "1: one", "$patch: delete",
	"allOf:\n- |2\n    indented\n  text", "items: &a {type: string}\nnot: *a", "oneOf: {<<: {type: string}}", "type: string", "# a comment",
	"properties:\n  containers:\n  - {name: a, image: nginx}", "anyOf: $(NAME)",
}

const toDefinition = "  target: {kind: CustomResourceDefinition}\n"

var kustomizationLines = []string{
	"namespace: shop\nnamePrefix: a-\nlabels: [{pairs: {a: b}, includeSelectors: true}]",
	"images: [{name: nginx, newTag: '2'}]",
	"configMapGenerator: [{name: copy, files: [crd.yaml]}]",
	"secretGenerator: [{name: copy, files: [crd.yaml]}]",
	"patches:\n- patch: '{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: as.example.com}, spec: {scope: Cluster}}'",
	"patches:\n- patch: '{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: as.example.com}, $patch: delete}'",
	"patches: [{path: crd.yaml}]",
	"patches:\n- patch: '[{op: add, path: /spec/scope, value: Cluster}]'\n" + toDefinition,
	"patches:\n- patch: '[{op: replace, path: /spec/versions/0/schema/openAPIV3Schema/type, value: array}]'\n" + toDefinition,
	"patches:\n- patch: '[{op: copy, from: /spec/versions/0, path: /spec/versions/-}]'\n" + toDefinition,
	"replacements:\n- source: {kind: CustomResourceDefinition, fieldPath: spec.versions.0.schema}\n  targets: [{select: {name: c}, fieldPaths: [copy], options: {create: true}}]",
	"replacements:\n- source: {name: c}\n  targets: [{select: {kind: CustomResourceDefinition}, fieldPaths: [spec.versions.0.schema.openAPIV3Schema.type]}]",
}

func bodiesOf(stream []byte, err error) ([]plan.Body, error) {
	if err != nil {
		return nil, err
	}
	decoded, err := objects.Decode("built", stream)
	var bodies []plan.Body
	for _, o := range decoded {
		bodies = append(bodies, o.Body)
	}
	return bodies, err
}

func builtByKustomizeAlone() ([]byte, error) {
	options := krusty.MakeDefaultOptions()
	options.Reorder = krusty.ReorderOptionLegacy
	built, err := objects.Kustomize(filesys.MakeFsOnDisk(), ".", options)
	if err != nil {
		return nil, err
	}
	return built.AsYaml()
}

func TestABuildIsKustomizesOwn(t *testing.T) {
	enterTree(t, map[string]string{"c.yaml": configMap("c")})
	property.Check(t, func(t *rapid.T) {
		settings := rapid.SliceOfNDistinct(rapid.SampledFrom(kustomizationLines), 0, 2, func(line string) string { return line[:5] }).Draw(t, "settings")
		definition := largeDefinition(rapid.SliceOfN(rapid.SampledFrom(schemaLines), 0, 3).Draw(t, "schema")...)
		if rapid.Bool().Draw(t, "saved on Windows") {
			definition = strings.ReplaceAll(definition, "\n", "\r\n")
		}
		for name, text := range map[string]string{"crd.yaml": definition, "kustomization.yaml": "resources: [c.yaml, crd.yaml]\n" + strings.Join(settings, "\n")} {
			if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		built, err := kustomize(".", &trail{origin: newOrigin()})
		got, err := bodiesOf(built.Data, err)
		want, wantErr := bodiesOf(builtByKustomizeAlone())
		if (err == nil) != (wantErr == nil) {
			t.Fatalf("got the error %v, and kustomize has %v", err, wantErr)
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Fatalf("the build differs from kustomize's (-want +got):\n%s", diff)
		}
	})
}

func TestUsualBuildsNeedNoSchemas(t *testing.T) {
	for _, settings := range []string{kustomizationLines[0], kustomizationLines[1], kustomizationLines[4]} {
		enterTree(t, map[string]string{"crd.yaml": largeDefinition("title: last"), "kustomization.yaml": "resources: [crd.yaml]\n" + settings})
		disk := newGuardedDisk(&trail{origin: newOrigin()})
		built, err := disk.build(".")
		if err != nil || len(disk.schemas.byMarker) != 1 || !bytes.Contains(built, []byte(`"title":"last"`)) {
			t.Errorf("with %q: got the error %v and %d schemas set aside, want one that is put back", settings, err, len(disk.schemas.byMarker))
		}
	}
}

package crds_test

import (
	"path/filepath"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/crds"
	"github.com/kubectl-usercluster/kubectl-usercluster/internal/testenv"
)

func TestOutlinesAgreeWithUpstream(t *testing.T) {
	reference := testenv.Shared(t, "reference")
	kkp, _ := filepath.Glob(filepath.Join(reference, "kkp-crds", "*.yaml"))
	others, _ := filepath.Glob(filepath.Join(reference, "*", "crds", "*", "*.yaml"))
	gitops, _ := filepath.Glob(filepath.Join(reference, "*", "crds", "*.yaml"))
	all, err := crds.All()
	if err != nil {
		t.Fatal(err)
	}
	compared := 0
	for _, file := range slices.Concat(kkp, others, gitops) {
		var upstream crds.Definition
		if err := yaml.Unmarshal([]byte(testenv.ReadFile(t, file)), &upstream); err != nil {
			t.Fatal(err)
		}
		for _, theirs := range upstream.Spec.Versions {
			kind := schema.GroupVersionKind{Group: upstream.Spec.Group, Version: theirs.Name, Kind: upstream.Spec.Names.Kind}
			if all[kind] == nil {
				continue
			}
			compared++
			ours := all[kind].Spec.Versions[0]
			what := kind.Kind + " " + kind.Version + " "
			expectSame(t, what, []any{upstream.Name, upstream.Spec.Scope, hasStatus(theirs)}, []any{all[kind].Name, all[kind].Spec.Scope, hasStatus(ours)})
			expectPartOf(t, what, theirs.Schema.OpenAPIV3Schema, ours.Schema.OpenAPIV3Schema)
		}
	}
	if compared < len(all)/2 {
		t.Errorf("only %d of %d kinds were found upstream", compared, len(all))
	}
}

func hasStatus(version apiextensionsv1.CustomResourceDefinitionVersion) bool {
	return version.Subresources != nil && version.Subresources.Status != nil
}

func expectSame(t *testing.T, what string, theirs, ours []any) {
	t.Helper()
	if diff := cmp.Diff(theirs, ours); diff != "" {
		t.Errorf("%s (-upstream +ours):\n%s", what, diff)
	}
}

// expectPartOf wants each of our fields upstream, with the same type and, for a single value, the same default.
func expectPartOf(t *testing.T, path string, theirs, ours *apiextensionsv1.JSONSchemaProps) {
	t.Helper()
	traits := func(s *apiextensionsv1.JSONSchemaProps) []any {
		preset := ""
		if s.Default != nil && s.Type != "object" {
			preset = string(s.Default.Raw)
		}
		return []any{s.Type, s.XIntOrString, s.XEmbeddedResource, preset}
	}
	expectSame(t, path, traits(theirs), traits(ours))
	for _, name := range ours.Required {
		if !slices.Contains(theirs.Required, name) {
			t.Errorf("%s.%s is not required upstream", path, name)
		}
	}
	for name, field := range ours.Properties {
		if upstream, known := theirs.Properties[name]; known {
			expectPartOf(t, path+"."+name, &upstream, &field)
		} else {
			t.Errorf("%s.%s is unknown upstream", path, name)
		}
	}
	switch {
	case ours.Items != nil && theirs.Items != nil:
		expectPartOf(t, path+"[]", theirs.Items.Schema, ours.Items.Schema)
	case ours.AdditionalProperties == nil:
	case theirs.AdditionalProperties == nil:
		t.Errorf("%s is no map upstream", path)
	default:
		expectPartOf(t, path+".*", theirs.AdditionalProperties.Schema, ours.AdditionalProperties.Schema)
	}
}

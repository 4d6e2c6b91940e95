package build

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/kkp/resources/text"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// SchemaAnnotation marks a CRD that we created without its schema.
const SchemaAnnotation = "usercluster.dev/schema"

// A Definition is a custom kind.
type Definition struct {
	Group, Kind, Plural, Short string
	ClusterScoped              bool
	// Versions are all served, and the first is stored unless Stored names another.
	Versions   []string
	Stored     string
	Deprecated string
	// Subresources and Columns are those of every version.
	Subresources *apiextensionsv1.CustomResourceSubresources
	Columns      []apiextensionsv1.CustomResourceColumnDefinition
}

// WithStatus is the subresources of a kind that has only a status.
func WithStatus() *apiextensionsv1.CustomResourceSubresources {
	return &apiextensionsv1.CustomResourceSubresources{Status: &apiextensionsv1.CustomResourceSubresourceStatus{}}
}

// Name is that of the CRD.
func (d *Definition) Name() string { return d.Plural + "." + d.Group }

// crd accepts any content.
func (d *Definition) crd() *apiextensionsv1.CustomResourceDefinition {
	spec := apiextensionsv1.CustomResourceDefinitionSpec{
		Group: d.Group,
		Scope: apiextensionsv1.NamespaceScoped,
		Names: apiextensionsv1.CustomResourceDefinitionNames{
			Kind: d.Kind, ListKind: d.Kind + "List", Plural: d.Plural, Singular: strings.ToLower(d.Kind), ShortNames: strings.Fields(d.Short),
		},
	}
	if d.ClusterScoped {
		spec.Scope = apiextensionsv1.ClusterScoped
	}
	for _, name := range d.Versions {
		spec.Versions = append(spec.Versions, apiextensionsv1.CustomResourceDefinitionVersion{
			Name:                     name,
			Served:                   true,
			Storage:                  name == cmp.Or(d.Stored, d.Versions[0]),
			Deprecated:               name == d.Deprecated,
			Subresources:             d.Subresources,
			AdditionalPrinterColumns: d.Columns,
			Schema: &apiextensionsv1.CustomResourceValidation{
				OpenAPIV3Schema: &apiextensionsv1.JSONSchemaProps{Type: "object", XPreserveUnknownFields: new(true)},
			},
		})
	}
	return &apiextensionsv1.CustomResourceDefinition{Spec: spec}
}

// OpenCRD is a CRD that has no schema upstream either.
func OpenCRD(d Definition) *Object {
	return New(plan.CustomResourceDefinition, "", d.Name(), d.crd()).Whole(".spec.versions")
}

// CRDFiles are the CRDs in the user's copy of KKP's files, by name. A name has
// several if the files are of several releases.
type CRDFiles map[string][]*plan.Live

// GeneratedCRD is a CRD whose schemas we know by their digest only. It takes
// them from the live object or the files, and repairs all around them.
func GeneratedCRD(d Definition, digest string, files CRDFiles) *Object {
	crd := d.crd()
	crd.Spec.Conversion = &apiextensionsv1.CustomResourceConversion{Strategy: apiextensionsv1.NoneConverter}
	schemas := &schemaSource{definition: &d, digest: digest, files: files}
	object := New(plan.CustomResourceDefinition, "", d.Name(), crd).Whole(".spec").Adjust(schemas.fill)
	object.planned.Audit = schemas.audit
	return object
}

type schemaSource struct {
	definition *Definition
	digest     string
	files      CRDFiles
}

// generatedParts returns what we do not carry of each of the versions.
func generatedParts(crd *plan.Live, versions []string) []any {
	stored := items(crd.Field("spec", "versions"))
	parts := make([]any, len(versions))
	for i, name := range versions {
		part := plan.Body{}
		if at := slices.IndexFunc(stored, func(version plan.Body) bool { return version["name"] == name }); at >= 0 {
			copyFields(part, stored[at], "schema", "deprecationWarning")
		}
		parts[i] = part
	}
	return parts
}

func (s *schemaSource) digestOf(crd *plan.Live) string {
	return text.Digest(generatedParts(crd, s.definition.Versions))
}

// file returns nil if no file has this release's schemas.
func (s *schemaSource) file() *plan.Live {
	for _, crd := range s.files[s.definition.Name()] {
		if s.digestOf(crd) == s.digest {
			return crd
		}
	}
	return nil
}

// isStandIn reports whether a CRD still has the open schemas that we gave it.
func (s *schemaSource) isStandIn(live *plan.Live) bool {
	return live.Field("metadata", "annotations", SchemaAnnotation) != nil &&
		s.digestOf(live) == s.digestOf(plan.NewLive(encode(s.definition.crd())))
}

func (s *schemaSource) fill(body plan.Body, live *plan.Live, _ plan.Minter) error {
	source := s.file()
	if source == nil {
		if live == nil || s.isStandIn(live) {
			Child(body, "metadata", "annotations")[SchemaAnnotation] = "omitted"
			return nil
		}
		source = live
	}
	versions := items(Child(body, "spec")["versions"])
	for i, part := range items(generatedParts(source, s.definition.Versions)) {
		maps.Copy(versions[i], part)
	}
	return nil
}

func (s *schemaSource) audit(live *plan.Live) plan.Audit {
	digest := s.digestOf(live)
	if digest == s.digest || s.file() != nil {
		return plan.Audit{}
	}
	remedy := "see --kkp-crds"
	if s.files != nil {
		remedy = "no file under --kkp-crds has this release's schema"
	}
	if s.isStandIn(live) {
		return plan.Audit{Warnings: []report.Warning{{
			ID:      "SchemaOmitted",
			Message: fmt.Sprintf("CRD %s has no schema until KKP restores it; %s", s.definition.Name(), remedy),
		}}}
	}
	return plan.Audit{Unrepairable: []plan.Unrepairable{{
		Path:   ".spec.versions",
		Reason: fmt.Sprintf("the schema differs from KKP's (digest %s); left to KKP to restore; %s", digest, remedy),
	}}}
}

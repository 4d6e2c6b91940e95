package fleettest

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/testenv"
)

// A CRD is installed from upstream's file where ../shared has it, and otherwise
// with a schema that accepts any field. Either way it serves one version.
type CRD struct {
	APIVersion, Kind string
	ClusterScoped    bool
	// Dir is the directory of upstream's file, under ../shared/reference.
	Dir string
}

// The CRDs of Hive's hub and of its targets.
var (
	HubCRDs = []CRD{
		{APIVersion: "hive.openshift.io/v1", Kind: "ClusterDeployment", Dir: "hive/crds/hive"},
		{APIVersion: "hive.openshift.io/v1", Kind: "SyncSet", Dir: "hive/crds/hive"},
		{APIVersion: "hiveinternal.openshift.io/v1alpha1", Kind: "ClusterSync", Dir: "hive/crds/hive"},
	}
	OpenShiftCRDs = []CRD{
		{APIVersion: "config.openshift.io/v1", Kind: "APIServer", ClusterScoped: true, Dir: "hive/crds/openshift"},
		{APIVersion: "operator.openshift.io/v1", Kind: "KubeAPIServer", ClusterScoped: true, Dir: "hive/crds/openshift"},
	}
)

var installed sync.Map // installation to struct{}

type installation struct {
	server *testenv.Cluster
	crd    CRD
}

// Install adds the CRDs that the server does not have yet.
func Install(t testing.TB, server *testenv.Cluster, crds ...CRD) {
	t.Helper()
	var manifests [][]byte
	for _, crd := range crds {
		if _, done := installed.LoadOrStore(installation{server, crd}, struct{}{}); !done {
			manifests = append(manifests, crd.manifest(t))
		}
	}
	if len(manifests) > 0 {
		Must(t, server.InstallCRDs(t.Context(), manifests...))
	}
}

func (c CRD) manifest(t testing.TB) []byte {
	t.Helper()
	kind, plural := schema.FromAPIVersionAndKind(c.APIVersion, c.Kind), strings.ToLower(c.Kind)+"s"
	upstream, err := os.ReadFile(filepath.Join(testenv.Root(), "..", "shared", "reference", c.Dir, kind.Group+"_"+plural+".yaml"))
	if err != nil {
		scope := "Namespaced"
		if c.ClusterScoped {
			scope = "Cluster"
		}
		return fmt.Appendf(nil, openCRD, kind.Group, kind.Version, c.Kind, plural, scope)
	}
	// Without a conversion webhook, a write through any other version loses fields.
	crd := testenv.Objects(t, string(upstream))[0]
	versions, _, _ := unstructured.NestedSlice(crd.Object, "spec", "versions")
	versions = slices.DeleteFunc(versions, func(v any) bool { return Field(v, "name") != kind.Version })
	versions[0].(map[string]any)["storage"] = true
	Must(t, unstructured.SetNestedSlice(crd.Object, versions, "spec", "versions"))
	manifest, err := crd.MarshalJSON()
	Must(t, err)
	return manifest
}

const openCRD = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: %[4]s.%[1]s}
spec:
  group: %[1]s
  names: {kind: %[3]s, plural: %[4]s}
  scope: %[5]s
  versions:
  - name: %[2]s
    served: true
    storage: true
    subresources: {status: {}}
    schema:
      openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
`

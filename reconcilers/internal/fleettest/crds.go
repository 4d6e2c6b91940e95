package fleettest

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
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

// InstallForTest adds CRDs of groups that the server does not have, and takes
// them away when the test ends.
func InstallForTest(t *testing.T, server *testenv.Cluster, crds ...CRD) {
	t.Helper()
	manifests := make([][]byte, len(crds))
	for i, crd := range crds {
		manifests[i] = crd.manifest(t)
	}
	Must(t, server.InstallCRDs(t.Context(), manifests...))
	definitions := server.Resource(t, "CustomResourceDefinition", "")
	t.Cleanup(func() {
		var groups []string
		for _, crd := range crds {
			kind, plural := crd.names()
			groups = append(groups, kind.Group)
			Must(t, definitions.Delete(context.WithoutCancel(t.Context()), plural+"."+kind.Group, metav1.DeleteOptions{}))
		}
		testenv.Eventually(t, func() error {
			served, err := server.Typed.Discovery().ServerGroups()
			if err == nil && slices.ContainsFunc(served.Groups, func(g metav1.APIGroup) bool { return slices.Contains(groups, g.Name) }) {
				return fmt.Errorf("one of %s is still served", groups)
			}
			return err
		})
	})
}

func (c CRD) names() (kind schema.GroupVersionKind, plural string) {
	return schema.FromAPIVersionAndKind(c.APIVersion, c.Kind), strings.ToLower(c.Kind) + "s"
}

func (c CRD) manifest(t testing.TB) []byte {
	t.Helper()
	kind, plural := c.names()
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

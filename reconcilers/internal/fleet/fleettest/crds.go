package fleettest

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/crds"
	"github.com/kubectl-usercluster/kubectl-usercluster/internal/testenv"
)

// A CRD names a kind whose outline is in internal/crds.
type CRD struct {
	APIVersion, Kind string
	// Upstream, if set, is a directory of ../shared/reference. Where that exists,
	// upstream's own file is installed in place of the outline.
	Upstream string
}

// The CRDs of Hive's hub and of its targets.
var (
	HubCRDs = []CRD{
		{APIVersion: "hive.openshift.io/v1", Kind: "ClusterDeployment"},
		{APIVersion: "hive.openshift.io/v1", Kind: "SyncSet"},
		{APIVersion: "hiveinternal.openshift.io/v1alpha1", Kind: "ClusterSync"},
	}
	OpenShiftCRDs = []CRD{
		{APIVersion: "config.openshift.io/v1", Kind: "APIServer"},
		{APIVersion: "operator.openshift.io/v1", Kind: "KubeAPIServer"},
	}
)

var installed sync.Map // installation to struct{}

type installation struct {
	server *testenv.Cluster
	crd    CRD
}

// Install adds the CRDs that the server does not have yet. From then on, a
// test that writes a field which they lack fails.
func Install(t testing.TB, server *testenv.Cluster, kinds ...CRD) {
	t.Helper()
	server.RejectUnknownFields()
	var manifests [][]byte
	for _, crd := range kinds {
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
func InstallForTest(t *testing.T, server *testenv.Cluster, kinds ...CRD) {
	t.Helper()
	manifests := make([][]byte, len(kinds))
	for i, crd := range kinds {
		manifests[i] = crd.manifest(t)
	}
	Must(t, server.InstallCRDs(t.Context(), manifests...))
	definitions := server.Resource(t, "CustomResourceDefinition", "")
	t.Cleanup(func() {
		var groups []string
		for _, manifest := range manifests {
			var crd crds.Definition
			Must(t, json.Unmarshal(manifest, &crd))
			groups = append(groups, crd.Spec.Group)
			Must(t, definitions.Delete(context.WithoutCancel(t.Context()), crd.Name, metav1.DeleteOptions{}))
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

func (c CRD) manifest(t testing.TB) []byte {
	t.Helper()
	manifests, err := crds.Manifests(c.APIVersion, c.Kind)
	Must(t, err)
	var outline, upstream crds.Definition
	Must(t, json.Unmarshal(manifests[0], &outline))
	name := outline.Spec.Group + "_" + outline.Spec.Names.Plural + ".yaml"
	text, err := os.ReadFile(filepath.Join(testenv.Root(), "..", "shared", "reference", c.Upstream, name))
	if c.Upstream == "" || err != nil {
		return manifests[0]
	}
	Must(t, yaml.Unmarshal(text, &upstream))
	// Without a conversion webhook, a write through any other version loses fields.
	upstream.Spec.Versions = slices.DeleteFunc(upstream.Spec.Versions, func(v apiextensionsv1.CustomResourceDefinitionVersion) bool {
		return v.Name != outline.Spec.Versions[0].Name
	})
	upstream.Spec.Versions[0].Storage, upstream.Spec.Conversion = true, nil
	manifest, err := json.Marshal(upstream)
	Must(t, err)
	return manifest
}

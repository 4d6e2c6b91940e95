package kinds

import (
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/testenv"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/schema"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// Ownership is recorded by the server's idea of keys and atoms, so ours must be the same.
func TestStructureIsTheServers(t *testing.T) {
	server := testenv.Server(t, "schema")
	version, err := server.Typed.Discovery().ServerVersion()
	if err != nil {
		t.Fatal(err)
	}
	if version.Minor < "34" {
		t.Skipf("older servers publish fewer markers: %v", version)
	}
	seen := sets.New[[2]*schema.Node]()
	for _, apiVersion := range []string{
		"v1", "apps/v1", "batch/v1", "autoscaling/v2", "policy/v1", "networking.k8s.io/v1", "node.k8s.io/v1",
		"rbac.authorization.k8s.io/v1", "storage.k8s.io/v1", "admissionregistration.k8s.io/v1",
	} {
		prefix := "/openapi/v3/api/"
		if strings.Contains(apiVersion, "/") {
			prefix = "/openapi/v3/apis/"
		}
		data, err := server.Typed.Discovery().RESTClient().Get().AbsPath(prefix + apiVersion).DoRaw(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		document, err := schema.ParseDocument(data)
		if err != nil {
			t.Fatal(err)
		}
		for gvk := range scheme.Scheme.AllKnownTypes() {
			if ours := Schema(apiVersion, gvk.Kind); gvk.GroupVersion().String() == apiVersion && ours.Field("metadata").Field("labels") != nil {
				wantSameStructure(t, gvk.Kind, ours, document.Kind(apiVersion, gvk.Kind), seen)
			}
		}
	}
	if len(seen) < 300 {
		t.Errorf("only %d nodes were compared", len(seen))
	}
}

func wantSameStructure(t *testing.T, path string, ours, theirs *schema.Node, seen sets.Set[[2]*schema.Node]) {
	// A field can override the markers of its type.
	pair := [2]*schema.Node{ours, theirs}
	if ours == nil || theirs == nil || seen.Has(pair) {
		return
	}
	seen.Insert(pair)
	if !slices.Equal(ours.Keys(), theirs.Keys()) || ours.IsSet() != theirs.IsSet() || ours.IsAtomic() != theirs.IsAtomic() {
		t.Errorf("%s: keys %v, set %t, atomic %t; the server has %v, %t, %t", path, ours.Keys(), ours.IsSet(), ours.IsAtomic(), theirs.Keys(), theirs.IsSet(), theirs.IsAtomic())
	}
	for name := range ours.FieldNames() {
		// The server merges a claimRef field by field. We do not: a new claim's name
		// beside the old one's UID would release the volume.
		if name != "status" && name != "claimRef" {
			wantSameStructure(t, path+"."+name, ours.Field(name), theirs.Field(name), seen)
		}
	}
	// Nobody owns a part of an item of a list that changes whole.
	if len(ours.Keys()) > 0 {
		wantSameStructure(t, path+"[*]", ours.Item(), theirs.Item(), seen)
	}
}

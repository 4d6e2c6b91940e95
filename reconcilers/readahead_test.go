package reconcilers_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/testenv"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers"
)

func TestWhatIsReadAheadServesOneCheck(t *testing.T) {
	const definition = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  labels: {tier: web}
  name: gizmos.example.com
spec:
  group: example.com
  scope: Cluster
  names: {kind: Gizmo, plural: gizmos}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
`
	server := testenv.Server(t, "main")
	server.Create(t, "kubectl", definition)
	proxy := testenv.NewProxy(t, server.Config())
	reads := func() int {
		return len(slices.DeleteFunc(proxy.Requests(), func(r testenv.Request) bool { return !strings.HasSuffix(r.Path, "/gizmos.example.com") }))
	}
	fleet := open(t, definition, reconcilers.Options{ReadAhead: true}, at(proxy.Config()))
	testenv.Eventually(t, func() error {
		if reads() == 0 {
			return errors.New("nothing is read before the check")
		}
		return nil
	})
	if summary := fleet.Check(t.Context(), nil).Summary; summary.InSync != 1 || reads() != 1 {
		t.Errorf("got %+v from %d reads", summary, reads())
	}

	server.Patch(t, "kubectl-edit", testenv.Ref{Kind: "CustomResourceDefinition", Name: "gizmos.example.com"}, `{metadata: {labels: {tier: edited}}}`)
	if summary := fleet.Check(t.Context(), nil).Summary; summary.Drifted != 1 {
		t.Errorf("a later check gives %+v", summary)
	}
}

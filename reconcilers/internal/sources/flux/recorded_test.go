package flux_test

import (
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"testing"
	"time"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/testenv"
	ft "github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/fleet/fleettest"
)

const addPrivileged = `[{op: add, path: /spec/template/spec/containers/0/securityContext, value: {privileged: true}}]`

// TestRecordedScenarios runs on objects as the real controllers left them.
func TestRecordedScenarios(t *testing.T) {
	reference := testenv.Shared(t, "reference/flux")
	server := testenv.Server(t, "recorded")
	server.LoadCRDs(t, filepath.Join(reference, "crds"))
	for _, dir := range testenv.Glob(t, filepath.Join(reference, "cases", "*")) {
		t.Run(filepath.Base(dir), func(t *testing.T) {
			ft.LoadRecording(t, server, filepath.Join(dir, "flux.yaml"))
			ft.LoadRecording(t, server, filepath.Join(dir, "objects.yaml"))
			artifacts := httptest.NewServer(http.FileServer(http.Dir(filepath.Join(dir, "artifacts"))))
			defer artifacts.Close()
			b := ft.New(t, server, server)
			b.Options.From, b.Options.Flux.Artifacts = []string{"flux"}, artifacts.URL
			b.Options.Now = func() time.Time { return time.Date(2027, 1, 2, 7, 30, 0, 0, time.UTC) }

			wanted := testenv.Objects(t, testenv.ReadFile(t, filepath.Join(dir, "wanted.yaml")))
			var workload testenv.Ref
			var audited []string
			movedOn := len(testenv.Glob(t, filepath.Join(dir, "repo*"))) > 1
			for _, object := range wanted {
				if object.GetKind() == "Deployment" {
					workload = testenv.Ref{Kind: "Deployment", Namespace: object.GetNamespace(), Name: object.GetName()}
				}
				if movedOn {
					audited = append(audited, object.GetKind()+" "+object.GetName()+": InSync, audited")
				}
			}
			r := b.Check()
			ft.Equal(t, "errors", nil, ft.Errors(r))
			ft.Equal(t, "verdicts", ft.Sorted(audited), ft.Verdicts(r))
			ft.Equal(t, "objects", len(wanted), r.Summary.InSync)

			before := server.Get(t, workload)
			server.Patch(t, "Mozilla", workload, addPrivileged)
			ft.Equal(t, "drift", []string{"Deployment " + workload.Name}, ft.Drift(b.Check()))
			if movedOn {
				ft.Equal(t, "warnings", []string{"DriftNotCorrected", "OnlyAudited"}, ft.Warnings(r))
				b.Repair()
				ft.Equal(t, "writes", nil, b.Writes())
				return
			}
			ft.Equal(t, "warnings", nil, ft.Warnings(r))
			b.Settle()
			ft.ExpectNoTrace(t, before, server.Get(t, workload))
		})
	}
}

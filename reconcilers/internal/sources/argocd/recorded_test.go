package argocd_test

import (
	"path/filepath"
	"testing"
	"time"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/testenv"
	ft "github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/fleet/fleettest"
)

// TestRecordedScenarios runs on objects as the real controller left them.
func TestRecordedScenarios(t *testing.T) {
	reference := testenv.Shared(t, "reference/argocd")
	server := testenv.Server(t, "recorded")
	server.LoadCRDs(t, filepath.Join(reference, "crds"))
	for name, want := range map[string]struct {
		verdicts, warnings []string
		// harmless are edits under ignore rules, by their object.
		harmless map[testenv.Ref]string
		workload testenv.Ref
		// edited is the workload's verdict after a console has added a variable.
		edited string
	}{
		"01-client-side": {workload: testenv.Ref{Namespace: "store", Name: "web"}, edited: "Modified"},
		"02-server-side-apply": {
			verdicts: []string{
				"ConfigMap replaced: InSync, audited", "ConfigMap settings: InSync, audited", "Deployment api: InSync, audited",
				"Secret token: InSync, audited", "Service api: InSync, audited",
			},
			warnings: []string{"DriftNotCorrected", "OnlyAudited"}, workload: testenv.Ref{Namespace: "ledger", Name: "api"}, edited: "Edited, audited",
		},
		"03-label-ignore-hook": {
			harmless: map[testenv.Ref]string{
				{Kind: "ConfigMap", Namespace: "forum", Name: "settings"}:    "{data: {updated: today}}",
				{Kind: "ConfigMap", Namespace: "forum", Name: "before-sync"}: "{data: {step: done}}",
				{Kind: "Deployment", Namespace: "forum", Name: "forum"}: `[{op: replace, path: /spec/replicas, value: 5},
  {op: replace, path: /spec/template/spec/containers/0/env/1/value, value: sale}]`,
			},
			warnings: []string{"DriftNotCorrected"}, workload: testenv.Ref{Namespace: "forum", Name: "forum"}, edited: "Modified, held as refused",
		},
		"04-git-moved-on": {
			verdicts: []string{"ConfigMap new: Missing, audited"}, warnings: []string{"DriftNotCorrected", "SyncPending"},
			workload: testenv.Ref{Namespace: "wiki", Name: "wiki"}, edited: "Modified, held as refused",
		},
	} {
		t.Run(name, func(t *testing.T) {
			ft.LoadRecording(t, server, filepath.Join(reference, "cases", name, "argocd.yaml"))
			ft.LoadRecording(t, server, filepath.Join(reference, "cases", name, "objects.yaml"))
			b := ft.New(t, server, server)
			b.Options.From = []string{"argocd"}
			b.Options.Now = func() time.Time { return time.Date(2027, 1, 2, 7, 30, 0, 0, time.UTC) }
			for ref, patch := range want.harmless {
				server.Patch(t, "Mozilla", ref, patch)
			}
			r := b.Repair()
			ft.Equal(t, "errors and writes", nil, append(ft.Errors(r), b.Writes()...))
			ft.Equal(t, "verdicts", want.verdicts, ft.Verdicts(r))
			ft.Equal(t, "warnings", want.warnings, ft.Warnings(r))

			want.workload.Kind = "Deployment"
			before := server.Get(t, want.workload)
			server.Patch(t, "Mozilla", want.workload, addDebug)
			r = b.Check()
			ft.Includes(t, ft.Verdicts(r), "Deployment "+want.workload.Name+": "+want.edited)
			ft.Includes(t, ft.Outlooks(r), "env[name=DEBUG]: unnoticed")
			if want.edited == "Modified" {
				b.Settle()
				ft.ExpectNoTrace(t, before, server.Get(t, want.workload))
			}
		})
	}
}

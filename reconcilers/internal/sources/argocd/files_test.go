package argocd_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers"
	ft "github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/fleet/fleettest"
)

func TestFilesObeyAPauseOnTheHub(t *testing.T) {
	b := newBed(t, "destination")
	b.register()
	b.destination = "name: edge"
	b.sync(false, settings)
	b.console("ConfigMap", "settings", "{data: {level: debug}}")
	file := filepath.Join(t.TempDir(), "settings.yaml")
	ft.Must(t, os.WriteFile(file, []byte(settings), 0o600))
	b.Options.From, b.Options.Manifests = nil, &reconcilers.Manifests{Files: []string{file}, Namespace: b.target}
	b.Options.Systems, b.Options.All, b.Options.Allow = []string{"argocd"}, true, []string{"other-deployer"}
	b.UseRolesIn(b.Namespace, "providers", "usercluster-argocd")

	b.Patch("Application", "shop", "{metadata: {annotations: {argocd.argoproj.io/skip-reconcile: 'true'}}}")
	ft.Equal(t, "verdicts while it is paused", []string{"ConfigMap settings: Modified, held as paused"}, ft.Verdicts(b.Check()))
	b.Patch("Application", "shop", "{metadata: {annotations: null}}")
	ft.Equal(t, "drift after a repair", nil, ft.Drift(b.Repair()))
}

package listing_test

import (
	"context"
	"encoding/json"
	"net/http"
	"path"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/testenv"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers"
	ft "github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/fleet/fleettest"
)

// A garden stands in for the two subresources that only Gardener's own server has.
type garden struct {
	// target is what the next kubeconfig leads through.
	target   atomic.Pointer[testenv.Proxy]
	lifetime time.Duration
	// viewer refuses the admin kubeconfig.
	viewer atomic.Bool
}

func (g *garden) issue(ctx context.Context, w http.ResponseWriter, r testenv.Request) bool {
	kind := map[string]string{"adminkubeconfig": "AdminKubeconfigRequest", "viewerkubeconfig": "ViewerKubeconfigRequest"}[path.Base(r.Path)]
	var request struct {
		APIVersion, Kind string
		Spec             struct{ ExpirationSeconds int }
	}
	switch {
	case kind == "":
		return false
	case json.Unmarshal(r.Body, &request) != nil || request.Kind != kind || request.Spec.ExpirationSeconds != 3600 ||
		request.APIVersion != "authentication.gardener.cloud/v1alpha1" || r.Method != http.MethodPost:
		return testenv.Refuse(http.StatusBadRequest)(ctx, w, r)
	case g.viewer.Load() && kind == "AdminKubeconfigRequest":
		return testenv.Refuse(http.StatusForbidden)(ctx, w, r)
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(http.StatusCreated)
	status := map[string]any{"kubeconfig": g.target.Load().Kubeconfig(), "expirationTimestamp": time.Now().Add(g.lifetime).Format(time.RFC3339)}
	return json.NewEncoder(w).Encode(map[string]any{"apiVersion": request.APIVersion, "kind": kind, "status": status}) == nil
}

func (b *bed) addShoot(lifetime time.Duration) *garden {
	b.Load(`
apiVersion: core.gardener.cloud/v1beta1
kind: Shoot
metadata: {name: demo}
spec: {kubernetes: {version: 1.34.0}}
status: {lastOperation: {type: Reconcile, state: Failed}, conditions: [{type: APIServerAvailable, status: "True"}]}`)
	g := &garden{lifetime: lifetime}
	g.target.Store(b.ToUser)
	b.ToManagement.Intercept(g.issue)
	return g
}

// issued lists the requests for kubeconfigs, and forgets them.
func (b *bed) issued() (kinds []string) {
	for _, request := range b.ToManagement.Writes() {
		kinds = append(kinds, strings.TrimSuffix(path.Base(request.Path), "kubeconfig"))
	}
	b.ToManagement.Reset()
	return kinds
}

func TestGardener(t *testing.T) {
	b := newBed(t, "gardener")
	b.UseRoles("providers", "usercluster-gardener")
	b.addShoot(time.Hour)
	b.Open()
	ft.Equal(t, "kubeconfigs for a listing", nil, b.issued())
	b.expect("1.34.0 Available", "")
	ft.Equal(t, "kubeconfigs for a check", []string{"admin"}, b.issued())
	b.Patch(shoot, "demo", "status: {conditions: null, lastOperation: {type: Create, state: Succeeded}}", "status")
	b.expect("1.34.0 Unavailable", "")
	b.issued()

	b.Patch(shoot, "demo", `metadata: {annotations: {shoot.gardener.cloud/ignore: "true"}}`)
	b.expect("1.34.0 Paused", "annotation")
	b.Patch(shoot, "demo", "{metadata: {annotations: null}, spec: {hibernation: {enabled: true}}}")
	b.expect("1.34.0 Hibernating", "hibernating")
	b.Patch(shoot, "demo", "spec: {hibernation: {enabled: false}}")
	b.Patch(shoot, "demo", "status: {hibernated: true}", "status")
	b.expect("1.34.0 Hibernating", "hibernating")
	for _, operation := range []string{"{state: Processing}", "null"} {
		b.Patch(shoot, "demo", "status: {hibernated: false, lastOperation: "+operation+"}", "status")
		b.expect("1.34.0 Provisioning", "provisioning")
	}
	b.expectDeleting(shoot, "1.34.0")
	ft.Equal(t, "kubeconfigs for skipped clusters", nil, b.issued())
}

func TestAProjectsViewerChecksButDoesNotRepair(t *testing.T) {
	b := newBed(t, "gardener")
	b.UseRolesIn(b.Namespace, "providers", "usercluster-gardener")
	b.addShoot(time.Hour).viewer.Store(true)
	ft.Mentions(t, ft.Errors(b.Check()), "set the context's namespace")

	fleet, err := reconcilers.Open(t.Context(), []reconcilers.Context{{Config: b.ToManagement.Config(), Namespace: "web", Project: b.Namespace}}, b.Options)
	ft.Must(t, err)
	defer fleet.Close()
	r := fleet.Check(t.Context(), nil)
	ft.Mentions(t, []string{r.Warnings[0].Message}, "only the Shoots of namespace "+b.Namespace)
	ft.Equal(t, "drift", []string{"ConfigMap settings"}, ft.Drift(r))
	ft.Equal(t, "kubeconfigs for a check", []string{"admin", "viewer"}, b.issued())

	ft.Mentions(t, ft.Errors(fleet.Repair(t.Context(), reconcilers.RepairOptions{})), "asking for the kubeconfig of Shoot")
	ft.Equal(t, "kubeconfigs for a repair", []string{"admin"}, b.issued())
	ft.Equal(t, "writes", nil, b.Writes())

	b.ToManagement.Intercept(testenv.Refuse(http.StatusUnprocessableEntity).When(testenv.Request.Write))
	ft.Mentions(t, ft.Errors(fleet.Check(t.Context(), nil)), "asking for the kubeconfig of Shoot")
}

func TestAShootsKubeconfigIsKeptUntilItIsRejected(t *testing.T) {
	b := newBed(t, "gardener")
	g := b.addShoot(time.Hour)
	b.Watch()
	b.User.Delete(t, b.settings)
	b.awaitSettings()
	ft.Equal(t, "kubeconfigs for several passes", []string{"admin"}, b.issued())

	g.target.Store(testenv.NewProxy(t, b.User.Config()))
	b.ToUser.Intercept(testenv.Refuse(http.StatusUnauthorized))
	b.User.Delete(t, b.settings)
	b.awaitSettings()
}

func TestAShootsKubeconfigIsRenewedUnasked(t *testing.T) {
	b := newBed(t, "gardener")
	g := b.addShoot(3 * time.Second)
	b.Watch()
	renewed := testenv.NewProxy(t, b.User.Config())
	g.target.Store(renewed)
	b.Await("a watch with a new kubeconfig", func() bool { return slices.ContainsFunc(renewed.Requests(), testenv.Request.Watch) })
	b.User.Delete(t, b.settings)
	b.awaitSettings()
}

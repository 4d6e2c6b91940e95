package listing_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/testenv"

	ft "github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/fleet/fleettest"
)

func (b *bed) addHostedCluster() {
	b.addKubeconfig("demo-admin", "kubeconfig", b.ToUser)
	b.Load(`
apiVersion: hypershift.openshift.io/v1beta1
kind: HostedCluster
metadata: {name: demo, labels: {env: prod}}
spec: {infraID: demo-x1}
status: {kubeconfig: {name: demo-admin}, version: {desired: {version: 4.20.1}}}`)
}

func (b *bed) addControlPlane() {
	b.addKubeconfig("demo-admin", "admin.conf", b.ToUser)
	b.Load(`
apiVersion: kamaji.clastix.io/v1alpha1
kind: TenantControlPlane
metadata: {name: demo, annotations: {kamaji.clastix.io/kubeconfig-secret-key: admin.svc}}
spec: {kubernetes: {version: v1.34.1}}
status: {kubeconfig: {admin: {secretName: demo-admin}}, kubernetesResources: {version: {status: Ready}}}`)
}

func TestHyperShift(t *testing.T) {
	b := newBed(t, "hypershift")
	b.UseRoles("providers", "usercluster-hypershift")
	b.addHostedCluster()
	b.Options.Selector = "env=prod,usercluster.dev/system=hypershift"
	ft.Equal(t, "the name", b.Namespace+"/demo", b.expect("4.20.1 Unavailable", "").Clusters[0].Name)
	b.Patch(hostedCluster, "demo", `status: {conditions: [{type: Available, status: "True"}], version: {history: [
  {state: Partial, version: 4.20.1}, {state: Completed, version: 4.20.0}, {state: Completed, version: 4.19.0}]}}`, "status")
	b.expect("4.20.0 Available", "")
	for until, skip := range map[string]string{"true": "pausedUntil", "2999-01-01T00:00:00Z": "until 2999", "false": "", "2001-01-01T00:00:00Z": "", "soon": ""} {
		b.Patch(hostedCluster, "demo", fmt.Sprintf("spec: {pausedUntil: %q}", until))
		b.expect(map[bool]string{true: "4.20.0 Available", false: "4.20.0 Paused"}[skip == ""], skip)
	}
	b.Patch(hostedCluster, "demo", "spec: {pausedUntil: null}")
	b.Patch(hostedCluster, "demo", "status: {kubeconfig: null}", "status")
	b.expect("4.20.0 Provisioning", "provisioning")
	b.expectDeleting(hostedCluster, "4.20.0")
}

func TestAPauseThatRunsOutIsFollowed(t *testing.T) {
	b := newBed(t, "hypershift")
	b.addHostedCluster()
	end := time.Now().Add(3 * time.Second).Truncate(time.Second)
	b.Patch(hostedCluster, "demo", fmt.Sprintf("spec: {pausedUntil: %q}", end.Format(time.RFC3339)))
	b.Watch()
	b.awaitSettings()
	if created := b.User.Get(t, b.settings).GetCreationTimestamp(); created.Time.Before(end) {
		t.Errorf("written at %s, though paused until %s", created, end)
	}
}

func TestKamaji(t *testing.T) {
	b := newBed(t, "kamaji")
	b.UseRoles("providers", "usercluster-kamaji")
	b.addControlPlane()
	b.expect("v1.34.1 Ready", "")
	set := func(state string) {
		b.Patch(controlPlane, "demo", "status: {kubernetesResources: {version: {version: v1.34.0, status: "+state+"}}}", "status")
	}
	for state, skip := range map[string]string{
		"Provisioning": "provisioning", "Sleeping": "hibernating", "Upgrading": "", "CertificateAuthorityRotating": "", "NotReady": "", "Unknown": "",
	} {
		set(state)
		b.expect("v1.34.0 "+state, skip)
	}
	for _, state := range []string{"WriteLimited", "Migrating"} {
		set(state)
		b.expect("v1.34.0 "+state, "")
		ft.Mentions(t, []string{b.Repair().Clusters[0].Objects[0].Message}, "refuses writes while it is "+state)
		ft.Equal(t, "writes", nil, b.Writes())
	}
	set("null")
	b.expect("v1.34.0 Provisioning", "provisioning")
	set("Ready")
	b.Patch(controlPlane, "demo", `metadata: {annotations: {kamaji.clastix.io/paused: "false"}}`)
	b.expect("v1.34.0 Paused", "annotation")
	b.Options.IncludePaused = true
	b.Settle()
	b.Patch(controlPlane, "demo", "status: {kubeconfig: null}", "status")
	b.expect("v1.34.0 Paused", "provisioning")
	b.expectDeleting(controlPlane, "v1.34.0")
}

func TestAKubeconfigThatRunsAProgramFailsItsClusterAlone(t *testing.T) {
	b := newBed(t, "kamaji", "hypershift")
	b.addControlPlane()
	b.Load(`
{apiVersion: v1, kind: Secret, metadata: {name: bad}, stringData: {kubeconfig: "{users: [{name: u, user: {exec: {command: 'true'}}}]}"}}
---
{apiVersion: hypershift.openshift.io/v1beta1, kind: HostedCluster, metadata: {name: bad}, status: {kubeconfig: {name: bad}}}`)
	ft.Mentions(t, ft.Errors(b.Repair()), "has an exec plugin")
	ft.Equal(t, "writes", []string{"PATCH configmaps/settings"}, b.Writes())
}

func TestAClusterWithoutBuiltInReconcilersIsNotCalledInSync(t *testing.T) {
	b := newBed(t, "kamaji")
	b.addControlPlane()
	b.Options.Manifests = nil
	ft.Mentions(t, ft.Skips(b.Check()), "with -f, -k or --from")
}

// addCluster adds Cluster API's listing, and returns what its kubeconfig leads through.
func (b *bed) addCluster(metadata, spec string) *testenv.Proxy {
	to := testenv.NewProxy(b.T, b.User.Config())
	b.addKubeconfig("demo-kubeconfig", "value", to)
	b.Load(`{apiVersion: cluster.x-k8s.io/v1beta2, kind: Cluster, metadata: {name: demo, ` + metadata + `}, spec: {` + spec + `},
  status: {initialization: {controlPlaneInitialized: true}}}`)
	return to
}

func TestTheClusterThatHyperShiftMakesIsSkipped(t *testing.T) {
	b := newBed(t)
	b.addHostedCluster()
	inside := b.addCluster("annotations: {hypershift.openshift.io/cluster: "+b.Namespace+"/demo}", "paused: false")
	b.expect("Provisioned", "cannot be reached from outside")
	stdout, _ := b.Run("diff")
	ft.Mentions(t, []string{stdout}, "cannot be reached from outside")

	b.Options.Systems = []string{"capi", "hypershift"}
	b.Patch(capiCluster, "demo", "spec: {paused: true}")
	b.Repair()
	ft.Equal(t, "writes while the Cluster is paused", nil, b.Writes())
	b.Patch(capiCluster, "demo", "spec: {paused: false}")
	ft.Equal(t, "errors", nil, ft.Errors(b.Repair()))
	ft.Equal(t, "writes", []string{"PATCH configmaps/settings"}, b.Writes())
	ft.Equal(t, "requests with the Cluster's kubeconfig", 0, len(inside.Requests()))
}

func TestKamajiAndClusterAPIShareACluster(t *testing.T) {
	b := newBed(t, "capi", "kamaji")
	b.addControlPlane()
	viaCAPI := b.addCluster("", "controlPlaneRef: {kind: KamajiControlPlane, name: demo}")
	writes := func() [2]int {
		viaCAPI.Reset()
		ft.Equal(t, "errors", nil, ft.Errors(b.Repair()))
		if b.User.Get(t, b.settings) != nil {
			b.User.Delete(t, b.settings)
		}
		return [2]int{len(b.ToUser.Writes()), len(viaCAPI.Writes())}
	}
	ft.Equal(t, "writes by Kamaji's and Cluster API's credentials", [2]int{1, 0}, writes())
	b.Patch(capiCluster, "demo", "spec: {paused: true}")
	ft.Equal(t, "with the Cluster paused", [2]int{0, 0}, writes())
	b.Patch(capiCluster, "demo", "spec: {paused: false}")

	b.Options.All, b.Options.Names = false, []string{"capi:" + b.Namespace + "/demo"}
	ft.Equal(t, "with only the Cluster selected", [2]int{0, 1}, writes())
	b.Patch(controlPlane, "demo", `metadata: {annotations: {kamaji.clastix.io/paused: ""}}`)
	ft.Equal(t, "with the control plane paused", [2]int{0, 0}, writes())
	b.Patch(controlPlane, "demo", "metadata: {annotations: null}")

	// A control plane that is hosted elsewhere has another name.
	b.Options.All, b.Options.Names = true, nil
	b.Patch(capiCluster, "demo", "spec: {controlPlaneRef: {name: other}}")
	ft.Equal(t, "without a link by name", [2]int{1, 0}, writes())
}

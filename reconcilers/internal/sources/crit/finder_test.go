package crit_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/testenv"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers"
	ft "github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/fleet/fleettest"
)

// useManifest selects a ConfigMap for the workload cluster, and returns its name.
func (b *bed) useManifest(clusters ...string) testenv.Ref {
	ref := testenv.Ref{Kind: "ConfigMap", Namespace: b.User.Namespace(b.T), Name: "settings"}
	manifest := fmt.Sprintf("apiVersion: v1\nkind: ConfigMap\nmetadata: {name: %s, namespace: %s}", ref.Name, ref.Namespace)
	b.Options.Names, b.Options.Manifests = clusters, &reconcilers.Manifests{Files: []string{"-"}, Stdin: strings.NewReader(manifest)}
	return ref
}

func TestManifestsReachAClusterOnceItIsUp(t *testing.T) {
	for version := range apis {
		t.Run(version, func(t *testing.T) {
			t.Parallel()
			b := newCluster(t, version)
			b.addControlPlane("cp-0", "cp-1")
			b.Patch("Machine", "cp-0", "spec: {version: v1.18.10}")
			expect := func(phase, skip string) {
				t.Helper()
				ref := b.useManifest("demo")
				r := b.Repair()
				info := r.Clusters[0]
				ft.Equal(t, "the cluster", b.Namespace+"/demo capi v1.18.5 "+phase, fmt.Sprint(info.Name, " ", info.System, " ", info.Version, " ", info.Phase))
				ft.Equal(t, "errors", nil, ft.Errors(r))
				ft.Equal(t, "whether the manifest arrives", skip == "", b.User.Get(t, ref) != nil)
				if skip != "" {
					ft.Mentions(t, ft.Skips(r), skip)
				}
			}
			expect("Provisioning", "not initialized")
			b.initialize()
			expect("Provisioned", "demo-kubeconfig does not exist")
			b.addKubeconfig()
			expect("Provisioned", "")
			b.Patch(clusterKind, "demo", "spec: {paused: true}")
			expect("Paused", "spec.paused")
			b.Patch(clusterKind, "demo", `{spec: {paused: false}, metadata: {annotations: {cluster.x-k8s.io/paused: "false"}}}`)
			expect("Paused", "annotation")
			b.Patch(clusterKind, "demo", "metadata: {annotations: null, finalizers: [example.com/keep]}")
			b.delete(clusterKind, "demo")
			expect("Deleting", "being deleted")
		})
	}
}

const otherSystems = `
{apiVersion: kubermatic.k8c.io/v1, kind: KubermaticConfiguration, metadata: {name: kubermatic}}
---
{apiVersion: kubermatic.k8c.io/v1, kind: Seed, metadata: {name: europe}, spec: {kubeconfig: {name: seed}}}
---
{apiVersion: v1, kind: Secret, metadata: {name: seed}, stringData: {kubeconfig: %q}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: kubermatic-seed-controller-manager}
spec:
  selector: {matchLabels: {app: kkp}}
  template:
    metadata: {labels: {app: kkp}}
    spec: {containers: [{name: controller-manager, image: kubermatic, args: [-seed-name=europe]}]}
---
{apiVersion: kubermatic.k8c.io/v1, kind: Cluster, metadata: {name: abc}, spec: {humanReadableName: demo}}
---
{apiVersion: v1, kind: Secret, metadata: {name: admin}, stringData: {kubeconfig: %q}}
---
apiVersion: hive.openshift.io/v1
kind: ClusterDeployment
metadata: {name: demo}
spec:
  clusterName: demo
  baseDomain: example.com
  platform: {none: {}}
  installed: true
  clusterMetadata: {clusterID: a, infraID: b, adminKubeconfigSecretRef: {name: admin}}
`

func TestThreeSystemsOnOneServer(t *testing.T) {
	b := runningCluster(t, "v1beta2")
	// The other tests' roles do not cover these.
	ft.InstallForTest(t, b.Management,
		ft.CRD{APIVersion: "hive.openshift.io/v1", Kind: "ClusterDeployment"},
		ft.CRD{APIVersion: "kubermatic.k8c.io/v1", Kind: "KubermaticConfiguration"},
		ft.CRD{APIVersion: "kubermatic.k8c.io/v1", Kind: "Seed"},
		ft.CRD{APIVersion: "kubermatic.k8c.io/v1", Kind: "Cluster"})
	toHive := testenv.NewProxy(t, b.User.Config())
	b.Load(fmt.Sprintf(otherSystems, b.ToManagement.Kubeconfig(), toHive.Kubeconfig()))

	capi, hive := "capi:"+b.Namespace+"/demo", "hive:"+b.Namespace+"/demo"
	listed, _ := b.Run("clusters", "-o", "name")
	ft.Equal(t, "clusters", []string{"abc", capi, hive}, strings.Fields(listed))
	_, complaint := b.Run("diff", "demo")
	for _, text := range []string{"ambiguous", "abc (kkp)", capi, hive} {
		ft.Mentions(t, []string{complaint}, text)
	}

	for name, proxy := range map[string]*testenv.Proxy{hive: toHive, capi: b.ToUser} {
		toHive.Reset()
		ref := b.useManifest(name)
		ft.Equal(t, "errors", nil, ft.Errors(b.Repair()))
		ft.Equal(t, "writes through the kubeconfig of "+name, 1, len(proxy.Writes()))
		ft.Equal(t, "whether the manifest arrives", true, b.User.Get(t, ref) != nil)
	}
}

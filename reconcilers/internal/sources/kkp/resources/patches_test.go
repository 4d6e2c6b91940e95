package resources_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/testenv"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/providers/kkp/api"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/kkp/controller"
)

// everyFeature is a cluster on which each difference between releases shows.
const everyFeature = `
apiVersion: kubermatic.k8c.io/v1
kind: Cluster
metadata: {name: own, labels: {project-id: shop}}
spec:
  exposeStrategy: Tunneling
  cloud: {dc: dc1, providerName: kubevirt, kubevirt: {}}
  clusterNetwork: {konnectivityEnabled: true, services: {cidrBlocks: [10.240.16.0/20]}}
  kubelb: {enabled: true, enableGatewayAPI: true}
status:
  namespaceName: cluster-own
  versions: {controlPlane: 1.29.9}
  extendedHealth: {cloudProviderInfrastructure: HealthStatusUp}
---
{kind: Seed, metadata: {name: north, namespace: kubermatic}, spec: {datacenters: {dc1: {spec: {kubevirt: {}}}}}}
---
{kind: Secret, metadata: {name: internal-admin-kubeconfig, namespace: cluster-own}}
---
{kind: Secret, metadata: {name: cloud-credentials, namespace: cluster-own}}
---
{kind: Secret, metadata: {name: cloud-controller-manager-infra-kubeconfig, namespace: cluster-own}}
---
{kind: Node, metadata: {name: worker}, status: {nodeInfo: {osImage: Flatcar Container Linux}}}
`

// wantedUnder returns the JSON of each object that a release wants, on the seed
// and in the user cluster, without the release's own tag. edits are pairs of
// texts to replace in the Cluster.
func wantedUnder(t *testing.T, release api.Release, edits ...string) (wanted map[string]string, warnings []string) {
	t.Helper()
	documents := strings.ReplaceAll(ownInstallation(t), api.V2_31.String(), release.String()) +
		ownController(t, release.String(), tunnel, "-node-local-dns-cache", "-opa-integration", "-user-cluster-monitoring", "-user-cluster-logging")
	inCluster, read := inMemory(t, overlay(testenv.Objects(t, documents), testenv.Objects(t, strings.NewReplacer(edits...).Replace(everyFeature))))
	wanted = map[string]string{}
	for _, reconciler := range []plan.Reconciler{controller.Reconciler{Target: inCluster.Target}, inCluster} {
		plans, err := reconciler.Plans(t.Context(), nil, read)
		must(t, err)
		for _, warning := range plans[0].Warnings {
			warnings = append(warnings, warning.ID)
		}
		if len(plans[0].DeferTo) > 0 || plans[0].Hold.Holds() {
			t.Errorf("%s is not compared exactly by %s", release, reconciler.Name())
		}
		for _, stage := range stagesOf(plans) {
			for _, o := range slices.DeleteFunc(stage.Objects, func(o plan.Object) bool { return o.Intent == plan.Absent }) {
				body, err := o.Want(nil, plan.Minter{})
				must(t, err)
				encoded, err := json.Marshal([]any{body, o.Whole})
				must(t, err)
				wanted[o.String()] = strings.ReplaceAll(string(encoded), ":"+release.String()+`"`, `"`)
			}
		}
	}
	return wanted, slices.DeleteFunc(warnings, func(id string) bool { return id == "ControllerDown" })
}

func differing(before, after map[string]string) []string {
	both := maps.Clone(before)
	maps.Copy(both, after)
	maps.DeleteFunc(both, func(name, _ string) bool { return before[name] == after[name] })
	return slices.Collect(maps.Keys(both))
}

func TestWhatEachPatchChanges(t *testing.T) {
	const (
		seedRole     = "ClusterRole kubermatic:usercluster-controller-manager"
		applications = "CustomResourceDefinition applicationinstallations.apps.kubermatic.k8c.io"
		konnectivity = "Deployment kube-system/konnectivity-agent"
		localDNS     = "DaemonSet kube-system/node-local-dns"
		scraper      = "Deployment kubernetes-dashboard/dashboard-metrics-scraper"
		logging      = "DaemonSet mla-system/mla-logging-agent"
	)
	changes := map[string][]string{
		"v2.28.2": {viewersRole},
		"v2.28.4": {"ClusterRoleBinding cloud-controller-manager"},
		"v2.29.0": {applications, konnectivity, localDNS},
		"v2.29.2": {controllerRef},
		"v2.29.3": {
			"Namespace cloud-init-settings", "Namespace default", "Namespace gatekeeper-system", "Namespace kube-node-lease", "Namespace kube-public",
			"Namespace kube-system", "Namespace kubernetes-dashboard", "Namespace mla-system",
			"ServiceAccount default/default", "ServiceAccount kube-node-lease/default", "ServiceAccount kube-public/default",
		},
		"v2.29.5": {envoyPods},
		"v2.30.0": {
			applications, konnectivity, envoyConfig, envoyPods, scraper, logging,
			"ServiceAccount kube-system/external-admin-user", "ClusterRoleBinding external-admin-user",
			"ClusterRole external-prometheus", "ClusterRole system:kubermatic-kube-state-metrics",
			"ClusterRole system:mla:mla-logging-agent", "ClusterRole system:mla:mla-monitoring-agent",
			"Role default/machine-controller", "Role default/operating-system-manager",
		},
		"v2.30.4": {
			controllerRef, coreDNS, konnectivity, localDNS, envoyPods, scraper, logging, "Deployment mla-system/mla-monitoring-agent",
			"Deployment kube-system/metrics-server", "DaemonSet kube-system/user-ssh-keys-agent",
			"Deployment gatekeeper-system/gatekeeper-audit", "Deployment gatekeeper-system/gatekeeper-controller-manager",
			"Deployment kube-system/flatcar-linux-update-operator", "DaemonSet kube-system/flatcar-linux-update-agent",
		},
		"v2.30.6": {seedRole},
		"v2.31.0": {seedRole, applications, konnectivity},
	}
	var before map[string]string
	for _, release := range slices.Concat(patches(28, 13), patches(29, 10), patches(30, 6), patches(31, 0)) {
		after, warnings := wantedUnder(t, release)
		if before != nil {
			wantSameNames(t, fmt.Sprint("changed by ", release), differing(before, after), changes[release.String()])
		}
		var unchecked []string
		if release.Minor == 28 {
			unchecked = []string{"GatewayCRDsUnchecked"}
		}
		wantSameNames(t, fmt.Sprint("the warnings under ", release), warnings, unchecked)
		before = after
	}
}

func patches(minor, last int) (releases []api.Release) {
	for patch := range last + 1 {
		releases = append(releases, api.Release{Major: 2, Minor: minor, Patch: patch})
	}
	return releases
}

func TestValuesOfOlderPatches(t *testing.T) {
	withOverride := []string{"kubelb:", "componentsOverride: {userClusterController: {replicas: 1}}\n  kubelb:"}
	for _, test := range []struct {
		minor, patch int
		edits        []string
		object, text string
		present      bool
	}{
		{28, 1, nil, viewersRole, "velero.io", false},
		{28, 3, nil, "ClusterRoleBinding cloud-controller-manager", `"cloud-provider"`, false},
		{28, 13, nil, "DaemonSet kube-system/node-local-dns", `"containerPort":9153,"hostPort":9153`, true},
		{28, 13, nil, "ConfigMap kube-system/node-local-dns", "prometheus :9253", true},
		{28, 13, nil, "Deployment kube-system/konnectivity-agent", "proxy-agent:v0.29.3", true},
		{28, 13, nil, "CustomResourceDefinition applicationinstallations.apps.kubermatic.k8c.io", "v0.16.5", true},
		{28, 13, []string{"kubevirt, kubevirt", "packet, packet"}, controllerRef, `"METAL_AUTH_TOKEN","valueFrom":{"secretKeyRef":{"key":"apiKey"`, true},
		{29, 1, nil, controllerRef, "PROJECT_ID", false},
		{29, 1, withOverride, controllerRef, ".tolerations", false},
		{29, 2, withOverride, controllerRef, ".tolerations", true},
		{29, 2, nil, "ServiceAccount kube-system/default", `"automountServiceAccountToken":false`, true},
		{29, 4, nil, envoyPods, `"--config-path","etc/envoy/envoy.yaml"`, true},
		{29, 4, nil, envoyPods, "envoy:v1.26.1", true},
		{29, 5, nil, envoyPods, "envoy:distroless-v1.35.8", true},
	} {
		release := api.Release{Major: 2, Minor: test.minor, Patch: test.patch}
		wanted, _ := wantedUnder(t, release, test.edits...)
		if body := wanted[test.object]; body == "" || strings.Contains(body, test.text) != test.present {
			t.Errorf("under %s, %s should have %s: %t, and is %s", release, test.object, test.text, test.present, body)
		}
	}
}

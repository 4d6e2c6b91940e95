package records_test

import (
	"fmt"
	"strings"
	"testing"
)

// define installs a CRD that accepts any field.
func (s *scene) define(apiVersion, kind, scope string) {
	s.t.Helper()
	group, version, _ := strings.Cut(apiVersion, "/")
	if err := s.InstallCRDs(s.t.Context(), fmt.Appendf(nil, `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: %[1]s.%[2]s}
spec:
  group: %[2]s
  names: {kind: %[3]s, plural: %[1]s}
  scope: %[4]s
  versions: [{name: %[5]s, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]
`, strings.ToLower(kind)+"s", group, kind, scope, version)); err != nil {
		s.t.Fatal(err)
	}
}

func TestFluxRules(t *testing.T) {
	s := newScene(t, "helm")
	origin := "helm.toolkit.fluxcd.io/name: app, helm.toolkit.fluxcd.io/namespace: " + s.namespace
	s.deploy("helm-controller", record{name: "app", manifest: deployment("web", origin+", tier: front", `env: [{name: A, value: "1"}]`) +
		deployment("worker", origin, "") + configMap("whole", "mode: wanted") + configMap("opted-out", "mode: wanted")})
	s.edit("Deployment", "web", `[{op: replace, path: /spec/replicas, value: 0}, {op: replace, path: /spec/template/spec/containers/0/env/0/value, value: "2"}]`)
	s.edit("Deployment", "worker", "spec: {replicas: 0}")
	s.Delete(t, s.ref("ConfigMap", "whole"))
	s.edit("ConfigMap", "opted-out", "{metadata: {annotations: {helm.toolkit.fluxcd.io/driftDetection: Disabled}}, data: {mode: edited}}")
	unread := s.diff()
	s.wantFindings(unread, "Modified Deployment web", "Modified Deployment worker", "Missing ConfigMap whole")
	wantText(t, unread.Clusters[0].Warnings, "IgnoreRulesUnread", "Flux")

	s.define("helm.toolkit.fluxcd.io/v2", "HelmRelease", "Namespaced")
	s.create("kustomize-controller", `
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: app}
spec:
  suspend: true
  driftDetection:
    ignore:
    - {paths: [/spec/replicas], target: {kind: Deploy.*, labelSelector: tier=front}}
    - {paths: [/spec/replicas], target: {name: work}}
    - {paths: [/spec/template/spec/containers/0/env]}
    - {paths: [""], target: {kind: ConfigMap, name: whole}}`)
	suspended := s.repair()
	s.wantFindings(suspended, "Modified Deployment worker")
	wantText(t, suspended, "is suspended", `"warnings":[]`)
	s.wantNoWrites()

	s.edit("HelmRelease", "app", "spec: {suspend: false}")
	s.wantFindings(s.repair())
	s.wantField("0", "Deployment", "web", "spec", "replicas")
}

func TestOptOutHidesNothingOfAnotherTool(t *testing.T) {
	s := newScene(t, "helm")
	s.deploy("helm", record{name: "plain", manifest: configMap("flux", "mode: wanted") + configMap("sveltos", "mode: wanted")})
	s.edit("ConfigMap", "flux", "{metadata: {labels: {helm.toolkit.fluxcd.io/driftDetection: disabled}}, data: {mode: edited}}")
	s.edit("ConfigMap", "sveltos", "{metadata: {annotations: {projectsveltos.io/driftDetectionIgnore: ok}}, data: {mode: edited}}")
	s.wantFindings(s.diff(), "Modified ConfigMap flux", "Modified ConfigMap sveltos")
}

func TestFleetRules(t *testing.T) {
	s := newScene(t, "helm")
	s.deploy("fleetagent", record{
		name: "app", chartAnnotations: map[string]string{"fleet.cattle.io/bundle-id": "bundle"},
		manifest: configMap("pointed", "") + configMap("patched", "mode: wanted") + configMap("job-1", "") + configMap("plain", "mode: wanted"),
	})
	s.edit("ConfigMap", "pointed", "metadata: {labels: {app.kubernetes.io/managed-by: other}}")
	s.edit("ConfigMap", "patched", "data: {mode: edited}")
	s.edit("ConfigMap", "plain", "data: {mode: edited}")
	s.Delete(t, s.ref("ConfigMap", "job-1"))
	wantText(t, s.diff().Clusters[0].Warnings, "IgnoreRulesUnread", "Fleet")

	s.define("fleet.cattle.io/v1alpha1", "BundleDeployment", "Namespaced")
	s.create("fleetcontroller", fmt.Sprintf(`
apiVersion: fleet.cattle.io/v1alpha1
kind: BundleDeployment
metadata: {name: bundle}
spec:
  options:
    diff:
      comparePatches:
      - {apiVersion: v1, kind: ConfigMap, jsonPointers: [/metadata/labels/app.kubernetes.io~1managed-by]}
      - {apiVersion: v1, kind: ConfigMap, namespace: %[1]s, name: patched, operations: [{op: remove, path: /data/mode}]}
      - {apiVersion: v1, kind: Config*, name: job-.*, operations: [{op: ignore}]}
status: {release: "%[1]s/app:1"}`, s.namespace))
	s.wantFindings(s.diff(), "Modified ConfigMap plain")
}

func TestSveltosRules(t *testing.T) {
	s := newScene(t, "helm")
	s.deploy("manager", record{name: "app", manifest: configMap("excluded", "mode: wanted") + configMap("plain", "mode: wanted") +
		"---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: annotated, annotations: {projectsveltos.io/driftDetectionIgnore: ok}}, data: {mode: wanted}}"})
	for _, name := range []string{"excluded", "plain", "annotated"} {
		s.edit("ConfigMap", name, "data: {mode: edited}")
	}
	wantText(t, s.diff().Clusters[0].Warnings, "IgnoreRulesUnread", "Sveltos")

	s.define("config.projectsveltos.io/v1beta1", "ClusterProfile", "Cluster")
	for name, cluster := range map[string]string{"excluded": "mgmt", "plain": "another-cluster"} {
		s.create("admin", fmt.Sprintf(`
apiVersion: config.projectsveltos.io/v1beta1
kind: ClusterProfile
metadata: {name: %[1]s}
spec:
  helmCharts: [{releaseName: app, releaseNamespace: %[2]s}]
  driftExclusions: [{paths: [/data], target: {kind: ConfigMap, name: %[1]s}}]
status: {matchingClusters: [{name: %[3]s}]}`, name, s.namespace, cluster))
	}
	s.create("admin", `{apiVersion: config.projectsveltos.io/v1beta1, kind: ClusterProfile, metadata: {name: unmatched},
  spec: {helmCharts: [{releaseName: app, releaseNamespace: `+s.namespace+`}], driftExclusions: [{paths: [/data]}]}}`)
	got := s.diff()
	s.wantFindings(got, "Modified ConfigMap plain")
	wantNoText(t, got, "IgnoreRulesUnread")
}

// One server stands for both the management cluster and its member.
func TestRulesInTheManagementCluster(t *testing.T) {
	s := newScene(t, "helm")
	s.define("helm.toolkit.fluxcd.io/v2", "HelmRelease", "Namespaced")
	s.define("kamaji.clastix.io/v1alpha1", "TenantControlPlane", "Namespaced")
	s.create("admin", fmt.Sprintf(`
{apiVersion: v1, kind: Secret, metadata: {name: kubeconfig}, stringData: {admin.conf: %q}}
---
{apiVersion: kamaji.clastix.io/v1alpha1, kind: TenantControlPlane, metadata: {name: tenant},
  status: {kubeconfig: {admin: {secretName: kubeconfig}}, kubernetesResources: {version: {status: Ready}}}}
---
{apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease, metadata: {name: remote},
  spec: {kubeConfig: {secretRef: {name: kubeconfig}}, driftDetection: {ignore: [{paths: [/spec/replicas]}]}}}`, s.Kubeconfig()))
	s.deploy("helm-controller", record{
		name: "app", manifest: deployment("web", "helm.toolkit.fluxcd.io/name: remote, helm.toolkit.fluxcd.io/namespace: "+s.namespace, ""),
	})
	s.edit("Deployment", "web", "spec: {replicas: 0}")
	s.wantFindings(s.diff(), "Modified Deployment web")

	s.options.Systems, s.options.All = []string{"kamaji"}, true
	s.wantFindings(s.diff())
}

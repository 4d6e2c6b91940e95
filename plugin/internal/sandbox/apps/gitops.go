package apps

import (
	"context"
	"errors"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/kubectl-usercluster/kubectl-usercluster/envtest"
	"github.com/kubectl-usercluster/kubectl-usercluster/internal/crds"
	"github.com/kubectl-usercluster/kubectl-usercluster/internal/fluxdemo"
	"github.com/kubectl-usercluster/kubectl-usercluster/plugin/internal/sandbox/scene"
)

const (
	fluxNamespace = "flux-system"
	argoAPI       = "argoproj.io/v1alpha1"
	revision      = "4f2a9c1"
)

// workload takes a name, more metadata, and more fields of the container.
const workload = `
apiVersion: apps/v1
kind: Deployment
metadata: {name: %[1]s, namespace: web%[2]s}
spec:
  selector: {matchLabels: {app: %[1]s}}
  template:
    metadata: {labels: {app: %[1]s}}
    spec:
      containers: [{name: %[1]s, image: "registry.example.com/%[1]s:1.8.0"%[3]s}]
`

// No controller runs, so the intervals are long enough for none to be missed.
const (
	kustomization = `
apiVersion: ` + fluxdemo.KustomizeAPI + `
kind: Kustomization
metadata: {name: search, namespace: ` + fluxNamespace + `}
spec: {interval: 24h, sourceRef: {kind: GitRepository, name: apps}}
`
	application = `
apiVersion: v1
kind: ConfigMap
metadata: {name: argocd-cm, namespace: argocd}
data: {timeout.reconciliation: 24h}
---
apiVersion: ` + argoAPI + `
kind: Application
metadata: {name: reviews, namespace: argocd}
spec:
  destination: {name: in-cluster, namespace: web}
  syncPolicy: {automated: {selfHeal: true}}
status:
  reconciledAt: %q
  resources: [{group: apps, version: v1, kind: Deployment, namespace: web, name: reviews, status: Synced}]
  sync: {status: Synced, revision: %[2]q}
  history: [{revision: %[2]q}]
`
)

// InstallGitOps writes what Flux and Argo CD would, for one Deployment each. It puts Flux's files into artifacts.
func InstallGitOps(ctx context.Context, cluster *envtest.Cluster, artifacts *fluxdemo.Server) error {
	var definitions [][]byte
	for apiVersion, kind := range map[string]string{fluxdemo.KustomizeAPI: "Kustomization", fluxdemo.SourceAPI: "GitRepository", argoAPI: "Application"} {
		manifests, err := crds.Manifests(apiVersion, kind)
		if err != nil {
			return err
		}
		definitions = append(definitions, manifests...)
	}
	if err := cluster.InstallCRDs(ctx, definitions...); err != nil {
		return err
	}
	const home = "---\n{apiVersion: v1, kind: Namespace, metadata: {name: %s, labels: {team: platform}}}\n"
	if _, err := scene.Apply(ctx, cluster, "installer", fmt.Sprintf(home+home, fluxNamespace, "argocd")); err != nil {
		return err
	}
	return errors.Join(installFlux(ctx, cluster, artifacts), installArgoCD(ctx, cluster))
}

func installFlux(ctx context.Context, cluster *envtest.Cluster, artifacts *fluxdemo.Server) error {
	manifest := fmt.Sprintf(workload, "search", "", "")
	var owner, built unstructured.Unstructured
	if err := errors.Join(yaml.Unmarshal([]byte(kustomization), &owner), yaml.Unmarshal([]byte(manifest), &built)); err != nil {
		return err
	}
	fluxdemo.Reconcile(&owner, revision, []*unstructured.Unstructured{&built})
	// Decoded JSON always encodes.
	recorded, _ := owner.MarshalJSON()
	applied, _ := built.MarshalJSON()
	artifacts.Namespace = fluxNamespace
	source := artifacts.Publish(fluxNamespace, "apps", revision, map[string]string{"search.yaml": manifest})
	_, err := scene.Apply(ctx, cluster, fluxdemo.Manager, string(applied))
	return errors.Join(err, scene.CreateWithStatus(ctx, cluster, "flux", source+"\n---\n"+string(recorded)))
}

func installArgoCD(ctx context.Context, cluster *envtest.Cluster) error {
	const tracking = `, annotations: {argocd.argoproj.io/tracking-id: "reviews:apps/Deployment:web/reviews"%s}`
	lastApplied, err := yaml.YAMLToJSON(fmt.Appendf(nil, workload, "reviews", fmt.Sprintf(tracking, ""), ""))
	if err != nil {
		return err
	}
	annotations := fmt.Sprintf(tracking, fmt.Sprintf(", kubectl.kubernetes.io/last-applied-configuration: %q", lastApplied))
	return errors.Join(
		scene.Create(ctx, cluster, "argocd-controller", fmt.Sprintf(workload, "reviews", annotations, "")),
		scene.Create(ctx, cluster, "installer", fmt.Sprintf(application, time.Now().UTC().Format(time.RFC3339), revision)))
}

// BreakGitOps adds, as a web console would, what neither Flux nor Argo CD ever notices.
func BreakGitOps(ctx context.Context, cluster *envtest.Cluster) error {
	return scene.Edit(ctx, cluster, "headlamp",
		fmt.Sprintf(workload, "search", "", ", securityContext: {privileged: true}")+"---"+
			fmt.Sprintf(workload, "reviews", "", `, env: [{name: SKIP_MODERATION, value: "true"}]`))
}

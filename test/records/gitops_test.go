package records_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// sync applies ConfigMaps as a GitOps controller does. In their metadata, %[1]s is the object's name.
func (s *scene) sync(manager, metadata string, names ...string) (manifest string) {
	s.t.Helper()
	for _, name := range names {
		s.Apply(s.t, manager, fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: %[1]s, namespace: %[2]s, "+metadata+"}, data: {region: eu, size: small}}", name, s.namespace))
		manifest += configMap(name, "region: eu, size: small")
	}
	return manifest
}

func TestFilesWriteUnderGitOpsOnlyIfAllowedAndLeaveNoTrace(t *testing.T) {
	for manager, marks := range map[string]string{
		"kustomize-controller": "labels: {kustomize.toolkit.fluxcd.io/name: apps, kustomize.toolkit.fluxcd.io/namespace: %[2]s}",
		"argocd-controller":    "annotations: {argocd.argoproj.io/tracking-id: 'apps:/ConfigMap:%[2]s/%[1]s'}",
	} {
		t.Run(manager, func(t *testing.T) {
			s := newScene(t)
			s = s.withFiles(s.sync(manager, marks, "edited", "deleted", "frozen"))
			s.options.Recreate = true
			metadata := func() (all string) {
				for _, name := range []string{"edited", "deleted", "frozen"} {
					object := s.Get(t, s.ref("ConfigMap", name))
					all += fmt.Sprintln(object.GetLabels(), object.GetAnnotations(), len(object.GetManagedFields()), object.GetManagedFields()[0].Manager)
				}
				return all
			}
			before := metadata()
			s.edit("ConfigMap", "edited", "data: {region: us}")
			s.edit("ConfigMap", "frozen", "{immutable: true, data: {region: us}}")
			s.Delete(t, s.ref("ConfigMap", "deleted"))
			s.wantHeld(s.repair(), "other-deployer ConfigMap edited", "other-deployer ConfigMap deleted", "other-deployer ConfigMap frozen")
			s.wantNoWrites()

			s = s.allowing(report.ReasonOtherDeployer)
			s.wantHeld(s.repair())
			if after := metadata(); after != before {
				t.Errorf("the metadata was\n%sand is\n%s", before, after)
			}
		})
	}
}

func TestHotFixUnderAPausedDeployerStays(t *testing.T) {
	s := newScene(t)
	s.define("kustomize.toolkit.fluxcd.io/v1", "Kustomization", "Namespaced")
	s.define("fleet.cattle.io/v1alpha1", "BundleDeployment", "Namespaced")
	s.create("admin", `
{apiVersion: kustomize.toolkit.fluxcd.io/v1, kind: Kustomization, metadata: {name: suspended}, spec: {suspend: true}}
---
{apiVersion: kustomize.toolkit.fluxcd.io/v1, kind: Kustomization, metadata: {name: running}}
---
{apiVersion: kustomize.toolkit.fluxcd.io/v1, kind: Kustomization, metadata: {name: namesake}, spec: {kubeConfig: {secretRef: {name: edge}}}}
---
{apiVersion: fleet.cattle.io/v1alpha1, kind: BundleDeployment, metadata: {name: paused}, spec: {paused: true}, status: {release: "`+s.namespace+`/bundled:1"}}`)
	const marks = "labels: {kustomize.toolkit.fluxcd.io/name: %[1]s, kustomize.toolkit.fluxcd.io/namespace: %[2]s}"
	bundled := configMap("bundled", "region: eu")
	s.deploy("fleetagent", record{name: "bundled", manifest: bundled, chartAnnotations: map[string]string{"fleet.cattle.io/bundle-id": "paused"}})
	files := s.withFiles(s.sync("kustomize-controller", marks, "suspended", "disabled", "running", "namesake") + s.sync("pipeline", "", "plain") + bundled)
	for _, name := range []string{"suspended", "running", "namesake", "bundled"} {
		s.edit("ConfigMap", name, "data: {region: fixed}")
	}
	for _, name := range []string{"disabled", "plain"} {
		s.edit("ConfigMap", name, "{metadata: {annotations: {kustomize.toolkit.fluxcd.io/reconcile: disabled}}, data: {region: fixed}}")
	}
	s.wantHeld(s.from("helm").repair(), "paused ConfigMap bundled")
	files = files.allowing(report.ReasonOtherDeployer)
	s.wantHeld(files.repair(), "paused ConfigMap suspended", "paused ConfigMap disabled", "paused ConfigMap bundled")
	files.options.IncludePaused = true
	s.wantHeld(files.repair())
}

func TestInventoryShowsWhoDeploysAnObjectThatHasNoNeighbours(t *testing.T) {
	s := newScene(t)
	s.define("kustomize.toolkit.fluxcd.io/v1", "Kustomization", "Namespaced")
	s.define("argoproj.io/v1alpha1", "Application", "Namespaced")
	kustomization := func(name, spec string) string {
		return fmt.Sprintf("---\n{apiVersion: kustomize.toolkit.fluxcd.io/v1, kind: Kustomization, metadata: {name: %s}, spec: {%s}, "+
			"status: {inventory: {entries: [{id: %s_%[1]s__ConfigMap, v: v1}]}}}\n", name, spec, s.namespace)
	}
	s.create("admin", "{apiVersion: argoproj.io/v1alpha1, kind: Application, metadata: {name: shop}, spec: {destination: {name: in-cluster}}, "+
		"status: {resources: [{version: v1, kind: ConfigMap, name: argo, namespace: "+s.namespace+"}]}}\n"+
		kustomization("flux", "")+kustomization("suspended", "suspend: true")+kustomization("remote", "kubeConfig: {secretRef: {name: a}}"))
	var manifest strings.Builder
	for _, name := range []string{"argo", "flux", "suspended", "remote", "new"} {
		manifest.WriteString(configMap(name, "region: '${region}'"))
	}
	files := s.withFiles(manifest.String())
	s.wantHeld(files.diff(), "other-deployer ConfigMap argo", "other-deployer ConfigMap flux", "paused ConfigMap suspended", " ConfigMap remote", " ConfigMap new")
	s.wantHeld(files.allowing(report.ReasonOtherDeployer).repair(), "paused ConfigMap suspended")
	s.wantField("shop:/ConfigMap:"+s.namespace+"/argo", "ConfigMap", "argo", "metadata", "annotations", "argocd.argoproj.io/tracking-id")
	s.wantField("flux", "ConfigMap", "flux", "metadata", "labels", "kustomize.toolkit.fluxcd.io/name")
}

func TestInventoryShowsThePauseOfAnObjectWithoutMarks(t *testing.T) {
	s := newScene(t)
	s.define("argoproj.io/v1alpha1", "Application", "Namespaced")
	files := s.withFiles(s.sync("argocd-controller", "", "listed", "unlisted")).allowing(report.ReasonOtherDeployer)
	s.create("admin", "{apiVersion: argoproj.io/v1alpha1, kind: Application, metadata: {name: by-label}, spec: {destination: {name: in-cluster}}, "+
		"status: {resources: [{version: v1, kind: ConfigMap, name: listed, namespace: "+s.namespace+"}]}}")
	s.edit("ConfigMap", "listed", "data: {region: fixed}")
	s.edit("ConfigMap", "unlisted", "data: {region: fixed}")
	s.wantHeld(files.diff(), " ConfigMap listed", " ConfigMap unlisted")
	s.edit("Application", "by-label", "metadata: {annotations: {argocd.argoproj.io/skip-reconcile: 'true'}}")
	s.wantHeld(files.repair(), "paused ConfigMap listed")
}

// An apply that changes nothing has no time in managedFields.
func TestAdoptionThatChangedNothingIsSeen(t *testing.T) {
	s := newScene(t, "helm")
	manifest := configMap("edited", "region: eu, size: small") + configMap("pruned", "region: eu")
	s.deploy("helm", record{name: "app", manifest: manifest})
	s.sync("argocd-controller", "", "edited")
	s.edit("ConfigMap", "edited", "data: {region: us}")
	s.Delete(t, s.ref("ConfigMap", "pruned"))
	for _, source := range []*scene{s, s.withFiles(manifest)} {
		s.wantHeld(source.repair(), "other-deployer ConfigMap edited", "other-deployer ConfigMap pruned")
	}
}

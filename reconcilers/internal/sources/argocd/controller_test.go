package argocd_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	ft "github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/fleet/fleettest"
)

func TestWhatArgoCDsServerWritesForItselfIsNoEdit(t *testing.T) {
	b := newBed(t, "hub")
	b.sync(false, settings+`{apiVersion: v1, kind: Secret, metadata: {name: argocd-secret}, type: Opaque}
---
{apiVersion: argoproj.io/v1alpha1, kind: Application, metadata: {name: child}, spec: {project: default}}`)
	ft.RemoveAtEnd(t, b.User, "Application", b.target)
	b.User.Patch(t, "argocd-server", b.ref("Secret", "argocd-secret"), "{stringData: {server.secretkey: generated, tls.key: generated}}")
	b.User.Patch(t, "argocd-server", b.ref("Application", "child"), "{operation: {sync: {revision: two}}}")
	b.User.Create(t, "argocd-server", fmt.Sprintf("{apiVersion: v1, kind: Secret, metadata: {name: argocd-initial-admin-secret, namespace: %s}, stringData: {password: generated}}", b.target))
	b.ExpectHeld()
	b.Options.From, b.Options.Namespace, b.Options.HandMade = []string{"edits"}, b.target, true
	b.Options.ArgoCD.Namespace = ""
	b.ExpectHeld()
	ft.Equal(t, "warnings", nil, ft.Warnings(b.Check()))

	b.User.Patch(t, "argocd-server", b.ref("ConfigMap", "settings"), "{data: {level: debug}}")
	b.User.Patch(t, "argocd-server", b.ref("Application", "child"), "{spec: {project: other}}")
	ft.Equal(t, "edits in its web interface", []string{"Application child", "ConfigMap settings"}, ft.Drift(b.Check()))
}

func TestASyncHidesNoDeletionForLong(t *testing.T) {
	b := newBed(t, "hub")
	b.sync(false, settings)
	b.User.Delete(t, b.ref("ConfigMap", "settings"))
	syncing := func(revision string, since time.Duration) {
		b.Patch("Application", "shop", fmt.Sprintf("{status: {sync: {revision: %s}, operationState: {phase: Running, startedAt: %q}}}", revision, timestamp(-since)))
	}
	syncing("one", time.Minute)
	b.ExpectHeld("ConfigMap settings: Missing, audited")
	syncing("two", time.Minute)
	b.ExpectHeld()
	syncing("two", time.Hour)
	b.ExpectHeld("ConfigMap settings: Missing, audited")
	ft.Includes(t, ft.WarningTexts(b.Check()), "a sync has been running since")
}

func TestAdditionsThatOnlyASyncRemoves(t *testing.T) {
	b := newBed(t, "hub")
	b.sync(true, settings)
	b.User.Patch(t, "kubectl-client-side-apply", b.ref("ConfigMap", "settings"), "{data: {applied: '1'}}")
	b.console("ConfigMap", "settings", "{data: {typed: '1'}}")
	b.User.Create(t, "argocd-application-controller", fmt.Sprintf(`{apiVersion: v1, kind: ConfigMap, data: {level: info},
  metadata: {name: replaced, namespace: %s, annotations: {argocd.argoproj.io/tracking-id: 'shop:/ConfigMap:%[1]s/replaced'}}}`, b.target))
	b.list("", "v1", "ConfigMap", "replaced")
	b.console("ConfigMap", "replaced", "{data: {typed: '1'}}")
	expect := func(when, bySync, byNone string) {
		want := []string{"replaced .data.typed: " + bySync, "settings .data.applied: " + bySync, "settings .data.typed: " + byNone}
		ft.Equal(t, "outlooks "+when, want, ft.Outlooks(b.Check()))
	}
	expect("before Argo CD has looked", "unknown", "unknown")
	b.Patch("Application", "shop", fmt.Sprintf("{status: {reconciledAt: %q}}", timestamp(time.Minute)))
	expect("after it has found nothing", "next-sync", "unnoticed")
	b.Patch("Application", "shop", fmt.Sprintf("{spec: {syncPolicy: null}, status: {reconciledAt: %q}}", timestamp(-time.Minute)))
	expect("without self-heal", "next-sync", "unknown")
}

func TestObjectsAreCheckedWhileGitCannotBeRead(t *testing.T) {
	b := newBed(t, "hub")
	b.sync(false, settings)
	b.Patch("Application", "shop", "[{op: add, path: /status/resources/0/requiresPruning, value: true}, {op: replace, path: /status/resources/0/status, value: Unknown}]")
	b.console("ConfigMap", "settings", "{data: {level: debug}}")
	b.ExpectHeld("ConfigMap settings: Modified, held as refused")
}

func TestAHotFixThatASyncPassedOverIsNotUndone(t *testing.T) {
	b := newBed(t, "hub")
	b.sync(false, settings)
	b.console("ConfigMap", "settings", "{data: {level: debug}}")
	b.Patch("Application", "shop", fmt.Sprintf(`{spec: {syncPolicy: {syncOptions: [ApplyOutOfSyncOnly=true]}}, status: {reconciledAt: %q, sync: {revision: two},
  history: [{revision: one, source: {path: shop}}, {revision: two, source: {path: shop}, deployStartedAt: %[1]q}]}}`, timestamp(time.Minute)))
	b.ExpectHeld()
	b.console("ConfigMap", "settings", "{data: {extra: '1'}}")
	b.ExpectHeld("ConfigMap settings: Modified, held as refused")
}

func TestArgoCDsVerdictStandsInForARuleInJQ(t *testing.T) {
	b := newBed(t, "hub")
	b.sync(false, settings)
	b.console("ConfigMap", "settings", "{data: {level: debug}}")
	b.Patch("Application", "shop", fmt.Sprintf(`{spec: {ignoreDifferences: [{kind: ConfigMap, jqPathExpressions: ['select(.data | has("level")) | .data']}]},
  status: {reconciledAt: %q}}`, timestamp(time.Minute)))
	b.ExpectHeld()
}

func TestTheOwnClusterUnderAnotherName(t *testing.T) {
	b := newBed(t, "hub")
	b.Load(`{apiVersion: v1, kind: Secret, metadata: {name: own, labels: {argocd.argoproj.io/secret-type: cluster}},
  stringData: {name: prod, server: "https://kubernetes.default.svc"}}`)
	b.destination = "name: prod"
	b.sync(false, shop)
	b.User.Delete(t, b.ref("Service", "web"))
	b.console("ConfigMap", "settings", "{data: {level: debug}}")
	b.Patch("Secret", "own", "{metadata: {annotations: {argocd.argoproj.io/skip-reconcile: 'true'}}}")
	b.ExpectHeld("ConfigMap settings: Modified, held as paused", "Service web: Missing, audited")
	ft.Includes(t, ft.WarningTexts(b.Check()), "its cluster's Secret has the annotation")
}

func TestMarksCountAsTheSettingsSay(t *testing.T) {
	b := newBed(t, "hub")
	b.sync(false, strings.Replace(shop, "{name: web}", "{name: web, labels: {app.kubernetes.io/instance: shop}}", 1))
	b.Load("{apiVersion: v1, kind: ConfigMap, metadata: {name: argocd-cm}, data: {application.resourceTrackingMethod: annotation, installationID: ours}}")
	b.console("Deployment", "web", "{metadata: {annotations: {argocd.argoproj.io/tracking-id: null}}}")
	b.console("ConfigMap", "settings", "{metadata: {annotations: {argocd.argoproj.io/installation-id: theirs}}, data: {level: debug}}")
	b.ExpectHeld("ConfigMap settings: Modified, held as refused", "Deployment web: Modified, held as refused")
}

func TestNeitherOfTwoRivalsRepairs(t *testing.T) {
	b := newBed(t, "hub")
	b.sync(false, settings)
	b.console("ConfigMap", "settings", "{data: {level: debug}}")
	ft.RemoveAtEnd(t, b.User, "Application", b.target)
	b.User.Create(t, "tenant", fmt.Sprintf(`{apiVersion: argoproj.io/v1alpha1, kind: Application, metadata: {name: shop, namespace: %s}, spec: {destination: {name: in-cluster}},
  status: {resources: [%s], history: [{}]}}`, b.target, b.resources[0]))
	b.Options.ArgoCD.Namespace = ""
	b.ExpectHeld("ConfigMap settings: Modified, held as refused")
	b.Options.From = []string{"argocd/" + b.Namespace + "/shop"}
	b.Settle()
}

func TestSyncWindows(t *testing.T) {
	const always, never = "schedule: '* * * * *', duration: 1h", "schedule: '0 0 30 2 *', duration: 1h"
	b := newBed(t, "hub")
	b.sync(false, settings)
	b.console("ConfigMap", "settings", "{data: {level: debug}}")
	b.Patch("Application", "shop", "{spec: {project: web}}")
	b.Load("{apiVersion: argoproj.io/v1alpha1, kind: AppProject, metadata: {name: web}}")
	for windows, want := range map[string]string{
		"{kind: deny, applications: [sh*], " + always + "}":                                             "next-sync",
		"{kind: deny, clusters: ['*'], " + always + "}":                                                 "next-sync",
		"{kind: allow, applications: ['*'], " + never + "}":                                             "next-sync",
		"{kind: deny, applications: ['*'], " + never + "}":                                              "undone",
		"{kind: deny, applications: [shop], namespaces: [x], andOperator: true, " + always + "}":        "undone",
		"{kind: allow, clusters: ['*'], " + never + "}, {kind: allow, clusters: ['*'], " + always + "}": "undone",
	} {
		b.Patch("AppProject", "web", "{spec: {syncWindows: ["+windows+"]}}")
		ft.Equal(t, windows, []string{"settings .data.level: " + want}, ft.Outlooks(b.Check()))
	}
}

func TestWatchOnAHubWithItsRole(t *testing.T) {
	b := newBed(t, "destination")
	b.register()
	b.destination = "name: edge"
	b.sync(false, settings)
	b.UseRolesIn(b.Namespace, "providers", "usercluster-argocd")
	b.Options.Systems, b.Options.All = []string{"argocd"}, true
	b.Watch()
	editAndAwait := func(name string) {
		b.console("ConfigMap", name, "{data: {level: debug}}")
		b.Await("the repair", func() bool { return ft.Field(b.User.Get(t, b.ref("ConfigMap", name)).Object, "data.level") == "info" })
	}
	editAndAwait("settings")
	b.Patch("Application", "shop", fmt.Sprintf("{status: {reconciledAt: %q}}", timestamp(0)))
	editAndAwait("settings")
}

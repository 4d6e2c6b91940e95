package printers

import (
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

var (
	update = flag.Bool("update", false, "rewrite the golden files")
	now    = time.Date(2026, 1, 2, 15, 4, 5, 0, time.UTC)
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func golden(t *testing.T, name, got string) {
	t.Helper()
	path := filepath.Join("testdata", name+".golden")
	got = strings.ReplaceAll(got, "\x1b", "␛")
	if *update {
		must(t, os.WriteFile(path, []byte(got), 0o600))
	}
	want, err := os.ReadFile(path)
	must(t, err)
	if diff := cmp.Diff(string(want), got); diff != "" {
		t.Errorf("%s differs (-want +got); -update rewrites it:\n%s", path, diff)
	}
}

func object(kind, namespace, name string, state report.ObjectState, action report.Action, changes ...report.Change) report.Object {
	apiVersion := "v1"
	if kind == "Deployment" {
		apiVersion = "apps/v1"
	}
	return report.Object{
		Reconciler: "kkp-resources",
		ObjectID:   report.ObjectID{Server: report.ServerUser, APIVersion: apiVersion, Kind: kind, Namespace: namespace, Name: name},
		State:      state, Action: action, Changes: changes,
	}
}

func cluster(name string, objects ...report.Object) report.Cluster {
	return report.Cluster{
		ClusterInfo: report.ClusterInfo{Name: name, System: report.SystemKKP, Seed: "europe", Version: "1.34.1", Phase: "Running"},
		State:       report.ClusterDrifted, Warnings: []report.Warning{}, Objects: append([]report.Object{}, objects...),
	}
}

func reportOf(clusters ...report.Cluster) *report.Report { return report.New(clusters, nil, nil) }

func scaledDown(age time.Duration) report.Object {
	o := object("Deployment", "kube-system", "coredns", report.ObjectModified, report.ActionUpdate,
		report.Change{Path: ".spec.replicas", Live: 0, Desired: 2, Manager: "k9s", Time: now.Add(-age)})
	o.Bodies = &report.Bodies{Live: "kind: Deployment\nspec:\n  replicas: 0\n", Desired: "kind: Deployment\nspec:\n  replicas: 2\n"}
	return o
}

// sampleReport has one of everything.
func sampleReport() *report.Report {
	const corefile = ".:53 {\n    errors\n    health\n    ready\n    forward . /etc/resolv.conf\n    cache 30\n    loop\n    reload\n}\n"
	edited := now.Add(-3 * time.Minute)
	dns := object("ConfigMap", "kube-system", "coredns", report.ObjectModified, report.ActionUpdate,
		report.Change{Path: ".data.Corefile", Live: strings.Replace(corefile, "/etc/resolv.conf", "192.0.2.1", 1), Desired: corefile, Manager: "kubectl-edit", Time: edited},
		report.Change{Path: ".data.debug", Live: "true", Manager: "kubectl-edit", Time: edited},
		report.Change{Path: ".metadata.labels.app", Desired: "dns"})
	dns.Foreign = []report.Change{{Path: ".metadata.labels.team", Live: "net", Manager: "labeller"}}
	keys := object("Secret", "cluster-alpha", "usersshkeys", report.ObjectModified, report.ActionUpdate,
		report.Change{Path: ".data.ops", Live: report.MaskedBefore, Desired: report.MaskedAfter})
	keys.Server, keys.Effect = report.ServerSeed, "restarts the API servers"
	agent := object("Deployment", "kube-system", "agent", report.ObjectModified, report.ActionRecreate, report.Change{
		Path: ".spec.template.spec.containers[name=debug]", Manager: "kubectl-patch",
		Live: map[string]any{"name": "debug", "image": "busybox", "command": []any{"sleep", "infinity"}},
	})
	unwanted := object("Service", "kube-system", "old", report.ObjectUnwanted, "")
	unwanted.Message = "left alone without --prune"
	crd := object("CustomResourceDefinition", "", "apps.example.com", report.ObjectModified, "", report.Change{Path: ".spec.versions", Note: "left to KKP to restore"})
	crd.Unconfirmed = true
	forbidden := object("Secret", "kube-system", "token", report.ObjectError, "")
	forbidden.Message = "secrets is forbidden"
	skewed := object("Deployment", "kube-system", "metrics", report.ObjectInSync, "")
	skewed.Skew = []report.Change{{Path: ".spec.paused", Live: true, Desired: false, Manager: "kubermatic"}}
	missing := object("ServiceAccount", "kube-system", "coredns", report.ObjectMissing, report.ActionCreate)
	missing.Bodies = &report.Bodies{Desired: "kind: ServiceAccount\n"}

	alpha := cluster("alpha", scaledDown(time.Hour), dns, keys, missing, object("Namespace", "", "kube-public", report.ObjectInSync, ""))
	beta := cluster("beta", scaledDown(time.Minute), agent, unwanted, crd, forbidden, skewed)
	alpha.DisplayName = "production"
	alpha.Warnings = []report.Warning{{ID: "ControllerDown", Message: "the usercluster-controller has no ready pod"}}
	beta.Warnings = alpha.Warnings
	paused, down := cluster("gamma"), cluster("delta")
	paused.Skipped = []report.Note{{Message: "paused: migration"}}
	down.Errors = []report.Note{{Reconciler: "kkp-resources", Message: "connection refused"}}
	return report.New([]report.Cluster{alpha, beta, down, paused}, []report.Note{{Message: "seed asia: no answer in 10s"}},
		[]report.Warning{{ID: "VersionSkew", Level: report.LevelInfo, Message: "KKP is a patch release ahead"}})
}

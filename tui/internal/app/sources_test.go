package app_test

import (
	"testing"
	"time"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
	"github.com/kubectl-usercluster/kubectl-usercluster/tui/internal/screen"
)

func withRecords(env *screen.Env) { env.Sources, env.HandMade = true, true }

// recorded is a fleet that is checked against its own records.
func recorded() []report.Update {
	from := func(o report.Object, release, chart string, revision int) report.Object {
		o.Reconciler, o.Source = "helm", &report.Source{Name: release, Chart: chart, Revision: revision}
		return o
	}
	madeByHand := func(level report.Level, kind, namespace, name string) report.Warning {
		id := report.ObjectID{Kind: kind, Namespace: namespace, Name: name}
		return report.Warning{
			ID: report.WarningHandMade, Level: level, Object: id, Manager: "kubectl-create", Time: noon.Add(-2 * time.Hour),
			Message: id.String() + " was made by hand",
		}
	}
	applied := sshKeys()
	applied.Reconciler = "last-applied"
	berlin := cluster("berlin", report.ClusterDrifted, from(coreDNS(), "kube-system/dns", "coredns-1.2.0", 3), from(inSync(), "shop/web", "web-2.0.1", 1), applied)
	berlin.Cluster.Skipped = []report.Note{{Reconciler: "helm", Source: "shop/db", Message: "revision 7 is pending-upgrade"}}
	berlin.Cluster.Warnings = []report.Warning{{ID: "Polling", Message: "no watch"}, madeByHand(report.LevelWarning, "ConfigMap", "shop", "notes")}
	lisbon := cluster("lisbon", report.ClusterDrifted, from(coreDNS(), "kube-system/dns", "coredns-1.2.0", 4))
	lisbon.Cluster.Warnings = []report.Warning{madeByHand(report.LevelError, "ClusterRoleBinding", "", "oncall-admin")}
	return []report.Update{berlin, lisbon}
}

func TestSourcesGroupTheObjects(t *testing.T) {
	d := newDriver(t, 100, 24, withRecords).emit(recorded()...).press("4")
	d.matchesGolden("sources")
	d.press("jj").selects("shop/db").shows("berlin: revision 7 is pending-upgrade")
	d.press("j", "enter").shows("cluster-info", "chart web-2.0.1, revision 1").hides("coredns", "usersshkeys")
	d.press("esc", "g", "r").shows("coredns", "berlin", "lisbon").hides("usersshkeys")
}

func TestAClusterShowsItsCoverage(t *testing.T) {
	updates := recorded()
	updates[0].Cluster.Coverage = &report.Coverage{Compared: 3, Audited: 40, UnreadKinds: []string{"secrets"}}
	newDriver(t, 120, 30, withRecords).emit(updates...).press("/berlin").shows("3 compared, 40 audited, 0 unchecked, and 1 kind not read")
}

func TestObjectsAreFilteredBySource(t *testing.T) {
	for _, text := range []string{"/helm/dns", "/coredns-1.2.0", "/kube-system/dns"} {
		newDriver(t, 120, 24, withRecords).emit(recorded()...).press("2", text).selects("kube-system/dns").hides("usersshkeys")
	}
}

func TestHandMadeObjectsAreListedTheDangerousFirst(t *testing.T) {
	d := newDriver(t, 100, 24, withRecords).emit(recorded()...).press(":hand", "enter")
	d.matchesGolden("hand-made")
	d.selects("oncall-admin").hides("no watch").press("/notes").selects("ConfigMap").hides("oncall-admin")
}

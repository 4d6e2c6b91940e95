package app_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

func TestThreeKeysLeadToARepair(t *testing.T) {
	d := newDriver(t, 80, 24).emit(drifted()...)
	d.press("enter").shows("containers[name=coredns].image", "kubectl-edit · 5m ago")
	d.press("r").shows("Repair 1 object on berlin?", "Effect: restarts its pods").wrote()
	d.press("y").wrote("berlin coredns").shows("✓ Repaired 1 object")
}

func TestWhatEachKeyRepairs(t *testing.T) {
	berlin := []string{"berlin coredns", "berlin usersshkeys", "berlin system:node-reader", "berlin dashboard"}
	for name, test := range map[string]struct{ keys, want []string }{
		"a cluster":                {[]string{"r"}, berlin},
		"marked clusters":          {[]string{"j", " ", "g", "r"}, []string{"lisbon coredns"}},
		"marked objects":           {[]string{"enter", "j", "  ", "r"}, berlin[1:3]},
		"the row, once unmarked":   {[]string{"enter", " ", "esc", "r"}, berlin[1:2]},
		"a group":                  {[]string{"2", "r"}, []string{"berlin coredns", "lisbon coredns"}},
		"a group within a filter":  {[]string{"2", "/-l env=staging", "enter", "r"}, []string{"lisbon coredns"}},
		"all that a filter lists":  {[]string{"enter", "a", "/kube-system", "enter", "R"}, berlin[:2]},
		"one member of a group":    {[]string{"2", "enter", "]", "r"}, []string{"lisbon coredns"}},
		"a group, from its detail": {[]string{"2", "enter", "R"}, []string{"berlin coredns", "lisbon coredns"}},
	} {
		t.Run(name, func(t *testing.T) {
			newDriver(t, 80, 24).emit(drifted()...).press(test.keys...).wrote().press("y").wrote(test.want...)
			newDriver(t, 80, 24, readOnly).emit(drifted()...).press(test.keys...).hides("r repair", "Confirm").press("y").wrote()
		})
	}
}

func TestOnlyYConfirms(t *testing.T) {
	d := newDriver(t, 80, 24).emit(drifted()...).press("r", "enter", "r", " ", "2")
	d.send(tea.PasteMsg{Content: "y"})
	d.shows("Confirm")
	d.send(tea.WindowSizeMsg{Width: 30, Height: 5})
	d.press("y").send(tea.WindowSizeMsg{Width: 80, Height: 24})
	d.press("n").hides("Confirm").wrote()
}

func TestDriftThatStaysIsNotSent(t *testing.T) {
	kept := object("ClusterRoleBinding", "", "dashboard", report.ObjectUnwanted, "")
	kept.Message = "deleted only with --prune"
	d := newDriver(t, 80, 30).emit(cluster("oslo", report.ClusterDrifted, kept, sshKeys()))
	d.press("r").shows("Repair 1 object", "Stays", kept.Message).hides("repair deletes").press("y").wrote("oslo usersshkeys")
	d.press("enter", "G", "r").shows("Nothing to repair: " + kept.Message)
}

func TestWhatUndoCannotBringBackIsShownBeforeARepair(t *testing.T) {
	claim := object("PersistentVolumeClaim", "shop", "data", report.ObjectUnwanted, report.ActionDelete)
	claim.Irreversible = "undo cannot bring back its data"
	d := newDriver(t, 80, 30).emit(cluster("oslo", report.ClusterDrifted, claim))
	d.press("enter").shows("After a repair, " + claim.Irreversible)
	d.press("r").shows("Undo cannot fully restore 1 object", claim.Irreversible).wrote()
}

func TestCriticalWarningsAreShownBeforeARepair(t *testing.T) {
	oslo := cluster("oslo", report.ClusterDrifted, coreDNS())
	oslo.Cluster.Warnings = []report.Warning{{Level: report.LevelError, Message: "the key is unreadable"}, {Message: "it expires in 9 days"}}
	newDriver(t, 80, 24).emit(oslo).press("r").shows("Confirm", "Critical oslo: the key is unreadable").hides("9 days")
}

func TestChangedObjectIsAskedAboutAgain(t *testing.T) {
	changed := coreDNS()
	changed.Revision, changed.Changes = 2, []report.Change{{Path: ".spec.paused", Live: true, Manager: "helm"}}
	d := newDriver(t, 80, 24).emit(drifted()[1]).press("r")
	d.emit(cluster("lisbon", report.ClusterDrifted, changed)).hides(".spec.paused")

	d.outcome = func(report.Object) report.Object { return changed }
	d.press("y").shows("Confirm again", "changed since shown", ".spec.paused", "Read it again")
	d.outcome = nil
	d.press("y").wrote("lisbon coredns")

	d.clock = d.clock.Add(time.Second)
	d.press("y").wrote("lisbon coredns", "lisbon coredns").shows("✓ Repaired 1 object")
	if first, second := d.written[0].Revision, d.written[1].Revision; first != 1 || second != 2 {
		t.Errorf("sent revisions %d and %d, want those shown: 1 and 2", first, second)
	}
}

func manyClusters(n int) []report.Update {
	var updates []report.Update
	for i := range n {
		updates = append(updates, cluster(fmt.Sprintf("edge-%04d", i), report.ClusterDrifted, coreDNS()))
	}
	return updates
}

func TestStoppedRepairStartsNoMoreClusters(t *testing.T) {
	d := newDriver(t, 80, 24).emit(manyClusters(20)...).press("2", "r")
	d.paused = true
	d.press("y").shows("0 of 20 clusters").press("esc").resume()
	d.shows("✓ Repaired 8 objects", "✗ 12 objects not repaired", "edge-0019", "was stopped")
}

func TestLargePlanIsConfirmedOnlyOnceDrawn(t *testing.T) {
	d := newDriver(t, 80, 24).emit(manyClusters(200)...).press("2")
	d.paused = true
	d.press("r", "y").shows("Preparing").resume()
	d.wrote().shows("Repair 200 objects on 200 clusters?").press("G").shows("edge-0199")
	if d.press("y"); len(d.written) != 200 || !strings.Contains(d.screen(), "Repaired 200 objects") {
		t.Errorf("sent %d objects:\n%s", len(d.written), d.screen())
	}
}

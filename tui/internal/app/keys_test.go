package app_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	tea "charm.land/bubbletea/v2"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

func TestCursorFollowsTheWorstOnlyUntilAllHaveAnswered(t *testing.T) {
	d := newDriver(t, 80, 24).emit(cluster("athens", report.ClusterPending), cluster("lisbon", report.ClusterPending))
	d.emit(cluster("athens", report.ClusterInSync), drifted()[1]).selects("lisbon")
	d.emit(troubled()...).selects("lisbon")
}

func TestSelectionStaysPut(t *testing.T) {
	d := newDriver(t, 80, 24).emit(drifted()...).press("2", "j").selects("usersshkeys")
	d.emit(troubled()...).selects("usersshkeys")
	d.press("N").selects("usersshkeys").press("a").selects("usersshkeys").press("e").selects("usersshkeys").press("e")

	edited := sshKeys()
	edited.Changes[0].Manager = "lens"
	d.emit(cluster("berlin", report.ClusterDrifted, edited)).selects("usersshkeys").shows("lens")

	d.press("3", "j").selects("usersshkeys").emit(troubled()[5]).selects("usersshkeys")
}

func TestClusterThatLeavesIsDropped(t *testing.T) {
	gone := drifted()[0]
	gone.Gone, gone.Events = true, nil
	newDriver(t, 80, 24).emit(drifted()...).press("enter").emit(gone).shows("has left the fleet").press("esc").selects("lisbon")
}

func TestEmptyListDoesNotVouchForWhatWasNotChecked(t *testing.T) {
	d := newDriver(t, 80, 24).emit(drifted()[2], cluster("madrid", report.ClusterUnreachable), cluster("zurich", report.ClusterPending))
	d.press("enter").shows("No object was checked").hides("Checking")
	d.press("esc", "j", "enter").shows("Checking")
	d.press("2").shows("2 clusters not checked in full").hides("✓ No drift")
}

func TestClustersGoByTheirDisplayNamesUnlessThoseClash(t *testing.T) {
	named := func(name, displayName string) report.Update {
		update := cluster(name, report.ClusterDrifted, sshKeys())
		update.Cluster.DisplayName = displayName
		return update
	}
	d := newDriver(t, 120, 30).emit(named("x7k", "shop"), named("hub/pay", "pay"), named("a1", "test"), named("b2", "test"), named("c3", "a1"))
	d.shows("shop x7k", "pay in hub", "a1 test", "c3 a1")
	d.press("2").shows("a1, b2, c3, pay, shop").press("r").shows("a1, b2, c3, hub/pay, shop (x7k)")
	d.press("n", "1", "/shop", "enter", "r").shows("Repair 1 object on shop (x7k)?").press("y").wrote("x7k usersshkeys")
}

func TestMotionKeys(t *testing.T) {
	d := newDriver(t, 80, 24).emit(manyClusters(100)...)
	d.press("jjk").shows(" 2/100 ").press("G").shows(" 100/100 ").press("g").shows(" 1/100 ")
	d.send(tea.KeyPressMsg{Code: tea.KeyPgDown})
	d.shows(" 11/100 ").send(tea.KeyPressMsg{Code: 'u', Mod: tea.ModCtrl})
	d.shows(" 6/100 ")
}

func TestSortKeys(t *testing.T) {
	const coredns, keys, role, binding = "coredns", "usersshkeys", "system:node-reader", "dashboard"
	for pressed, want := range map[string][]string{
		"":   {coredns, coredns, keys, role, binding},
		"S":  {binding, role, keys, coredns, coredns},
		"K":  {role, binding, coredns, coredns, keys},
		"N":  {coredns, coredns, binding, role, keys},
		"NN": {keys, role, binding, coredns, coredns},
		"C":  {role, binding, coredns, keys, coredns},
		"A":  {keys, coredns, coredns, role, binding},
	} {
		d := newDriver(t, 120, 30).emit(drifted()...).press("2", "e", pressed, "g")
		for _, name := range want {
			d.selects(name).press("j")
		}
	}
}

func TestFiltersNarrowEachList(t *testing.T) {
	d := newDriver(t, 120, 30).emit(troubled()...)
	d.press("/berl", "enter").shows("1/1").selects("berlin").press("esc").shows("/8")
	d.press("a").hides("oslo").shows("paris")
	d.press("2", "/kubectl-patchx").shows("Nothing matches").press("backspace").selects("usersshkeys").hides("coredns")
	d.press("esc").shows("coredns")
	d.press("/-l env in (").shows("Not a label selector").press("esc")
	d.press(":time", "enter", "/warning").selects("rome").hides("berlin")
}

func TestLongListIsBuiltInTheBackground(t *testing.T) {
	d := newDriver(t, 80, 24).emit(manyClusters(2000)...)
	d.paused = true
	d.press("2", "e", "/edge-1999").shows("/edge-1999", "Checking")
	if len(d.pending) != 1 {
		t.Errorf("%d computations at once", len(d.pending))
	}
	d.resume()
	d.shows("1/1").selects("edge-1999")
}

func TestDetailIsReadAgainForANewRevisionOnly(t *testing.T) {
	d := newDriver(t, 80, 24).emit(drifted()...).press("enter", "j", "enter").emit(drifted()...)
	if d.inspected != 1 {
		t.Errorf("read %d times for one revision", d.inspected)
	}
	edited := sshKeys()
	edited.Revision, edited.Changes[0].Manager = 2, "lens"
	d.emit(cluster("berlin", report.ClusterDrifted, edited)).shows("lens")
	d.emit(cluster("berlin", report.ClusterInSync, object("Secret", "kube-system", "usersshkeys", report.ObjectInSync, ""))).shows("Nothing differs")

	d.inspectErr = errors.New("connection reset")
	d.press("ctrl+r").shows("connection reset")
	d.inspectErr = nil
	d.press("ctrl+r").hides("connection reset")
}

func TestLateReadIsDropped(t *testing.T) {
	d := newDriver(t, 80, 24).emit(drifted()...).press("2")
	d.paused = true
	d.press("enter", "]")
	slices.Reverse(d.pending)
	d.resume()
	d.shows("on lisbon", "@@")
}

func TestDetailSearchesAndWidensItsDiff(t *testing.T) {
	d := newDriver(t, 80, 24).emit(drifted()...).press("enter", "enter")
	d.press("nn").shows("@@ .spec.template.spec.containers[name=coredns].image")
	d.press("f", "/apiversion", "enter").shows("apiVersion: apps/v1", "/apiversion (1)")
	d.press("esc", "f", "{{{").hides("selector:").press("}").shows("selector:")
}

func TestCopyFollowsTheTab(t *testing.T) {
	d := newDriver(t, 80, 24).emit(drifted()...).press("c", "enter", "c", "enter", "c", "y", "c")
	for i, want := range []string{"berlin", "coredns", "-  replicas: 2\n+  replicas: 0\n", fmt.Sprintf(deployment, 0, "v1.9.3")} {
		if got := fmt.Sprint(d.messages[i]); !strings.Contains(got, want) {
			t.Errorf("copied %q, want %q in it", got, want)
		}
	}
}

func TestWaysToQuit(t *testing.T) {
	for keys, quits := range map[string]bool{
		"q": true, ":q enter": true, "r ctrl+c": true, "/ ctrl+c": true, "enter enter q": true,
		"esc": false, "/q": false, "? q": false, "r q": false, ":x enter": false,
	} {
		d := newDriver(t, 80, 24).emit(drifted()...).press(strings.Fields(keys)...)
		if got := slices.Contains(d.messages, tea.Quit()); got != quits {
			t.Errorf("%q quits: %t, want %t", keys, got, quits)
		}
	}
}

func TestTheRuleThatWouldIgnoreAField(t *testing.T) {
	d := newDriver(t, 120, 30).emit(cluster("berlin", report.ClusterDrifted, sshKeys())).press("2", "enter").hides("To ignore")
	d.press("i").shows("To ignore field 1 of 1", "- {kind: Secret, name: usersshkeys, namespace: kube-system, paths: [")
	d.press("i").shows("To ignore the whole object", "namespace: kube-system}").press("i").hides("To ignore")
}

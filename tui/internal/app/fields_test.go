package app_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
	"github.com/kubectl-usercluster/kubectl-usercluster/tui/internal/screen"
)

var webID = report.ObjectID{Server: report.ServerUser, APIVersion: "apps/v1", Kind: "Deployment", Namespace: "shop", Name: "web"}

// webWith is a fleet of one cluster, whose one object has drifted in these fields.
func webWith(revision uint64, paths ...string) report.Update {
	web := report.Object{ObjectID: webID, State: report.ObjectModified, Action: report.ActionUpdate, Revision: revision}
	for _, path := range paths {
		web.Changes = append(web.Changes, report.Change{Path: path, Live: "now", Desired: "then", Manager: "kubectl-edit"})
	}
	web.Accepted = []report.AcceptedChange{{Change: report.Change{Path: ".spec.paused", Live: true}, Reason: "INC-4411", DaysLeft: 3}}
	return report.Update{Cluster: &report.Cluster{
		ClusterInfo: report.ClusterInfo{Name: "berlin"}, State: report.ClusterDrifted, Objects: []report.Object{web},
		Warnings: []report.Warning{{ID: report.WarningHandMade, Message: "made by hand", Object: report.ObjectID{Kind: "ConfigMap", Name: "debug"}}},
	}}
}

// files notes what was written to them.
type files struct {
	written []string
	err     error
}

func (f *files) offer(env *screen.Env) {
	env.HandMade = true
	env.Answers = screen.Answers{
		Inspect: func(ctx context.Context, target screen.Target) (report.Object, error) {
			object, err := env.Fleet.Inspect(ctx, target.Cluster, target.Object)
			object.Changes = slices.DeleteFunc(slices.Clone(object.Changes), func(c report.Change) bool { return !slices.Contains(target.Fields, c.Path) })
			return object, err
		},
		PlanKeep: func(_ context.Context, target screen.Target) (report.Edit, error) {
			if f.err != nil {
				return report.Edit{}, f.err
			}
			return report.Edit{Files: []string{"web.yaml"}, Kept: target.Fields, Diff: "-  a: then\n+  a: now\n", Write: func() error {
				f.written = append(f.written, fmt.Sprint("keep ", target.Fields))
				return nil
			}}, nil
		},
		Accept: func(_ context.Context, target screen.Target, duration, reason string) ([]string, error) {
			f.written = append(f.written, fmt.Sprintf("accept %v for %s: %s", target.Fields, duration, reason))
			return target.Fields, nil
		},
		Export: func(_ context.Context, _ string, id report.ObjectID) (string, error) {
			return "name: " + id.Name + "\n", nil
		},
	}
}

func (f *files) want(t *testing.T, want ...string) {
	t.Helper()
	if !slices.Equal(f.written, want) {
		t.Errorf("got %q, want %q", f.written, want)
	}
}

func TestSingleFieldsAreRepairedKeptOrAccepted(t *testing.T) {
	f := &files{}
	d := newDriver(t, 80, 24, f.offer).emit(webWith(1, ".spec.a", ".spec.b", ".spec.c"))
	d.press("2").shows("accepted, 3 days left: INC-4411").press("F").shows("≈ Accepted", ".spec.paused")

	d.press(" ", "j", " ").shows("2 marked").press("r").shows(".spec.a", ".spec.c").hides(".spec.b").press("y").wrote("berlin web")
	if changes := d.written[0].Changes; len(changes) != 2 {
		t.Errorf("sent for repair: %v", changes)
	}
	d.hides("marked").press("g", "K").shows("Keep 1 field by editing web.yaml?", "+  a: now").press("n")
	f.want(t)
	d.press("K", "y").shows("✓ Kept 1 field in web.yaml")
	d.press("j", "A", "the incident", "enter").shows("✓ Accepted 1 field")
	f.want(t, "keep [.spec.a]", "accept [.spec.b] for 7d: the incident")
}

func TestNoFieldIsAnsweredUnseen(t *testing.T) {
	f := &files{}
	d := newDriver(t, 80, 24, f.offer).emit(webWith(1, ".spec.a", ".spec.b")).press("2", "enter", "F")
	d.paused = true
	d.press("K", "y").shows("Working out the edit").press("n", "r", "esc").resume()
	d.hides("Confirm").press("F", "A", "why").emit(webWith(2, ".spec.a", ".spec.b")).press("enter").shows("has changed since it was shown").press("esc")
	d.press(" ").emit(webWith(3, ".spec.b")).press("K").shows("no longer differ")
	f.err = errors.New("an anchor is shared")
	d.press("K", "y").shows("No file is changed", "an anchor is shared")
	newDriver(t, 80, 24, f.offer, readOnly).emit(webWith(1, ".spec.a")).press("2", "F").hides("Fields")
	f.want(t)
	d.wrote()
}

func TestEnterOpensAHandMadeObject(t *testing.T) {
	newDriver(t, 80, 24, new(files).offer).emit(webWith(1)).press("4", "enter").shows("made by hand", "name: debug").press("c").shows("Copied the manifest")
}

func TestUndoWorksInAnEmptiedList(t *testing.T) {
	for _, view := range []string{"1", "2"} {
		j := &journal{}
		newDriver(t, 80, 24, j.offer).emit(webWith(1, ".spec.a")).press(view, "/nothing", "enter", "U", "y").shows("✓ Restored 1 object")
		j.want(t, 1)

		// In a fleet, it is for the cluster that was repaired last.
		d := newDriver(t, 80, 24, j.offer).emit(drifted()...).press(view, "/nothing", "enter", "U").shows("Nothing to undo: no cluster is selected")
		d.press("esc", "1", "/berlin", "enter", "r", "y", "esc", view, "/nothing", "enter", "U").shows("Restore 1 object on berlin?")
	}
}

package app_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
	"github.com/kubectl-usercluster/kubectl-usercluster/tui/internal/screen"
)

// A journal has one repair of each cluster but lisbon, and notes which were undone.
type journal struct {
	// stays is an object that the undo leaves.
	stays  []report.Object
	undone []string
}

func (j *journal) offer(env *screen.Env) {
	env.PlanUndo = func(_ context.Context, cluster string) (report.UndoPlan, error) {
		name := env.Store.Snapshot().Label(cluster)
		if name == "lisbon" {
			return report.UndoPlan{}, errors.New("the journal holds no repair")
		}
		object := report.Object{
			ObjectID: report.ObjectID{Server: report.ServerUser, Kind: "Deployment", Name: "web"}, State: report.ObjectModified, Action: report.ActionUpdate,
			Changes: []report.Change{{Path: ".spec.replicas", Live: int64(1), Desired: int64(9)}},
		}
		return report.UndoPlan{
			Repair: report.Repair{ID: "20261229-115500-0000", Origin: "inspect", Time: noon.Add(-5 * time.Minute)},
			Plan:   &report.Cluster{Objects: append([]report.Object{object}, j.stays...)},
			CarryOut: func(context.Context) *report.Cluster {
				j.undone = append(j.undone, name)
				object.State, object.Repaired = report.ObjectInSync, true
				outcome := &report.Cluster{State: report.ClusterInSync, Objects: append([]report.Object{object}, j.stays...)}
				if j.stays != nil {
					outcome.State = report.ClusterDrifted
				}
				return outcome
			},
		}, nil
	}
}

func (j *journal) want(t *testing.T, count int) {
	t.Helper()
	if len(j.undone) != count || count > 0 && j.undone[0] != "berlin" {
		t.Errorf("got the undos %q, want %d of berlin", j.undone, count)
	}
}

func TestUndoShowsItsPlanAndAsks(t *testing.T) {
	for _, path := range [][]string{nil, {"enter"}, {"enter", "enter"}} {
		j := &journal{}
		d := newDriver(t, 80, 24, j.offer).emit(drifted()...).press(path...)
		d.press("U").shows("Restore 1 object on berlin?", "20261229-115500-0000, by inspect, 5m ago", "replicas").press("enter", "n").hides("Restore")
		newDriver(t, 80, 24, j.offer, readOnly).emit(drifted()...).press(path...).press("U", "y")
		j.want(t, 0)
		d.press("U", "y").shows("✓ Restored 1 object")
		j.want(t, 1)
	}
}

func TestUndoCannotBeConfirmedUnseen(t *testing.T) {
	j := &journal{}
	d := newDriver(t, 80, 24, j.offer).emit(drifted()...)
	d.paused = true
	d.press("U", "y").shows("Preparing the plan").press("n").resume()
	d.shows("Clusters").hides("Restore")
	j.want(t, 0)
}

func TestUndoSaysWhatStays(t *testing.T) {
	j := &journal{stays: []report.Object{{ObjectID: report.ObjectID{Kind: "Secret", Name: "keys"}, State: report.ObjectModified, Message: "it cannot be restored"}}}
	d := newDriver(t, 80, 24, j.offer).emit(drifted()...)
	d.press("U", "y").shows("Restored 1 object", "Not restored", "it cannot be restored").press("enter")
	d.press("/lisbon", "enter", "U").shows("Nothing to undo: the journal holds no repair")
	d.press("esc", "2", "U").shows("Nothing to undo: this row is on several clusters")
}

package app_test

import (
	"testing"
	"time"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

func TestTheTimelineStartsFromThePast(t *testing.T) {
	added := object("ConfigMap", "shop", "flags", report.ObjectAdded, "")
	added.Manager = "kubectl-create"
	modified := object("Deployment", "shop", "web", report.ObjectModified, "", report.Change{Path: ".spec.replicas", Live: 2, Desired: 7, Manager: "k9s"})
	first := cluster("oslo", report.ClusterInSync)
	first.Events = []report.Event{
		{Time: noon.Add(-50 * time.Hour), Type: report.EventAdded, Cluster: "oslo", Object: &added},
		{Time: noon.Add(-time.Hour), Type: report.EventModified, Cluster: "oslo", Object: &modified},
	}
	d := newDriver(t, 120, 30).emit(first).press("3").shows("Mar 2 10:00", "Added", "kubectl-create", "11:00:00", "Modified", "- before, + now", ".spec.replicas")
	d.press("enter").shows("Deployment shop/web", ".spec.replicas", "7").hides("Desired")
}

package scan

import (
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/owners"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

var created = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

// wrote is a manager's last write, some seconds after the object was created.
func wrote(manager string, seconds int) metav1.ManagedFieldsEntry {
	return metav1.ManagedFieldsEntry{Manager: manager, Time: &metav1.Time{Time: created.Add(time.Duration(seconds) * time.Second)}}
}

func writtenBy(entries ...metav1.ManagedFieldsEntry) *metav1.ObjectMeta {
	return &metav1.ObjectMeta{Name: "app", CreationTimestamp: metav1.Time{Time: created}, ManagedFields: entries}
}

func TestWhoMadeAnObject(t *testing.T) {
	scanner := New("", owners.Auditor{Roles: owners.Roles{People: []string{"our-console"}}})
	for name, c := range map[string]struct {
		object *metav1.ObjectMeta
		want   origin
	}{
		"a controller joins at once":      {writtenBy(wrote("binder", 0), wrote("kubectl-create", 0)), origin{deployer: HandMade, maker: "kubectl-create"}},
		"a console, then a controller":    {writtenBy(wrote("Mozilla", 0), wrote("binder", 5)), origin{deployer: HandMade, maker: "Mozilla"}},
		"a tool that the user named":      {writtenBy(wrote("our-console-2", 0)), origin{deployer: HandMade, maker: "our-console-2"}},
		"all of it rewritten by a person": {writtenBy(wrote("kubectl-edit", 60)), origin{deployer: byController}},
		"edited in the same second":       {writtenBy(wrote("k9s", 0), wrote("operator", 0)), origin{deployer: byController}},
		"its maker has written again":     {writtenBy(wrote("k9s", 60), wrote("operator", 90)), origin{deployer: byController}},
		"labelled at once":                {writtenBy(wrote("kubectl-label", 1), wrote("operator", 90)), origin{deployer: byController}},
		"adopted by a deployer":           {writtenBy(wrote("kubectl-create", 0), wrote("terraform-provider-kubernetes_v2", 90)), origin{deployer: "terraform"}},
		"nobody is on record":             {writtenBy(), origin{deployer: Unknown}},
	} {
		if got := scanner.originOf(plan.ConfigMap, c.object); got != c.want {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}

func TestOnlyPeoplesWritesOutdateAScan(t *testing.T) {
	scanner := New("", owners.Auditor{})
	busy := writtenBy(wrote("kubectl-create", 0), wrote("kube-controller-manager", 30))
	switch {
	case !scanner.isOutdatedBy(plan.Deployment, writtenBy(wrote("kubectl-create", 0)), false):
		t.Error("a new object goes unseen")
	case !scanner.isOutdatedBy(plan.Deployment, writtenBy(wrote("operator", 0), wrote("kubectl-edit", 30)), false):
		t.Error("an edit goes unseen")
	case !scanner.isOutdatedBy(plan.Deployment, busy, true):
		t.Error("a deletion goes unseen")
	case scanner.isOutdatedBy(plan.Deployment, busy, false):
		t.Error("a controller's write to a person's object causes a scan")
	case scanner.isOutdatedBy(plan.Pod, writtenBy(wrote("kube-controller-manager", 0)), true):
		t.Error("a controller's own object causes a scan")
	}
}

package notify

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/cluster/read"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

func TestATriggerThatPanicsFires(t *testing.T) {
	trigger := &plan.Trigger{Fires: func(_ plan.Kind, changed *metav1.ObjectMeta, _ bool) bool { return changed.Finalizers[0] == "ours" }}
	listener := &tap{interest: read.Interest{Trigger: trigger}}
	if listener.concerns(&metav1.ObjectMeta{Finalizers: []string{"theirs"}}, false) {
		t.Error("a change that the trigger passes over counts")
	}
	if !listener.concerns(&metav1.ObjectMeta{}, false) {
		t.Error("a change on which the trigger panics is lost")
	}
}

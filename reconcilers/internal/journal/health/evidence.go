package health

import (
	"context"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/cluster/kube"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/cluster/read"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/kinds"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// evidence is what a verdict may rest on besides the subject itself. Each is read only when a rule asks for it.
type evidence interface {
	// selectedPods returns the Pods that a workload's selector matches, and perhaps more of its namespace.
	selectedPods(workload *plan.Live) ([]*corev1.Pod, error)
	// lastEvent returns the newest event of an object that has one of some reasons; the zero value if none can be read.
	lastEvent(object types.UID, reasons ...string) corev1.Event
	// storageClass returns nil if the class is absent.
	storageClass(name string) (*plan.Live, error)
	// reportsConditions tells whether objects of the subject's kind get conditions in their status.
	reportsConditions() bool
}

var eventKind = plan.Kind{APIVersion: "v1", Name: "Event", Resource: "events", Namespaced: true}

// serverEvidence reads from the server of one subject, during one look.
type serverEvidence struct {
	ctx     context.Context
	server  *read.Server
	subject plan.Ref
	// namespacePods is set if the namespace has so many subjects that they share one list of its Pods.
	namespacePods func() ([]*corev1.Pod, error)
	// reporting holds the answer of reportsConditions for each kind on each server, for the whole wait.
	reporting *sync.Map
}

func (s serverEvidence) selectedPods(workload *plan.Live) ([]*corev1.Pod, error) {
	if s.namespacePods != nil {
		pods, err := s.namespacePods()
		return slices.Clone(pods), err
	}
	var selector metav1.LabelSelector
	if err := plan.NewLive(plan.MapAt(workload.Object, "spec", "selector")).Decode(&selector); err != nil {
		return nil, err
	}
	labels, err := metav1.LabelSelectorAsSelector(&selector)
	if err != nil {
		return nil, err
	}
	return listPods(s.ctx, s.server, s.subject.Namespace, labels.String())
}

func listPods(ctx context.Context, server *read.Server, namespace, selector string) ([]*corev1.Pod, error) {
	objects, err := server.List(ctx, plan.Query{Kind: plan.Pod, Namespace: namespace, Labels: selector})
	pods := make([]*corev1.Pod, len(objects))
	for i, object := range objects {
		pods[i] = decodePod(object)
	}
	return pods, err
}

func (s serverEvidence) lastEvent(object types.UID, reasons ...string) (last corev1.Event) {
	events, _ := s.server.List(s.ctx, plan.Query{Kind: eventKind, Namespace: s.subject.Namespace, Fields: "involvedObject.uid=" + string(object)})
	for _, live := range events {
		var event corev1.Event
		if live.Decode(&event) == nil && slices.Contains(reasons, event.Reason) && !event.LastTimestamp.Before(&last.LastTimestamp) {
			last = event
		}
	}
	return last
}

func (s serverEvidence) storageClass(name string) (*plan.Live, error) {
	return s.server.Get(s.ctx, plan.StorageClass, kube.Name{Name: name})
}

func (s serverEvidence) reportsConditions() bool {
	key := s.subject.Kind.On(s.subject.Server, "", "")
	if known, ok := s.reporting.Load(key); ok {
		return known.(bool)
	}
	declared, err := s.declaresConditions()
	reports := declared && !s.isNeverReportedOn()
	if err == nil {
		s.reporting.Store(key, reports)
	}
	return reports
}

func (s serverEvidence) declaresConditions() (_ bool, err error) {
	kind := s.subject.Kind
	if kinds.Schema(kind.APIVersion, kind.Name) != nil {
		return false, nil
	}
	// The published schema lags behind a new CRD, but anybody may read it.
	node, _ := s.server.DefinedSchema(s.ctx, kind, kube.Name{Name: kind.Resource + "." + kind.Group()})
	if node == nil {
		node, err = s.server.Schema(s.ctx, kind)
	}
	status := node.Field("status")
	return status != nil && slices.Contains(slices.Collect(status.FieldNames()), "conditions"), err
}

// isNeverReportedOn recognises a kind whose schema has conditions that its controller does not
// fill in, as Istio's by default: it has objects that are no longer new, and none has a status.
func (s serverEvidence) isNeverReportedOn() bool {
	const sample, noLongerNew = 20, 10 * time.Minute
	objects, err := s.server.List(s.ctx, plan.Query{Kind: s.subject.Kind, Limit: sample})
	if err != nil {
		objects, _ = s.server.List(s.ctx, plan.Query{Kind: s.subject.Kind, Namespace: s.subject.Namespace, Limit: sample})
	}
	isOld := func(object *plan.Live) bool { return time.Since(object.GetCreationTimestamp().Time) > noLongerNew }
	hasStatus := func(object *plan.Live) bool { return len(plan.MapAt(object.Object, "status")) > 0 }
	return slices.ContainsFunc(objects, isOld) && !slices.ContainsFunc(objects, hasStatus)
}

package health

import (
	"context"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/cluster/kube"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/cluster/read"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/kinds"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/schema"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// evidence is what a verdict may rest on besides the subject itself. Each is read only when a rule asks for it.
type evidence interface {
	// selectedPods returns the Pods that a workload's selector matches, and perhaps more of its namespace.
	selectedPods(workload *plan.Live) ([]*corev1.Pod, error)
	// lastEvent returns the newest event of an object that has one of some reasons; the zero value if there is none.
	lastEvent(object types.UID, reasons ...string) (corev1.Event, error)
	// storageClass returns nil if the class is absent.
	storageClass(name string) (*plan.Live, error)
	// declaresConditions tells whether the schema of the subject's kind has conditions in its status.
	declaresConditions() (bool, error)
}

// isFailedRead tells a read that went wrong from one that the user has no right to. The
// rules have ways to do without a right, whereas a failure is tried again at the next look.
func isFailedRead(err error) bool { return err != nil && !apierrors.IsForbidden(err) }

// explanation is lastEvent for where the event only adds words to a verdict that stands without it.
func (e examination) explanation(object types.UID, reasons ...string) corev1.Event {
	event, _ := e.lastEvent(object, reasons...)
	return event
}

var eventKind = plan.Kind{APIVersion: "v1", Name: "Event", Resource: "events", Namespaced: true}

// serverEvidence reads from the server of one subject, during one look.
type serverEvidence struct {
	ctx     context.Context
	server  *read.Server
	subject plan.Ref
	// namespacePods is set if the namespace has so many subjects that they share one list of its Pods.
	namespacePods func() ([]*corev1.Pod, error)
	// declaring holds the answer of declaresConditions for each kind on each server, for the whole wait.
	declaring *sync.Map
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

func (s serverEvidence) lastEvent(object types.UID, reasons ...string) (last corev1.Event, _ error) {
	events, err := s.server.List(s.ctx, plan.Query{Kind: eventKind, Namespace: s.subject.Namespace, Fields: "involvedObject.uid=" + string(object)})
	for _, live := range events {
		var event corev1.Event
		if live.Decode(&event) == nil && slices.Contains(reasons, event.Reason) && !event.LastTimestamp.Before(&last.LastTimestamp) {
			last = event
		}
	}
	return last, err
}

func (s serverEvidence) storageClass(name string) (*plan.Live, error) {
	return s.server.Get(s.ctx, plan.StorageClass, kube.Name{Name: name})
}

func (s serverEvidence) declaresConditions() (bool, error) {
	kind := s.subject.Kind
	if kinds.Schema(kind.APIVersion, kind.Name) != nil {
		return false, nil
	}
	key := kind.On(s.subject.Server, "", "")
	if known, ok := s.declaring.Load(key); ok {
		return known.(bool), nil
	}
	node, err := s.server.DefinedSchema(s.ctx, kind, kube.Name{Name: kind.Resource + "." + kind.Group()})
	if node == nil && !isFailedRead(err) {
		// The published schema lags behind a new CRD, but anybody may read it.
		node, err = s.server.Schema(s.ctx, kind)
	}
	if node == nil {
		return false, err
	}
	status := node.Field("status")
	declared := hasConditions(status) || slices.ContainsFunc(partLists, func(list string) bool { return hasConditions(status.Field(list).Item()) })
	s.declaring.Store(key, declared)
	return declared, nil
}

func hasConditions(node *schema.Node) bool {
	return node != nil && slices.Contains(slices.Collect(node.FieldNames()), "conditions")
}

// Package build makes the objects of a user cluster. Each builder carries KKP's
// rule for its kind: which parts are replaced whole, and which are left alone.
package build

import (
	"fmt"
	"maps"
	"sync"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// Labels are the labels, annotations or selector of an object.
type Labels = map[string]string

// App is the label that most objects have.
func App(name string) Labels { return Labels{"app": name} }

// Merge returns the union of sets of labels.
func Merge(sets ...Labels) Labels {
	merged := Labels{}
	for _, set := range sets {
		maps.Copy(merged, set)
	}
	return merged
}

// extend is Merge without a copy in the usual case. Its result is never changed.
func extend(labels, more Labels) Labels {
	if labels == nil {
		return more
	}
	return Merge(labels, more)
}

// An Adjustment changes a body of its own in view of the live object, which
// is nil if absent.
type Adjustment func(body plan.Body, live *plan.Live, mint plan.Minter) error

// An Object is one wanted object. Once built it may be shared between clusters.
type Object struct {
	planned     plan.Object
	stage       stage
	value       any
	labels      Labels
	annotations Labels
	adjustments []Adjustment
	// containers are those of a workload.
	containers []corev1.Container

	once   sync.Once
	shared plan.Body
}

// New wants an object of the user cluster with the fields of value, a pointer
// to a struct. Its metadata comes from the methods of Object.
func New(kind plan.Kind, namespace, name string, value any) *Object {
	return &Object{planned: plan.Object{Ref: kind.On(plan.User, namespace, name)}, stage: stageOf(kind), value: value}
}

// Labelled gives each object exactly these labels.
func Labelled(labels Labels, objects ...*Object) []*Object {
	for _, object := range objects {
		object.Labels(labels)
	}
	return objects
}

// Ref names the object.
func (o *Object) Ref() plan.Ref { return o.planned.Ref }

// Labels wants these labels and no others.
func (o *Object) Labels(labels Labels) *Object {
	return o.AddLabels(labels).Whole(".metadata.labels")
}

// AddLabels wants these labels and leaves others alone.
func (o *Object) AddLabels(labels Labels) *Object {
	o.labels = extend(o.labels, labels)
	return o
}

// Annotations wants these annotations and no others.
func (o *Object) Annotations(annotations Labels) *Object {
	return o.AddAnnotations(annotations).Whole(".metadata.annotations")
}

// AddAnnotations wants these annotations and leaves others alone.
func (o *Object) AddAnnotations(annotations Labels) *Object {
	o.annotations = extend(o.annotations, annotations)
	return o
}

// Whole makes any extra in these parts drift.
func (o *Object) Whole(paths ...plan.Path) *Object {
	o.planned.Whole = append(o.planned.Whole, paths...)
	return o
}

// Initial writes these parts on creation only.
func (o *Object) Initial(paths ...plan.Path) *Object {
	o.planned.Initial = append(o.planned.Initial, paths...)
	return o
}

// Firm repairs these parts under version skew too.
func (o *Object) Firm(paths ...plan.Path) *Object {
	o.planned.Firm = append(o.planned.Firm, paths...)
	return o
}

// Masked hides a secret value outside a Secret.
func (o *Object) Masked(path plan.Path) *Object {
	o.planned.Masked = append(o.planned.Masked, path)
	return o
}

// Amend marks an object that somebody else creates.
func (o *Object) Amend() *Object {
	o.planned.Intent = plan.Amend
	return o
}

// Once creates the object, and never touches it again.
func (o *Object) Once() *Object {
	o.planned.Intent = plan.Create
	return o
}

// Effect says what a repair does besides the write.
func (o *Object) Effect(effect string) *Object {
	o.planned.Effect = effect
	return o
}

// Warn tells what a person should know of the object, whenever it exists.
func (o *Object) Warn(warnings func(live *plan.Live) []report.Warning) *Object {
	o.planned.Audit = func(live *plan.Live) plan.Audit { return plan.Audit{Warnings: warnings(live)} }
	return o
}

// Optional passes over the object while it, or its API, is not there yet.
func (o *Object) Optional() *Object {
	o.planned.Policy = plan.Optional
	return o
}

// Irreplaceable forbids deleting the object in order to repair it.
func (o *Object) Irreplaceable() *Object {
	o.planned.Policy = plan.Irreplaceable
	return o
}

// Status aims at the status of an object that an earlier stage creates.
func (o *Object) Status() *Object {
	o.planned.Status = true
	o.stage++
	return o.Amend()
}

// Adjust makes the body depend on the live object.
func (o *Object) Adjust(adjustment Adjustment) *Object {
	o.adjustments = append(o.adjustments, adjustment)
	return o
}

// Unless fails this object, and no other, if one of its inputs could not be read.
func (o *Object) Unless(err error) *Object {
	if err == nil {
		return o
	}
	return o.Adjust(func(plan.Body, *plan.Live, plan.Minter) error { return err })
}

func (o *Object) want(live *plan.Live, mint plan.Minter) (plan.Body, error) {
	if len(o.adjustments) == 0 {
		o.once.Do(func() { o.shared = o.body() })
		return o.shared, nil
	}
	body := o.body()
	for _, adjust := range o.adjustments {
		if err := adjust(body, live, mint); err != nil {
			return nil, err
		}
	}
	return body, nil
}

func (o *Object) body() plan.Body {
	body := encode(o.value)
	if !o.planned.Status {
		delete(body, "status")
	}
	setMetadata := func(field string, values Labels) {
		for key, value := range values {
			Child(body, "metadata", field)[key] = value
		}
	}
	setMetadata("labels", o.labels)
	setMetadata("annotations", o.annotations)
	return body
}

// Child returns the map at a path of a body, making what is missing of it.
func Child(body plan.Body, path ...string) plan.Body {
	for _, key := range path {
		child, ok := body[key].(plan.Body)
		if !ok {
			child = plan.Body{}
			body[key] = child
		}
		body = child
	}
	return body
}

// items returns the maps in a list.
func items(list any) []plan.Body {
	values, _ := list.([]any)
	bodies := make([]plan.Body, len(values))
	for i, value := range values {
		bodies[i], _ = value.(plan.Body)
	}
	return bodies
}

// copyFields copies those of the fields that from has.
func copyFields(to, from plan.Body, fields ...string) {
	for _, field := range fields {
		if value, ok := from[field]; ok {
			to[field] = value
		}
	}
}

func dataPath(key string) plan.Path { return fmt.Sprintf(".data[%q]", key) }

package screen

import (
	"context"

	"charm.land/bubbles/v2/key"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// A Target is some fields of one object, by their paths.
type Target struct {
	Cluster string
	Object  report.ObjectID
	Fields  []string
}

// Answers are the requests about single fields and hand-made objects. One that is nil has no key.
type Answers struct {
	// Inspect is Fleet.Inspect for some fields. Sent to RepairShown, its result repairs only those.
	Inspect func(context.Context, Target) (report.Object, error)
	// PlanKeep works out the edit that makes the files say what is live.
	PlanKeep func(context.Context, Target) (report.Edit, error)
	// Accept takes a duration as the user typed it, such as 7d, and returns a line for each entry.
	Accept func(ctx context.Context, target Target, duration, reason string) ([]string, error)
	// Export returns a live object as a manifest.
	Export func(ctx context.Context, cluster string, id report.ObjectID) (string, error)
}

// FieldsKey returns the binding that lists an object's fields, where they can be answered one by one.
func (e *Env) FieldsKey() key.Binding {
	binding := Bind("F", "fields", "F")
	binding.SetEnabled(!e.ReadOnly && e.Answers.Inspect != nil)
	return binding
}

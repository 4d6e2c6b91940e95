package deployers

import (
	"bytes"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// Anybody can copy a label, so a mark counts only with evidence in managedFields
// that the tool has written to the object.

// MetadataOf returns what the functions of this file go by.
func MetadataOf(live *plan.Live) *metav1.ObjectMeta {
	object := &metav1.ObjectMeta{
		Namespace: live.GetNamespace(), Name: live.GetName(), CreationTimestamp: live.GetCreationTimestamp(),
		Labels: live.GetLabels(), Annotations: live.GetAnnotations(), OwnerReferences: live.GetOwnerReferences(),
	}
	// An object without managedFields has no writer on record.
	_ = json.Unmarshal(live.ManagedFields, &object.ManagedFields, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	return object
}

// TrackerOf returns the tool whose marks an object has, with evidence; nil if there is none.
func TrackerOf(object *metav1.ObjectMeta) *Tool {
	// What a controller makes from an object inherits its marks.
	if metav1.GetControllerOfNoCopy(object) != nil {
		return nil
	}
	for _, tool := range tools {
		if slices.ContainsFunc(tool.tracking, func(m mark) bool { return m.tracks(object) && tool.hasSet(m, object) }) {
			return tool
		}
	}
	return nil
}

func (m mark) tracks(object *metav1.ObjectMeta) bool {
	value := object.Annotations[m.key] + object.Labels[m.key]
	return value != "" && !m.qualifies && (m.key != argoTrackingID || namesObject(value, object.Name))
}

// hasSet looks for the tool's own field manager. Some tools have none, since they run
// kubectl or have a common name. For those it is enough that no person's edit set the mark.
func (t *Tool) hasSet(m mark, object *metav1.ObjectMeta) bool {
	if t.Manager() != "" {
		return t.HasWritten(object)
	}
	return slices.ContainsFunc(object.ManagedFields, func(entry metav1.ManagedFieldsEntry) bool {
		return Owns(entry, m.key) && (toolOf(entry) != nil || !IsInteractive(entry.Manager))
	})
}

// IsReleased reports whether an object has Helm's marks, with evidence. Any program can have Helm
// built in, so the marks count unless kubectl or another of people's tools has set them.
func IsReleased(object *metav1.ObjectMeta) bool {
	return object.Annotations[ReleaseNameKey] != "" && slices.ContainsFunc(object.ManagedFields, func(entry metav1.ManagedFieldsEntry) bool {
		tool := toolOf(entry)
		isHelm, setMarks := tool != nil && tool.UsesHelm, Owns(entry, ReleaseNameKey) && !IsInteractive(entry.Manager)
		return isHelm || setMarks
	})
}

// HasWritten reports whether one of the tool's own field managers is on an object.
func (t *Tool) HasWritten(object *metav1.ObjectMeta) bool {
	return slices.ContainsFunc(object.ManagedFields, func(entry metav1.ManagedFieldsEntry) bool { return toolOf(entry) == t })
}

// Of returns the known tool that deployed an object last; nil if none has. kubectl counts only where
// no other tool does, since people use it on every tool's objects. A tie goes to a GitOps controller.
func Of(object *metav1.ObjectMeta) *Tool {
	var last *Tool
	var when time.Time
	for _, entry := range object.ManagedFields {
		switch tool, at := toolOf(entry), TimeOf(entry); {
		case tool == nil:
		case tool.GitOps && entry.Time == nil:
			// The server gives no time to an apply that changed nothing, as when an object is adopted as it is.
			return tool
		case last == nil || last == Kubectl:
			last, when = tool, at
		case tool == Kubectl:
		case at.After(when), at.Equal(when) && tool.GitOps:
			last, when = tool, at
		}
	}
	// A tool without a manager of its own shows only by its marks.
	if tracker := TrackerOf(object); tracker != nil && tracker.Manager() == "" && (last == nil || last == Kubectl) {
		return tracker
	}
	return last
}

// toolOf leaves out those who wrote only a status or a scale.
func toolOf(entry metav1.ManagedFieldsEntry) *Tool {
	if entry.Subresource != "" {
		return nil
	}
	return ByManager(entry.Manager, entry.Operation == metav1.ManagedFieldsOperationApply)
}

// Owns reports whether an entry of managedFields has a label or annotation, without parsing it.
func Owns(entry metav1.ManagedFieldsEntry, key string) bool {
	return entry.FieldsV1 != nil && bytes.Contains(entry.FieldsV1.GetRawBytes(), []byte(`"f:`+key+`"`))
}

// TimeOf is the zero time for an entry that has none.
func TimeOf(entry metav1.ManagedFieldsEntry) time.Time {
	if entry.Time == nil {
		return time.Time{}
	}
	return entry.Time.Time
}

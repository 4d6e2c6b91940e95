package compare

import (
	"maps"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/kinds"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/schema"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// serverMetadata lists the fields of metadata that the server keeps.
var serverMetadata = []string{
	"creationTimestamp", "deletionGracePeriodSeconds", "deletionTimestamp", "generation",
	"managedFields", "resourceVersion", "selfLink", "uid",
}

// Normalize completes a wanted body with its identity, and spells it as the
// server would store it. live is nil for an absent object. Neither is changed.
func Normalize(object *plan.Object, want, live Body) Body {
	body := Identify(object, want)
	if asStored := kinds.Of(object.Kind).AsStored; asStored != nil {
		asStored(body, live)
	}
	return body
}

// Identify returns a copy of a wanted body with the object's identity, and
// without the records that the server and we keep on one cluster's object.
func Identify(object *plan.Object, want Body) Body {
	body := cloneMap(want)
	body["apiVersion"], body["kind"] = object.Kind.APIVersion, object.Kind.Name
	metadata := cloneMap(want["metadata"])
	if !object.Policy.IsExact() {
		// What is wanted exactly has only the records that it should.
		dropRecords(metadata)
	}
	metadata["name"] = object.Name
	delete(metadata, "namespace")
	if object.Kind.Namespaced {
		metadata["namespace"] = object.Namespace
	}
	body["metadata"] = metadata
	if !object.Status {
		delete(body, "status")
	}
	return body
}

// dropRecords removes from a copy of an object's metadata what the server keeps there, and our footprint.
func dropRecords(metadata Body) {
	for _, name := range serverMetadata {
		delete(metadata, name)
	}
	if annotations := plan.MapAt(metadata, "annotations"); annotations[kinds.Footprint] != nil {
		annotations = maps.Clone(annotations)
		delete(annotations, kinds.Footprint)
		if metadata["annotations"] = annotations; len(annotations) == 0 {
			delete(metadata, "annotations")
		}
	}
}

func cloneMap(value any) Body {
	fields, _ := value.(Body)
	clone := make(Body, len(fields)+3)
	maps.Copy(clone, fields)
	return clone
}

// Creation returns what to send to create an object with a normalised body.
func Creation(object *plan.Object, want Body) Body {
	body, _ := WithoutNulls(want).(Body)
	if MayStoreNulls(object, want) {
		complete, _ := new(walk).addNulls(place{}, body, want)
		body = plan.MapAt(complete)
	}
	return body
}

// WithoutNulls copies a value, leaving out the fields that are null. A merge
// patch would take them for removals.
func WithoutNulls(value any) any {
	switch value := value.(type) {
	case Body:
		clean := make(Body, len(value))
		for name, field := range value {
			if field != nil {
				clean[name] = WithoutNulls(field)
			}
		}
		return clean
	case []any:
		clean := make([]any, len(value))
		for i, item := range value {
			clean[i] = WithoutNulls(item)
		}
		return clean
	default:
		return value
	}
}

// WithoutServerFields returns an object without its status and the metadata
// that the server keeps.
func WithoutServerFields(object Body, keepStatus bool) Body {
	if object == nil {
		return nil
	}
	body, metadata := cloneMap(object), cloneMap(object["metadata"])
	dropRecords(metadata)
	body["metadata"] = metadata
	if !keepStatus {
		delete(body, "status")
	}
	return body
}

// MergePatch returns the JSON merge patch that turns live into target.
func MergePatch(live, target Body) Body {
	patch := Body{}
	for name := range live {
		if _, stays := target[name]; !stays {
			patch[name] = nil
		}
	}
	for name, value := range target {
		before, wasMap := live[name].(Body)
		after, isMap := value.(Body)
		switch {
		case schema.Equal(nil, live[name], value):
		case wasMap && isMap:
			patch[name] = MergePatch(before, after)
		default:
			patch[name] = value
		}
	}
	return patch
}

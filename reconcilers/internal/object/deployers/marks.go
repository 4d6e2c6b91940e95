package deployers

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// A mark is a label or annotation that means something to a tool.
type mark struct {
	key   string
	place place
	// values are those that count, in any case and anywhere in a list with commas. Without them, any does.
	values []string
	// qualifies is set for a tracking mark that only adds detail to another.
	qualifies bool
}

type place int

const (
	annotation place = iota
	label
	either
)

func (p place) parts() []string {
	return [...][]string{annotation: {"annotations"}, label: {"labels"}, either: {"annotations", "labels"}}[p]
}

func (m mark) isOn(object plan.Body) bool {
	return slices.ContainsFunc(m.place.parts(), func(part string) bool {
		value, found := plan.MapAt(object, "metadata", part)[m.key]
		text, _ := value.(string)
		return found && m.accepts(text)
	})
}

func (m mark) accepts(value string) bool {
	for given := range strings.SplitSeq(value, ",") {
		if slices.ContainsFunc(m.values, func(known string) bool { return strings.EqualFold(known, strings.TrimSpace(given)) }) {
			return true
		}
	}
	return len(m.values) == 0
}

// firstOn returns the key of the first mark that an object has; empty if it has none.
func firstOn(object plan.Body, marks []mark) string {
	for _, m := range marks {
		if m.isOn(object) {
			return m.key
		}
	}
	return ""
}

// OptsOut reports whether an object asks the tool to overlook its drift. That counts
// only on an object that the tool deploys, which is for the caller to establish.
func (t *Tool) OptsOut(object plan.Body) bool { return firstOn(object, t.optOuts) != "" }

// PauseMark returns the key by which an object tells the tool to leave it alone; empty
// if it has none. Like an opt-out, it counts only on an object that the tool deploys.
func (t *Tool) PauseMark(object plan.Body) string { return firstOn(object, t.pauses) }

// KeepMark returns the key of the label or annotation that protects an object from
// pruning; empty if it has none. It needs no evidence, since it only prevents a deletion.
func KeepMark(object plan.Body) string {
	for _, tool := range tools {
		if key := firstOn(object, tool.keeps); key != "" {
			return key
		}
	}
	return ""
}

// IsHook reports whether a manifest is a hook of any tool.
func IsHook(manifest plan.Body) bool {
	return slices.ContainsFunc(tools, func(tool *Tool) bool { return firstOn(manifest, tool.hooks) != "" })
}

// DropTracking removes, in place, the marks that tools add to a manifest before they apply it.
func DropTracking(manifest plan.Body) {
	for _, tool := range tools {
		for _, m := range tool.tracking {
			for _, part := range m.place.parts() {
				delete(plan.MapAt(manifest, "metadata", part), m.key)
			}
		}
	}
}

// An Owner is the Kustomization, HelmRelease or Application that an object's marks name.
type Owner struct{ Namespace, Name string }

func (o Owner) String() string { return strings.TrimPrefix(o.Namespace+"/"+o.Name, "/") }

// OwnerOf reads the tool's marks on an object, and asks for no evidence. It returns
// the zero value if there are none. An Application in Argo CD's own namespace has no namespace here.
func (t *Tool) OwnerOf(object plan.Body) Owner {
	live := plan.NewLive(object)
	switch t {
	case Flux:
		return Owner{live.Text("metadata", "labels", fluxNamespace), live.Text("metadata", "labels", fluxName)}
	case FluxHelm:
		return Owner{live.Text("metadata", "labels", fluxHelmNamespace), live.Text("metadata", "labels", fluxHelmName)}
	case ArgoCD:
		id := live.Text("metadata", "annotations", argoTrackingID)
		if !namesObject(id, live.GetName()) {
			return Owner{}
		}
		application, _, _ := strings.Cut(id, ":")
		if namespace, name, qualified := strings.Cut(application, "_"); qualified {
			return Owner{namespace, name}
		}
		return Owner{Name: application}
	default:
		return Owner{}
	}
}

// namesObject reports whether a tracking ID, APPLICATION:GROUP/KIND:NAMESPACE/NAME, is
// about the object that carries it. Argo CD itself disregards one that was copied.
func namesObject(trackingID, name string) bool {
	return !strings.Contains(trackingID, "/") || strings.HasSuffix(trackingID, "/"+name)
}

// withMetadata returns a copy of a body with more labels or annotations, which replace those of the same keys.
func withMetadata(body plan.Body, part string, added plan.Body) plan.Body {
	metadata, entries := plan.Body{}, plan.Body{}
	maps.Copy(metadata, plan.MapAt(body, "metadata"))
	maps.Copy(entries, plan.MapAt(metadata, part))
	maps.Copy(entries, added)
	body = maps.Clone(body)
	body["metadata"], metadata[part] = metadata, entries
	return body
}

// HaveOneOwner reports whether two objects have the marks of the same release, Kustomization or Application.
func HaveOneOwner(a, b plan.Body) bool {
	if release := ReleaseOf(plan.NewLive(a)); release != (Release{}) {
		return release == ReleaseOf(plan.NewLive(b))
	}
	return slices.ContainsFunc(tools, func(tool *Tool) bool { return tool.OwnerOf(a).Name != "" && tool.OwnerOf(a) == tool.OwnerOf(b) })
}

// argoLabel is the mark of Argo CD's label mode. Charts set it too, so it is no evidence.
const argoLabel = "app.kubernetes.io/instance"

// MarkLike returns a manifest with the marks that the tool would give it, going by another object of the same owner.
func (t *Tool) MarkLike(manifest plan.Body, ref plan.Ref, other *plan.Live) plan.Body {
	marks := t.tracking
	if t == ArgoCD && ref.Kind == plan.CustomResourceDefinition {
		// Argo CD marks no CRD.
		return manifest
	} else if t == ArgoCD && hasSetLabel(t, other, argoLabel) && plan.MapAt(manifest, "metadata", "labels")[argoLabel] == nil {
		marks = append(slices.Clip(marks), mark{key: argoLabel, place: label})
	}
	for _, m := range marks {
		for _, part := range m.place.parts() {
			value := other.Text("metadata", part, m.key)
			if m.key == argoTrackingID {
				value = trackingIDOf(ref, value)
			}
			if value != "" {
				manifest = withMetadata(manifest, part, plan.Body{m.key: value})
			}
		}
	}
	return manifest
}

// hasSetLabel reports whether the tool tracks an object by a label alone.
func hasSetLabel(tool *Tool, live *plan.Live, key string) bool {
	object := MetadataOf(live)
	return TrackerOf(object) == nil && slices.ContainsFunc(object.ManagedFields, func(entry metav1.ManagedFieldsEntry) bool {
		return toolOf(entry) == tool && Owns(entry, key)
	})
}

// trackingIDOf derives an object's tracking ID from that of another object of its Application.
// A cluster-scoped object gets the namespace of the Application's destination, which the other's stands for.
func trackingIDOf(ref plan.Ref, other string) string {
	parts := strings.SplitN(other, ":", 3)
	if len(parts) < 3 {
		return ""
	}
	namespace, _, _ := strings.Cut(parts[2], "/")
	return fmt.Sprintf("%s:%s/%s:%s/%s", parts[0], ref.Kind.Group(), ref.Kind.Name, cmp.Or(ref.Namespace, namespace), ref.Name)
}

package owners

import (
	"maps"
	"slices"
	"time"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/deployers"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/fieldpath"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/kinds"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/schema"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// An Edit is a value that only people own, and that they wrote after the object was deployed.
type Edit struct {
	Path  fieldpath.Path
	Value any
	// By is who wrote it last.
	By *Manager
}

// An Auditor finds the edits of objects whose desired state is unknown.
type Auditor struct {
	Roles Roles
	// Sensitive adds patterns to those of the labels and annotations that count.
	Sensitive []string
	// Ignore covers the fields that do not.
	Ignore fieldpath.Set
	// HasDeployer is set if a source shows that a tool deploys the object, whatever its field manager is called.
	HasDeployer bool
}

// CreationSlack allows for an object's creation and its first write being timed apart, and cut to seconds.
const CreationSlack = 2 * time.Second

// MayHaveEdits reports, from an object's metadata alone, whether its body is worth reading.
func (a Auditor) MayHaveEdits(record *Record, metadata *plan.Live) bool {
	editors := a.editors(record, metadata)
	return slices.ContainsFunc(editors, (*Manager).WroteTheBody) || len(a.Edits(record, metadata)) > 0
}

// WroteTheBody reports whether the entry has a field outside metadata and status.
func (m *Manager) WroteTheBody() bool {
	for element := range m.Fields {
		if element != "f:metadata" && element != "f:status" {
			return true
		}
	}
	return false
}

// Edits lists the edits in an object's body, and those of its sensitive labels and annotations.
// A part that a person added as a whole, such as a container, is one edit.
func (a Auditor) Edits(record *Record, live *plan.Live) []Edit {
	editors := a.editors(record, live)
	if len(editors) == 0 {
		return nil
	}
	var all []claim
	for _, manager := range record.All() {
		all = append(all, claim{manager, manager.Fields, slices.Contains(editors, manager)})
	}
	s := search{Auditor: a, facts: record.facts}
	if generated := record.facts.Generated; generated != nil {
		// The patterns are our own, and parse.
		s.generated, _ = fieldpath.NewSet(generated(plan.MapAt(live.Object, "spec"), nil))
	}
	s.descend(nil, record.builtin(), live.Object, all)
	return s.found
}

// editors returns the entries of the people who changed the object, and did not create or deploy it.
func (a Auditor) editors(record *Record, live *plan.Live) []*Manager {
	var editors []*Manager
	for _, manager := range record.All() {
		if !a.Roles.ByHand(manager) || manager.Subresource == "status" {
			continue
		}
		if manager.Subresource != "" || a.isEditor(manager, record, live) {
			editors = append(editors, manager)
		}
	}
	return editors
}

func (a Auditor) isEditor(manager *Manager, record *Record, live *plan.Live) bool {
	wroteBefore := func(isOther func(*Manager) bool) bool {
		return slices.ContainsFunc(record.All(), func(other *Manager) bool {
			return other.Subresource == "" && isOther(other) && !other.Time.After(manager.Time)
		})
	}
	wroteLater := manager.Time.Sub(live.GetCreationTimestamp().Time) > CreationSlack || record.HasLostItsCreator() ||
		wroteBefore(func(other *Manager) bool { return a.Roles.Of(other) != Person && other != manager })
	switch {
	case deployers.OnlyCreates(manager.Name):
		return false
	case a.Roles.Of(manager) == Deployer && a.HasDeployer:
		return wroteLater
	case a.Roles.Of(manager) == Deployer:
		// `kubectl apply` deploys, unless another tool had deployed the object, or a person has applied an export of somebody else's.
		isTool := func(other *Manager) bool {
			return a.Roles.Of(other) == Deployer && !a.Roles.ByHand(other) && !other.IsOurs() && !record.isLeftToKubectl(other, live)
		}
		isCreator := func(other *Manager) bool {
			holdsMore := count(other.Fields) > count(manager.Fields) || record.showsCreator() && holdsAWholePart(other.Fields)
			return !a.Roles.ByHand(other) && !other.IsOurs() && holdsMore
		}
		return wroteBefore(isTool) || wroteBefore(isCreator) && record.IsAppliedExport(live)
	case deployers.OnlyEdits(manager.Name):
		return true
	default:
		// A console both creates and edits, so only the times tell.
		return wroteLater
	}
}

// isLeftToKubectl reports whether Helm created a CRD from a chart's crds/ directory.
// Helm never upgrades those, so charts tell their users to apply the new ones with kubectl.
func (r *Record) isLeftToKubectl(creator *Manager, live *plan.Live) bool {
	tool := creator.Tool()
	return r.kind == plan.CustomResourceDefinition && tool != nil && tool.UsesHelm && deployers.ReleaseOf(live) == deployers.Release{}
}

// IsAppliedExport reports whether an object was last applied from a copy of itself, as `kubectl get -o yaml` gives one.
func (r *Record) IsAppliedExport(live *plan.Live) bool {
	applied := deployers.ReadLastApplied(r.kind, live.GetNamespace(), live.GetName(), live.Text("metadata", "annotations", kinds.LastApplied))
	return applied != nil && applied.Exported
}

// A claim is what one manager owns of the value at hand, in the FieldsV1 format.
type claim struct {
	manager  *Manager
	fields   plan.Body
	isEditor bool
}

// isWhole reports whether the manager owns the value itself, and not only parts of it.
func (c claim) isWhole() bool { return len(c.fields) == 0 || c.fields["."] != nil }

// A search descends the object along the fields that editors own.
type search struct {
	Auditor
	facts *kinds.Facts
	// generated covers what Kubernetes itself puts into an object.
	generated fieldpath.Set
	found     []Edit
}

func (s *search) descend(path fieldpath.Path, node *schema.Node, value any, claims []claim) {
	switch value := value.(type) {
	case plan.Body:
		for _, name := range slices.Sorted(maps.Keys(value)) {
			if len(path) > 0 || name != "status" {
				s.visit(path.With(fieldpath.Field(name)), node.Field(name), value[name], claims, node.Implies(name, value[name], value))
			}
		}
	case []any:
		keys := keysIn(claims)
		for i, item := range value {
			s.visit(path.With(fieldpath.Item(i, item, keys)), node.Item(), item, claims, false)
		}
	}
}

func (s *search) visit(path fieldpath.Path, node *schema.Node, value any, above []claim, isDefault bool) {
	var claims []claim
	var last *claim
	for _, c := range above {
		if _, c.fields = child(c.fields, path[len(path)-1]); c.fields == nil {
			continue
		}
		claims = append(claims, c)
		if c.isEditor && (last == nil || !c.manager.Time.Before(last.manager.Time)) {
			last = &c
		}
	}
	if last == nil || s.Ignore.Covers(path) || path[len(path)-1].Field == kinds.RestartedAt {
		return
	}
	shared := slices.ContainsFunc(claims, func(c claim) bool { return !c.isEditor && !s.hasLost(c.manager, path, last.manager) })
	// Adding the first key of a map makes a person own the map, but only its keys say what was done.
	isUnit := len(last.fields) == 0 || path[len(path)-1].IsItem && slices.ContainsFunc(claims, claim.isWhole)
	switch {
	case shared || !isUnit:
		s.descend(path, node, value, claims)
	case isDefault && last.manager.Applies():
		// Applying an exported object makes a person own its defaults, and changes none.
	case path[0].Field == "metadata" && !s.countsInMetadata(path, value):
	case s.isAllGenerated(path, value):
	default:
		s.found = append(s.found, Edit{Path: path, Value: value, By: last.manager})
	}
}

// hasLost reports whether an editor has since changed a value that a manager sent under an alias. Whoever
// applies a Secret's stringData stays on record for it, even after a person has changed that key of its data.
func (s *search) hasLost(manager *Manager, path fieldpath.Path, editor *Manager) bool {
	for alias, stored := range s.facts.Aliases {
		if len(path) == 2 && path[0].Field == stored && plan.MapAt(manager.Fields, "f:"+alias)["f:"+path[1].Field] != nil {
			return !editor.Applies() && editor.Time.After(manager.Time)
		}
	}
	return false
}

// isAllGenerated reports whether a list holds only Kubernetes' own items. A person
// who removes a Node's taint comes to own those that stay, such as not-ready.
func (s *search) isAllGenerated(path fieldpath.Path, value any) bool {
	items, _ := value.([]any)
	for i, item := range items {
		if !s.generated.Covers(path.With(fieldpath.Item(i, item, nil))) {
			return false
		}
	}
	return len(items) > 0
}

func (s *search) countsInMetadata(path fieldpath.Path, value any) bool {
	if len(path) != 3 || !slices.Contains([]string{"labels", "annotations"}, path[1].Field) {
		return false
	}
	key := path[2].Field
	return kinds.IsSensitive(key, value, s.Sensitive) || slices.Contains(s.facts.BodyAnnotations, key)
}

// keysIn names the fields that identify the items of a list. managedFields tell that for any kind, with no schema.
func keysIn(claims []claim) []string {
	for _, c := range claims {
		for element := range c.fields {
			if identity, byKeys := parseElement(element); byKeys {
				return slices.Sorted(maps.Keys(plan.MapAt(identity)))
			}
		}
	}
	return nil
}

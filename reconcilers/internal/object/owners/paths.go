package owners

import (
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/fieldpath"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// PathsIn lists, in no order, the values of an object that the manager owns. An
// item that it added to a list is one value.
func (m *Manager) PathsIn(object plan.Body) []fieldpath.Path {
	return pathsBelow(nil, m.Fields, object)
}

func pathsBelow(path fieldpath.Path, fields plan.Body, value any) (paths []fieldpath.Path) {
	visit := func(step fieldpath.Step, value any) {
		switch _, below := child(fields, step); {
		case below == nil:
		case len(below) == 0, step.IsItem && below["."] != nil:
			paths = append(paths, path.With(step))
		default:
			paths = append(paths, pathsBelow(path.With(step), below, value)...)
		}
	}
	switch value := value.(type) {
	case plan.Body:
		for name, field := range value {
			visit(fieldpath.Field(name), field)
		}
	case []any:
		keys := keysIn([]claim{{fields: fields}})
		for i, item := range value {
			visit(fieldpath.Item(i, item, keys), item)
		}
	}
	return paths
}

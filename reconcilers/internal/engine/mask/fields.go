package mask

import (
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/fieldpath"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/kinds"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// embeddedSecrets returns the paths to the values of the Secrets within an object, such as a SyncSet or a Template.
func embeddedSecrets(object plan.Body) []plan.Path {
	return pathsTo(object, func(value any) []plan.Path {
		switch fields, _ := value.(plan.Body); {
		case fields["kind"] != plan.Secret.Name:
			return nil
		case fields["data"] != nil || fields["stringData"] != nil:
			return kinds.Of(plan.Secret).Secrets
		case fields["patch"] != nil:
			// This is how a SyncSet patches a Secret.
			return []plan.Path{".patch"}
		default:
			return nil
		}
	})
}

// pathsTo asks find for paths at each place under a value, and returns them
// from the top. Positions shift, so a path covers all items of a list.
func pathsTo(value any, find func(any) []plan.Path) []plan.Path {
	paths := find(value)
	if paths != nil {
		return paths
	}
	switch value := value.(type) {
	case plan.Body:
		for name, field := range value {
			for _, path := range pathsTo(field, find) {
				paths = append(paths, fieldpath.Field(name).String()+path)
			}
		}
	case []any:
		for _, item := range value {
			for _, path := range pathsTo(item, find) {
				paths = append(paths, "[*]"+path)
			}
		}
	}
	return paths
}

package mask

import (
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/fieldpath"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// embeddedSecrets returns the paths to the values of the Secrets within an
// object, such as a SyncSet or a Template. Positions shift, so a path covers all items of a list.
func embeddedSecrets(value any) []plan.Path {
	var paths []plan.Path
	switch value := value.(type) {
	case plan.Body:
		if value["kind"] == plan.Secret.Name && (value["data"] != nil || value["stringData"] != nil) {
			return secretFields[[2]string{"", plan.Secret.Name}]
		}
		for name, field := range value {
			for _, path := range embeddedSecrets(field) {
				paths = append(paths, fieldpath.Field(name).String()+path)
			}
		}
	case []any:
		for _, item := range value {
			for _, path := range embeddedSecrets(item) {
				paths = append(paths, "[*]"+path)
			}
		}
	}
	return paths
}

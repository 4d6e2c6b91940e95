package filter

import (
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/fieldpath"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// Unmarked returns the rules that keep a repair from the fields that the user has not picked in some objects.
func Unmarked(objects ...report.Object) (rules Ignores, _ error) {
	for _, o := range objects {
		paths, err := fieldpath.NewSet(o.Unmarked)
		if err != nil {
			return nil, err
		}
		if len(paths) > 0 {
			group := schema.FromAPIVersionAndKind(o.APIVersion, o.Kind).Group
			rules = append(rules, Ignore{
				Objects: Objects{kind: o.Kind, group: group, grouped: true, name: o.Name}, namespace: o.Namespace, paths: paths, label: "the choice of fields",
			})
		}
	}
	return rules, nil
}

package helm

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"path"
	"reflect"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/parallel"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/objects"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// holdsDefinitions reports whether Helm installs the file before it renders the chart.
func (f chartFile) holdsDefinitions() bool {
	return strings.HasPrefix(f.Name, "crds/") && slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(path.Ext(f.Name)))
}

// checkDefinitions compares the CRDs in one file of crds/ with the cluster's.
func (d *draft) checkDefinitions(ctx context.Context, view plan.View, file chartFile) []report.Warning {
	text, err := base64.StdEncoding.DecodeString(file.Data)
	if err != nil {
		return []report.Warning{d.unreadWarning(file.Name, errors.New("it is not valid base64"))}
	}
	// Helm has installed the file, so what is no object in it is of no account.
	definitions, _ := objects.Decode(file.Name, text)
	definitions = slices.DeleteFunc(definitions, func(o *objects.Object) bool { return !o.Is(plan.CustomResourceDefinition) })
	found := make([][]report.Warning, len(definitions))
	parallel.Each(len(definitions), maxRequests, func(i int) {
		ref := plan.CustomResourceDefinition.On(plan.User, "", definitions[i].Name)
		warn := func(id, finding string) {
			message := fmt.Sprintf("%s %s the crds/ directory of the release %s, which helm upgrade does not apply", ref, finding, d.release)
			found[i] = []report.Warning{{ID: id, Object: ref.ID(), Message: message}}
		}
		switch live, err := view.Get(ctx, ref.Kind, "", ref.Name); {
		case err != nil:
			found[i] = []report.Warning{d.unreadWarning(ref.String(), err)}
		case live == nil:
			warn("CRDMissing", "is missing, but is in")
		case !defineTheSame(live.Object, definitions[i].Body):
			warn("CRDDiffers", "differs from its file in")
		}
	})
	return slices.Concat(found...)
}

// defineTheSame compares two CRDs as the server would store them. It leaves out
// the conversion webhook, which an operator sets up or gives its CA when it starts.
func defineTheSame(live, file plan.Body) bool {
	specs := [2]plan.Body{plan.MapAt(live, "spec"), plan.MapAt(file, "spec")}
	// Converting a large schema is slow, and most are stored exactly as they were sent.
	sameVersions := reflect.DeepEqual(specs[0]["versions"], specs[1]["versions"])
	var typed [2]apiextensionsv1.CustomResourceDefinitionSpec
	for i, spec := range specs {
		compared := plan.Body{"group": spec["group"], "names": spec["names"], "scope": spec["scope"]}
		if !sameVersions {
			compared["versions"] = spec["versions"]
		}
		if plan.NewLive(compared).Decode(&typed[i]) != nil {
			return false
		}
		apiextensionsv1.SetDefaults_CustomResourceDefinitionSpec(&typed[i])
	}
	return equality.Semantic.DeepEqual(typed[0], typed[1])
}

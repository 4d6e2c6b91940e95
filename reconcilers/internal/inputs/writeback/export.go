package writeback

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine/compare"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine/mask"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/fleet"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/fieldpath"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/kinds"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/owners"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/schema"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// Export returns a live object as a clean manifest, with its secrets masked.
func (f Fleet) Export(ctx context.Context, cluster string, id report.ObjectID) (string, error) {
	s, err := f.newSearch(PickOf(cluster, id, nil))
	if err != nil {
		return "", err
	}
	return s.export(ctx, s.members[0], id)
}

// export renders the object beside the run's sources, so that copies of their Secrets are masked too.
func (s *search) export(ctx context.Context, member *fleet.Member, id report.ObjectID) (string, error) {
	e := *s.Inputs.Engine
	e.ShowSecrets, e.Rivals, e.Objects = false, nil, nil
	e.Reconcilers = func(cluster *plan.Cluster) []plan.Reconciler {
		return append([]plan.Reconciler{exporter{id, e.Judge.Roles}}, s.Inputs.Engine.Reconcilers(cluster)...)
	}
	outcome := e.Run(ctx, member.Destination, engine.Request{Mode: engine.Render, Focus: func(other report.ObjectID) bool { return other == id }})
	if len(outcome.Rendered) == 0 {
		return "", errors.New(cmp.Or(outcome.Reason, "it is gone"))
	}
	values, err := s.secretsBeside(ctx, member, id.Namespace)
	if err != nil {
		return "", err
	}
	body := outcome.Rendered[0].Body
	manifest := rewriter.YAML(mask.New(&plan.Object{}, body).With(values).Body(body))
	if strings.Contains(manifest, report.Masked) {
		manifest = "# Each " + report.Masked + " stands for a secret value, which must be filled in.\n" + manifest
	}
	return manifest, nil
}

// An exporter wants one object as it is live.
type exporter struct {
	id    report.ObjectID
	roles owners.Roles
}

func (exporter) Name() string { return "keep" }

func (e exporter) Plans(ctx context.Context, _ *plan.Cluster, read plan.Reader) ([]plan.Plan, error) {
	kind, err := read.On(e.id.Server).Kind(ctx, e.id.APIVersion, e.id.Kind)
	object := plan.Object{Ref: kind.On(e.id.Server, e.id.Namespace, e.id.Name), Policy: plan.Record}
	object.Want = func(live *plan.Live, _ plan.Minter) (plan.Body, error) {
		if live == nil {
			return nil, errors.New("it is gone")
		}
		return e.clean(kind, live), nil
	}
	return plan.One(plan.Plan{Stages: []plan.Stage{{Objects: []plan.Object{object}}}}, err)
}

// clean leaves what people and deployers wrote, without the server's defaults.
func (e exporter) clean(kind plan.Kind, live *plan.Live) plan.Body {
	body, node := runtime.DeepCopyJSON(live.Object), kinds.Schema(kind.APIVersion, kind.Name)
	if record := owners.Read(kind, live.ManagedFields); len(record.All()) > 0 {
		body = plan.MapAt(e.authored(record, node, nil, body))
	}
	// MakePortable knows an export by its resourceVersion.
	metadata := plan.Body{"resourceVersion": live.GetResourceVersion()}
	for _, name := range []string{"labels", "annotations"} {
		metadata[name] = plan.MapAt(body, "metadata")[name]
	}
	body["metadata"] = metadata
	kinds.MakePortable(kind, body)
	return plan.MapAt(compare.WithoutDefaults(node, body))
}

// authored returns the parts of a value that no controller, admission or allocation has put there; nil if there are none.
func (e exporter) authored(record *owners.Record, node *schema.Node, path fieldpath.Path, value any) any {
	isAuthored := path == nil
	for _, writer := range record.Writers(path) {
		role := e.roles.Of(writer)
		isAuthored = isAuthored || role == owners.Person || role == owners.Deployer
	}
	fields, isMap := value.(plan.Body)
	items, _ := value.([]any)
	switch {
	case !isAuthored:
		return nil
	case isMap:
		kept := plan.Body{}
		for name, field := range fields {
			if field = e.authored(record, node.Field(name), path.With(fieldpath.Field(name)), field); field != nil {
				kept[name] = field
			}
		}
		return kept
	case len(items) > 0 && len(node.Keys()) > 0:
		var kept []any
		for i, item := range items {
			if item = e.authored(record, node.Item(), path.With(fieldpath.Item(i, item, node.Keys())), item); item != nil {
				kept = append(kept, item)
			}
		}
		return kept
	}
	return value
}

package changes

import (
	"errors"
	"fmt"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/cluster/snapshot"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/inputs"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/inputs/filter"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/kinds"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// checkKinds refuses a misspelt kind, which would pass for one without changes.
func checkKinds(in *inputs.Inputs) error {
	check := func(flag string, objects filter.Objects) error {
		if err := objects.CheckSpelling(); err != nil && objects.CheckKind(nil) != nil {
			return fmt.Errorf("%s: %w", flag, err)
		}
		return nil
	}
	var errs []error
	for _, objects := range in.Engine.Objects {
		errs = append(errs, check("--object", objects))
	}
	for _, rule := range in.Engine.Judge.Ignore {
		errs = append(errs, check("--ignore", rule.Objects))
	}
	return errors.Join(errs...)
}

// checkPaths refuses a rule with a path that the objects which it names cannot have.
func (r Rules) checkPaths(objects []*snapshot.Object) error {
	for _, o := range objects {
		object, node := &plan.Object{Ref: o.Ref(), Policy: plan.Record}, kinds.Schema(o.APIVersion, o.Kind)
		rules := filter.Ignores(r.Ignore.For(object.Ref))
		// A body is decoded only to see whether a newer server has the field.
		if rules.Check(object, node, nil) == nil {
			continue
		}
		if err := rules.Check(object, node, plan.MapAt(o.Body.Decode())); err != nil {
			return err
		}
	}
	return nil
}

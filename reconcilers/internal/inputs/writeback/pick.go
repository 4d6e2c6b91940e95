// Package writeback holds the answers to drift that change the user's files and
// not the cluster: keep edits manifests, and accept the config file.
package writeback

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/parallel"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine/judge"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/fleet"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/inputs"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/inputs/filter"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/fieldpath"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// A Fleet is the clusters of a run, and what they are checked against.
type Fleet struct {
	Inputs *inputs.Inputs
	Survey *fleet.Survey
}

// A Pick names some drift.
type Pick struct {
	// Cluster, if set, is the only one of the fleet to take the drift of.
	Cluster string
	// Objects are each KIND/NAME or KIND/NAMESPACE/NAME.
	Objects []string
	// Fields are paths such as .spec.replicas. With none, all that has drifted is meant.
	Fields []string
}

// Filters returns the objects as Options.Objects takes them, which is without their namespaces.
func (p Pick) Filters() []string {
	filters := make([]string, len(p.Objects))
	for i, text := range p.Objects {
		filters[i], _ = cutNamespace(text)
	}
	return filters
}

func cutNamespace(text string) (kindAndName, namespace string) {
	if parts := strings.Split(text, "/"); len(parts) == 3 && parts[1] != "" {
		return parts[0] + "/" + parts[2], parts[1]
	}
	return text, ""
}

// nameOf spells an object for Pick.Objects.
func nameOf(id report.ObjectID) string {
	kind := id.Kind + "." + schema.FromAPIVersionAndKind(id.APIVersion, id.Kind).Group
	return strings.Replace(kind+"/"+id.Namespace+"/"+id.Name, "//", "/", 1)
}

// PickOf names fields of one object on one cluster.
func PickOf(cluster string, id report.ObjectID, fields []string) Pick {
	return Pick{Cluster: cluster, Objects: []string{nameOf(id)}, Fields: fields}
}

// A name is one of a pick's objects.
type name struct {
	filter.Objects
	text, namespace string
}

func (n name) matches(id report.ObjectID) bool {
	resource, _ := meta.UnsafeGuessKindToResource(schema.FromAPIVersionAndKind(id.APIVersion, id.Kind))
	ref := plan.Ref{Kind: plan.Kind{APIVersion: id.APIVersion, Name: id.Kind, Resource: resource.Resource}, Name: id.Name}
	return n.Matches(ref) && (n.namespace == "" || n.namespace == id.Namespace)
}

// A search looks for the drift that a pick names.
type search struct {
	Fleet
	pick    Pick
	names   []name
	filters []filter.Objects
	fields  fieldpath.Set
	members []*fleet.Member
	engine  *engine.Engine
}

// with returns the same search under other rules.
func (s *search) with(e *engine.Engine) *search {
	other := *s
	other.engine = e
	return &other
}

func (f Fleet) newSearch(pick Pick) (*search, error) {
	s := &search{Fleet: f, pick: pick, engine: f.Inputs.Engine}
	for _, text := range pick.Objects {
		kindAndName, namespace := cutNamespace(text)
		objects, err := filter.ParseObjects(kindAndName)
		if err != nil || !strings.Contains(text, "/") || strings.HasSuffix(text, "/*") {
			return nil, fmt.Errorf("%q is neither KIND/NAME nor KIND/NAMESPACE/NAME", text)
		}
		s.names, s.filters = append(s.names, name{objects, text, namespace}), append(s.filters, objects)
	}
	for i := range f.Survey.Members {
		if member := &f.Survey.Members[i]; pick.Cluster == "" || pick.Cluster == member.Info.Name {
			s.members = append(s.members, member)
		}
	}
	var err error
	switch s.fields, err = fieldpath.NewSet(pick.Fields); {
	case err != nil:
		return nil, err
	case len(s.names) == 0:
		return nil, errors.New("no object is named")
	case len(s.members) == 0:
		return nil, fmt.Errorf("cluster %s is not in the fleet", pick.Cluster)
	case pick.Cluster == "" && len(f.Survey.Gaps) > 0:
		return nil, f.Survey.Gaps[0]
	}
	return s, nil
}

// check judges the objects that have the kinds and names of the pick, in any namespace.
func (s *search) check(ctx context.Context, base *engine.Engine, members []*fleet.Member) ([]engine.Outcome, error) {
	e := *base
	e.Objects = s.filters
	e.JudgeFor = func(cluster *plan.Cluster) judge.Judge {
		j := base.JudgeFor(cluster)
		// The changes of a re-creation include all that others have added, which is no drift.
		j.Recreate = false
		return j
	}
	outcomes := make([]engine.Outcome, len(members))
	parallel.Each(len(members), s.Inputs.Options.Concurrency, func(i int) {
		outcomes[i] = e.Run(ctx, members[i].Destination, engine.Request{Refresh: true, Details: engine.Details{Drift: true}})
	})
	return outcomes, ctx.Err()
}

// A finding is a named object that has drifted on one cluster, or that was made by hand there.
type finding struct {
	engine.Drift
	member   *fleet.Member
	handMade bool
	// picked holds the fields that the pick names.
	picked []field
}

func (f *finding) String() string { return f.Row.String() + " on " + f.member.Info.Name }

// find returns the named drift, and the outcome of each of the search's clusters.
func (s *search) find(ctx context.Context) ([]*finding, []engine.Outcome, error) {
	outcomes, err := s.check(ctx, s.engine, s.members)
	if err != nil {
		return nil, nil, err
	}
	var findings []*finding
	var errs []error
	for _, n := range s.names {
		exists := false
		for i, member := range s.members {
			found, listed, err := n.findOn(member, &outcomes[i])
			if err != nil {
				errs = append(errs, fmt.Errorf("%s: %w", member.Info.Name, err))
			}
			isRepeat := func(f *finding) bool { return f.member == member && f.Row.ObjectID == found.Row.ObjectID }
			if exists = exists || listed || err != nil; found != nil && !slices.ContainsFunc(findings, isRepeat) {
				findings = append(findings, found)
			}
		}
		if !exists {
			errs = append(errs, fmt.Errorf("%s matches no object that a source wants, or that has drifted", n.text))
		}
	}
	if errs != nil {
		return nil, nil, errors.Join(errs...)
	}
	if err := s.maskCopies(ctx, findings); err != nil {
		return nil, nil, err
	}
	return findings, outcomes, s.pickFields(findings)
}

// findOn returns nil if the object has not drifted. listed says whether the cluster has it at all.
func (n name) findOn(member *fleet.Member, outcome *engine.Outcome) (found *finding, listed bool, _ error) {
	var all []*finding
	for _, row := range outcome.Objects {
		if !n.matches(row.ObjectID) {
			continue
		}
		i := slices.IndexFunc(outcome.Drifts, func(d engine.Drift) bool { return d.Row.ObjectID == row.ObjectID })
		switch listed = true; {
		case row.State == report.ObjectError:
			return nil, true, fmt.Errorf("%s: %s", row.ObjectID, row.Message)
		case i >= 0:
			all = append(all, &finding{Drift: outcome.Drifts[i], member: member})
		case row.State.Drifted():
			return nil, true, errors.New(outcome.Reason)
		}
	}
	// An object of the files is meant before one that was made by hand under its name in another namespace.
	isInFiles := slices.ContainsFunc(outcome.Objects, func(row report.Object) bool {
		return n.matches(row.ObjectID) && row.Source != nil && row.Source.File != ""
	})
	for _, warning := range outcome.Warnings {
		if warning.ID == report.WarningHandMade && !isInFiles && n.matches(warning.Object) {
			all, listed = append(all, &finding{Drift: engine.Drift{Row: report.Object{ObjectID: warning.Object}}, member: member, handMade: true}), true
		}
	}
	switch {
	case len(all) > 1:
		return nil, true, fmt.Errorf("%s may mean %s or %s", n.text, strings.Replace(nameOf(all[0].Row.ObjectID), "./", "/", 1), strings.Replace(nameOf(all[1].Row.ObjectID), "./", "/", 1))
	case len(all) == 1:
		return all[0], true, nil
	case !listed && len(outcome.Errors) > 0:
		return nil, false, errors.New(cmp.Or(outcome.Reason, outcome.Errors[0].Message))
	}
	return nil, listed, nil
}

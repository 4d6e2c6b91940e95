package objects

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/parallel"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/kinds"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// A Placed object has its place on one user cluster.
type Placed struct {
	*Object
	Ref plan.Ref
	// Unserved is set if the cluster does not serve the kind, which then has no Resource.
	Unserved *UnservedError
}

// Place looks up the objects' kinds on a user cluster, and keeps their order.
// A namespaced object that names no namespace goes to the given one.
func Place(ctx context.Context, view plan.View, all []*Object, namespace string) ([]Placed, error) {
	served, err := Resolve(ctx, view, GroupByType(all))
	if err != nil {
		return nil, err
	}
	return served.Place(all, namespace), nil
}

// Served says how one server serves some types. Its keys have an APIVersion and a Name alone.
type Served map[plan.Kind]Serving

// Serving is how a server serves one type, or why it does not.
type Serving struct {
	Kind     plan.Kind
	Unserved *UnservedError
}

// Resolve looks up all types at once.
func Resolve(ctx context.Context, view plan.View, types []*Type) (Served, error) {
	results := make([]Serving, len(types))
	var group parallel.ErrGroup
	for i, t := range types {
		group.Go(func() (err error) {
			if results[i].Kind, err = t.Resolve(ctx, view); errors.As(err, &results[i].Unserved) {
				return nil
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	served := make(Served, len(types))
	for i, t := range types {
		served[plan.Kind{APIVersion: t.Kind.APIVersion, Name: t.Kind.Name}] = results[i]
	}
	return served, nil
}

// Of returns how the type of an object is served.
func (s Served) Of(o *Object) Serving { return s[o.Type()] }

// Place is the function Place, for types that are looked up already.
func (s Served) Place(all []*Object, namespace string) []Placed {
	placed := make([]Placed, len(all))
	for i, o := range all {
		serving := s.Of(o)
		ref := serving.Kind.On(plan.User, cmp.Or(o.Namespace, namespace), o.Name)
		if serving.Unserved == nil && !serving.Kind.Namespaced {
			ref.Namespace = ""
		}
		placed[i] = Placed{o, ref, serving.Unserved}
	}
	return placed
}

// Wanted wants the object as it is written. One of an unserved kind fails by itself.
func (p Placed) Wanted(policy plan.Policy) plan.Object {
	if p.Unserved != nil {
		return plan.Object{Ref: p.Ref, Policy: policy, Want: plan.Failed(p.Unserved)}
	}
	return plan.Object{Ref: p.Ref, Policy: policy, Want: plan.Fixed(p.Body)}
}

// A Repeat is an object that is given again.
type Repeat struct{ Earlier, Later Placed }

// Latest keeps the last of each object that is given more than once, which is
// the one that stays when a deployer writes them all in order.
func Latest(placed []Placed) (latest []Placed, repeats []Repeat) {
	seen := make(map[Identity]int, len(placed))
	latest = make([]Placed, 0, len(placed))
	for _, p := range placed {
		if i, ok := seen[Identify(p.Ref)]; ok {
			repeats = append(repeats, Repeat{latest[i], p})
			latest[i] = p
			continue
		}
		seen[Identify(p.Ref)] = len(latest)
		latest = append(latest, p)
	}
	return latest, repeats
}

// Stages orders the objects so that each is written after what it needs. want
// says what is wanted of each, usually by way of Wanted.
func Stages(placed []Placed, want func(Placed) plan.Object) []plan.Stage {
	// A plan.Object is large, so lists that grew would leave much garbage.
	stages, sizes := make([]plan.Stage, kinds.Stages), make([]int, kinds.Stages)
	for _, p := range placed {
		sizes[kinds.StageOf(p.Ref.Kind, p.Body)]++
	}
	for i, size := range sizes {
		stages[i].Objects = make([]plan.Object, 0, size)
	}
	for _, p := range placed {
		stage := &stages[kinds.StageOf(p.Ref.Kind, p.Body)]
		stage.Objects = append(stage.Objects, want(p))
	}
	return slices.DeleteFunc(stages, func(stage plan.Stage) bool { return len(stage.Objects) == 0 })
}

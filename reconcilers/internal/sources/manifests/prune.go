package manifests

import (
	"context"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/parallel"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/deployers"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/kinds"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/owners"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/objects"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// fewNamespaces is how many are listed one by one rather than all at once.
const fewNamespaces = 4

// An existing object is one that a list returned.
type existing struct {
	plan.Ref
	live *plan.Live
}

// gather runs a search for each key in parallel, and joins the results in order.
func gather[K any](keys []K, search func(K) ([]existing, error)) ([]existing, error) {
	results := make([][]existing, len(keys))
	var group parallel.ErrGroup
	for i, key := range keys {
		group.Go(func() (err error) {
			results[i], err = search(key)
			return err
		})
	}
	err := group.Wait()
	return slices.Concat(results...), err
}

// list returns the objects' metadata. A kind that is not served has no objects.
func list(ctx context.Context, view plan.View, query plan.Query) ([]existing, error) {
	query.MetadataOnly = true
	lives, err := view.List(ctx, query)
	if err != nil && !errors.Is(err, plan.ErrNoAPI) {
		return nil, err
	}
	return existingOf(query.Kind, lives), nil
}

func existingOf(kind plan.Kind, lives []*plan.Live) []existing {
	found := make([]existing, len(lives))
	for i, live := range lives {
		found[i] = existing{kind.On(plan.User, live.GetNamespace(), live.GetName()), live}
	}
	return found
}

// strays finds the objects that have the set's label and are not in the input.
// Watch mode searches again only when one of those has come, changed or gone.
func (s *applySet) strays(ctx context.Context, read plan.Reader, within extent) ([]existing, error) {
	type outcome struct {
		strays []existing
		err    error
	}
	found := plan.Recall(read, s, func() (o outcome) {
		o.strays, o.err = s.search(ctx, read.On(plan.User), within)
		return o
	})
	return found.strays, found.err
}

func (s *applySet) search(ctx context.Context, view plan.View, within extent) ([]existing, error) {
	labelled, err := gather(sets.List(within.kinds), func(name string) ([]existing, error) {
		kind, known := s.kinds[name]
		if !known {
			var err error
			parsed := runtimeschema.ParseGroupKind(name)
			if kind, err = objects.ServedKind(ctx, view, parsed.Group, parsed.Kind); errors.Is(err, plan.ErrNoAPI) {
				return nil, nil
			} else if err != nil {
				return nil, err
			}
		}
		return s.labelled(ctx, view, plan.Query{Kind: kind, Except: s.members[name]}, within.namespaces)
	})
	if err != nil {
		return nil, err
	}
	var strays []existing
	for _, object := range labelled {
		if object.Ref == s.parent {
			continue
		}
		inherited, err := inheritsLabels(ctx, view, object)
		if err != nil {
			return nil, err
		}
		if !inherited {
			strays = append(strays, object)
		}
	}
	return strays, nil
}

// tellCopies separates the former members, whose label we wrote, from the
// objects to which somebody else copied it.
func (s *applySet) tellCopies(strays []existing) (former []existing, copies []report.Warning) {
	for _, stray := range strays {
		writers := owners.Read(stray.Kind, stray.live.ManagedFields).Of(objects.PathOf("metadata", "labels", partOfLabel))
		// A copy always has a writer on record. A member has none once somebody has reset its managedFields.
		if len(writers) == 0 || slices.ContainsFunc(writers, (*owners.Manager).IsOurs) {
			former = append(former, stray)
			continue
		}
		copies = append(copies, report.Warning{
			ID: "CopiedLabel", Level: report.LevelInfo,
			Message: fmt.Sprintf("%s is no member of ApplySet %s, since %s wrote its label", stray.Ref, s.parent.Name, writers[0].Name),
		})
	}
	return former, copies
}

// labelled lists the objects of a kind that have the set's label.
func (s *applySet) labelled(ctx context.Context, view plan.View, query plan.Query, namespaces sets.Set[string]) ([]existing, error) {
	in := func(namespace string) ([]existing, error) {
		query := query
		query.Namespace, query.Labels = namespace, partOfLabel+"="+s.id
		return list(ctx, view, query)
	}
	if !query.Kind.Namespaced {
		return in("")
	}
	if len(namespaces) > fewNamespaces {
		if all, err := in(""); !apierrors.IsForbidden(err) {
			return slices.DeleteFunc(all, func(object existing) bool { return !namespaces.Has(object.Namespace) }), err
		}
	}
	return gather(sets.List(namespaces), in)
}

// inheritsLabels reports whether a controller made the object, and may have copied a member's labels to it.
func inheritsLabels(ctx context.Context, view plan.View, object existing) (bool, error) {
	if metav1.GetControllerOfNoCopy(object.live) != nil {
		return true, nil
	}
	original := kinds.Of(object.Kind).Original
	if original == nil {
		return false, nil
	}
	namesake, err := view.Get(ctx, original.Kind, object.Namespace, object.Name)
	return original.IsCopied(namesake), err
}

// deletions wants former members gone, but for those that would take other objects along.
func (s *applySet) deletions(ctx context.Context, view plan.View, former []existing) ([]plan.Stage, []report.Warning, error) {
	var warnings []report.Warning
	// A CRD goes after its objects, whose finalizers may need it.
	contents, containers := plan.Stage{Gate: true}, plan.Stage{}
	hooks := newMentions(s.input.hooks)
	var leaving []existing
	for _, member := range former {
		if reason := exemption(member, hooks); reason != "" {
			warnings = append(warnings, s.notPruned(member, report.LevelInfo, reason))
		} else {
			leaving = append(leaving, member)
		}
	}
	for _, member := range leaving {
		stage, obstacle := &contents, ""
		var err error
		switch kinds.Of(member.Kind).Contains {
		case kinds.AnyObjects:
			obstacle = s.namespaceObstacle(member.Name)
		case kinds.ObjectsOfItsKind:
			stage = &containers
			obstacle, err = s.definitionObstacle(ctx, view, member.Name, leaving)
		}
		switch {
		case err != nil:
			return nil, nil, fmt.Errorf("checking what pruning %s would take along: %w", member.Ref, err)
		case obstacle != "":
			warnings = append(warnings, s.notPruned(member, report.LevelWarning, obstacle))
		default:
			stage.Objects = append(stage.Objects, plan.Object{Ref: member.Ref, Intent: plan.Absent, Policy: plan.Manifest, Skip: s.isNoMember})
		}
	}
	return withoutEmpty([]plan.Stage{contents, containers}), warnings, nil
}

// exemption says why a former member is meant to stay; empty if it is not.
func exemption(member existing, hooks mentions) string {
	if key := deployers.KeepMark(member.live.Object); key != "" {
		return key + " says to keep it"
	}
	if hooks.of(member.Ref) != nil {
		return "it is a hook in the input"
	}
	return ""
}

func (s *applySet) notPruned(member existing, level report.Level, reason string) report.Warning {
	return report.Warning{ID: "NotPruned", Level: level, Message: fmt.Sprintf("%s has left ApplySet %s but is not pruned: %s", member.Ref, s.parent.Name, reason)}
}

// isNoMember reports whether an object has been taken out of the set, or marked to be kept, since it was listed.
func (s *applySet) isNoMember(live *plan.Live) bool {
	return live.GetLabels()[partOfLabel] != s.id || metav1.GetControllerOfNoCopy(live) != nil || deployers.KeepMark(live.Object) != ""
}

package syncsets

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	certificates "github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/hive"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/parallel"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/kinds"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/objects"
)

// maxRequests bounds the goroutines that wait for the hub.
const maxRequests = 32

// A step is one thing that Hive does to one object: it writes a resource or
// the copy of a Secret, or it sends a patch.
type step struct {
	set *set
	// place is where the set says so, such as "patches[0]".
	place string
	// object is nil if the step names none. That of a patch has no body.
	object *objects.Object
	patch  *patch
	// source is the Secret on the hub of which the object is a copy, if it is one.
	source *plan.Ref

	// fault is what is wrong with the step, and reach what follows from it.
	fault error
	reach reach
}

// A reach is how much of a set a fault keeps Hive from delivering.
type reach int

const (
	// restOfSet is the step and all that follow it.
	restOfSet reach = iota
	wholeSet
	stepAlone
	// objectAlone is a fault of ours, which Hive does not meet.
	objectAlone
	// nothing is for a step that Hive takes and we cannot check.
	nothing
)

func (s step) String() string { return s.place + " of " + s.set.ref.String() }

// renderAll returns the steps of each set for one cluster. It reads all their Secrets at once.
func renderAll(ctx context.Context, read plan.Reader, sets []*set, labels map[string]string) [][]step {
	rendered := make([][]step, len(sets))
	var copies []*step
	var own []plan.Ref
	for i, s := range sets {
		rendered[i] = s.render(labels)
		for k := range rendered[i] {
			if at := &rendered[i][k]; at.source != nil {
				copies = append(copies, at)
				// The Secrets of a SelectorSyncSet are read once for all clusters.
				if s.selector == nil {
					own = append(own, *at.source)
				}
			}
		}
	}
	if len(own) > kinds.Of(plan.Secret).Listing().Few {
		read.Preload(ctx, own...)
	}
	parallel.Each(len(copies), maxRequests, func(i int) { copies[i].copySecret(ctx, read) })
	return rendered
}

// render returns a set's steps in Hive's order. It goes on after a fault, since
// what a set names matters even where it is not delivered.
func (s *set) render(labels map[string]string) []step {
	templates := &templater{labels: labels, quote: (s.ResourceTemplates || s.PatchTemplates) && !s.holdsSecret()}
	var resources []step
	if s.ResourceTemplates {
		resources = s.renderResources(templates)
	} else {
		resources = s.fixedResources()
	}
	return slices.Concat(resources, s.renderMappings(), s.renderPatches(templates))
}

// renderResources takes the resources as they are if templates is nil.
func (s *set) renderResources(templates *templater) []step {
	var steps []step
	for i, resource := range s.Resources {
		at := step{set: s, place: fmt.Sprintf("resources[%d]", i)}
		if templates != nil {
			if resource, at.fault = templates.expandValues(resource, nil); at.fault != nil {
				at.reach = wholeSet
				steps = append(steps, at)
				continue
			}
		}
		if s.Behavior == createOnly && objects.Text(resource, "metadata", "name") == "" && objects.Text(resource, "metadata", "generateName") != "" {
			at.fault, at.reach = errors.New("it has a generateName, so Hive makes another on each pass"), nothing
			steps = append(steps, at)
			continue
		}
		decoded, err := objects.FromValues("the resource", resource)
		for _, at.object = range decoded {
			metadata := plan.MapAt(at.object.Body, "metadata")
			labels := plan.Body{}
			maps.Copy(labels, plan.MapAt(metadata, "labels"))
			labels[certificates.ManagedLabel], metadata["labels"] = "true", labels
			steps = append(steps, at)
		}
		if err != nil {
			at.object, at.fault = nil, err
			steps = append(steps, at)
		}
	}
	return steps
}

func (s *set) renderMappings() []step {
	steps := make([]step, len(s.Mappings))
	for i, mapping := range s.Mappings {
		at := &steps[i]
		*at = step{set: s, place: fmt.Sprintf("secretMappings[%d]", i), object: &objects.Object{
			APIVersion: plan.Secret.APIVersion, Kind: plan.Secret.Name, Namespace: mapping.Target.Namespace, Name: mapping.Target.Name,
		}}
		// A SyncSet's own namespace comes first, whatever the mapping says.
		source := plan.Secret.On(plan.Management, cmp.Or(s.ref.Namespace, mapping.Source.Namespace), mapping.Source.Name)
		switch {
		case s.refusal != nil:
		case source.Namespace == "":
			at.fault = errors.New("its sourceRef has no namespace")
		default:
			at.source = &source
		}
	}
	return steps
}

func (s *step) copySecret(ctx context.Context, read plan.Reader) {
	switch secret, err := readSecret(ctx, read, s.set, *s.source); {
	case err != nil:
		s.fault, s.reach = err, objectAlone
	case secret == nil:
		s.fault = fmt.Errorf("its source, %s, is missing on the hub", s.source)
	default:
		s.object.Body = certificates.CopyOf(secret)
	}
}

func (s *set) renderPatches(templates *templater) []step {
	steps := make([]step, len(s.Patches))
	for i, given := range s.Patches {
		at := &steps[i]
		*at = step{set: s, place: fmt.Sprintf("patches[%d]", i), patch: &patch{}}
		if given.APIVersion == "" || given.Kind == "" || given.Name == "" {
			at.fault = errors.New("it lacks an apiVersion, a kind or a name")
			continue
		}
		// Hive's CRD says that the namespace defaults to the set's, but its code does this.
		at.object = &objects.Object{APIVersion: given.APIVersion, Kind: given.Kind, Namespace: cmp.Or(given.Namespace, "default"), Name: given.Name}
		if s.PatchTemplates {
			if given.Text, at.fault = templates.expand(given.Text); at.fault != nil {
				at.reach = stepAlone
				continue
			}
		}
		*at.patch, at.fault = parsePatch(cmp.Or(given.Type, strategicPatch), given.Text)
	}
	return steps
}

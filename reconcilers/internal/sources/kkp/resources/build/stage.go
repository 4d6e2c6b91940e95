package build

import "github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"

// stage orders only what has to be ordered; all else is written in parallel.
type stage int

const (
	// foundations hold, define or are bound by the rest.
	foundations stage = iota
	// contents are what pods mount and run as.
	contents
	workloads
	// gates can shut out requests, so they wait for what they let through.
	// Unwanted webhooks go here too, before their backends do.
	gates
	unwanted
	unwantedNamespaces
	stageCount
)

func stageOf(kind plan.Kind) stage {
	switch kind {
	case plan.APIService, plan.Namespace, plan.CustomResourceDefinition, plan.ClusterRole:
		return foundations
	case plan.ServiceAccount, plan.Role, plan.ClusterRoleBinding, plan.ConfigMap, plan.Secret,
		plan.Service, plan.Endpoints, plan.EndpointSlice, plan.PodDisruptionBudget:
		return contents
	case plan.MutatingWebhookConfiguration, plan.ValidatingWebhookConfiguration, plan.NetworkPolicy:
		return gates
	default:
		return workloads
	}
}

// Unwanted is an object that KKP deletes on every pass.
func Unwanted(kind plan.Kind, namespace, name string) *Object {
	object := New(kind, namespace, name, nil)
	object.planned.Intent = plan.Absent
	object.stage = unwanted
	switch kind {
	case plan.MutatingWebhookConfiguration, plan.ValidatingWebhookConfiguration:
		object.stage = gates
	case plan.Namespace:
		object.stage = unwantedNamespaces
		object.planned.Effect = "deletes everything in the namespace"
	case plan.CustomResourceDefinition:
		object.planned.Effect = "deletes every object of this kind"
	}
	return object
}

// AllUnwanted are the objects of one name and several kinds. Cluster-scoped
// kinds ignore the namespace.
func AllUnwanted(namespace, name string, kinds ...plan.Kind) []*Object {
	objects := make([]*Object, len(kinds))
	for i, kind := range kinds {
		if kind.Namespaced {
			objects[i] = Unwanted(kind, namespace, name)
		} else {
			objects[i] = Unwanted(kind, "", name)
		}
	}
	return objects
}

// OnlyIf spares an unwanted object unless it meets a condition.
func (o *Object) OnlyIf(unwanted func(live *plan.Live) bool) *Object {
	o.planned.Skip = func(live *plan.Live) bool { return !unwanted(live) }
	return o
}

// IsUnwanted reports whether the object should be gone.
func (o *Object) IsUnwanted() bool { return o.planned.Intent == plan.Absent }

// Stages puts objects in the order in which to write them.
func Stages(objects []*Object) []plan.Stage {
	var sizes [stageCount]int
	for _, object := range objects {
		sizes[object.stage]++
	}
	var stages []plan.Stage
	for current, size := range sizes {
		if size == 0 {
			continue
		}
		members := make([]plan.Object, 0, size)
		for _, object := range objects {
			if object.stage != stage(current) {
				continue
			}
			planned := object.planned
			if !object.IsUnwanted() {
				planned.Want = object.want
			}
			members = append(members, planned)
		}
		stages = append(stages, plan.Stage{Objects: members})
	}
	return stages
}

// OnlyIfKnown is OnlyIf for a condition that takes a read. If that fails, the object is reported and kept.
func (o *Object) OnlyIfKnown(unwanted func(live *plan.Live) (bool, error)) *Object {
	o.planned.Hold = func(live *plan.Live) plan.Hold {
		if _, err := unwanted(live); err != nil {
			return plan.Refusal("it may not be KKP's: " + err.Error())
		}
		return plan.Hold{}
	}
	return o.OnlyIf(func(live *plan.Live) bool {
		is, err := unwanted(live)
		return is || err != nil
	})
}

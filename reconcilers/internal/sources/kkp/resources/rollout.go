package resources

import (
	"cmp"
	"context"
	"reflect"
	"slices"
	"strconv"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/providers/kkp/api"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/kkp/resources/build"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/kkp/resources/component"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/kkp/resources/input"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

const heldForRollout = "it is held until the rollout of the " + api.ControllerDeployment + " is complete, since the old one would undo it"

// predecessors returns what the controller's outgoing pods were launched with,
// where that is not the current launch. If the seed does not tell, it returns
// stand-ins that cover every setting.
func (r Reconciler) predecessors(ctx context.Context, read plan.Reader, controller *plan.Live, current input.Launch) ([]input.Launch, []report.Warning, error) {
	var outgoing []*plan.Live
	if controller != nil && controller.Planned {
		// The repair of the Deployment is about to start a rollout.
		if controller = controller.Stored; api.HasPods(controller) {
			outgoing = append(outgoing, controller)
		}
	}
	if api.RollingOut(controller) {
		sets, err := read.On(plan.Seed).List(ctx, plan.Query{Kind: plan.ReplicaSet, Namespace: controller.GetNamespace(), Labels: "app=" + api.ControllerDeployment})
		switch {
		case apierrors.IsForbidden(err):
			const consequence = "every setting of the " + api.ControllerDeployment + " counts as changed while it rolls out"
			return current.Variants(), []report.Warning{plan.RightMissing(plan.Seed, "list", plan.ReplicaSet, consequence)}, nil
		case err != nil:
			return nil, nil, err
		case len(sets) == 0:
			return current.Variants(), nil, nil
		}
		outgoing = append(outgoing, mayHavePods(sets)...)
	}

	var launches []input.Launch
	for _, workload := range outgoing {
		verdict, err := r.Target.Guard(ctx, read, workload)
		if err != nil {
			return nil, nil, err
		}
		// A controller with faulty arguments does not start, and so undoes nothing.
		settings, err := r.settings(ctx, read, workload)
		if launch := (input.Launch{Settings: settings, Release: verdict.Release, Tag: verdict.Tag}); err == nil && launch != current {
			launches = append(launches, launch)
		}
	}
	return launches, nil, nil
}

// mayHavePods includes the ReplicaSet that the newest replaces, unless the
// newest works already. Most servers do not count pods that are shutting down.
func mayHavePods(sets []*plan.Live) []*plan.Live {
	revision := func(set *plan.Live) int {
		number, _ := strconv.Atoi(set.Text("metadata", "annotations", "deployment.kubernetes.io/revision"))
		return number
	}
	slices.SortFunc(sets, func(a, b *plan.Live) int { return cmp.Compare(revision(b), revision(a)) })
	var found []*plan.Live
	for age, set := range sets {
		if api.HasPods(set) || age == 1 && !api.IsReady(sets[0]) {
			found = append(found, set)
		}
	}
	return found
}

// holdForRollout keeps plans from writing what one of the predecessors wants otherwise.
func holdForRollout(plans []plan.Plan, inputs *input.Cluster, predecessors []input.Launch) {
	plans[0].Warnings = append(slices.Clip(plans[0].Warnings), report.Warning{
		ID:      "ControllerRollingOut",
		Message: "writes that depend on the settings of the " + api.ControllerDeployment + " are held until its rollout is complete",
	})
	// Only drift makes these worth working out.
	rivals := sync.OnceValue(func() []map[plan.Ref]*plan.Object {
		all := make([]map[plan.Ref]*plan.Object, len(predecessors))
		for i, launch := range predecessors {
			theirs := inputs.Under(launch)
			all[i] = byRef(build.Stages(component.WithDerived(theirs, component.Fixed(theirs))))
		}
		return all
	})
	var stages []plan.Stage
	for _, p := range plans {
		stages = append(stages, p.Stages...)
	}
	for ref, ours := range byRef(stages) {
		ours.Hold = func(live *plan.Live) plan.Hold {
			if slices.ContainsFunc(rivals(), func(rival map[plan.Ref]*plan.Object) bool { return disputes(rival[ref], ours, live) }) {
				return plan.Refusal(heldForRollout)
			}
			return plan.Hold{}
		}
	}
}

func byRef(stages []plan.Stage) map[plan.Ref]*plan.Object {
	objects := map[plan.Ref]*plan.Object{}
	for _, stage := range stages {
		for i := range stage.Objects {
			if object := &stage.Objects[i]; !object.Status {
				objects[object.Ref] = object
			}
		}
	}
	return objects
}

// disputes reports whether repairing an object depends on what tells our launch
// from another. theirs is nil if the other does not have the object at all.
func disputes(theirs, ours *plan.Object, live *plan.Live) bool {
	if theirs == nil || theirs.Intent != ours.Intent {
		return true
	}
	if ours.Intent == plan.Absent {
		return false
	}
	theirBody, theirErr := theirs.Want(live, plan.Minter{})
	ourBody, ourErr := ours.Want(live, plan.Minter{})
	return theirErr != nil || ourErr != nil || writesDisputed(theirBody, ourBody, live.Field())
}

// writesDisputed reports whether theirs and ours differ in a value that is not yet as we want it.
func writesDisputed(theirs, ours, live any) bool {
	if reflect.DeepEqual(theirs, ours) {
		return false
	}
	theirFields, ourFields := plan.MapAt(theirs), plan.MapAt(ours)
	if theirFields != nil && ourFields != nil {
		for _, fields := range []plan.Body{theirFields, ourFields} {
			for name := range fields {
				if writesDisputed(theirFields[name], ourFields[name], plan.MapAt(live)[name]) {
					return true
				}
			}
		}
		return false
	}
	theirItems, _ := theirs.([]any)
	ourItems, _ := ours.([]any)
	liveItems, _ := live.([]any)
	if len(ourItems) == 0 || len(theirItems) != len(ourItems) || len(liveItems) != len(ourItems) {
		return !reflect.DeepEqual(ours, live)
	}
	for i := range ourItems {
		if writesDisputed(theirItems[i], ourItems[i], liveItems[i]) {
			return true
		}
	}
	return false
}

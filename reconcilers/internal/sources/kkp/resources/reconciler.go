// Package resources is the reconciler kkp-resources: what KKP's
// usercluster-controller keeps inside each user cluster.
//
// Package input reads what the objects depend on, and package component says
// which objects there are, in the terms of package build.
package resources

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/providers/kkp/api"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/kkp/resources/build"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/kkp/resources/component"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/kkp/resources/input"
)

const (
	// recheck is soon enough for certificates, which are replaced a month early.
	recheck = 12 * time.Hour
	// recheckStarting is for OpenShift's APIs, whose arrival no watch tells of.
	recheckStarting = time.Minute
)

// A Reconciler is a value: copy the one that New returns for each cluster, and
// fill in its fields.
type Reconciler struct {
	Target api.Target
	// Derive returns the arguments that KKP would start the usercluster-controller
	// with. It is called only if that Deployment is absent or in doubt.
	Derive func(ctx context.Context, read plan.Reader) ([]string, error)

	files input.Files
}

// New checks the options, and reads the files that they name.
func New(options api.Options) (Reconciler, error) {
	if err := input.CheckConsoleCallback(options.OpenShiftConsoleCallback); err != nil {
		return Reconciler{}, err
	}
	files, err := input.LoadFiles(options)
	return Reconciler{files: files}, err
}

// Name implements plan.Reconciler.
func (Reconciler) Name() string { return api.ResourcesReconciler }

// Plans implements plan.Reconciler.
func (r Reconciler) Plans(ctx context.Context, _ *plan.Cluster, read plan.Reader) ([]plan.Plan, error) {
	if hold := r.Target.HoldResources(); hold != "" {
		return plan.One(plan.Skipped(hold), nil)
	}
	ref := r.Target.Cluster.OnSeed(plan.Deployment, api.ControllerDeployment)
	read.Prefetch(ctx, append(input.Expected(r.Target), ref)...)
	controller, err := read.Get(ctx, ref)
	if err != nil {
		return nil, err
	}
	verdict, err := r.Target.Guard(ctx, read, controller)
	if err != nil {
		return nil, err
	}
	// All of the reconciler's plans start from this one.
	base := plan.Plan{Recheck: recheck}
	verdict.Apply(&base, api.UserFieldManager)

	launch := input.Launch{Release: verdict.Release, Tag: verdict.Tag}
	if launch.Settings, err = r.settings(ctx, read, controller); err != nil {
		return plan.One(base, fmt.Errorf("the arguments of %s: %w", ref, err))
	}
	if read.Failed(api.ControllerReconciler) && r.differsFromDerived(ctx, read, launch.Settings) {
		base.Hold = plan.Refusal(fmt.Sprintf("the arguments of %s are not those that KKP would give it, and %s has failed", ref, api.ControllerReconciler))
	}
	inputs, err := input.Read(ctx, read, input.Sources{Target: r.Target, Files: r.files, Launch: launch})
	if err != nil {
		return plan.One(base, err)
	}
	fixed := component.Fixed(inputs)
	read.Preload(ctx, component.Foreseen(inputs, fixed)...)
	if err := inputs.AwaitInhabitants(); err != nil {
		return plan.One(base, err)
	}
	predecessors, warnings, err := r.predecessors(ctx, read, controller, launch)
	if err != nil {
		return plan.One(base, err)
	}
	base.Warnings = slices.Concat(base.Warnings, inputs.Warnings, warnings)
	if inputs.Platform.Starting {
		base.Recheck = recheckStarting
	}

	// Only a repair has a turn to give away, and a check must not wait.
	kkpFirst := read.Mint().Real && api.IsReady(controller)
	plans := componentPlans(base, component.WithDerived(inputs, fixed), inputs.Envoy.Value, kkpFirst)
	if len(predecessors) > 0 {
		holdForRollout(plans, inputs, predecessors)
	}
	bindings := base
	bindings.Stages, bindings.Verify = build.Stages(component.DashboardBindings(inputs)), unlessBindingsChanged(inputs.Bindings.Value)
	return append(append(plans, bindings), gapPlans(inputs.Gaps())...), nil
}

// componentPlans sets envoy's configuration apart if KKP gets the first turn at it.
func componentPlans(base plan.Plan, objects []*build.Object, agent input.Envoy, kkpFirst bool) []plan.Plan {
	rest := base
	config := slices.IndexFunc(objects, func(o *build.Object) bool { return o.Ref() == input.EnvoyConfigMap })
	if config < 0 || !kkpFirst {
		rest.Stages = build.Stages(objects)
		return []plan.Plan{rest}
	}
	envoy := base
	envoy.Stages, envoy.Verify = build.Stages(objects[config:config+1]), afterKKPsTurn(agent.ConfigMap)
	rest.Stages = build.Stages(slices.Delete(objects, config, config+1))
	return []plan.Plan{envoy, rest}
}

// gapPlans tell what is not checked. A missing right is only a warning, since
// a role that was written for an earlier release of ours may lack it.
func gapPlans(gaps []input.Gap) []plan.Plan {
	plans := make([]plan.Plan, len(gaps))
	for i, gap := range gaps {
		plans[i].About = plan.Ref{Server: plan.User, Kind: gap.Unchecked}
		plans[i].Err = fmt.Errorf("%s are not checked: %w", gap.Subject, gap.Err)
	}
	return plans
}

// settings prefers the controller's own arguments, which are what KKP acts on:
// those derived from the Cluster run ahead of them.
func (r Reconciler) settings(ctx context.Context, read plan.Reader, controller *plan.Live) (settings input.Settings, err error) {
	var args []string
	if controller == nil {
		args, err = r.Derive(ctx, read)
	} else {
		args, err = input.ControllerArgs(controller)
	}
	if err != nil {
		return settings, err
	}
	return input.ParseSettings(args, r.Target.Cluster)
}

// differsFromDerived is false if there is no telling.
func (r Reconciler) differsFromDerived(ctx context.Context, read plan.Reader, live input.Settings) bool {
	derived, err := r.settings(ctx, read, nil)
	return err == nil && derived != live
}

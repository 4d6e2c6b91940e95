// Package controller keeps a cluster's usercluster-controller in shape: the
// Deployment on the seed that would normally do the repairing, and its RBAC.
package controller

import (
	"context"
	"fmt"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/providers/kkp/api"
)

// Reconciler is kkp-controller.
type Reconciler struct {
	api.Target
}

// Name implements plan.Reconciler.
func (Reconciler) Name() string { return api.ControllerReconciler }

// Plans implements plan.Reconciler.
func (r Reconciler) Plans(ctx context.Context, _ *plan.Cluster, read plan.Reader) ([]plan.Plan, error) {
	return plan.One(r.plan(ctx, read))
}

func (r Reconciler) plan(ctx context.Context, read plan.Reader) (plan.Plan, error) {
	if hold := r.HoldResources(); hold != "" {
		return plan.Skipped(hold), nil
	}
	namespace := plan.Namespace.On(plan.Seed, "", r.Cluster.Status.NamespaceName)
	read.Prefetch(ctx, namespace)
	if r.HoldDeployment() == "" {
		read.Prefetch(ctx, append(r.argumentRefs(), r.podRefs()...)...)
	}
	in, err := r.readInputs(ctx, read)
	if err != nil {
		return plan.Plan{}, err
	}

	var p plan.Plan
	in.verdict.Apply(&p, api.SeedFieldManager)
	if in.verdict.Upgrading != "" {
		// KKP rolls a few clusters at a time, and a repair would jump the queue.
		p.Stages = []plan.Stage{{Skip: in.verdict.Upgrading}}
		return p, nil
	}
	if _, known := in.seed.Spec.Datacenters[r.Cluster.Spec.Cloud.Datacenter]; !known {
		return p, fmt.Errorf("spec.cloud.dc of Cluster %s is %q, which is no datacenter of Seed %s", r.Cluster.Name, r.Cluster.Spec.Cloud.Datacenter, in.seed.Name)
	}

	owner, err := plan.Require(ctx, read, namespace)
	if err != nil {
		return p, err
	}
	deployment := plan.Stage{Skip: r.HoldDeployment()}
	if deployment.Skip == "" {
		// Discovery has warned already where KKP knows of the outage.
		if outage := api.Outage(in.live); outage != "" && !r.Cluster.Status.ExtendedHealth.UserClusterControllerManager.Failing() {
			p.Warnings = append(p.Warnings, api.ControllerDown(api.ControllerDeployment, outage))
		}
		object, err := in.deployment(ctx)
		if err != nil {
			return p, err
		}
		deployment.Objects = []plan.Object{object}
	}
	p.Stages = append(in.rbac(owner), deployment)
	return p, nil
}

// Derive returns the arguments that KKP would start the controller with.
func (r Reconciler) Derive(ctx context.Context, read plan.Reader) ([]string, error) {
	read.Prefetch(ctx, r.argumentRefs()...)
	in, err := r.readInputs(ctx, read)
	if err != nil {
		return nil, err
	}
	return in.arguments(ctx)
}

// Package kkp joins the three reconcilers of a KKP cluster, which are in the packages below it.
package kkp

import (
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/providers/kkp/api"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/kkp/controller"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/kkp/resources"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/kkp/sshkeys"
)

// New reads the files that the options name, and returns what makes the reconcilers of one cluster.
func New(options api.Options) (func(api.Target) []plan.Reconciler, error) {
	shared, err := resources.New(options)
	return func(target api.Target) []plan.Reconciler {
		onSeed, inCluster := controller.Reconciler{Target: target}, shared
		inCluster.Target, inCluster.Derive = target, onSeed.Derive
		return []plan.Reconciler{sshkeys.Reconciler{Target: target}, onSeed, inCluster}
	}, err
}

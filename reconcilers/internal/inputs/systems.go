package inputs

import (
	"cmp"
	"fmt"

	certificates "github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/hive"
	kkpsources "github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/kkp"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/providers/argocd"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/providers/capi"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/providers/gardener"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/providers/hive"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/providers/hypershift"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/providers/kamaji"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/providers/kkp"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/providers/kkp/api"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/crit"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// A system is a way to run clusters, with the reconcilers that we have for it.
type system struct {
	name report.System
	// optIn is set if it is looked for only when Options.Systems names it.
	optIn       bool
	reconcilers []string
	// kinds are those that its reconcilers want, besides Kubernetes' own.
	kinds  []string
	finder func(Options) (plan.Finder, error)
}

var systems = []system{
	{
		name:        report.SystemKKP,
		reconcilers: []string{api.SSHKeysReconciler, api.ControllerReconciler, api.ResourcesReconciler},
		kinds: []string{
			"Cluster.kubermatic.k8c.io", "UserSSHKey.kubermatic.k8c.io",
			"Infrastructure.config.openshift.io", "ClusterVersion.config.openshift.io", "OAuthClient.oauth.openshift.io",
		},
		finder: func(o Options) (plan.Finder, error) {
			options := api.Options{
				Namespace:                o.KKP.Namespace,
				WorkerName:               o.KKP.WorkerName,
				IncludePaused:            o.IncludePaused,
				IgnoreVersion:            o.IgnoreVersion,
				CRDDir:                   o.KKP.CRDDir,
				Legacy:                   o.KKP.Legacy,
				OpenShiftConsoleCallback: o.KKP.OpenShiftConsoleCallback,
				OpenShiftCredentialsFile: o.KKP.OpenShiftCredentialsFile,
			}
			reconcilers, err := kkpsources.New(options)
			return kkp.Finder{Options: options, Reconcilers: reconcilers}, err
		},
	},
	{
		name:        report.SystemHive,
		reconcilers: []string{certificates.Name},
		kinds: []string{
			"ClusterDeployment.hive.openshift.io", "SyncSet.hive.openshift.io",
			"APIServer.config.openshift.io", "KubeAPIServer.operator.openshift.io",
		},
		finder: func(o Options) (plan.Finder, error) {
			return hive.Finder{Reconcilers: []plan.Reconciler{
				certificates.Reconciler{IncludePaused: o.IncludePaused, Prune: o.Prune, ExpiryWarning: o.Hive.ExpiryWarning},
			}}, nil
		},
	},
	{
		name:        report.SystemClusterAPI,
		reconcilers: []string{crit.Name},
		kinds:       []string{"CritConfig.bootstrap.cluster.x-k8s.io"},
		finder: func(o Options) (plan.Finder, error) {
			return capi.Finder{Reconcilers: []plan.Reconciler{crit.Reconciler{IncludePaused: o.IncludePaused}}}, nil
		},
	},
	{name: report.SystemArgoCD, optIn: true, finder: func(o Options) (plan.Finder, error) {
		namespace := cmp.Or(o.ArgoCD.Namespace, DefaultArgoCDNamespace)
		if problems := validation.IsDNS1123Label(namespace); len(problems) > 0 {
			return nil, fmt.Errorf("--argocd-namespace: %q is not the name of one namespace", namespace)
		}
		return argocd.Finder{Namespace: namespace}, nil
	}},
	{name: report.SystemHyperShift, optIn: true, finder: func(o Options) (plan.Finder, error) { return hypershift.Finder{Now: o.Now}, nil }},
	{name: report.SystemKamaji, optIn: true, finder: func(Options) (plan.Finder, error) { return kamaji.Finder{}, nil }},
	{name: report.SystemGardener, optIn: true, finder: func(Options) (plan.Finder, error) { return gardener.Finder{}, nil }},
}

// Systems lists what Options.Systems takes.
func Systems() []string {
	var names []string
	for _, s := range systems {
		names = append(names, string(s.name))
	}
	return names
}

// DefaultSystems lists the systems that are looked for unless others are picked.
func DefaultSystems() []string {
	var names []string
	for _, s := range systems {
		if !s.optIn {
			names = append(names, string(s.name))
		}
	}
	return names
}

// Names lists the built-in reconcilers, in the order in which they run.
func Names() []string {
	var names []string
	for _, s := range systems {
		names = append(names, s.reconcilers...)
	}
	return names
}

package kinds

import "github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"

// gitOps holds the kinds whose objects make a controller deploy others, with its own rights.
var gitOps = family{
	kinds: map[groupKind]*Facts{
		{"kustomize.toolkit.fluxcd.io", "Kustomization"}: {Deploys: true},
		{"helm.toolkit.fluxcd.io", "HelmRelease"}:        {Deploys: true},
		{"fluxcd.controlplane.io", "ResourceSet"}:        {Deploys: true},
		{"argoproj.io", "ApplicationSet"}:                {Deploys: true},
		{"argoproj.io", "AppProject"}:                    {Deploys: true},
		{"helm.cattle.io", "HelmChart"}:                  {Deploys: true},
		{"fleet.cattle.io", "GitRepo"}:                   {Deploys: true},
		{"fleet.cattle.io", "Bundle"}:                    {Deploys: true},
		{"operators.coreos.com", "Subscription"}:         {Deploys: true},

		// The field "operation" asks for a sync, and the controller removes it afterwards. Whoever
		// asked has edited nothing, and a repair that removed the field would call the sync off.
		{"argoproj.io", "Application"}: {Deploys: true, FoldOwned: func(fields plan.Body) { delete(fields, "f:operation") }},
	},
}

package kinds

import "github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"

// credentials holds the kinds of OpenShift, KKP and Crit that keep secrets in their own fields.
var credentials = family{
	kinds: map[groupKind]*Facts{
		{"oauth.openshift.io", "OAuthClient"}: {Secrets: []plan.Path{".secret", ".additionalSecrets"}},
		{"route.openshift.io", "Route"}:       {Secrets: []plan.Path{".spec.tls.key"}},

		{"kubermatic.k8c.io", "Cluster"}: {
			Secrets: []plan.Path{".status.address.adminToken", ".spec.cloud.*.*", ".spec.oidc.clientSecret", ".spec.imagePullSecret"},
		},
		{"kubermatic.k8c.io", "KubermaticConfiguration"}: {Secrets: []plan.Path{".spec.imagePullSecret", ".spec.auth.*"}},
		{"kubermatic.k8c.io", "Seed"}:                    {Secrets: []plan.Path{".spec.oidcProviderConfiguration"}},

		{"bootstrap.cluster.x-k8s.io", "CritConfig"}:          {Secrets: bootstrapData(".spec")},
		{"bootstrap.cluster.x-k8s.io", "CritConfigTemplate"}:  {Secrets: bootstrapData(".spec.template.spec")},
		{"controlplane.cluster.x-k8s.io", "CritControlPlane"}: {Secrets: bootstrapData(".spec.critConfigSpec")},
	},
}

// bootstrapData covers all of a Crit specification that ends up on a node and could be secret.
func bootstrapData(spec plan.Path) []plan.Path {
	return []plan.Path{spec + ".config", spec + ".users[*].passwd", spec + ".files[*].content", spec + ".preCritCommands", spec + ".postCritCommands"}
}

// Package argocd finds the clusters that are registered with Argo CD.
package argocd

import (
	"cmp"
	"context"
	"net/url"
	"slices"
	"strings"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/providers/listing"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

const (
	prefix           = "argocd.argoproj.io/"
	pausedAnnotation = prefix + "skip-reconcile"

	ownCluster = "it is the cluster that Argo CD runs in, and its address works only there; check it as the context itself, without --systems"
)

// Finder lists Argo CD's cluster Secrets.
type Finder struct {
	// Namespace is Argo CD's own. Were we to look in all, any tenant could enrol
	// a server and be sent our manifests.
	Namespace string
}

// System implements plan.Finder.
func (Finder) System() report.System { return report.SystemArgoCD }

// LooksFor implements plan.Finder.
func (f Finder) LooksFor() string {
	return "Argo CD's cluster Secrets in namespace " + f.Namespace + " (see --argocd-namespace)"
}

// Find implements plan.Finder.
func (f Finder) Find(ctx context.Context, explore plan.Explorer) (plan.Findings, error) {
	management := explore.At(nil)
	secrets, err := management.List(ctx, clusterSecrets(f.Namespace))
	if err != nil {
		return plan.Findings{}, err
	}
	if len(secrets) == 0 {
		// A mistyped namespace must not pass for an empty fleet.
		if namespace, err := management.Get(plan.Guessing(ctx), plan.Namespace, "", f.Namespace); namespace == nil && err == nil {
			return plan.Findings{}, nil
		}
	}
	provider := listing.Provider{System: f.System(), Kind: plan.Secret, Describe: describe}
	return plan.Findings{Installed: true, Clusters: provider.Clusters(secrets)}, nil
}

func clusterSecrets(namespace string) plan.Query {
	return plan.Query{Kind: plan.Secret, Namespace: namespace, Labels: prefix + "secret-type=cluster"}
}

func describe(cluster *plan.Cluster, secret *plan.Live) {
	data := secret.SecretData()
	cluster.DisplayName = cmp.Or(strings.TrimSpace(string(data["name"])), cluster.DisplayName)
	cluster.Version = cluster.Labels[prefix+"kubernetes-version"]
	if listing.IsTrue(secret.GetAnnotations()[pausedAnnotation]) {
		cluster.Paused = "paused by the annotation " + pausedAnnotation
	}
	if isOwnCluster(serverOf(data)) {
		cluster.Phase, cluster.Offline = "InCluster", ownCluster
		return
	}
	// Argo CD runs no cluster, so any other system may list the same one.
	cluster.Phase, cluster.Twin = "Registered", &plan.Twin{}
	cluster.Routes[plan.User] = &plan.Route{
		Credentials: clusterSecret{Namespace: secret.GetNamespace(), Name: secret.GetName()},
		Scope:       scopeOf(data),
	}
}

func serverOf(data map[string][]byte) string {
	return strings.TrimRight(strings.TrimSpace(string(data["server"])), "/")
}

// isOwnCluster knows the names by which a pod reaches its own API server.
func isOwnCluster(server string) bool {
	address, err := url.Parse(server)
	if err != nil {
		return false
	}
	host := strings.ToLower(address.Hostname()) + "."
	return host == "kubernetes." || host == "kubernetes.default." || strings.HasPrefix(host, "kubernetes.default.svc.")
}

func scopeOf(data map[string][]byte) plan.Scope {
	scope := plan.Scope{ClusterScoped: string(data["clusterResources"]) == "true"}
	for namespace := range strings.SplitSeq(string(data["namespaces"]), ",") {
		if namespace = strings.TrimSpace(namespace); namespace != "" {
			scope.Namespaces = append(scope.Namespaces, namespace)
		}
	}
	slices.Sort(scope.Namespaces)
	scope.Namespaces = slices.Compact(scope.Namespaces)
	return scope
}

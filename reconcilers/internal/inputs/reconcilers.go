package inputs

import (
	"cmp"
	"context"
	"slices"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/edits"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/handmade"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/lastapplied"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// reconcilersFor lists what runs on a cluster, in order.
func (in *Inputs) reconcilersFor(cluster *plan.Cluster) []plan.Reconciler {
	var chosen []plan.Reconciler
	switch {
	case in.hasSources():
		chosen = in.guardPruning(in.unlessTwinned(cluster, in.sourcesFor(cluster)))
	case len(cluster.Reconcilers) == 0 && len(in.Options.Only) == 0:
		chosen = []plan.Reconciler{idle("there is no built-in reconciler for " + string(cluster.System) + "; say what it should hold with -f, -k or --from")}
	default:
		chosen = in.builtInFor(cluster)
	}
	if in.Options.HandMade && !in.isForHubOnly(cluster) {
		// It comes last, to see what the others account for.
		chosen = append(chosen, whenReachable{in.handMadeOn(cluster), in.Options.IncludePaused})
	}
	if len(chosen) > 0 && len(in.namespaces) > 0 {
		chosen = append(chosen, namespaceSearch{in})
	}
	return chosen
}

// rivalsOn lists the built-in reconcilers that sources run in place of. The cluster's own controllers still do.
func (in *Inputs) rivalsOn(cluster *plan.Cluster) []plan.Reconciler {
	if !in.hasSources() {
		return nil
	}
	return in.builtInFor(cluster)
}

func (in *Inputs) builtInFor(cluster *plan.Cluster) []plan.Reconciler {
	return slices.DeleteFunc(slices.Clone(cluster.Reconcilers), func(r plan.Reconciler) bool { return !in.isPicked(r.Name()) })
}

func (in *Inputs) isPicked(reconciler string) bool {
	return len(in.Options.Only) == 0 || slices.Contains(in.Options.Only, reconciler)
}

func (in *Inputs) sourcesFor(cluster *plan.Cluster) []plan.Reconciler {
	hubOnly := in.isForHubOnly(cluster)
	var first, rest []plan.Reconciler
	if files := in.manifestsFor(cluster); files != nil && !hubOnly {
		rest = append(rest, whenReachable{files, in.Options.IncludePaused})
	}
	audit := in.records.auditOn(cluster)
	for _, records := range in.records {
		if audit != nil {
			records = records.beside(audit)
		}
		keptByCluster := records.hub == "" && !hubOnly
		switch applies := records.selects(cluster) && (keptByCluster || records.isKeptOn(cluster.System)); {
		case applies && records.marks:
			first = append(first, whenReachable{records, in.Options.IncludePaused})
		case applies:
			rest = append(rest, whenReachable{records, in.Options.IncludePaused})
		}
	}
	return append(first, rest...)
}

// isAboutContexts reports whether the run has --from all without a selection. It then checks
// the contexts themselves, and a hub's clusters only against the records that the hub keeps for them.
func (in *Inputs) isAboutContexts() bool {
	// So does --from argocd with --systems argocd, since Argo CD deploys to its own cluster too.
	onlyArgoCD := in.files == nil && len(in.records) == 1 && slices.Contains(in.Options.Systems, string(in.records[0].alsoOn))
	return !in.Options.selectsClusters() && (onlyArgoCD || slices.Contains(in.from, allSources))
}

func (in *Inputs) isForHubOnly(cluster *plan.Cluster) bool {
	return in.isAboutContexts() && cluster.System != report.SystemContext
}

func (in *Inputs) handMadeOn(cluster *plan.Cluster) plan.Reconciler {
	reportsGaps := func(r plan.Reconciler) bool { return r.Name() == edits.Name || r.Name() == lastapplied.Name }
	return handmade.Reconciler{Scanner: in.handMade, GapsReported: slices.ContainsFunc(in.sourcesFor(cluster), reportsGaps)}
}

// idle is the reason why nothing runs on a cluster.
type idle string

func (idle) Name() string { return "" }

func (reason idle) Plans(_ context.Context, cluster *plan.Cluster, _ plan.Reader) ([]plan.Plan, error) {
	return plan.One(plan.Skipped(cmp.Or(cluster.Paused, cluster.Offline, string(reason))), nil)
}

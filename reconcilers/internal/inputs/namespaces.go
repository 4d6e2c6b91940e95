package inputs

import (
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// A list in a namespace that does not exist succeeds, and is empty. So a mistyped
// namespace would pass for one in sync, unless somebody looks for it.

// noteNamespaces prepares for the search for each namespace that records or hand-made objects are looked for in.
func (in *Inputs) noteNamespaces() {
	names := []string{}
	if in.Options.HandMade {
		names = append(names, in.Options.Namespace)
	}
	for _, records := range in.records {
		names = append(names, records.namespace)
	}
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		if name != "" {
			in.namespaces = append(in.namespaces, &recordName{text: name})
		}
	}
}

// namespaceSearch wants nothing. It runs after the sources, one of which may create the namespace.
type namespaceSearch struct{ inputs *Inputs }

func (namespaceSearch) Name() string { return "" }

func (s namespaceSearch) Plans(ctx context.Context, cluster *plan.Cluster, read plan.Reader) ([]plan.Plan, error) {
	var servers []plan.Server
	if s.inputs.records.keptOn(cluster.System) {
		servers = append(servers, plan.Management)
	}
	if isOwn := s.inputs.records.keptOn("") || s.inputs.Options.HandMade; isOwn && !s.inputs.isForHubOnly(cluster) {
		// The sources say why a cluster is skipped.
		if skipReason(ctx, cluster, read, s.inputs.Options.IncludePaused) != "" {
			return nil, nil
		}
		servers = append(servers, plan.User)
	}
	var plans []plan.Plan
	for _, name := range s.inputs.namespaces {
		switch found, err := hasNamespace(ctx, read, servers, name.text); {
		case err != nil:
			return nil, err
		case found:
			name.found.Store(true)
		case len(servers) > 0:
			name.missed.Store(true)
			plans = append(plans, plan.NothingToCheck("there is no namespace "+name.text))
		}
	}
	return plans, nil
}

func hasNamespace(ctx context.Context, read plan.Reader, servers []plan.Server, name string) (bool, error) {
	for _, server := range servers {
		ref := plan.Namespace.On(server, "", name)
		live, err := read.Get(plan.Guessing(ctx), ref)
		if live == nil && err == nil {
			// Only a namespace that is absent is worth a watch.
			live, err = read.Get(ctx, ref)
		}
		// A user may well have rights within a namespace, and none on it.
		if live != nil || apierrors.IsForbidden(err) || read.WantedBy(ref) != "" {
			return true, nil
		} else if err != nil {
			return false, err
		}
	}
	return false, nil
}

func (in *Inputs) unknownNamespaces() (notes []report.Note) {
	for _, name := range in.namespaces {
		if name.isUnknown() {
			notes = append(notes, report.Note{Reason: report.ReasonNoMatch, Message: fmt.Sprintf("no selected cluster has the namespace %q", name.text)})
		}
	}
	return notes
}

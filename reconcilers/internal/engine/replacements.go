package engine

import (
	"context"
	"errors"
	"fmt"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine/holds"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// A successor that gives its objects other names leaves no trace on those of the record: they are just gone.

// replacementOf says what seems to have replaced a release, most of whose objects are gone; empty if nothing does.
// missing is one of those. A read that fails counts as a replacement, since two copies of a workload can do harm.
func (p *pass) replacementOf(ctx context.Context, missing *result, gone []*desired) string {
	const unknown = "most of the record's objects are gone, and what may have replaced them cannot be read (%v)"
	server := missing.desired.server
	inventories, err := p.inventoriesOf(ctx, server)
	if err != nil {
		return fmt.Sprintf(unknown, err)
	}
	asked := map[plan.Query]bool{}
	for _, o := range gone {
		if listing := inventories.ListingOf(o.Ref); listing != nil {
			return fmt.Sprintf("%s deploys %s now", listing.Tool.Title, o.Ref)
		}
		query := plan.Query{Kind: o.Kind, Namespace: o.Namespace, MetadataOnly: true}
		if o.Namespace == "" || asked[query] {
			continue
		}
		asked[query] = true
		others, err := server.List(ctx, query)
		if err != nil && !errors.Is(err, plan.ErrNoAPI) {
			return fmt.Sprintf(unknown, err)
		}
		for _, other := range others {
			if tool := holds.Replacer(o.Object, bodyOf(o.Object, nil), other); tool != nil {
				return fmt.Sprintf("most of the record's objects are gone, and %s has since made %s", tool.Title, o.Kind.On(o.Server, o.Namespace, other.GetName()))
			}
		}
		if driver := inventories.MadeFor(o.Namespace, missing.Provenance.Recorded); driver != "" {
			return fmt.Sprintf("most of the record's objects are gone, and the newer %s deploys to their namespace", driver)
		}
	}
	return ""
}

package read

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/cluster/kube"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// pagedAttempts is how often a list may expire before it is asked for in one piece.
const pagedAttempts = 2

// A pager reads a list page by page.
//
// The server keeps the state that a list began with only for some minutes, and
// then answers 410. The pager then starts again, since the rest of a newer
// state would not fit the pages that were read.
type pager struct {
	server *Server
	query  plan.Query
	// keep picks the items to decode.
	keep func(kube.Name) bool

	from    string
	expired int
}

// next reads up to limit items. first is set if they are the start of the list.
func (p *pager) next(ctx context.Context, limit int) (page kube.Page, first bool, err error) {
	for {
		query := p.query
		if query.Limit = min(limit, p.server.session.pageSize); p.expired >= pagedAttempts {
			query.Limit = 0
		}
		first = p.from == ""
		page, err = call(ctx, p.server, func(client *kube.Client) (kube.Page, error) { return client.ListPage(ctx, query, p.from, p.keep) })
		p.from = page.Continue
		if first || !apierrors.IsResourceExpired(err) && !apierrors.IsGone(err) {
			return page, first, err
		}
		p.expired++
	}
}

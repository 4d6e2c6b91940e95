package read

import (
	"context"
	"iter"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/cluster/kube"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// pagedAttempts is how often a list may expire before it is asked for in one piece.
const pagedAttempts = 2

// A page is one answer to a list.
type page struct {
	kube.Page
	// first is set at the start of the list, which may come more than once.
	first bool
}

func (p page) isLast() bool { return p.Continue == "" }

// pages reads a list to its end, or to its first error. keep picks the items to
// decode. firstLimit, if positive, bounds the items of the first page.
//
// The server keeps the state that a list began with only for some minutes, and
// then answers 410. The list then starts again, since the rest of a newer
// state would not fit the pages that were read.
func (s *Server) pages(ctx context.Context, query plan.Query, firstLimit int, keep func(kube.Name) bool) iter.Seq2[page, error] {
	return func(yield func(page, error) bool) {
		from, expired := "", 0
		for {
			switch query.Limit = s.session.pageSize; {
			case expired >= pagedAttempts:
				query.Limit = 0
			case from == "" && firstLimit > 0:
				query.Limit = min(firstLimit, query.Limit)
			}
			answer, err := call(ctx, s, func(client *kube.Client) (kube.Page, error) { return client.ListPage(ctx, query, from, keep) })
			current := page{answer, from == ""}
			from = answer.Continue
			if hasExpired := apierrors.IsResourceExpired(err) || apierrors.IsGone(err); hasExpired && !current.first {
				expired++
			} else if !yield(current, err) || err != nil || current.isLast() {
				return
			}
		}
	}
}

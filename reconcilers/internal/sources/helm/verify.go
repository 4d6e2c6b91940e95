package helm

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync/atomic"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/parallel"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// manyNeighbours is from how many records of other releases a namespace is too crowded to list once for each release.
const manyNeighbours = 50

// verify finds out whether Helm has begun another operation, which it records
// before it touches any object.
func (r *release) verify(ctx context.Context, fresh plan.Reader) error {
	type place struct {
		driver    plan.Kind
		namespace string
	}
	type listed place
	where, view := place{r.stored.Kind, r.stored.Namespace}, fresh.On(plan.User)
	// The server reads all of a namespace's records whatever the selector. So when a
	// second release there is verified with the same reader, one list serves all the rest.
	var now versions
	switch isShared := plan.Recall(fresh, where, func() *atomic.Bool { return &atomic.Bool{} }).Swap(true); {
	case isShared:
		now = plan.Recall(fresh, listed(where), func() versions { return storage{namespace: where.namespace}.versions(ctx, view, where.driver) })
	case r.neighbours >= manyNeighbours:
		now = r.versionByName(ctx, view)
	default:
		now = storage{where.namespace, []string{r.name}}.versions(ctx, view, where.driver)
	}
	switch version, isHead := now.ofHeads[r.stored]; {
	case now.err != nil:
		return fmt.Errorf("looking at the release again: %w", now.err)
	case !isHead || version != r.resourceVersion:
		return plan.ErrOutdated
	default:
		return nil
	}
}

// versionByName asks for the release's record and the next one, which shows an operation that has only just begun.
// A short history drops failed revisions again, so the server's cache is asked for any later one too.
func (r *release) versionByName(ctx context.Context, view plan.View) versions {
	named := func(name string) plan.Query {
		return plan.Query{Kind: r.stored.Kind, Namespace: r.stored.Namespace, Name: name}
	}
	cached := storage{r.stored.Namespace, []string{r.name}}.query(r.stored.Kind, "")
	cached.MayBeStale = true
	queries := []plan.Query{named(r.stored.Name), named(recordPrefix + r.name + ".v" + strconv.Itoa(r.revision+1)), cached}
	found, errs := make([][]*plan.Live, len(queries)), make([]error, len(queries))
	parallel.Each(len(queries), len(queries), func(i int) {
		queries[i].MetadataOnly = true
		found[i], errs[i] = view.List(ctx, queries[i])
	})
	// What the cache has of the record itself may be out of date.
	others := slices.DeleteFunc(slices.Clone(found[2]), func(stored *plan.Live) bool { return stored.GetName() == r.stored.Name })
	return versionsOf(highest(r.stored.Kind, slices.Concat(found[0], found[1], others)), errs)
}

// versions are the resourceVersions of the highest revisions in a storage.
type versions struct {
	ofHeads map[plan.Ref]string
	err     error
}

func (s storage) versions(ctx context.Context, view plan.View, driver plan.Kind) versions {
	found := s.list(ctx, view, driver)
	return versionsOf(found.heads, found.gaps)
}

func versionsOf(heads []head, errs []error) versions {
	now := versions{make(map[plan.Ref]string, len(heads)), errors.Join(errs...)}
	for _, h := range heads {
		now.ofHeads[h.stored] = h.resourceVersion
	}
	return now
}

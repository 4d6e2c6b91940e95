package engine

import (
	"context"
	"errors"
	"fmt"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/parallel"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/cluster/read"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine/apply"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine/judge"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/deployers"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// lookUpInventories asks Flux's and Argo CD's inventories about the missing objects whose neighbours do not say who deploys them.
func (p *pass) lookUpInventories(ctx context.Context, missing []*result) {
	for _, r := range missing {
		if !r.origin.inDoubt || r.desired.server == nil {
			continue
		}
		if inventories, err := p.inventoriesOf(ctx, r.desired.server); err != nil {
			r.Decision = judge.Failed(r.Case, err)
		} else if listing := inventories.ListingOf(r.Ref); listing != nil {
			r.origin = origin{listing: listing, Origin: apply.Origin{Deployer: listing.Deployer(), Tool: listing.Tool, Marked: listing.Marked}}
		}
	}
}

// inventoriesOf reads a server's inventories once in a pass.
func (p *pass) inventoriesOf(ctx context.Context, server *read.Server) (deployers.Inventories, error) {
	once, _ := p.inventories.LoadOrStore(server, sync.OnceValues(func() (deployers.Inventories, error) { return readInventories(ctx, server) }))
	return once.(func() (deployers.Inventories, error))()
}

// readInventories passes over what the user may not list, or no role for one namespace could create anything.
func readInventories(ctx context.Context, server *read.Server) (deployers.Inventories, error) {
	wanted := deployers.InventoryKinds
	drivers, errs := make([][]*plan.Live, len(wanted)), make([]error, len(wanted))
	parallel.Each(len(wanted), len(wanted), func(i int) { drivers[i], errs[i] = server.List(ctx, plan.Query{Kind: wanted[i]}) })
	inventories := deployers.Inventories{}
	for i, err := range errs {
		if err != nil && !errors.Is(err, plan.ErrNoAPI) && !apierrors.IsForbidden(err) {
			return nil, fmt.Errorf("listing %s, to see whether one deploys it: %w", wanted[i].Resource, err)
		}
		for _, driver := range drivers[i] {
			inventories.Add(driver)
		}
	}
	return inventories, nil
}

package engine

import (
	"context"
	"errors"
	"fmt"
	"path"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/deployers"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// pauseOf says how the tool that deploys an object is paused, or that this is unknown; empty if it is not paused.
func (p *pass) pauseOf(ctx context.Context, o *desired, tool *deployers.Tool, marked *plan.Live) string {
	why, err := p.readPause(ctx, o, tool, marked)
	switch {
	case err == nil:
		return why
	case tool.GitOps && !p.lifted().Lifts(report.ReasonOtherDeployer):
		// The write is held either way, and the other hold says more.
		return ""
	default:
		return tool.MayBePaused(err)
	}
}

// readPause looks for the tool's Kustomization, Application or the like in the object's cluster, and then in the one that manages it.
func (p *pass) readPause(ctx context.Context, o *desired, tool *deployers.Tool, marked *plan.Live) (string, error) {
	driver := tool.DriverOf(marked)
	if driver == nil && !tool.GitOps {
		return "", nil
	}
	if driver == nil {
		// Argo CD marks no CRD, and in label mode only with a label that charts set too.
		inventories, err := p.inventoriesOf(ctx, o.server)
		if err != nil {
			return "", err
		}
		listing := inventories.ListingOf(o.Ref)
		if listing == nil {
			return "", nil
		}
		driver = listing.Tool.DriverOf(listing.Marked)
	}
	why, found, err := p.askDriver(ctx, driver, o.Server, deployers.LocalCluster)
	if _, managed := p.cluster.Routes[plan.Management]; managed && o.Server == plan.User && !found && err == nil {
		why, found, err = p.askDriver(ctx, driver, plan.Management, path.Base(p.cluster.Name))
	}
	// Under GitOps, the user has had to allow a write against the deployer by name. Elsewhere only this hold spares a hot fix.
	if !found && err == nil && !tool.GitOps {
		err = fmt.Errorf("its %s %w", driver.Query.Kind.Name, deployers.ErrOutOfReach)
	}
	return why, err
}

// askDriver reads a driver on one server. cluster is the name that the tool there knows the object's cluster by.
func (p *pass) askDriver(ctx context.Context, driver *deployers.Driver, server plan.Server, cluster string) (pause string, found bool, _ error) {
	listed, err := p.view(&p.reads, server).List(ctx, driver.Query)
	if query := driver.Query; apierrors.IsForbidden(err) && server == plan.Management && query.Namespace == "" {
		// A hub's role may cover only the namespace in which its clusters are registered.
		query.Namespace = p.cluster.Ref.Namespace
		if nearby, _ := p.view(&p.reads, server).List(ctx, query); len(nearby) > 0 {
			listed, err = nearby, nil
		}
	}
	if err != nil && !errors.Is(err, plan.ErrNoAPI) {
		return "", false, err
	}
	for _, object := range listed {
		if driver.Is(object, cluster) {
			if found, pause = true, deployers.PauseOf(object); pause != "" {
				break
			}
		}
	}
	return pause, found, nil
}

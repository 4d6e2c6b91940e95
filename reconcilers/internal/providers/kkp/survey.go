package kkp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/parallel"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/providers/kkp/api"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// communitySeed is the only Seed that the Community Edition uses.
const communitySeed = "kubermatic"

// A seedView is what a cluster holds if it is a seed.
type seedView struct {
	// manager is nil if its Deployment is absent or, with managerErr, unreadable.
	// The reconcilers read it again, and report that error where it matters.
	manager    *api.SeedManager
	managerErr error
	outage     string

	clusters    []*plan.Live
	clustersErr error
}

func surveySeed(ctx context.Context, server plan.View, namespace string) seedView {
	var view seedView
	var listing parallel.WaitGroup
	listing.Go(func() { view.clusters, view.clustersErr = server.List(ctx, plan.Query{Kind: api.ClusterKind}) })
	deployment, err := server.Get(ctx, plan.Deployment, namespace, api.SeedManagerDeployment)
	if err == nil {
		view.outage = api.Outage(deployment)
	}
	if deployment != nil {
		view.manager, err = api.DecodeSeedManager(deployment)
	}
	view.managerErr = err
	listing.Wait()
	return view
}

func (v seedView) seedName() string {
	if v.manager == nil {
		return ""
	}
	return v.manager.SeedName
}

// An entry is the cluster that the user's kubeconfig leads to.
type entry struct {
	config       *api.Configuration
	seeds        []*api.Seed
	master       bool
	masterOutage string
	asSeed       seedView
}

// entryReads are what tells the tier of the entry cluster.
type entryReads struct {
	asSeed    seedView
	master    *plan.Live
	masterErr error
	seeds     []*plan.Live
	seedsErr  error
}

func readEntry(ctx context.Context, server plan.View, namespace string) entryReads {
	var r entryReads
	var reads parallel.WaitGroup
	reads.Go(func() { r.asSeed = surveySeed(ctx, server, namespace) })
	reads.Go(func() {
		r.master, r.masterErr = server.Get(ctx, plan.Deployment, namespace, api.MasterManagerDeployment)
	})
	r.seeds, r.seedsErr = server.List(ctx, plan.Query{Kind: api.SeedKind, Namespace: namespace})
	reads.Wait()
	return r
}

func surveyEntry(ctx context.Context, server plan.View, config *api.Configuration) (*entry, error) {
	read := readEntry(ctx, server, config.Namespace)
	if read.seedsErr != nil {
		return nil, read.seedsErr
	}
	e, master, masterErr := &entry{config: config, asSeed: read.asSeed}, read.master, read.masterErr
	for _, object := range read.seeds {
		seed, err := api.Decode[api.Seed](object)
		if err != nil {
			return nil, err
		}
		e.seeds = append(e.seeds, seed)
	}
	if masterErr == nil {
		e.masterOutage = api.Outage(master)
	}

	// Both tiers have every CRD, so neither a CRD nor an empty list tells them
	// apart. A seed taken for a master would revoke every SSH key: in doubt,
	// evidence of a seed wins.
	switch hasStatus := config.Status.KubermaticVersion != ""; {
	case master != nil:
		e.master = true
	case slices.ContainsFunc(e.seeds, isCopy):
	case masterErr == nil && e.asSeed.manager != nil:
		// A combined installation may have lost its master's Deployment.
		if hasStatus {
			// Only a master has UserSSHKeys, and only a master's role need list them.
			keys, err := server.List(ctx, plan.Query{Kind: api.UserSSHKeyKind, MetadataOnly: true, Limit: 1})
			if err != nil && !apierrors.IsForbidden(err) && !errors.Is(err, plan.ErrNoAPI) {
				return nil, fmt.Errorf("cannot tell whether this is KKP's master or a seed: %w", err)
			}
			e.master = len(keys) > 0
		}
	case hasStatus:
		e.master = true
	case e.asSeed.manager == nil:
		cause := cmp.Or(masterErr, e.asSeed.managerErr, fmt.Errorf("namespace %s has neither Deployment %s nor %s",
			config.Namespace, api.MasterManagerDeployment, api.SeedManagerDeployment))
		return nil, fmt.Errorf("cannot tell whether this is KKP's master or a seed: %w", cause)
	}
	return e, nil
}

// ownSeed returns the Seed of an entry cluster that is no master.
func (e *entry) ownSeed() ([]*api.Seed, []report.Warning, error) {
	name := e.asSeed.seedName()
	i := slices.IndexFunc(e.seeds, func(seed *api.Seed) bool {
		return seed.Name == name || name == "" && (isCopy(seed) || len(e.seeds) == 1)
	})
	if i < 0 {
		return nil, nil, fmt.Errorf("this is a KKP seed, but namespace %s lacks its Seed %q", e.config.Namespace, name)
	}
	var warnings []report.Warning
	for _, seed := range e.seeds {
		if seed != e.seeds[i] {
			warnings = append(warnings, seedIgnored(seed, "no Deployment "+api.MasterManagerDeployment+" shows this cluster to be the master"))
		}
	}
	return e.seeds[i : i+1], warnings, nil
}

// activeSeeds returns the Seeds whose clusters can be reached from here.
func (e *entry) activeSeeds() ([]*api.Seed, []report.Warning, error) {
	if !e.master {
		return e.ownSeed()
	}

	var active []*api.Seed
	var warnings []report.Warning
	if e.masterOutage != "" {
		warnings = append(warnings, api.ControllerDown("master-controller-manager", e.masterOutage))
	}
	for _, seed := range e.seeds {
		// A seed whose controllers run here is in use, whatever the edition.
		if e.config.Status.KubermaticEdition != api.CommunityEdition || seed.Name == communitySeed || seed.Name == e.asSeed.seedName() {
			active = append(active, seed)
			continue
		}
		warnings = append(warnings, seedIgnored(seed, "KKP's Community Edition uses only the Seed named "+communitySeed))
	}
	return active, warnings, nil
}

func seedIgnored(seed *api.Seed, reason string) report.Warning {
	return report.Warning{ID: "SeedIgnored", Message: fmt.Sprintf("seed %s is not checked: %s", seed.Name, reason)}
}

func isCopy(seed *api.Seed) bool {
	return seed.Labels["app.kubernetes.io/managed-by"] == "kkp-seed-sync-controller"
}

func named(name string) func(*api.Seed) bool {
	return func(seed *api.Seed) bool { return seed.Name == name }
}

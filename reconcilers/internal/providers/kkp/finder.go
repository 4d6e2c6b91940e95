// Package kkp finds the user clusters of a Kubermatic Kubernetes Platform
// installation, from the kubeconfig of its master or of one of its seeds.
package kkp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/parallel"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/providers/kkp/api"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// Finder discovers KKP's clusters.
type Finder struct {
	Options api.Options
	// Reconcilers makes the built-in ones of a cluster.
	Reconcilers func(api.Target) []plan.Reconciler
}

// System implements plan.Finder.
func (Finder) System() report.System { return report.SystemKKP }

// LooksFor implements plan.Finder.
func (f Finder) LooksFor() string { return "a KubermaticConfiguration (KKP)" }

// Find implements plan.Finder. It takes one round trip to the entry cluster, or
// two if it has to search for KKP's namespace, and then listing the other seeds
// in parallel.
func (f Finder) Find(ctx context.Context, explore plan.Explorer) (plan.Findings, error) {
	management := explore.At(nil)
	parallel.Prefetch(func() error {
		return readEntry(plan.Guessing(ctx), management, cmp.Or(f.Options.Namespace, api.DefaultNamespace)).seedsErr
	})
	config, err := f.findConfiguration(ctx, management)
	if config == nil || err != nil {
		return plan.Findings{}, err
	}
	findings := plan.Findings{Installed: true}
	entry, err := surveyEntry(ctx, management, config)
	if err != nil {
		return findings, err
	}
	seeds, warnings, err := entry.activeSeeds()
	if err != nil {
		return findings, err
	}
	findings.Warnings = warnings

	parts := make([]plan.Findings, len(seeds))
	var listing parallel.WaitGroup
	for i, seed := range seeds {
		listing.Go(func() {
			err := parallel.Recover(func() (err error) {
				parts[i], err = f.listSeed(ctx, explore, entry, seed)
				return err
			})
			if err != nil {
				parts[i].Gaps = []plan.Gap{{Seed: seed.Name, Err: err}}
			}
		})
	}
	listing.Wait()
	for _, part := range parts {
		findings.Clusters = append(findings.Clusters, part.Clusters...)
		findings.Gaps = append(findings.Gaps, part.Gaps...)
		findings.Warnings = append(findings.Warnings, part.Warnings...)
	}
	return findings, nil
}

// findConfiguration returns nil if KKP is not installed.
func (f Finder) findConfiguration(ctx context.Context, entry plan.View) (*api.Configuration, error) {
	query := plan.Query{Kind: api.ConfigurationKind, Namespace: f.Options.Namespace}
	found, err := entry.List(ctx, query)
	if apierrors.IsForbidden(err) {
		// RBAC refuses before the server looks whether it has the kind at all.
		if versions, err := entry.Versions(ctx, api.Group); err == nil && len(versions) == 0 {
			return nil, nil
		}
		query.Namespace = cmp.Or(query.Namespace, api.DefaultNamespace)
		found, err = entry.List(ctx, query)
	}
	switch {
	case errors.Is(err, plan.ErrNoAPI):
		return nil, nil
	case err != nil:
		return nil, err
	case len(found) == 1:
		return api.Decode[api.Configuration](found[0])
	case len(found) > 1:
		return nil, ambiguous(found)
	case query.Namespace != "":
		return nil, fmt.Errorf("there is no KubermaticConfiguration in namespace %s", query.Namespace)
	}
	// The CRDs outlive an installation. Its clusters should not.
	clusters, err := entry.List(ctx, plan.Query{Kind: api.ClusterKind, MetadataOnly: true, Limit: 1})
	if len(clusters) > 0 {
		return nil, errors.New("there are KKP Clusters, but no KubermaticConfiguration in any namespace")
	}
	if errors.Is(err, plan.ErrNoAPI) {
		return nil, nil
	}
	return nil, err
}

func ambiguous(configs []*plan.Live) error {
	names := make([]string, len(configs))
	for i, config := range configs {
		names[i] = config.GetNamespace() + "/" + config.GetName()
	}
	advice := "KKP needs exactly one"
	if configs[0].GetNamespace() != configs[len(configs)-1].GetNamespace() {
		advice = "pick one with --kkp-namespace"
	}
	return fmt.Errorf("there are several KubermaticConfigurations (%s): %s", strings.Join(names, ", "), advice)
}

// listSeed lists the clusters of one seed.
func (f Finder) listSeed(ctx context.Context, explore plan.Explorer, entry *entry, seed *api.Seed) (plan.Findings, error) {
	// The entry cluster's own Seed may name an address that works only inside it.
	var route *plan.Route
	view := entry.asSeed
	if entry.master && view.seedName() != seed.Name {
		ref := seed.Spec.Kubeconfig
		if ref.Name == "" {
			return plan.Findings{}, errors.New("its spec.kubeconfig names no Secret")
		}
		route = &plan.Route{Credentials: plan.KubeconfigSecret{
			Namespace: cmp.Or(ref.Namespace, seed.Namespace), Name: ref.Name, Key: cmp.Or(ref.FieldPath, kubeconfigKey),
		}}
		view = surveySeed(ctx, explore.At(route), seed.Namespace)
	}
	if view.clustersErr != nil {
		return plan.Findings{}, view.clustersErr
	}
	if other := view.seedName(); other != seed.Name && slices.ContainsFunc(entry.seeds, named(other)) {
		return plan.Findings{}, fmt.Errorf("its kubeconfig leads to seed %s", other)
	}

	s := &seedClusters{route: route, reconcilers: f.Reconcilers, manager: view.manager, Installation: &api.Installation{
		Options:       f.Options,
		Namespace:     entry.config.Namespace,
		HasMaster:     entry.master,
		Configuration: entry.config,
		Seed:          seed,
		WorkerName:    f.Options.WorkerName,
	}}
	if view.manager != nil {
		s.WorkerName = cmp.Or(s.WorkerName, view.manager.WorkerName)
	}
	var findings plan.Findings
	if view.outage != "" {
		findings.Warnings = []report.Warning{api.ControllerDown("seed-controller-manager on seed "+seed.Name, view.outage)}
	}
	for _, object := range view.clusters {
		cluster, err := s.describe(object)
		if err != nil {
			cluster = s.unreadable(object, err)
		}
		findings.Clusters = append(findings.Clusters, cluster)
	}
	return findings, nil
}

package helm

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/parallel"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/deployers"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/owners"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/objects"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// rules are what users told the controller that drives a release to overlook.
type rules struct {
	exclusions []exclusion
	// drivers are the controllers whose HelmRelease or profile lists the release.
	drivers []*deployers.Tool
	// storedByFlux is set if a HelmRelease gives the release this very name, namespace and storage.
	storedByFlux bool
	// pause is set if the controller has been told to leave the release alone.
	pause    plan.Hold
	warnings []report.Warning
	// ifSveltos, if it has an ID, is to be told once an object shows that Sveltos deployed it.
	ifSveltos report.Warning
}

// An exclusion leaves parts of some objects to somebody else.
type exclusion struct {
	matches func(objects.Placed) bool
	// pointers are JSON Pointers. The empty one is the whole object.
	pointers []string
	// mayBeMissing lets the objects be absent.
	mayBeMissing bool
}

// holdIfUnread keeps a controller's object that was not read from passing for one that is not paused.
// Where none was found, the controller must have stored the release, or a copied label would hold it.
func (r *rules) holdIfUnread(of *release, controller *deployers.Tool, err error) {
	isController := func(writer *owners.Manager) bool { return writer.Tool() == controller }
	if err != nil && (!errors.Is(err, deployers.ErrOutOfReach) || slices.ContainsFunc(of.writers(), isController)) {
		r.pause = plan.Paused(controller.MayBePaused(err))
	}
}

func unreadRules(r *release, controller string, why error) report.Warning {
	return report.Warning{
		ID:      "IgnoreRulesUnread",
		Message: fmt.Sprintf("Release %s is deployed by %s, whose ignore rules cannot be read, so what they excuse shows as drift: %v", r, controller, why),
	}
}

// An excuse is what the exclusions leave of one object.
type excuse struct {
	paths               []plan.Path
	whole, mayBeMissing bool
	manifest            plan.Body
	drivers             []*deployers.Tool
}

func (r *rules) excuse(object objects.Placed) (e excuse) {
	e.manifest, e.drivers = object.Body, r.drivers
	for _, exclusion := range r.exclusions {
		if !exclusion.matches(object) {
			continue
		}
		e.mayBeMissing = e.mayBeMissing || exclusion.mayBeMissing
		for _, pointer := range exclusion.pointers {
			e.whole = e.whole || pointer == ""
			e.paths = append(e.paths, objects.PathsOfPointer(pointer, object.Ref.Kind, object.Body)...)
		}
	}
	return e
}

// spares reports whether there is nothing to say about the object.
func (e excuse) spares(live *plan.Live) bool {
	return e.whole || e.optsOut(deployers.FluxHelm, live) || e.optsOut(deployers.Sveltos, live) || live == nil && e.mayBeMissing
}

// optsOut reports whether the manifest or the live object asks a controller to overlook it.
// That counts only if the controller drives the release, or anybody could hide an edit behind the mark.
func (e excuse) optsOut(controller *deployers.Tool, live *plan.Live) bool {
	asked := controller.OptsOut(e.manifest) || live != nil && controller.OptsOut(live.Object)
	switch {
	case !asked || slices.Contains(e.drivers, controller):
		return asked
	case live == nil:
		return false
	case controller == deployers.Sveltos:
		return mayBeSveltos(live)
	default:
		return controller.HasWritten(deployers.MetadataOf(live))
	}
}

// add takes the rules that are valid, and says what is wrong with the others.
func (r *rules) add(written []objects.TargetedPaths) error {
	var faults []error
	for _, rule := range written {
		matches, err := rule.Matcher()
		if err != nil {
			faults = append(faults, err)
			continue
		}
		r.exclusions = append(r.exclusions, exclusion{matches: matches, pointers: rule.Paths})
	}
	return errors.Join(faults...)
}

// A rulebook finds the rules of a cluster's releases. The controllers keep them
// in the cluster itself or in the one that manages it, so it looks in both.
type rulebook struct {
	cluster *plan.Cluster
	read    plan.Reader
	// servers are those to look on, the cluster's own first.
	servers []plan.Server

	helmReleases func() ([]fluxRelease, error)
	profiles     func() ([]sveltosProfile, error)
}

func openRulebook(ctx context.Context, cluster *plan.Cluster, read plan.Reader) *rulebook {
	b := &rulebook{cluster: cluster, read: read, servers: []plan.Server{plan.User}}
	if _, managed := cluster.Routes[plan.Management]; managed {
		b.servers = append(b.servers, plan.Management)
	}
	b.helmReleases = sync.OnceValues(func() ([]fluxRelease, error) {
		return listAs[fluxRelease](ctx, read.On(plan.User), fluxGroup, "HelmRelease")
	})
	b.profiles = sync.OnceValues(func() ([]sveltosProfile, error) { return b.listProfiles(ctx) })
	return b
}

// preload asks which controllers the cluster has, which need not wait for its releases. Any error comes again.
func (b *rulebook) preload(ctx context.Context) {
	groups := []string{fluxGroup, sveltosGroup}
	parallel.Each(len(groups), len(groups), func(i int) { _, _ = b.read.On(plan.User).Versions(plan.Guessing(ctx), groups[i]) })
}

func (b *rulebook) rulesOf(ctx context.Context, r *release) *rules {
	found := &rules{}
	if err := b.addFlux(ctx, r, found); err != nil {
		found.warnings = append(found.warnings, unreadRules(r, "Flux", err))
	}
	if err := b.addFleet(ctx, r, found); err != nil {
		found.warnings = append(found.warnings, unreadRules(r, "Fleet", err))
	}
	if err := b.addSveltos(r, found); err != nil {
		found.warnings = append(found.warnings, unreadRules(r, "Sveltos", err))
	}
	return found
}

// listAs decodes all objects of a kind. A kind that is not served has none.
func listAs[T any](ctx context.Context, view plan.View, group, kindName string) ([]T, error) {
	// Most clusters have none of the controllers, and a watch need not wait for one to be installed.
	kind, err := objects.ServedKind(plan.Guessing(ctx), view, group, kindName)
	var listed []*plan.Live
	if err == nil {
		listed, err = view.List(ctx, plan.Query{Kind: kind})
	}
	if err != nil && !errors.Is(err, plan.ErrNoAPI) {
		return nil, err
	}
	decoded := make([]T, len(listed))
	for i, live := range listed {
		if err := live.Decode(&decoded[i]); err != nil {
			return nil, err
		}
	}
	return decoded, nil
}

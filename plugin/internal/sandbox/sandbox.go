// Package sandbox starts a local fleet that has drift in it.
package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/kubectl-usercluster/kubectl-usercluster/envtest"
	"github.com/kubectl-usercluster/kubectl-usercluster/internal/fluxdemo"
	"github.com/kubectl-usercluster/kubectl-usercluster/plugin/internal/printers"
	"github.com/kubectl-usercluster/kubectl-usercluster/plugin/internal/sandbox/apps"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers"
)

// managementName is the current context of the sandbox's kubeconfig.
const managementName = "sandbox"

// A step acts on the servers of one system.
type step func(ctx context.Context, management *envtest.Cluster, users ...*envtest.Cluster) error

// A system is an installation on the management cluster, and its user clusters.
type system struct {
	name    string
	users   []envtest.ClusterOptions
	install step
	damage  step
}

// Systems lists what a sandbox can hold.
func Systems() []string {
	var names []string
	for _, s := range systems() {
		names = append(names, s.name)
	}
	return names
}

// Options say what to start.
type Options struct {
	envtest.Options
	// Systems picks out of Systems(). Empty means all.
	Systems []string
}

// A Sandbox is a running fleet.
type Sandbox struct {
	options    Options
	fleet      *envtest.Fleet
	management *envtest.Cluster
	systems    []system
	// users holds the user clusters of each system.
	users [][]*envtest.Cluster
	// artifacts stands in for Flux's source-controller.
	artifacts fluxdemo.Server
}

// Start starts the servers, brings the clusters in sync, and then breaks them.
func Start(ctx context.Context, options Options) (*Sandbox, error) {
	fleet, err := envtest.Start(ctx, options.Options)
	if err != nil {
		return nil, err
	}
	s := &Sandbox{options: options, fleet: fleet, systems: slices.DeleteFunc(systems(), func(s system) bool {
		return len(options.Systems) > 0 && !slices.Contains(options.Systems, s.name)
	})}
	progress := options.Progress
	if progress == nil {
		progress = io.Discard
	}
	for _, stage := range []struct {
		announcement string
		run          func(context.Context) error
	}{
		{"", s.startServers},
		{"Installing the sample clusters\n", s.install},
		{"Making them drift\n", s.Break},
		{"", s.addApps},
		{"", s.writeKubeconfig},
		{"", s.linkPrograms},
	} {
		fmt.Fprint(progress, stage.announcement)
		if err := stage.run(ctx); err != nil {
			return nil, errors.Join(fmt.Errorf("starting the sandbox: %w", err), s.Stop())
		}
	}
	return s, nil
}

// Stop ends the servers and removes their files.
func (s *Sandbox) Stop() error {
	s.artifacts.Stop()
	return s.fleet.Stop()
}

func (s *Sandbox) startServers(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	start := func(cluster **envtest.Cluster, options envtest.ClusterOptions) {
		// The samples name images that nobody has asked to run, and some would be privileged.
		options.NoScheduler = true
		group.Go(func() (err error) {
			*cluster, err = s.fleet.Add(ctx, options)
			return err
		})
	}
	start(&s.management, envtest.ClusterOptions{Name: managementName, LoopbackWebhooks: !s.isOnKind()})
	for _, system := range s.systems {
		users := make([]*envtest.Cluster, len(system.users))
		s.users = append(s.users, users)
		for i, options := range system.users {
			start(&users[i], options)
		}
	}
	return group.Wait()
}

// install leaves the clusters as their controllers would: the reconcilers do that part.
func (s *Sandbox) install(ctx context.Context) error {
	if err := s.eachSystem(ctx, func(s system) step { return s.install }); err != nil {
		return err
	}
	return s.Repair(ctx)
}

// Repair brings every cluster in sync.
func (s *Sandbox) Repair(ctx context.Context) error {
	fleet, err := reconcilers.Open(ctx, []reconcilers.Context{{Name: managementName, Config: s.management.Config()}}, reconcilers.Options{})
	if err != nil {
		return err
	}
	defer fleet.Close()
	outcome := fleet.Repair(ctx, reconcilers.RepairOptions{})
	if outcome.Summary.Errors+outcome.Summary.Drifted == 0 {
		return nil
	}
	var problems strings.Builder
	err = printers.Problems(&problems, outcome)
	return errors.Join(fmt.Errorf("the clusters did not come in sync:\n%s", strings.TrimSpace(problems.String())), err)
}

// Break makes the faults in clusters that are in sync.
func (s *Sandbox) Break(ctx context.Context) error {
	return s.eachSystem(ctx, func(s system) step { return s.damage })
}

// addApps gives the current context something for --from and --hand-made to find.
func (s *Sandbox) addApps(ctx context.Context) error {
	if err := apps.Install(ctx, s.management); err != nil {
		return err
	}
	if err := apps.InstallGitOps(ctx, s.management, &s.artifacts); err != nil {
		return err
	}
	// A server in a container cannot reach this process, so there Flux's objects are only audited.
	if !s.isOnKind() {
		if err := s.artifacts.Start(ctx, s.management.Config()); err != nil {
			return err
		}
	}
	return errors.Join(apps.Break(ctx, s.management), apps.BreakGitOps(ctx, s.management))
}

func (s *Sandbox) eachSystem(ctx context.Context, pick func(system) step) error {
	group, ctx := errgroup.WithContext(ctx)
	for i, system := range s.systems {
		group.Go(func() error {
			if err := pick(system)(ctx, s.management, s.users[i]...); err != nil {
				return fmt.Errorf("%s: %w", system.name, err)
			}
			return nil
		})
	}
	return group.Wait()
}

package reconcilers

import (
	"cmp"
	"context"
	"os"
	"time"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/fleet"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/journal/repairs"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/util/rand"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/watch"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/watch/shard"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// The defaults of Sharding.
const (
	DefaultLeaseName     = "kubectl-usercluster"
	DefaultLeaseDuration = 15 * time.Second
)

// WatchOptions shape watch mode.
type WatchOptions struct {
	// Repair puts drift right as it appears. Otherwise nothing is changed.
	Repair bool
	// Metrics, if set, receives the metrics.
	Metrics prometheus.Registerer
	// Ready, if set, is called once, when every cluster has had its first pass.
	Ready func()
	// Sharding, if set, shares the clusters with other processes.
	Sharding *Sharding
}

// Sharding shares a fleet among replicas, through the Leases NAME-0, NAME-1 and
// so on in the first context. A replica waits, with an error, while an older one
// with the same Name differs in Shards, in WatchOptions.Repair, or in the
// clusters, reconcilers or objects that it selects.
type Sharding struct {
	// Namespace defaults to that of the context.
	Namespace string
	Name      string
	// Identity tells this replica from the others. It is made up if empty.
	Identity string
	Shards   int
	// LeaseDuration is how long a replica that died keeps its clusters.
	LeaseDuration time.Duration
}

// Watch follows the fleet until ctx ends, and then returns nil. emit is never
// called concurrently, and must not block for long.
func (f *Fleet) Watch(ctx context.Context, options WatchOptions, emit func(report.Update)) error {
	files, err := f.inputs.Files()
	if err != nil {
		return err
	}
	config := watch.Config{
		Details:     f.details(),
		Concurrency: f.options.Concurrency,
		Repair:      options.Repair,
		Roster:      &f.roster,
		Entries:     f.entries,
		Discover:    f.survey,
		Selection:   f.selection,
		Metrics:     options.Metrics,
		Ready:       options.Ready,
		Emit:        emit,
		Files:       files,
		Pass: func(ctx context.Context, member *fleet.Member, request engine.Request) engine.Outcome {
			return f.pass(ctx, repairs.FromWatch, member, request)
		},
	}
	if options.Sharding != nil {
		config.Sharding = options.Sharding.complete(f.home)
		config.Sharding.Job = f.inputs.Load().CommandLine(options.Repair, f.contextsToAgreeOn())
		if err := config.Sharding.Validate(); err != nil {
			return err
		}
	}
	return watch.Run(ctx, config)
}

func (s *Sharding) complete(home Context) *shard.Config {
	// A pod's name helps people; the rest keeps a restarted process apart from its old self.
	host, _ := os.Hostname()
	return &shard.Config{
		Server:        home.Config,
		Namespace:     cmp.Or(s.Namespace, home.Namespace, "default"),
		Name:          cmp.Or(s.Name, DefaultLeaseName),
		Identity:      cmp.Or(s.Identity, host+"_"+rand.String(8)),
		Shards:        s.Shards,
		LeaseDuration: cmp.Or(s.LeaseDuration, DefaultLeaseDuration),
	}
}

// contextsToAgreeOn names the contexts. That of a lone one matters only where it is the cluster's name.
func (f *Fleet) contextsToAgreeOn() (names []string) {
	if len(f.entries) == 1 && len(f.discovery.Finders) > 0 && !f.discovery.WithContexts {
		return nil
	}
	for _, entry := range f.entries {
		names = append(names, entry.Name)
	}
	return names
}

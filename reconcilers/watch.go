package reconcilers

import (
	"cmp"
	"context"
	"os"
	"slices"
	"strings"
	"time"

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
	config := watch.Config{
		Engine:      f.engine,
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
		Files:       f.files(),
		Repairing: func(ctx context.Context, destination engine.Destination, request engine.Request) engine.Outcome {
			return f.runRecorded(ctx, originWatch, destination, request)
		},
	}
	// A watch goes on with the last valid manifests, so it must start with valid ones.
	if w := f.wanted.Load(); w.files != nil {
		if err := w.checkFiles(w.catalog.Verify); err != nil {
			return err
		}
	}
	if options.Sharding != nil {
		config.Sharding = options.Sharding.complete(f.home)
		config.Sharding.Job = f.job(options.Repair)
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

// job spells, as a command line, the options that say which objects are looked after.
func (f *Fleet) job(repair bool) string {
	o := f.options
	words := []string{"diff"}
	if repair {
		words[0] = "reconcile"
	}
	words = append(words, slices.Sorted(slices.Values(o.Names))...)
	flag := func(name string, values ...string) {
		if list := strings.Join(slices.Sorted(slices.Values(values)), ","); list != "" {
			words = append(words, name+"="+list)
		}
	}
	// The name of a lone context matters only where it is the cluster's.
	if len(f.entries) > 1 || len(f.finders) == 0 || f.withEntries {
		var contexts []string
		for _, entry := range f.entries {
			contexts = append(contexts, entry.Name)
		}
		flag("--contexts", contexts...)
	}
	flag("--selector", o.Selector)
	flag("--systems", o.Systems...)
	flag("--argocd-namespace", o.ArgoCD.Namespace)
	flag("--config", o.Config)
	flag("--only", o.Only...)
	flag("--from", o.From...)
	if o.HandMade {
		words = append(words, "--hand-made")
	}
	if o.Manifests == nil {
		flag("--namespace", o.Namespace)
	}
	flag("--object", o.Objects...)
	flag("--kkp-namespace", o.KKP.Namespace)
	flag("--worker-name", o.KKP.WorkerName)
	if m := o.Manifests; m != nil {
		flag("--filename", m.Files...)
		flag("--kustomize", fileSourceOf(m).given.Kustomizations...)
		flag("--default-namespace", m.DefaultNamespace)
		flag("--namespace", m.Namespace)
		flag("--applyset", m.ApplySet)
	}
	return strings.Join(words, " ")
}

// Package envtest starts a fleet of real Kubernetes API servers for tests and
// demonstrations.
//
// The default back end runs one kube-apiserver per cluster on a shared etcd,
// through controller-runtime's envtest. Its servers listen on loopback only and
// cannot dial out. No back end reads or writes the user's kubeconfig.
package envtest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/rest"
)

// Backend names a way to run clusters.
type Backend string

const (
	// BackendEnvtest runs API servers as local processes, with no nodes.
	BackendEnvtest Backend = "envtest"
	// BackendKind runs whole clusters in containers.
	BackendKind Backend = "kind"
)

// Options configures a fleet. The zero value is ready to use.
type Options struct {
	// Backend defaults to $USERCLUSTER_BACKEND, then to BackendEnvtest.
	Backend Backend
	// KubernetesVersion is a minor ("1.30") or a release ("1.30.3"). It
	// defaults to $USERCLUSTER_KUBERNETES_VERSION, then to whatever is installed.
	KubernetesVersion string
	// Progress receives a line for each slow step. Nil is silent.
	Progress io.Writer
}

// ClusterOptions configures one cluster. The zero value is ready to use.
type ClusterOptions struct {
	// Name is a DNS label, unique in the fleet. It names the kubeconfig's context.
	Name string
	// ServiceCIDR is the range of cluster IPs, or one of each IP family with a comma between. It defaults to 10.0.0.0/16.
	ServiceCIDR string
	// APIServerFlags adds or replaces kube-apiserver flags, named without dashes.
	// The flags that confine the server cannot be replaced.
	APIServerFlags map[string]string
	// LoopbackWebhooks lets the server call webhooks whose URL is on loopback.
	LoopbackWebhooks bool
	// Controllers lists the kube-controller-manager controllers to run, such as
	// "namespace" and "garbagecollector". kind always runs them all.
	Controllers []string
	// NoScheduler leaves every new Pod pending on kind, so that no image is pulled or
	// run. The default back end never has a scheduler.
	NoScheduler bool
}

// ErrUnsupported is wrapped by errors about an option that the back end, or the
// binaries at hand, cannot provide. A test may skip on it.
var ErrUnsupported = errors.ErrUnsupported

var errStopped = errors.New("the fleet is stopped")

// A backend starts servers. Each keeps its files in the directory it is given.
type backend interface {
	start(ctx context.Context, dir string, opts ClusterOptions) (server, error)
}

type server interface {
	admin() *rest.Config
	addUser(name string, groups []string) (*rest.Config, error)
	restart(ctx context.Context) error
	loadImage(archive io.Reader) error
	stop() error
}

// Fleet is a set of clusters that stop together. It is safe for concurrent use.
type Fleet struct {
	workspace *workspace
	backend   backend
	progress  *progress

	// stopping ends when Stop is called, which interrupts the work in flight.
	stopping  context.Context
	interrupt context.CancelFunc
	inFlight  sync.WaitGroup
	stop      func() error

	mu    sync.Mutex
	added int
	names map[string]bool
}

// Start prepares an empty fleet, installing binaries if it must. ctx bounds
// the start only: the fleet runs until Stop, or until the process ends.
func Start(ctx context.Context, opts Options) (*Fleet, error) {
	version, err := opts.version()
	if err != nil {
		return nil, err
	}
	start := startProcesses
	switch name := cmp.Or(opts.Backend, Backend(os.Getenv("USERCLUSTER_BACKEND")), BackendEnvtest); name {
	case BackendEnvtest:
	case BackendKind:
		start = startKind
	default:
		return nil, fmt.Errorf("unknown back end %q: want %s or %s", name, BackendEnvtest, BackendKind)
	}

	f := &Fleet{progress: &progress{out: opts.Progress}, names: map[string]bool{}}
	if f.workspace, err = newWorkspace(f.progress); err != nil {
		return nil, err
	}
	if f.backend, err = start(ctx, f.workspace, version, f.progress); err != nil {
		return nil, errors.Join(err, f.workspace.remove())
	}
	f.stopping, f.interrupt = context.WithCancel(context.WithoutCancel(ctx))
	f.stop = sync.OnceValue(func() error {
		f.mu.Lock()
		f.interrupt()
		f.mu.Unlock()
		f.inFlight.Wait()
		return f.workspace.remove()
	})
	return f, nil
}

// Add starts a cluster and waits until it serves. Calls may run in parallel.
func (f *Fleet) Add(ctx context.Context, opts ClusterOptions) (*Cluster, error) {
	ctx, done, err := f.begin(ctx)
	if err != nil {
		return nil, err
	}
	defer done()
	dir, err := f.reserve(&opts)
	if err != nil {
		return nil, err
	}
	f.progress.printf("Starting cluster %s", opts.Name)
	cluster, err := startCluster(ctx, f, dir, opts)
	if err != nil {
		f.release(opts.Name)
		return nil, fmt.Errorf("starting cluster %s: %w", opts.Name, err)
	}
	return cluster, nil
}

// Dir returns a private directory that is removed when the fleet stops.
func (f *Fleet) Dir() string { return f.workspace.dir }

// Stop ends every cluster and removes the fleet's files. It may be called twice.
func (f *Fleet) Stop() error { return f.stop() }

// begin registers work that Stop must interrupt and wait for.
func (f *Fleet) begin(ctx context.Context) (_ context.Context, done func(), _ error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.stopping.Err() != nil {
		return nil, nil, errStopped
	}
	f.inFlight.Add(1)
	ctx, cancel := context.WithCancel(ctx)
	forget := context.AfterFunc(f.stopping, cancel)
	return ctx, func() { forget(); cancel(); f.inFlight.Done() }, nil
}

// reserve fills in defaults, claims the name and returns the cluster's
// directory, which is never reused even if the name is.
func (f *Fleet) reserve(opts *ClusterOptions) (string, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.added++
	opts.Name = cmp.Or(opts.Name, fmt.Sprintf("cluster-%d", f.added))
	opts.ServiceCIDR = cmp.Or(opts.ServiceCIDR, "10.0.0.0/16")
	if problems := validation.IsDNS1123Label(opts.Name); len(problems) > 0 {
		return "", fmt.Errorf("cluster name %q: %s", opts.Name, strings.Join(problems, "; "))
	}
	if _, err := netip.ParsePrefix(strings.Split(opts.ServiceCIDR, ",")[0]); err != nil {
		return "", fmt.Errorf("service range of cluster %s: %w", opts.Name, err)
	}
	if f.names[opts.Name] {
		return "", fmt.Errorf("the fleet already has a cluster named %s", opts.Name)
	}
	f.names[opts.Name] = true
	return filepath.Join(f.workspace.dir, fmt.Sprintf("c%d", f.added)), nil
}

func (f *Fleet) release(name string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	delete(f.names, name)
}

// Package shard shares work among replicas through Leases.
//
// Each shard has a Lease, and client-go's leader election gives it one owner.
// That alone would give every shard to the replica that starts first, so each
// replica also renews a Lease of its own, and takes only its share.
package shard

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/wait"
	coordination "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/client-go/rest"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/cluster/kube"
)

// Config names the Leases NAME-0, NAME-1 and so on.
type Config struct {
	Server    *rest.Config
	Namespace string
	Name      string
	Identity  string
	Shards    int
	// Job says what the replica does to a shard, in the same words on every replica.
	Job string
	// LeaseDuration is rounded down to seconds, as a Lease holds it.
	LeaseDuration time.Duration
}

// Callbacks are how a replica learns what is its own.
type Callbacks struct {
	// Own works on a shard until ctx ends, and returns when that work has
	// stopped. It calls started once it has taken the work on.
	Own func(ctx context.Context, shard int, started func())
	// Balanced is called once, when the replica first has its share.
	Balanced func()
	// Trouble is called with what keeps the replica from its share, or with nil.
	Trouble func(error)
}

// Of returns the shard of a name. Replicas of different releases must agree on it.
func Of(name string, shards int) int {
	digest := sha256.Sum256([]byte(name))
	return int(binary.BigEndian.Uint64(digest[:]) % uint64(shards))
}

// Validate refuses a configuration that cannot work.
func (c Config) Validate() error {
	switch {
	case c.Shards < 1:
		return errors.New("there must be at least one shard")
	case c.LeaseDuration < time.Second:
		return errors.New("a lease must last for a second at least")
	}
	if problems := validation.IsDNS1123Label(c.Name); len(problems) > 0 {
		return fmt.Errorf("the lease name %q: %s", c.Name, problems[0])
	}
	return nil
}

func (c Config) terms() string { return fmt.Sprintf("%s --shards=%d", c.Job, c.Shards) }

// A holder stops work once a renewal has failed for renewDeadline. That leaves
// it over a third of the lease before anyone else may start.
func (c Config) renewDeadline() time.Duration { return c.LeaseDuration / 2 }
func (c Config) retryPeriod() time.Duration   { return c.LeaseDuration / 8 }

type replica struct {
	Config
	Callbacks
	leases   coordination.CoordinationV1Interface
	balanced func()

	mu sync.Mutex
	// share is how many shards this replica should hold.
	share  int
	claims map[int]*claim
}

// A claim is a shard that the replica holds, or is about to.
type claim struct {
	// resign is set once the work has started, and unset once it is told to stop.
	resign context.CancelFunc
}

// Run takes part until ctx ends, then hands its shards over. It fails only if
// it cannot join at all.
func Run(ctx context.Context, config Config, callbacks Callbacks) error {
	config.LeaseDuration = config.LeaseDuration.Truncate(time.Second)
	server, err := kube.WithPlainAddress(config.Server)
	if err != nil {
		return err
	}
	server.QPS, server.Timeout = -1, config.renewDeadline()
	leases, err := coordination.NewForConfig(server)
	if err != nil {
		return err
	}
	r := &replica{Config: config, Callbacks: callbacks, leases: leases, balanced: sync.OnceFunc(callbacks.Balanced), claims: map[int]*claim{}}
	// Lost elections are the normal case, and Trouble tells of the rest.
	ctx = logr.NewContext(ctx, logr.Discard())

	team := newTeam(r)
	if err := team.renew(ctx); err != nil {
		if ctx.Err() != nil {
			return nil
		}
		return err
	}
	defer team.leave(ctx)
	var elections sync.WaitGroup
	defer elections.Wait()
	for index := range config.Shards {
		elections.Go(func() { r.stand(ctx, index) })
	}
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		share, err := team.share(ctx)
		if err == nil || errors.Is(err, errOtherTerms) {
			r.setShare(share)
		}
		r.Trouble(err)
	}, config.retryPeriod())
	return nil
}

// setShare gives up the shards beyond the share.
func (r *replica) setShare(share int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.share = share
	working := 0
	for _, c := range r.claims {
		if c.resign == nil {
			continue
		}
		if working++; working > share {
			c.resign()
			c.resign = nil
		}
	}
	if working >= share {
		r.balanced()
	}
}

// reserve reports whether the replica holds a shard or may take it.
func (r *replica) reserve(index int) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.claims[index] == nil && len(r.claims) < r.share {
		r.claims[index] = &claim{}
	}
	return r.claims[index] != nil
}

// update changes the claim on a shard, and drops it if change says so.
func (r *replica) update(index int, change func(*claim) (keep bool)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if c := r.claims[index]; c != nil && !change(c) {
		delete(r.claims, index)
	}
}

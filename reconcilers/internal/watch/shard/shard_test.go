package shard

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func TestSharesAddUpAndDifferByOneAtMost(t *testing.T) {
	for shards := 1; shards <= 32; shards++ {
		for replicas := 1; replicas <= 8; replicas++ {
			sum := 0
			for rank := range replicas {
				sum += fairShare(shards, replicas, rank)
			}
			if spread := fairShare(shards, replicas, 0) - fairShare(shards, replicas, replicas-1); sum != shards || spread > 1 {
				t.Errorf("%d replicas share %d of %d shards, with a spread of %d", replicas, sum, shards, spread)
			}
		}
	}
}

// The digest is from sha256sum. A change would give a cluster two owners during an upgrade.
func TestTheShardOfANameIsStable(t *testing.T) {
	if got, want := Of("abc", 12), int(uint64(0xba7816bf8f01cfea)%12); got != want {
		t.Errorf("got shard %d, want %d", got, want)
	}
}

// A crew is replicas that fail the test if two of them ever own one shard.
type crew struct {
	t         *testing.T
	namespace string
	owners    sync.Map
}

type worker struct {
	owned   atomic.Int32
	trouble atomic.Pointer[error]
	stop    func()
}

func (c *crew) join(server *rest.Config, identity, job string, shards int) *worker {
	w := &worker{}
	ctx, cancel := context.WithCancel(c.t.Context())
	config := Config{Server: server, Namespace: c.namespace, Name: "test", Identity: identity, Job: job, Shards: shards, LeaseDuration: 4 * time.Second}
	done := make(chan error)
	go func() {
		done <- Run(ctx, config, Callbacks{
			Own: func(ctx context.Context, shard int, started func()) {
				if other, taken := c.owners.LoadOrStore(shard, identity); taken {
					c.t.Errorf("%s took shard %d while %s had it", identity, shard, other)
				}
				w.owned.Add(1)
				started()
				<-ctx.Done()
				w.owned.Add(-1)
				c.owners.Delete(shard)
			},
			Balanced: func() {},
			Trouble:  func(err error) { w.trouble.Store(&err) },
		})
	}()
	w.stop = sync.OnceFunc(func() {
		cancel()
		if err := <-done; err != nil {
			c.t.Error(err)
		}
	})
	c.t.Cleanup(w.stop)
	return w
}

func (c *crew) await(w *worker, shards int32) {
	c.t.Helper()
	testenv.Eventually(c.t, func() error {
		if owned := w.owned.Load(); owned != shards {
			return fmt.Errorf("it owns %d shards, want %d", owned, shards)
		}
		return nil
	})
}

func newCrew(t *testing.T) (*crew, *testenv.Cluster) {
	t.Helper()
	t.Parallel()
	server := testenv.Server(t, "leases")
	return &crew{t: t, namespace: server.Namespace(t)}, server
}

func TestAReplicaThatIsCutOffStopsBeforeAnotherStarts(t *testing.T) {
	c, server := newCrew(t)
	proxy := testenv.NewProxy(t, server.Config())
	first := c.join(proxy.Config(), "first", "repair", 4)
	c.await(first, 4)
	second := c.join(server.Config(), "second", "repair", 4)
	c.await(second, 2)

	proxy.Intercept(testenv.Hang())
	c.await(second, 4)
	proxy.Intercept(nil)
	c.await(first, 2)
	second.stop()
	c.await(first, 4)
}

func TestReplicasOnOtherTermsWaitForTheOldOnes(t *testing.T) {
	t.Parallel()
	for name, old := range map[string]Config{
		"another number of shards": {Job: "repair", Shards: 2},
		"another job":              {Job: "report", Shards: 3},
	} {
		t.Run(name, func(t *testing.T) {
			c, server := newCrew(t)
			first := c.join(server.Config(), "old", old.Job, old.Shards)
			c.await(first, int32(old.Shards))
			var newer *worker
			for _, identity := range []string{"a", "b", "c"} {
				newer = c.join(server.Config(), identity, "repair", 3)
				testenv.Eventually(t, func() error {
					if trouble := newer.trouble.Load(); trouble == nil || !errors.Is(*trouble, errOtherTerms) {
						return fmt.Errorf("%s does not say that it waits", identity)
					}
					return nil
				})
			}
			c.await(first, int32(old.Shards))
			first.stop()
			c.await(newer, 1)
		})
	}
}

func TestWithoutRightsOnLeasesItFailsAtOnce(t *testing.T) {
	c, server := newCrew(t)
	config := Config{Server: server.UserIn(t, c.namespace).Config(), Namespace: c.namespace, Name: "test", Identity: "a", Shards: 1, LeaseDuration: time.Minute}
	if err := Run(t.Context(), config, Callbacks{}); !apierrors.IsForbidden(err) {
		t.Errorf("got %v", err)
	}
}

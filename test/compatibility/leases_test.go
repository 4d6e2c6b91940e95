package compatibility_test

import (
	"fmt"
	"maps"
	"os"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/testenv"
)

// runReplica returns once a replica holds both shards, and leaves it running.
func (s scene) runReplica(t *testing.T, identity string) {
	replica := s.plugin(t, "diff", "--watch", "-f", installed, "--shards", "2", "--lease-duration", "8s", "--identity", identity)
	replica.Stderr = os.Stderr
	must(t, replica.Start())
	t.Cleanup(func() { _ = replica.Wait() }) // The end of the test kills it.
	testenv.Eventually(t, func() error {
		held := 0
		for _, lease := range s.list(t, "Lease", "") {
			if holder(&lease) == identity {
				held++
			}
		}
		if held != 3 {
			return fmt.Errorf("%s holds %d Leases, want two shards and its own:\n%s", identity, held, s.dump(t, "Lease"))
		}
		return nil
	})
}

func holder(lease *unstructured.Unstructured) string {
	name, _, _ := unstructured.NestedString(lease.Object, "spec", "holderIdentity")
	return name
}

// During a rolling update, replicas of two releases share the Leases.
func TestReplicaTakesOverFromTheRelease(t *testing.T) {
	const file = "leases.yaml"
	eachRelease(t, func(t *testing.T, r release) {
		s := newScene(t, r, "leases")
		s.runReplica(t, "released")
		r.write(t, file, s.dump(t, "Lease"))
	}, func(t *testing.T, r release) {
		s := newScene(t, r, "leases")
		released := s.restore(t, r.read(t, file))
		s.runReplica(t, "current")
		for _, lease := range released {
			if len(lease.GetLabels()) == 0 {
				if got := holder(s.Get(t, s.ref("Lease", lease.GetName()))); got != "current" {
					t.Errorf("the shard %s is held by %q", lease.GetName(), got)
				}
				continue
			}
			// Replicas find each other by these labels, and share only if these annotations agree.
			team := s.list(t, "Lease", labels.Set(lease.GetLabels()).String())
			if len(team) != 2 || !maps.Equal(team[0].GetAnnotations(), team[1].GetAnnotations()) {
				t.Errorf("the replicas would not share the shards:\n%s", s.dump(t, "Lease"))
			}
		}
	})
}

//go:build unix

package bench

import (
	"errors"
	"os"
	"slices"
	"testing"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/testenv"
)

// baseline is the path of another build of the plugin, such as the last release,
// which then does the same work in the same run. It may be empty.
var baseline = os.Getenv("USERCLUSTER_BENCH_BASELINE")

const (
	// slowerThanBaseline is how many times the baseline's time we may take.
	slowerThanBaseline = 1.1
	// outclassed is how many times our time ends the baseline's part in a race after one round.
	outclassed = 3
)

// A rival runs one command of the plugin with the baseline.
type rival struct {
	command
	costs []cost
	done  bool
}

// rivalOf returns one that never runs if there is no baseline, or the command is a peer's or is meant to fail.
func rivalOf(b *testing.B, c command) *rival {
	b.Helper()
	r := &rival{command: c, done: baseline == "" || c.args[0] != testenv.Plugin(b) || c.exitCode > 1}
	r.args = slices.Concat([]string{baseline}, c.args[1:])
	return r
}

// follow runs the baseline, given our latest run. It may disagree on whether there
// is drift, but is out of the race if it fails, as it does for a flag that it lacks.
func (r *rival) follow(b *testing.B, ours cost) {
	b.Helper()
	if r.done {
		return
	}
	measured, err := r.measure()
	if exit, ok := errors.AsType[exitError](err); ok && exit.code > 1 {
		b.Logf("the baseline cannot do this: %.200s", err)
		r.costs, r.done = nil, true
		return
	} else if !ok {
		must(b, err)
	}
	r.costs = append(r.costs, measured)
	// The first run may be slow for cold caches, unless it is very slow.
	r.done = measured.wall > outclassed*ours.wall && (len(r.costs) > 1 || measured.wall.Seconds() > 5)
}

// median leaves out the run that warmed the caches. It is nil if the baseline did not run.
func (r *rival) median() *cost {
	if len(r.costs) == 0 {
		return nil
	}
	return new(median(r.costs[min(1, len(r.costs)-1):]))
}

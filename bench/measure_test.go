//go:build unix

package bench

import (
	"bytes"
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/testenv"
)

// cost is what one process took. Its traffic is counted in a run of its own,
// since the counting proxy would add to the time.
type cost struct {
	wall, cpu                time.Duration
	peak                     int64
	requests, dryRuns, bytes int
	// baseline is what the same work took the baseline; nil if that did not do it.
	baseline *cost
}

// A command is a process to measure.
type command struct {
	args       []string
	kubeconfig string
	// exitCode is the one that shows that it did the work.
	exitCode int
	// mayDrift lets exit code 1 do as well.
	mayDrift bool
}

func plugin(b *testing.B, kubeconfig string, args ...string) command {
	b.Helper()
	return command{args: append([]string{testenv.Plugin(b)}, args...), kubeconfig: kubeconfig}
}

func kubectl(kubeconfig string, args ...string) command {
	return command{args: append([]string{"kubectl", "--cache-dir", filepath.Join(scratch, "cache")}, args...), kubeconfig: kubeconfig}
}

func (c command) exiting(code int) command {
	c.exitCode = code
	return c
}

func (c command) allowingDrift() command {
	c.mayDrift = true
	return c
}

var buildMeter = sync.OnceValues(func() (string, error) {
	path := filepath.Join(scratch, "meter")
	if output, err := exec.Command("go", "build", "-o", path, "./meter").CombinedOutput(); err != nil {
		return "", fmt.Errorf("building the meter: %w: %s", err, output)
	}
	return path, nil
})

func (c command) measure() (cost, error) {
	meter, err := buildMeter()
	if err != nil {
		return cost{}, err
	}
	reading, writing, err := os.Pipe()
	if err != nil {
		return cost{}, err
	}
	defer reading.Close()
	var output bytes.Buffer
	process := exec.Command(meter, c.args...)
	process.Env = append(os.Environ(), "KUBECONFIG="+c.kubeconfig)
	process.Stdout, process.Stderr, process.ExtraFiles = &output, &output, []*os.File{writing}
	err = process.Run()
	writing.Close()

	var measured cost
	var exitCode int
	if err == nil {
		_, err = fmt.Fscan(reading, &exitCode, &measured.wall, &measured.cpu, &measured.peak)
	}
	if isAllowedDrift := c.mayDrift && exitCode == 1; err == nil && exitCode != c.exitCode && !isAllowedDrift {
		err = exitError{exitCode, c.exitCode, output.String()}
	}
	if err != nil {
		return measured, fmt.Errorf("%v: %w", c.args, err)
	}
	return measured, nil
}

type exitError struct {
	code, want int
	output     string
}

func (e exitError) Error() string {
	return fmt.Sprintf("exit code %d, want %d: %.4000s", e.code, e.want, e.output)
}

func (c command) run(b *testing.B) cost {
	b.Helper()
	measured, err := c.measure()
	must(b, err)
	return measured
}

// race runs the commands in turn, once to warm the caches and then rounds
// times, and returns the median run of each.
func race(b *testing.B, rounds int, commands ...command) []cost {
	b.Helper()
	all, rivals := make([][]cost, len(commands)), make([]*rival, len(commands))
	for i, c := range commands {
		rivals[i] = rivalOf(b, c)
	}
	// In strict turns, the server's garbage collections can fall on the same build each time.
	order := rand.New(rand.NewPCG(1, 2))
	for round := range rounds + 1 {
		for i, c := range commands {
			rivalFirst := round > 0 && order.IntN(2) == 0
			if rivalFirst {
				rivals[i].follow(b, all[i][round-1])
			}
			all[i] = append(all[i], c.run(b))
			if !rivalFirst {
				rivals[i].follow(b, all[i][round])
			}
		}
	}
	medians := make([]cost, len(commands))
	for i := range all {
		medians[i] = median(all[i][1:])
		medians[i].baseline = rivals[i].median()
	}
	return medians
}

func median(costs []cost) cost {
	slices.SortFunc(costs, func(a, b cost) int { return cmp.Compare(a.wall, b.wall) })
	return costs[len(costs)/2]
}

// withTraffic adds what a command sends through a proxy.
func (c cost) withTraffic(b *testing.B, run command, proxy *testenv.Proxy) cost {
	b.Helper()
	run.kubeconfig = proxy.KubeconfigFile()
	proxy.Reset()
	run.run(b)
	return c.plus(proxy)
}

func (c cost) plus(proxy *testenv.Proxy) cost {
	for _, request := range proxy.Requests() {
		c.requests++
		c.bytes += request.ResponseBytes
		if request.DryRun() {
			c.dryRuns++
		}
	}
	return c
}

// report puts our time, and how many times as long kubectl took, on the benchmark's line.
func report(b *testing.B, work string, ours, peers cost) (speedup float64) {
	b.Helper()
	record(work, "usercluster", ours)
	record(work, "kubectl", peers)
	speedup = ratio(peers.wall, ours.wall)
	b.ReportMetric(float64(ours.wall), "ns/op")
	b.ReportMetric(speedup, "x-kubectl")
	return speedup
}

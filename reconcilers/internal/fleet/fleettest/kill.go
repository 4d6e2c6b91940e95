package fleettest

import (
	"slices"
	"strings"
	"sync/atomic"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/testenv"
)

// RepairUntilKilled runs the plugin, lets a number of its writes through, and
// kills it at the next. It reports whether there was one; if not, the repair
// must succeed.
func (b *Bed) RepairUntilKilled(writes int) (killed bool) {
	b.T.Helper()
	// What the process sent as it died finds a proxy that never lets it through.
	doomed := *b
	doomed.ToManagement = testenv.NewProxy(b.T, b.Management.Config())
	doomed.forget()
	var seen atomic.Int64
	held := make(chan struct{})
	hook := testenv.Hang().When(func(r testenv.Request) bool {
		if !r.Write() {
			return false
		}
		number := seen.Add(1)
		if number == int64(writes)+1 {
			close(held)
		}
		return number > int64(writes)
	})
	doomed.ToManagement.Intercept(hook)
	b.ToUser.Intercept(hook)
	defer b.ToUser.Intercept(nil)

	var output strings.Builder
	command := doomed.Command("reconcile", "--yes")
	command.Stdout, command.Stderr = &output, &output
	Must(b.T, command.Start())
	ended := make(chan error, 1)
	go func() { ended <- command.Wait() }()
	select {
	case err := <-ended:
		if err != nil {
			b.T.Fatalf("the repair failed: %v\n%s", err, &output)
		}
		return false
	case <-held:
	}
	// The writes of a stage are parallel, so those let through may be under way.
	b.Await("the writes before the kill", func() bool {
		sent := append(doomed.ToManagement.Writes(), b.ToUser.Writes()...)
		return len(slices.DeleteFunc(sent, func(r testenv.Request) bool { return r.Status == 0 })) == writes
	})
	Must(b.T, command.Process.Kill())
	<-ended
	return true
}

// RepairOneWriteAtATime kills each repair after its first write, until one ends
// by itself, and so starts one from every state between two writes. It calls
// between after each kill, and returns the number of writes.
func (b *Bed) RepairOneWriteAtATime(between func()) (writes int) {
	b.T.Helper()
	const endless = 20
	for writes = 1; writes < endless && b.RepairUntilKilled(1); writes++ {
		between()
	}
	return writes
}

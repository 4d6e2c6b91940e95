// Package parallel runs work on goroutines whose panics do not end the process.
//
// A panic is passed on to the goroutine that waits for the work, as if the work
// had run there. It so reaches the nearest Recover, and cannot be lost with an
// error that nobody reads.
package parallel

import (
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
)

// A relay carries the first panic of some goroutines to the one that waits for them.
type relay struct{ first atomic.Pointer[panicError] }

func (r *relay) catch() {
	if value := recover(); value != nil {
		r.first.CompareAndSwap(nil, describe(value))
	}
}

func (r *relay) passOn() {
	if caught := r.first.Load(); caught != nil {
		panic(caught)
	}
}

// A WaitGroup is used like sync.WaitGroup.
type WaitGroup struct {
	group sync.WaitGroup
	relay relay
}

// Go calls work on a new goroutine.
func (g *WaitGroup) Go(work func()) {
	g.group.Go(func() {
		defer g.relay.catch()
		work()
	})
}

// Wait returns when all work has ended.
func (g *WaitGroup) Wait() {
	g.group.Wait()
	g.relay.passOn()
}

// An ErrGroup is used like errgroup.Group.
type ErrGroup struct {
	group errgroup.Group
	relay relay
}

// SetLimit makes Go wait while that many goroutines are at work.
func (g *ErrGroup) SetLimit(n int) { g.group.SetLimit(n) }

// Go calls work on a new goroutine.
func (g *ErrGroup) Go(work func() error) {
	g.group.Go(func() error {
		defer g.relay.catch()
		return work()
	})
}

// Wait returns the first error, when all work has ended.
func (g *ErrGroup) Wait() error {
	err := g.group.Wait()
	g.relay.passOn()
	return err
}

// Each calls work for each index below count, on at most that many workers. It
// reuses its goroutines, since each grows a deep stack.
func Each(count, workers int, work func(i int)) {
	var next atomic.Int64
	drain := func() {
		for i := next.Add(1); i <= int64(count); i = next.Add(1) {
			work(int(i - 1))
		}
	}
	var others WaitGroup
	defer others.Wait()
	for range min(count, workers) - 1 {
		others.Go(drain)
	}
	drain()
}

// Prefetch starts a read that nobody waits for. Whoever needs the result repeats
// the read, and then meets its error or panic too.
func Prefetch(read func() error) {
	go func() { _ = Recover(read) }()
}

// Package pacing tunes garbage collection at both ends of the scale, unless GOGC is set.
//
// Kubernetes' libraries fill the runtime's first 4 MiB while they initialise, and
// collecting then frees little and takes a fifth of a short command's time. This
// package imports only the standard library, so it is initialised before them.
//
// The report on a large fleet takes hundreds of MiB, and the runtime would let
// as much garbage pile up beside it.
package pacing

import (
	"math"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

const (
	// firstPercent makes the first collection wait for a heap of 64 MiB, which the
	// check of a large project's manifests stays under.
	firstPercent = 1600
	// firstLimit bounds the heap while firstPercent holds. A busy program may hear of the first
	// collection only at the second, which would otherwise wait for 17 times what is in use.
	firstLimit   = 256 << 20
	usualPercent = 100
	// largeHeap is from where it is worth twice the collections to have a quarter less memory at the peak.
	largeHeap = 64 << 20
	// mostGarbage bounds what piles up between collections, down to leastPercent of what is in use.
	mostGarbage  = 256 << 20
	leastPercent = 25
)

func init() { //nolint:gochecknoinits // main would be too late.
	if os.Getenv("GOGC") == "" {
		if os.Getenv("GOMEMLIMIT") == "" {
			debug.SetMemoryLimit(firstLimit)
		}
		pace(0, firstPercent)
	}
}

// pace sets GOGC, and sets it again after the next collection, which finds the garbage made here.
func pace(current, wanted int) {
	if wanted != current {
		debug.SetGCPercent(wanted)
	}
	// Any other limit is not ours to lift.
	if current == firstPercent && os.Getenv("GOMEMLIMIT") == "" && debug.SetMemoryLimit(-1) == firstLimit {
		debug.SetMemoryLimit(math.MaxInt64)
	}
	runtime.AddCleanup(new(*byte), func(current int) {
		live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
		metrics.Read(live)
		pace(current, percentFor(live[0].Value.Uint64()))
	}, wanted)
}

func percentFor(live uint64) int {
	if live < largeHeap {
		return usualPercent
	}
	return max(leastPercent, min(usualPercent/2, int(100*mostGarbage/live)))
}

package pacing

import (
	"math"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"testing"
	"time"
)

func percent() uint64 {
	sample := []metrics.Sample{{Name: "/gc/gogc:percent"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}

// These are read before the first collection, however often the test runs.
var (
	atStart      uint64
	limitAtStart int64
)

func TestMain(m *testing.M) {
	atStart, limitAtStart = percent(), debug.SetMemoryLimit(-1)
	m.Run()
}

func TestPaceOfCollections(t *testing.T) {
	if os.Getenv("GOGC") != "" {
		t.Skip("GOGC is set, and wins")
	}
	if atStart != firstPercent {
		t.Errorf("GOGC starts at %d, want %d", atStart, firstPercent)
	}
	awaitPercent(t, 100)
	large := make([]byte, largeHeap)
	awaitPercent(t, 50)
	runtime.KeepAlive(large)
	if limit := debug.SetMemoryLimit(-1); os.Getenv("GOMEMLIMIT") == "" && (limitAtStart != firstLimit || limit != math.MaxInt64) {
		t.Errorf("the limit on memory starts at %d and is now %d, want %d and then none", limitAtStart, limit, firstLimit)
	}
	awaitPercent(t, 100)
}

func awaitPercent(t *testing.T, want uint64) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); percent() != want; runtime.GC() {
		if time.Now().After(deadline) {
			t.Fatalf("GOGC stays at %d, want %d", percent(), want)
		}
	}
}

func TestGarbageIsBoundedBesideAHugeHeap(t *testing.T) {
	for live, want := range map[uint64]int{512 << 20: 50, 640 << 20: 40, 8 << 30: 25} {
		if got := percentFor(live); got != want {
			t.Errorf("for %d MiB, GOGC is %d, want %d", live>>20, got, want)
		}
	}
}

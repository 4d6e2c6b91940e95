package engine

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestASlotIsGivenUpOnlyByAClusterThatIsSlowerThanTheRest(t *testing.T) {
	for usual, want := range map[time.Duration]time.Duration{10 * time.Millisecond: leastPatience, time.Second: patienceFactor * time.Second} {
		synctest.Test(t, func(t *testing.T) {
			slots := NewSlots(1)
			slots.latency.Store(int64(usual))
			start := time.Now()
			_, releaseSilent := slots.Take(t.Context())
			defer releaseSilent()
			_, releaseNext := slots.Take(t.Context())
			defer releaseNext()
			if waited := time.Since(start); waited != want {
				t.Errorf("where answers take %s, the next cluster waited %s, want %s", usual, waited, want)
			}
		})
	}
}

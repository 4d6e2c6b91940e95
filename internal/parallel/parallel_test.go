package parallel_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/parallel"
)

func leak() { panic("hunter2") }

func TestAPanicReachesWhoeverWaits(t *testing.T) {
	for name, work := range map[string]func(){
		"the same goroutine": leak,
		"a WaitGroup": func() {
			var group parallel.WaitGroup
			group.Go(leak)
			group.Wait()
		},
		"an ErrGroup that has an error too": func() {
			var group parallel.ErrGroup
			group.Go(func() error { return errors.New("an error") })
			group.Go(func() error { leak(); return nil })
			t.Errorf("Wait returned %v", group.Wait())
		},
		"Each within Each": func() {
			parallel.Each(4, 4, func(int) { parallel.Each(4, 4, func(int) { leak() }) })
		},
	} {
		err := parallel.Recover(func() error { work(); return nil })
		if err == nil || !strings.Contains(err.Error(), "in parallel_test.leak (parallel_test.go:") || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v, want the place of the panic without its value", name, err)
		}
	}
}

func TestEachVisitsEveryIndexOnce(t *testing.T) {
	for _, test := range []struct{ count, workers int }{{0, 4}, {1, 4}, {100, 1}, {100, 7}} {
		visits := make([]int, test.count)
		parallel.Each(test.count, test.workers, func(i int) { visits[i]++ })
		if !slices.Equal(visits, slices.Repeat([]int{1}, test.count)) {
			t.Errorf("%+v: got the visits %v", test, visits)
		}
	}
}

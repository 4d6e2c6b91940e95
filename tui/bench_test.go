//go:build linux || darwin

package tui_test

import (
	"context"
	"errors"
	"fmt"
	"image/color"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/colorprofile"
	"github.com/charmbracelet/x/ansi"
	"golang.org/x/sys/unix"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
	"github.com/kubectl-usercluster/kubectl-usercluster/tui"
	"github.com/kubectl-usercluster/kubectl-usercluster/tui/internal/app"
	"github.com/kubectl-usercluster/kubectl-usercluster/tui/internal/screen"
	"github.com/kubectl-usercluster/kubectl-usercluster/tui/internal/state"
)

const (
	fleetSize, objectsEach, driftedEach = 1000, 100, 5
	benchWidth, benchHeight             = 160, 48
	// In a burst, every cluster reports new drift once a second.
	burstInterval = time.Second / fleetSize
)

// A largeFleet has 100,000 objects, of which 5,000 have drifted.
type largeFleet struct{}

var largeFleetIDs = func() (ids [objectsEach]report.ObjectID) {
	kinds := []string{"ConfigMap", "Deployment", "Role", "RoleBinding", "Secret", "Service"}
	for i := range ids {
		ids[i] = report.ObjectID{Server: report.ServerUser, APIVersion: "v1", Kind: kinds[i%len(kinds)], Namespace: "kube-system", Name: fmt.Sprint("component-", i)}
	}
	return ids
}()

func (largeFleet) update(index, round int) report.Update {
	c := &report.Cluster{
		ClusterInfo: report.ClusterInfo{Name: fmt.Sprintf("edge-%04d", index), System: report.SystemKKP, Seed: "europe", Version: "1.34.1"},
		State:       report.ClusterDrifted, Objects: make([]report.Object, objectsEach),
	}
	for i := range c.Objects {
		o := &c.Objects[i]
		o.Reconciler, o.ObjectID, o.State = "kkp-resources", largeFleetIDs[i], report.ObjectInSync
		if i < driftedEach {
			o.State, o.Action = report.ObjectModified, report.ActionUpdate
			o.Changes = []report.Change{{Path: ".spec.replicas", Live: index % 10, Desired: 12, Manager: "kubectl-edit", Time: time.Now()}}
		}
	}
	c.Objects[0].Revision = uint64(round)
	return report.Update{Cluster: c, Events: []report.Event{{Time: time.Now(), Type: report.EventDrifted, Cluster: c.Name, Object: new(c.Objects[0])}}}
}

func (f largeFleet) watch(burst bool) func(context.Context, func(report.Update)) error {
	return func(ctx context.Context, emit func(report.Update)) error {
		for i := range fleetSize {
			emit(f.update(i, 0))
		}
		for start, sent := time.Now(), 0; burst && ctx.Err() == nil; sent++ {
			time.Sleep(time.Until(start.Add(time.Duration(sent) * burstInterval)))
			emit(f.update(sent%fleetSize, 1+sent/fleetSize))
		}
		<-ctx.Done()
		return nil
	}
}

func (f largeFleet) Inspect(context.Context, string, report.ObjectID) (report.Object, error) {
	o := f.update(0, 0).Cluster.Objects[0]
	body := "spec:\n  args:\n" + strings.Repeat("  - --some-flag=value\n", 200)
	o.Bodies = &report.Bodies{Live: body + "  replicas: 0\n", Desired: body + "  replicas: 12\n"}
	return o, nil
}

func (largeFleet) PlanUndo(context.Context, string) (report.UndoPlan, error) {
	return report.UndoPlan{}, errors.New("the journal is off")
}

func (largeFleet) RepairShown(context.Context, string, []report.Object) ([]report.Object, error) {
	return nil, errors.New("this fleet has no servers")
}

// A stroke is some keys, and what shows that they have been drawn.
type stroke struct{ keys, drawn string }

// In each scenario two keys take turns.
var scenarios = []struct {
	name  string
	setup stroke
	turns [2]stroke
}{
	{"scroll-clusters", stroke{"g", " 1/1000 "}, [2]stroke{{"G", " 1000/1000 "}, {"g", " 1/1000 "}}},
	{"scroll-objects", stroke{"2ae", "/100000 "}, [2]stroke{{"G", " 100000/100000 "}, {"g", " 1/100000 "}}},
	{"filter-objects", stroke{"2ae/compo", "/100000 "}, [2]stroke{{"n", "/compon "}, {backspace, "/compo "}}},
	{"sort-objects", stroke{"2ae", "/100000 "}, [2]stroke{{"N", "NAME↓"}, {"S", "STATE↓"}}},
	{"open-object", stroke{"2ae", "/100000 "}, [2]stroke{{"y", "[Live]"}, {"2", "/100000 "}}},
	{"switch-view", stroke{"2ae", "/100000 "}, [2]stroke{{"1", "[1 Clusters]"}, {"3", "[3 Timeline]"}}},
}

func quietAndInABurst(b *testing.B, name string, run func(b *testing.B, burst bool)) {
	b.Helper()
	b.Run(name+"/quiet", func(b *testing.B) { run(b, false) })
	b.Run(name+"/burst", func(b *testing.B) { run(b, true) })
}

// BenchmarkKeyToScreen measures the time from a key's arrival at a
// pseudo-terminal until its effect is on an emulator's screen. Each key follows a
// frame, so it waits the longest for the next.
func BenchmarkKeyToScreen(b *testing.B) {
	for _, s := range scenarios {
		quietAndInABurst(b, s.name, func(b *testing.B, burst bool) {
			b.Helper()
			keyToScreen(b, burst, s.setup, s.turns)
		})
	}
}

// BenchmarkRebuild measures how long the rows take to follow a key that changes
// all of them. Other keys are served meanwhile.
func BenchmarkRebuild(b *testing.B) {
	quietAndInABurst(b, "objects", func(b *testing.B, burst bool) {
		b.Helper()
		keyToScreen(b, burst, stroke{"2e", "/5000 "}, [2]stroke{{"a", "/100000 "}, {"a", "/5000 "}})
	})
}

func keyToScreen(b *testing.B, burst bool, setup stroke, turns [2]stroke) {
	b.Helper()
	w := newTerminal(b, benchWidth, benchHeight)
	w.run(largeFleet{}, tui.Options{Watch: largeFleet{}.watch(burst)})
	w.shows("1000 drifted").press(setup.keys).shows(setup.drawn)
	var times []time.Duration
	for i := 0; b.Loop(); i++ {
		start := time.Now()
		w.press(turns[i%2].keys).shows(turns[i%2].drawn)
		times = append(times, time.Since(start))
	}
	reportSpread(b, times, "ms")
}

// BenchmarkKeyCPU measures the CPU time that the goroutine of Update spends on a
// key, and on a snapshot or reply that got in before it. Unlike the time on the
// clock, that means something on a busy machine.
func BenchmarkKeyCPU(b *testing.B) {
	for _, s := range scenarios {
		quietAndInABurst(b, s.name, func(b *testing.B, burst bool) {
			b.Helper()
			l := newLoop(b, burst)
			l.until("1000 drifted")
			l.press(s.setup.keys)
			l.until(s.setup.drawn)

			runtime.LockOSThread()
			defer runtime.UnlockOSThread()
			var times []time.Duration
			for i := 0; b.Loop(); i++ {
				start := threadTime(b)
				select {
				case msg := <-l.messages:
					l.handle(msg)
				case <-time.After(10 * time.Millisecond):
				}
				l.press(s.turns[i%2].keys)
				times = append(times, threadTime(b)-start)
			}
			reportSpread(b, times, "cpu-ms")
		})
	}
}

// A loop is Bubble Tea's, on the caller's goroutine and without a terminal.
type loop struct {
	model    *app.Model
	messages chan tea.Msg
	send     func(tea.Msg)
}

func newLoop(b *testing.B, burst bool) *loop {
	b.Helper()
	ctx, store := b.Context(), state.NewStore()
	env := &screen.Env{Context: ctx, Fleet: largeFleet{}, Store: store, Now: time.Now}
	l := &loop{model: app.New(env, "prod", false), messages: make(chan tea.Msg)}
	l.send = func(msg tea.Msg) {
		select {
		case l.messages <- msg:
		case <-ctx.Done():
		}
	}
	go func() { _ = largeFleet{}.watch(burst)(ctx, store.Apply) }()
	go app.Feed(ctx, store, l.send)
	l.handle(tea.WindowSizeMsg{Width: benchWidth, Height: benchHeight})
	l.handle(tea.ColorProfileMsg{Profile: colorprofile.TrueColor})
	l.handle(tea.BackgroundColorMsg{Color: color.Black})
	return l
}

func (l *loop) handle(msg tea.Msg) {
	commands, isBatch := msg.(tea.BatchMsg)
	if !isBatch {
		_, cmd := l.model.Update(msg)
		l.model.View()
		commands = append(commands, cmd)
	}
	for _, cmd := range commands {
		if cmd != nil {
			go func() { l.send(cmd()) }()
		}
	}
}

func (l *loop) press(keys string) {
	for _, r := range keys {
		key := tea.KeyPressMsg{Code: r}
		if r != tea.KeyBackspace {
			key.Text = string(r)
		}
		l.handle(key)
	}
}

func (l *loop) until(text string) {
	for !strings.Contains(ansi.Strip(l.model.View().Content), text) {
		l.handle(<-l.messages)
	}
}

func threadTime(b *testing.B) time.Duration {
	b.Helper()
	var now unix.Timespec
	if err := unix.ClockGettime(unix.CLOCK_THREAD_CPUTIME_ID, &now); err != nil {
		b.Fatal(err)
	}
	return time.Duration(now.Nano())
}

func reportSpread(b *testing.B, times []time.Duration, unit string) {
	b.Helper()
	slices.Sort(times)
	b.ReportMetric(0, "ns/op")
	for name, percent := range map[string]int{"p50": 50, "p95": 95, "p99": 99, "max": 100} {
		b.ReportMetric(times[(len(times)-1)*percent/100].Seconds()*1000, name+"-"+unit)
	}
}

// Package tui is the drift inspector. It shows the reports of watch mode and
// sends requests, and holds no Kubernetes client.
package tui

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"sync"
	"syscall"
	"time"

	tea "charm.land/bubbletea/v2"
	"golang.org/x/term"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
	"github.com/kubectl-usercluster/kubectl-usercluster/tui/internal/app"
	"github.com/kubectl-usercluster/kubectl-usercluster/tui/internal/screen"
	"github.com/kubectl-usercluster/kubectl-usercluster/tui/internal/state"
)

// Fleet answers the inspector's requests. All calls must be safe beside Options.Watch.
type Fleet interface {
	// Inspect reads one object afresh, with Foreign and Bodies filled in.
	Inspect(ctx context.Context, cluster string, id report.ObjectID) (report.Object, error)
	// RepairShown repairs each object whose Revision is still the one shown,
	// and returns one outcome for each, in order.
	RepairShown(ctx context.Context, cluster string, shown []report.Object) ([]report.Object, error)
	// PlanUndo shows what taking back the last repair of a cluster would do.
	PlanUndo(ctx context.Context, cluster string) (report.UndoPlan, error)
}

type (
	// Answers are the requests about single fields and hand-made objects.
	Answers = screen.Answers
	// A Target is some fields of one object.
	Target = screen.Target
)

// Options say what the inspector shows, and where.
type Options struct {
	// Watch runs watch mode until ctx ends.
	Watch func(ctx context.Context, emit func(report.Update)) error
	// Repair says that watch mode repairs by itself.
	Repair bool
	// Answers adds the keys for those of its requests that are set.
	Answers Answers
	// ReadOnly takes the keys that write away.
	ReadOnly bool
	// Sources adds the view that groups objects by where their wanted state comes from.
	Sources bool
	// HandMade adds the view of the objects that people made.
	HandMade bool
	// Title says where the inspector acts: the context's name.
	Title string
	// Out must be a terminal. If In is not one, keys come from the controlling terminal.
	In  io.Reader
	Out io.Writer
}

// Run shows the inspector until the user quits or ctx ends, and then returns
// nil. If Watch fails, Run returns its error.
func Run(ctx context.Context, fleet Fleet, options Options) error {
	if !isTerminal(options.Out) || os.Getenv("TERM") == "dumb" {
		return errors.New(`the inspector needs a terminal; "kubectl usercluster diff" prints the same drift`)
	}
	// Left to their defaults, these would end the process with the terminal still raw.
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT)
	defer stop()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	if runtime.GOMAXPROCS(0) < leastProcessors && os.Getenv("GOMAXPROCS") == "" {
		defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(leastProcessors))
	}

	store, tracked := state.NewStore(), &trackedFleet{Fleet: fleet}
	env := &screen.Env{Context: ctx, Fleet: tracked, Store: store, Now: time.Now, ReadOnly: options.ReadOnly, Sources: options.Sources, HandMade: options.HandMade}
	env.Answers = options.Answers
	if !options.Repair {
		// Watch mode would repair at once what an undo takes back.
		env.PlanUndo = tracked.PlanUndo
	}
	settings := []tea.ProgramOption{tea.WithOutput(options.Out), tea.WithoutSignalHandler(), tea.WithFPS(framesPerSecond)}
	if isTerminal(options.In) {
		settings = append(settings, tea.WithInput(options.In))
	}
	program := tea.NewProgram(app.New(env, options.Title, options.Repair), settings...)

	var background sync.WaitGroup
	var watchErr error
	background.Go(func() {
		defer cancel()
		watchErr = watch(ctx, options, store)
	})
	background.Go(func() {
		app.Feed(ctx, store, program.Send)
		program.Send(tea.Quit())
	})
	_, err := program.Run()
	if ctx.Err() != nil && !errors.Is(err, tea.ErrProgramPanic) {
		// After a hangup there is no terminal left to complain about.
		err = nil
	}
	cancel()
	// From here on, a second signal ends what is slow to stop.
	stop()
	tracked.wait(options.Out)
	background.Wait()
	return errors.Join(watchErr, err)
}

// A trackedFleet knows of the repairs under way. Bubble Tea abandons its
// commands, and the process must not end between a deletion and a re-creation.
type trackedFleet struct {
	Fleet

	repairing sync.RWMutex
}

func (f *trackedFleet) RepairShown(ctx context.Context, cluster string, shown []report.Object) ([]report.Object, error) {
	f.repairing.RLock()
	defer f.repairing.RUnlock()
	return f.Fleet.RepairShown(ctx, cluster, shown)
}

// PlanUndo counts an undo among the repairs.
func (f *trackedFleet) PlanUndo(ctx context.Context, cluster string) (report.UndoPlan, error) {
	undo, err := f.Fleet.PlanUndo(ctx, cluster)
	carryOut := undo.CarryOut
	undo.CarryOut = func(ctx context.Context) *report.Cluster {
		f.repairing.RLock()
		defer f.repairing.RUnlock()
		return carryOut(ctx)
	}
	return undo, err
}

func (f *trackedFleet) wait(out io.Writer) {
	if !f.repairing.TryLock() {
		fmt.Fprintln(out, "Waiting for the repair under way to stop. Part of it may be left undone.")
		f.repairing.Lock()
	}
	f.repairing.Unlock()
}

// framesPerSecond is Bubble Tea's highest rate. A key waits for the next frame,
// and at its default of 60 that alone could take 16 ms.
const framesPerSecond = 120

// leastProcessors leaves it to the operating system, which favours a thread that
// wakes, to put a key ahead of work in the background. Go's scheduler takes 10 ms a turn.
const leastProcessors = 8

// watch turns a panic into an error, so that the terminal is restored.
func watch(ctx context.Context, options Options, store *state.Store) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("watch mode panicked: %v\n%s", cause, debug.Stack())
		}
	}()
	if err := options.Watch(ctx, store.Apply); ctx.Err() == nil {
		return err
	}
	return nil
}

func isTerminal(stream any) bool {
	file, ok := stream.(interface{ Fd() uintptr })
	return ok && term.IsTerminal(int(file.Fd()))
}

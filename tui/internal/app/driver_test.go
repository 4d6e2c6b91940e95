package app_test

import (
	"context"
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"
	"github.com/google/go-cmp/cmp"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
	"github.com/kubectl-usercluster/kubectl-usercluster/tui/internal/app"
	"github.com/kubectl-usercluster/kubectl-usercluster/tui/internal/screen"
	"github.com/kubectl-usercluster/kubectl-usercluster/tui/internal/state"
)

var update = flag.Bool("update", false, "rewrite the golden screens")

// A driver stands in for Bubble Tea's loop, with a clock of its own. It is also
// the Fleet that the application asks.
type driver struct {
	t     *testing.T
	app   *app.Model
	env   *screen.Env
	clock time.Time

	// While paused, commands wait in pending.
	paused  bool
	pending []tea.Cmd
	// messages are those that commands sent to Bubble Tea itself.
	messages []tea.Msg

	inspectErr error
	inspected  int
	// outcome answers a repair of one object. It succeeds unless set.
	outcome   func(report.Object) report.Object
	repairErr error
	written   []state.Item
}

func newDriver(t *testing.T, width, height int, options ...func(*screen.Env)) *driver {
	d := &driver{t: t, clock: noon}
	d.env = &screen.Env{Context: t.Context(), Fleet: d, Store: state.NewStore(), Now: func() time.Time { return d.clock }}
	for _, option := range options {
		option(d.env)
	}
	d.app = app.New(d.env, "prod-master", false)
	d.send(tea.WindowSizeMsg{Width: width, Height: height})
	return d
}

func readOnly(env *screen.Env) { env.ReadOnly = true }

func (d *driver) Inspect(_ context.Context, cluster string, id report.ObjectID) (report.Object, error) {
	d.inspected++
	item, _ := d.env.Store.Snapshot().Item(state.Ref{Cluster: cluster, ID: id})
	if d.inspectErr != nil {
		return report.Object{}, d.inspectErr
	}
	return withDetails(*item.Object), nil
}

func (d *driver) RepairShown(_ context.Context, cluster string, shown []report.Object) ([]report.Object, error) {
	var outcomes []report.Object
	for _, object := range shown {
		d.written = append(d.written, state.NewItem(cluster, new(object)))
		if d.outcome != nil {
			object = d.outcome(object)
		} else {
			object.State, object.Repaired = report.ObjectInSync, true
		}
		outcomes = append(outcomes, object)
	}
	return outcomes, d.repairErr
}

func (d *driver) send(msg tea.Msg) {
	_, cmd := d.app.Update(msg)
	d.run(cmd)
	d.app.View()
}

func (d *driver) run(cmd tea.Cmd) {
	if cmd == nil {
		return
	}
	if d.paused {
		d.pending = append(d.pending, cmd)
		return
	}
	switch msg := cmd().(type) {
	case tea.BatchMsg:
		for _, cmd := range msg {
			d.run(cmd)
		}
	case screen.Reply:
		d.send(msg)
	default:
		d.messages = append(d.messages, msg)
	}
}

func (d *driver) resume() {
	pending := d.pending
	d.paused, d.pending = false, nil
	for _, cmd := range pending {
		d.run(cmd)
	}
}

func (d *driver) emit(updates ...report.Update) *driver {
	for _, update := range updates {
		d.env.Store.Apply(update)
	}
	d.send(d.env.Store.Snapshot())
	return d
}

// press takes the names of special keys, and types anything else.
func (d *driver) press(keys ...string) *driver {
	special := map[string]tea.KeyPressMsg{
		"enter": {Code: tea.KeyEnter}, "esc": {Code: tea.KeyEscape}, "tab": {Code: tea.KeyTab},
		"backspace": {Code: tea.KeyBackspace}, "ctrl+c": {Code: 'c', Mod: tea.ModCtrl}, "ctrl+r": {Code: 'r', Mod: tea.ModCtrl},
	}
	for _, name := range keys {
		if key, ok := special[name]; ok {
			d.send(key)
			continue
		}
		for _, r := range name {
			d.send(tea.KeyPressMsg{Code: r, Text: string(r)})
		}
	}
	return d
}

func (d *driver) screen() string { return ansi.Strip(d.app.View().Content) }

func (d *driver) shows(texts ...string) *driver {
	d.t.Helper()
	for _, text := range texts {
		if !strings.Contains(d.screen(), text) {
			d.t.Fatalf("the screen lacks %q:\n%s", text, d.screen())
		}
	}
	return d
}

func (d *driver) hides(texts ...string) *driver {
	d.t.Helper()
	for _, text := range texts {
		if strings.Contains(d.screen(), text) {
			d.t.Fatalf("the screen has %q:\n%s", text, d.screen())
		}
	}
	return d
}

func (d *driver) selects(text string) *driver {
	d.t.Helper()
	if !slices.ContainsFunc(strings.Split(d.screen(), "\n"), func(line string) bool {
		return strings.HasPrefix(line, "│ ›") && strings.Contains(line, text)
	}) {
		d.t.Fatalf("the selected row lacks %q:\n%s", text, d.screen())
	}
	return d
}

// wrote takes all that should have been sent for repair, as "cluster name".
func (d *driver) wrote(want ...string) *driver {
	d.t.Helper()
	var got []string
	for _, item := range d.written {
		got = append(got, item.Cluster+" "+item.Name)
	}
	if diff := cmp.Diff(want, got); diff != "" {
		d.t.Fatalf("sent for repair (-want +got):\n%s", diff)
	}
	return d
}

func (d *driver) matchesGolden(name string) {
	d.t.Helper()
	var got strings.Builder
	for line := range strings.Lines(d.screen()) {
		got.WriteString(strings.TrimRight(line, " \n") + "\n")
	}
	path := filepath.Join("testdata", name+".golden")
	if *update {
		if err := os.WriteFile(path, []byte(got.String()), 0o644); err != nil {
			d.t.Fatal(err)
		}
	}
	want, err := os.ReadFile(path)
	if err != nil {
		d.t.Fatal(err)
	}
	if diff := cmp.Diff(strings.ReplaceAll(string(want), "\r\n", "\n"), got.String()); diff != "" {
		d.t.Errorf("%s differs (-want +got); -update rewrites it:\n%s", path, diff)
	}
}

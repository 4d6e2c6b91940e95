// Package app is the inspector's root model. It holds the screens, the keys that
// work everywhere, and what is drawn around the frame.
package app

import (
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/colorprofile"

	"github.com/kubectl-usercluster/kubectl-usercluster/tui/internal/clusters"
	"github.com/kubectl-usercluster/kubectl-usercluster/tui/internal/handmade"
	"github.com/kubectl-usercluster/kubectl-usercluster/tui/internal/objects"
	"github.com/kubectl-usercluster/kubectl-usercluster/tui/internal/screen"
	"github.com/kubectl-usercluster/kubectl-usercluster/tui/internal/sources"
	"github.com/kubectl-usercluster/kubectl-usercluster/tui/internal/state"
	"github.com/kubectl-usercluster/kubectl-usercluster/tui/internal/timeline"
	"github.com/kubectl-usercluster/kubectl-usercluster/tui/internal/ui"
)

const flashTime = 5 * time.Second

// Model is the application. Besides Bubble Tea's messages it takes a
// *state.Snapshot and a Tick.
type Model struct {
	env        *screen.Env
	title      string
	autoRepair bool
	keys       keyMap

	tabs []screen.Screen
	tab  int
	// stack holds the screens opened from the tab.
	stack  []screen.Screen
	help   screen.Screen
	prompt *prompt

	flash      ui.Line
	flashUntil time.Time

	width, height int
	background    ui.Background
	profile       colorprofile.Profile
	theme         *ui.Theme
}

// New returns the application. It fills in env's navigator, snapshot and size.
func New(env *screen.Env, title string, autoRepair bool) *Model {
	m := &Model{env: env, title: title, autoRepair: autoRepair, profile: colorprofile.ASCII}
	env.Navigator, env.Snapshot = m, env.Store.Snapshot()
	m.tabs = []screen.Screen{clusters.New(env), objects.New(env, ""), timeline.New(env)}
	if env.Sources {
		m.tabs = append(m.tabs, sources.New(env))
	}
	if env.HandMade {
		m.tabs = append(m.tabs, handmade.New(env))
	}
	m.keys = newKeyMap(m.tabNames())
	m.theme = ui.NewTheme(m.background, m.profile)
	m.resize(0, 0)
	return m
}

// Init implements tea.Model.
func (m *Model) Init() tea.Cmd { return tea.Batch(tea.RequestBackgroundColor, m.front().Refresh()) }

// Update implements tea.Model.
func (m *Model) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	switch msg := msg.(type) {
	case tea.KeyPressMsg:
		return m, m.press(msg)
	case tea.PasteMsg:
		// Outside a prompt, pasted text is not taken for keys.
		if m.prompt != nil {
			return m, m.prompt.set(m.prompt.text + msg.Content)
		}
	case screen.Reply:
		return m, msg()
	case *state.Snapshot:
		m.env.Snapshot = msg
		return m, m.front().Refresh()
	case Tick:
		return m, m.front().Refresh()
	case tea.WindowSizeMsg:
		m.resize(msg.Width, msg.Height)
		return m, m.front().Refresh()
	case tea.ColorProfileMsg:
		m.profile = msg.Profile
		m.theme = ui.NewTheme(m.background, m.profile)
	case tea.BackgroundColorMsg:
		m.background = ui.Light
		if msg.IsDark() {
			m.background = ui.Dark
		}
		m.theme = ui.NewTheme(m.background, m.profile)
	}
	return m, nil
}

func (m *Model) resize(width, height int) {
	m.width, m.height = width, height
	m.env.Width = max(width, minWidth) - ui.FrameWidth
	m.env.Height = max(height, minHeight) - chromeHeight - ui.FrameHeight
}

func (m *Model) front() screen.Screen {
	if len(m.stack) == 0 {
		return m.tabs[m.tab]
	}
	return m.stack[len(m.stack)-1]
}

// Open implements screen.Navigator.
func (m *Model) Open(s screen.Screen) tea.Cmd {
	m.stack = append(m.stack, s)
	return s.Refresh()
}

// Back implements screen.Navigator.
func (m *Model) Back() tea.Cmd {
	m.stack = m.stack[:max(len(m.stack)-1, 0)]
	return m.front().Refresh()
}

// Flash implements screen.Navigator.
func (m *Model) Flash(line ui.Line) {
	m.flash, m.flashUntil = line, m.env.Now().Add(flashTime)
}

// Prompt implements screen.Navigator.
func (m *Model) Prompt(question, initial string, entered func(text string) tea.Cmd) {
	m.prompt = &prompt{sign: question, text: initial, entered: entered}
}

// IsInFront implements screen.Navigator.
func (m *Model) IsInFront(s screen.Screen) bool { return m.front() == s && m.prompt == nil }

func (m *Model) switchTo(tab int) tea.Cmd {
	m.tab, m.stack = (tab+len(m.tabs))%len(m.tabs), nil
	return m.front().Refresh()
}

func (m *Model) tabNames() []string {
	names := make([]string, len(m.tabs))
	for i, tab := range m.tabs {
		names[i] = strings.ToLower(tab.Name())
	}
	return names
}

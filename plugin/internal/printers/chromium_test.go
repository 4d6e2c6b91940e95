//go:build browser && unix

package printers

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// A browser is one tab of a headless Chromium, driven by the DevTools protocol over a pipe.
type browser struct {
	t        *testing.T
	commands *os.File
	answers  *bufio.Reader
	session  string
	lastID   int
	screen   screen
	// events holds what the tab has reported, by method.
	events map[string][]string
}

func findChromium(t *testing.T) string {
	for _, name := range []string{os.Getenv("CHROMIUM"), "google-chrome", "chromium", "chromium-browser"} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	t.Fatal("this test needs Chromium on PATH, or its path in CHROMIUM")
	return ""
}

func newBrowser(t *testing.T) *browser {
	ctx, cancel := context.WithTimeout(context.Background(), 8*time.Minute)
	chromium := exec.CommandContext(ctx, findChromium(t), "--headless", "--remote-debugging-pipe", "--user-data-dir="+t.TempDir(),
		"--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update", "--disable-sync")
	if os.Geteuid() == 0 {
		// Chromium's sandbox does not start as root.
		chromium.Args = append(chromium.Args, "--no-sandbox")
	}
	itsCommands, commands, err := os.Pipe()
	must(t, err)
	answers, itsAnswers, err := os.Pipe()
	must(t, err)
	chromium.ExtraFiles = []*os.File{itsCommands, itsAnswers}
	must(t, cmp.Or(chromium.Start(), itsCommands.Close(), itsAnswers.Close()))
	t.Cleanup(func() {
		defer cancel()
		// It exits when the pipe closes.
		must(t, cmp.Or(commands.Close(), chromium.Wait(), answers.Close()))
	})

	b := &browser{t: t, commands: commands, answers: bufio.NewReader(answers), events: map[string][]string{}}
	var tab struct{ TargetID, SessionID string }
	b.call("Target.createTarget", params{"url": "about:blank"}, &tab)
	b.call("Target.attachToTarget", params{"targetId": tab.TargetID, "flatten": true}, &tab)
	b.session = tab.SessionID
	for _, domain := range []string{"Page", "Runtime", "Log", "Network"} {
		b.call(domain+".enable", nil, nil)
	}
	b.call("Performance.enable", params{"timeDomain": "threadTicks"}, nil)
	b.call("Emulation.setFocusEmulationEnabled", params{"enabled": true}, nil)
	return b
}

// A screen is the part of a window that shows the page, in CSS pixels.
type screen struct{ width, height int }

func (b *browser) resize(s screen) {
	b.call("Emulation.setDeviceMetricsOverride", params{"width": s.width, "height": s.height, "deviceScaleFactor": 1, "mobile": false}, nil)
}

// save has the browser make a picture or a PDF, which go test -artifacts keeps.
func (b *browser) save(method, name string) {
	var answer struct{ Data []byte }
	b.call(method, nil, &answer)
	name = strings.NewReplacer("/", "-", " ", "_").Replace(b.t.Name() + "-" + name)
	must(b.t, os.WriteFile(filepath.Join(b.t.ArtifactDir(), name), answer.Data, 0o600))
}

func (b *browser) photograph(name string) { b.save("Page.captureScreenshot", name+".png") }

type params map[string]any

type message struct {
	ID      int             `json:"id"`
	Session string          `json:"sessionId,omitempty"`
	Method  string          `json:"method"`
	Params  any             `json:"params,omitempty"`
	Result  json.RawMessage `json:"result,omitempty"`
	Error   json.RawMessage `json:"error,omitempty"`
}

func (b *browser) receive() (m message) {
	text, err := b.answers.ReadBytes(0)
	must(b.t, err)
	must(b.t, json.Unmarshal(text[:len(text)-1], &m))
	if m.Method != "" {
		b.events[m.Method] = append(b.events[m.Method], string(text))
	}
	return m
}

func (b *browser) call(method string, arguments, result any) {
	b.t.Helper()
	b.lastID++
	text, err := json.Marshal(message{ID: b.lastID, Session: b.session, Method: method, Params: arguments})
	must(b.t, err)
	_, err = b.commands.Write(append(text, 0))
	must(b.t, err)
	m := b.receive()
	for m.ID != b.lastID {
		m = b.receive()
	}
	if m.Error != nil {
		b.t.Fatalf("%s: %s", method, m.Error)
	}
	if result != nil {
		must(b.t, json.Unmarshal(m.Result, result))
	}
}

// open loads a page from a new file, as somebody would who was sent it with a link, and waits until it has been drawn.
func (b *browser) open(page, hash string) {
	path := filepath.Join(b.t.TempDir(), "report.html")
	must(b.t, os.WriteFile(path, []byte(page), 0o600))
	clear(b.events)
	b.call("Page.navigate", params{"url": "file://" + path + hash}, nil)
	for b.events["Page.loadEventFired"] == nil {
		b.receive()
	}
	b.value("''")
}

// value evaluates an expression as text, once the page has handled what it was sent.
func (b *browser) value(expression string) string {
	b.t.Helper()
	var answer struct {
		Result           struct{ Value string }
		ExceptionDetails json.RawMessage
	}
	settled := "new Promise(done => requestAnimationFrame(() => setTimeout(done))).then(() => String(" + expression + "))"
	b.call("Runtime.evaluate", params{"expression": settled, "awaitPromise": true}, &answer)
	if answer.ExceptionDetails != nil {
		b.t.Fatalf("%s: %s", expression, answer.ExceptionDetails)
	}
	return answer.Result.Value
}

// click uses the mouse on the first element that a selector matches, after scrolling to it if need be.
func (b *browser) click(selector string) {
	b.t.Helper()
	event := params{"button": "left", "clickCount": 1}
	must(b.t, json.Unmarshal([]byte(b.value(`(e => {
		e.scrollIntoView({block: "nearest", inline: "nearest"});
		const box = e.getClientRects()[0];
		return JSON.stringify({x: box.x + box.width / 2, y: box.y + box.height / 2});
	})(`+first(selector)+`)`)), &event))
	for _, event["type"] = range []string{"mousePressed", "mouseReleased"} {
		b.call("Input.dispatchMouseEvent", event, nil)
	}
	b.value("''")
}

// first is an expression for the first visible element that a selector matches.
func first(selector string) string {
	return "[...document.querySelectorAll(`" + selector + "`)].find(e => e.checkVisibility())"
}

// fill replaces the text of a filter.
func (b *browser) fill(name, text string) {
	b.t.Helper()
	b.click("[name=" + name + "]")
	b.value("document.activeElement.select()")
	b.call("Input.insertText", params{"text": text}, nil)
}

func (b *browser) goBack() {
	b.call("Runtime.evaluate", params{
		"expression": `new Promise(done => { addEventListener("popstate", () => done(), {once: true}); history.back() })`, "awaitPromise": true,
	}, nil)
}

var keyCodes = map[string]int{"Tab": 9, "Enter": 13, "Escape": 27, "End": 35, "ArrowRight": 39, "ArrowDown": 40}

// press takes the names of keys, and characters.
func (b *browser) press(keys ...string) {
	for _, key := range keys {
		event := params{"type": "keyDown", "key": key, "windowsVirtualKeyCode": keyCodes[key]}
		if len(key) == 1 {
			event["text"] = key
		} else if key == "Enter" {
			event["text"] = "\r"
		}
		b.call("Input.dispatchKeyEvent", event, nil)
		event["type"] = "keyUp"
		b.call("Input.dispatchKeyEvent", event, nil)
		b.value("''")
	}
}

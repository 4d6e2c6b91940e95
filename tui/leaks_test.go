//go:build linux

package tui_test

import (
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/property"
	"github.com/kubectl-usercluster/kubectl-usercluster/internal/testenv"
)

type fields = map[string]any

// A place is a part of a ConfigMap in which a copy can be. Each text in it is one
// entry of data, since a text that holds a copy is hidden whole.
type place struct {
	name string
	// wanted is the entry in the manifest, if it has one, and live is what a person makes of it.
	wanted string
	live   func(copied string) string
}

var places = []place{
	{"a-value", "old", func(copied string) string { return copied }},
	{"b-added", "", func(copied string) string { return "--password=" + copied + " --verbose" }},
	{"c-file", "a: 1\nb: 2\n", func(copied string) string { return "a: 1\npassword: " + copied + "\nb: 2\n" }},
	{"d-json-key", `{"a":1}`, func(copied string) string { return asJSON(fields{"a": 1, copied: true}) }},
	{"e-json-name", `{"a":[]}`, func(copied string) string { return asJSON(fields{"a": []any{fields{"name": copied}}}) }},
}

func asJSON(value any) string {
	text, _ := json.Marshal(value) // Maps of texts and numbers always encode.
	return string(text)
}

// A planting is manifests, edits of their ConfigMaps that paste secrets in, and what must not show of those.
type planting struct {
	secret       fields
	wanted, live map[string]fields
	telltales    []string
}

// plant gives each spelling in each place a value of its own, from a fixed seed.
func plant() *planting {
	p := &planting{secret: fields{}, wanted: map[string]fields{}, live: map[string]fields{}}
	put := func(object, wanted, live, telltale string) {
		if p.live[object] == nil {
			p.wanted[object], p.live[object] = fields{}, fields{}
		}
		key := fmt.Sprint("k", len(p.live[object]))
		if p.live[object][key], p.telltales = live, append(p.telltales, telltale); wanted != "" {
			p.wanted[object][key] = wanted
		}
	}
	newValue := func() string { return property.Secrets().Example(len(p.telltales)) }
	keep := func(value string) string {
		p.secret[fmt.Sprint("k", len(p.secret))] = value
		return value
	}
	for _, at := range places {
		for _, spelling := range property.Spellings {
			// No format escapes the letters and digits that each spelling has here.
			copied := spelling.Spell(keep(newValue()))
			put(at.name, at.wanted, at.live(copied), copied[2:12])
		}
	}

	const other = "f-other"
	value := newValue()
	put(other, `{"user":"a"}`, keep(asJSON(fields{"user": "b", "word": value})), value[:12])
	put(other, `{"pin":1}`, `{"pin":`+keep("730194628105")+`}`, "730194628105")
	value = keep(newValue()[:12])
	p.live[other][value], p.telltales = "as a key", append(p.telltales, value)
	// No Secret has these.
	for _, form := range []string{"smtp://me@corp.example:%s@host", "postgres://app:%s/x+y@db/x", "jdbc:mysql://db/x?password=%s", url.QueryEscape("db://app:") + "%s%40db"} {
		value = newValue()[:12]
		put(other, "old", strings.Replace(form, "%s", value, 1), value)
	}
	return p
}

func (p *planting) shownIn(text string) (found []string) {
	for _, telltale := range p.telltales {
		if strings.Contains(text, telltale) {
			found = append(found, telltale)
		}
	}
	return found
}

func (p *planting) install(t *testing.T) *scene {
	s := newScene(t)
	namespace := s.login.Namespace
	object := func(kind, name, field string, data fields) string {
		return asJSON(fields{"apiVersion": "v1", "kind": kind, "metadata": fields{"name": name, "namespace": namespace}, field: data})
	}
	documents := []string{object("Secret", "planted", "stringData", p.secret)}
	for name, data := range p.wanted {
		documents = append(documents, object("ConfigMap", name, "data", data))
	}
	text := strings.Join(documents, "\n---\n")
	must(t, os.WriteFile(s.file, []byte(text), 0o600))
	s.server.Apply(t, "kubectl", text)
	for name, data := range p.live {
		s.server.Patch(t, "kubectl-edit", testenv.Ref{Kind: "ConfigMap", Namespace: namespace, Name: name}, asJSON(fields{"data": data}))
	}
	return s
}

// inspectAll returns every screen that the inspector has of each drifted object, on a terminal that cuts nothing off.
func (s *scene) inspectAll(objects []string, flags ...string) (screens string) {
	s.terminal = newTerminal(s.t, 140, 150)
	cmd := s.command(append([]string{"inspect"}, flags...)...)
	must(s.t, s.Start(cmd))
	look := func(keys string, texts ...string) { screens += s.press(keys).shows(texts...).Screen() }
	look("", "● 1 drifted")
	for _, name := range objects {
		look("2/"+name+enter, "/"+name, " 1/1 ", ".data.k0")
		look(enter, "@@ .data")
		look("y", "[Live]", "kind: ConfigMap")
		look("y", "[Desired]", "kind: ConfigMap")
		look("r", "Confirm", ".data.k0")
		look("n3", "[3 Timeline]")
		look("2/\x15"+enter, fmt.Sprintf("/%d ", len(objects)))
	}
	s.press("q")
	must(s.t, cmd.Wait())
	return screens + s.Output()
}

func TestNoOutputShowsAPlantedSecret(t *testing.T) {
	p := plant()
	s := p.install(t)
	// The search finds every value where it is asked for, so it would find a leak.
	search := func(name, masked, unmasked string) {
		if found := p.shownIn(masked); found != nil {
			t.Errorf("%s shows %q:\n%s", name, found, masked)
		}
		if found := p.shownIn(unmasked); len(found) != len(p.telltales) {
			t.Errorf("%s --show-secrets shows %d of %d values:\n%s", name, len(found), len(p.telltales), unmasked)
		}
	}
	state := t.TempDir()
	run := func(args ...string) string {
		cmd := s.command(args...)
		if cmd.Env = append(cmd.Env, "XDG_STATE_HOME="+state); args[0] == "undo" || args[0] == "history" {
			// These take no files.
			cmd.Args = cmd.Args[:len(args)+1]
		}
		output, _ := cmd.CombinedOutput()
		if code := cmd.ProcessState.ExitCode(); code != 0 && code != 1 {
			t.Fatalf("%s exits with %d:\n%s", args, code, output)
		}
		return string(output)
	}
	for _, format := range []string{"", "wide", "json", "yaml", "diff", "junit", "markdown", "html", "go-template={{.}}"} {
		search("diff -o "+format, run("diff", "-v=9", "-o", format), run("diff", "--show-secrets", "-o", format))
	}
	objects := []string{"f-other"}
	for _, at := range places {
		objects = append(objects, at.name)
	}
	search("inspect", s.inspectAll(objects), s.inspectAll(objects, "--show-secrets"))

	planned := run("reconcile", "--dry-run=server", "-o", "wide", "--show-secrets")
	search("reconcile", run("render")+run("reconcile", "--dry-run=server", "-o", "wide")+run("reconcile", "-o", "html"), planned)

	// The undo brings every value back, though no file of the journal has one.
	kept := []string{run("history", "last", "-o", "wide"), run("history", "-o", "diff"), run("undo", "--dry-run", "-o", "diff"), run("undo", "--yes", "-o", "json")}
	for _, file := range testenv.Glob(t, filepath.Join(state, "*", "journal", "*")) {
		kept = append(kept, testenv.ReadFile(t, file))
	}
	var restored strings.Builder
	for _, name := range objects {
		data := s.server.Get(t, testenv.Ref{Kind: "ConfigMap", Namespace: s.login.Namespace, Name: name}).Object["data"]
		fmt.Fprint(&restored, data)
	}
	search("the journal", strings.Join(kept, ""), restored.String())
}

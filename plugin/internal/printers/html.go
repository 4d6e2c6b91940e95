package printers

import (
	"bufio"
	"cmp"
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"html/template"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

//go:embed html
var htmlFiles embed.FS

// maxOpen is how many entries a page may have and still start with their diffs open.
const maxOpen = 60

// An htmlPage is what html/page.html shows. The page is whole without its
// script, which only filters. Filters refer to names by number, so that no name
// has to be safe within a list.
type htmlPage struct {
	Headline, Date string
	// Minus and Plus name the two sides of each diff.
	Minus, Plus string
	Summary     []string
	Tiles       []htmlTile
	Matrix      htmlMatrix
	Groups      []htmlGroup
	Open        bool

	Clusters, Sources, States, Authors choices

	Style               template.CSS
	Script              template.JS
	StyleSum, ScriptSum string
}

type htmlTile struct {
	Count       int
	Label, Tone string
}

// An htmlGroup holds the entries that the same clusters share.
type htmlGroup struct {
	Heading, Facts string
	Names          []string
	Clusters       string
	Entries        []htmlEntry
}

type htmlEntry struct {
	Word, Tone, Title, Tags, Origin, Who string
	Fields                               []htmlField
	Remarks                              []string
	// IsLong keeps an entry closed that shows a whole object.
	IsLong bool
	// Clusters is set if the entry has others than its group.
	Clusters, Source, State, Authors string
}

type htmlField struct {
	Path, About string
	Lines       []htmlLine
}

type htmlLine struct{ Sign, Text string }

// choices numbers the values of a filter as they are met.
type choices map[string]int

func (c choices) number(names ...string) string {
	var numbers []string
	for _, name := range names {
		if _, known := c[name]; !known && name != "" {
			c[name] = len(c)
		}
		if name != "" {
			numbers = append(numbers, strconv.Itoa(c[name]))
		}
	}
	return strings.Join(numbers, " ")
}

// HTML writes a report as one page that needs no network.
func (t Text) HTML(w io.Writer, r *report.Report) error {
	t, r = t.arrange(r)
	p := &htmlPage{
		Headline: headline(r), Date: date(t.Now), Summary: t.summaryLines(r), Tiles: tilesOf(r),
		Clusters: choices{}, Sources: choices{}, States: choices{}, Authors: choices{},
	}
	p.Minus, p.Plus = t.direction(&report.Object{Repaired: r.Summary.Repaired > 0}).Names()
	p.Matrix = p.matrixOf(r)
	entries := 0
	for _, s := range grouped(r.Clusters) {
		p.Groups, entries = append(p.Groups, p.group(t, s)), entries+len(s.findings)
	}
	if notices := p.notices(r); notices != nil {
		p.Groups = append(p.Groups, htmlGroup{Heading: "Warnings and other errors", Entries: notices})
	}
	p.Open = entries <= maxOpen

	style, styleSum := inlined("html/page.css")
	script, scriptSum := inlined("html/page.js")
	p.Style, p.StyleSum, p.Script, p.ScriptSum = template.CSS(style), styleSum, template.JS(script), scriptSum
	page, err := htmlTemplate("page.html")
	if err != nil {
		return err
	}
	out := bufio.NewWriterSize(w, bufferSize)
	return cmp.Or(page.Execute(out, p), out.Flush())
}

func htmlTemplate(name string) (*template.Template, error) {
	return template.New(name).Funcs(template.FuncMap{"text": func(text string) string { return escape(text, "\t") }}).ParseFS(htmlFiles, "html/"+name)
}

// inlined returns a file, and the digest by which the page's policy allows it and nothing else.
func inlined(name string) (text, digest string) {
	content, _ := htmlFiles.ReadFile(name) // It is embedded.
	// A browser takes the digest after it has made line ends uniform.
	text = strings.ReplaceAll(string(content), "\r\n", "\n")
	sum := sha256.Sum256([]byte(text))
	return text, base64.StdEncoding.EncodeToString(sum[:])
}

// The tones are classes of html/page.css.
const (
	toneGood    = "good"
	toneDrifted = "drifted"
	toneBad     = "bad"
	toneQuiet   = "quiet"
)

func (s style) tone() string {
	return cmp.Or(map[style]string{green: toneGood, yellow: toneDrifted, boldRed: toneBad}[s], toneQuiet)
}

func tilesOf(r *report.Report) []htmlTile {
	s := r.Summary
	warnings := s.Warnings - notesIn(r)
	tiles := []htmlTile{
		{s.InSync - s.Repaired, "in sync", toneGood},
		{s.Repaired, "repaired", toneGood},
		{s.Drifted, "drifted", toneDrifted},
		{s.Accepted, "accepted", toneQuiet},
		{s.Errors, plural(s.Errors, "error"), toneBad},
		{s.Skipped, "skipped", toneQuiet},
		{warnings, plural(warnings, "warning"), toneQuiet},
	}
	return slices.DeleteFunc(tiles, func(tile htmlTile) bool { return tile.Count == 0 })
}

func (p *htmlPage) group(t Text, s *section) htmlGroup {
	titles := s.titles()
	group := htmlGroup{Heading: titles[0], Facts: factsOf(s.clusters[0].ClusterInfo), Clusters: p.Clusters.number(titles...)}
	if len(titles) > 1 {
		group.Heading, group.Facts, group.Names = "The same on "+Count(len(titles), "cluster"), list(titles, maxNames), titles
	}
	if len(titles) <= maxNames {
		group.Names = nil
	}
	for _, f := range s.findings {
		entry := htmlEntry{Word: t.word(f), Tone: f.style.tone(), Title: noteText(f.note), Source: p.Sources.number(f.source())}
		if f.object != nil {
			p.describe(&entry, t, f, titles)
		}
		entry.State = p.States.number(entry.Word)
		group.Entries = append(group.Entries, entry)
	}
	return group
}

func (p *htmlPage) describe(entry *htmlEntry, t Text, f finding, clusters []string) {
	o := f.object
	color, _ := verdict(o, t.plans(o))
	entry.Tone, entry.Title, entry.Tags, entry.Origin, entry.Remarks = color.tone(), o.String(), objectTags(o), f.origin(), remarks(o)
	managers := map[string]bool{}
	for _, change := range o.Changes {
		if change.Manager != "" {
			managers[change.Manager] = true
		}
	}
	names := slices.Sorted(maps.Keys(managers))
	entry.Who, entry.Authors = strings.Join(names, ", "), p.Authors.number(names...)

	diffs := t.fieldDiffs(o)
	if len(diffs) == 0 && o.Bodies != nil {
		whole := fieldDiff{field: "The whole object", lines: t.direction(o).Texts(o.Bodies.Live, o.Bodies.Desired, contextLines)}
		if len(clusters) > 1 {
			whole.about = "as on " + clusters[0]
		}
		diffs, entry.IsLong = append(diffs, whole), true
	}
	for _, d := range diffs {
		field := htmlField{Path: d.field, About: d.about}
		for _, l := range d.lines {
			field.Lines = append(field.Lines, htmlLine{string(l.Sign), l.Text})
		}
		entry.Fields = append(entry.Fields, field)
	}
}

func (p *htmlPage) notices(r *report.Report) []htmlEntry {
	var entries []htmlEntry
	for _, note := range r.Errors {
		entries = append(entries, htmlEntry{Word: "Error", Tone: toneBad, Title: note.Message, State: p.States.number("Error")})
	}
	for _, n := range noticesOf(r) {
		color, word := n.label()
		entries = append(entries, htmlEntry{
			Word: word, Tone: color.tone(), Title: n.text(list(n.places, maxNames)), Remarks: n.subjects,
			Clusters: p.Clusters.number(n.places...), Source: p.Sources.number(n.Reconciler), State: p.States.number(word), Authors: p.Authors.number(n.Manager),
		})
	}
	for _, text := range resolvedLines(r) {
		entries = append(entries, htmlEntry{Word: "Resolved", Tone: toneGood, Title: text, State: p.States.number("Resolved")})
	}
	return entries
}

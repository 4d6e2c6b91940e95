package printers

import (
	"bufio"
	"cmp"
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"html/template"
	"io"
	"strings"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

//go:embed html
var htmlFiles embed.FS

// maxOpen is how many entries a page may have and still start with their diffs open.
const maxOpen = 60

// An htmlPage is what html/page.html shows. The page is whole without its script, which only filters.
type htmlPage struct {
	htmlOverview
	Date   string
	Matrix htmlMatrix
	Groups []htmlGroup
	Open   bool

	Style               template.CSS
	Script              template.JS
	StyleSum, ScriptSum string
}

// HTML writes a report as one page that needs no network.
func (t Text) HTML(w io.Writer, r *report.Report) error {
	t, r = t.arrange(r)
	groups := t.htmlGroups(r)
	var entries []*htmlEntry
	for _, group := range groups {
		entries = append(entries, group.Entries...)
	}
	nameUniquely(entries)
	p := &htmlPage{
		htmlOverview: t.overview(r, entries), Date: date(t.Now), Matrix: t.matrixOf(r, entries), Groups: groups, Open: len(entries) <= maxOpen,
	}
	style, styleSum := inlined("page.css")
	script, scriptSum := inlined("match.js", "table.js", "page.js")
	p.Style, p.StyleSum, p.Script, p.ScriptSum = template.CSS(style), styleSum, template.JS(script), scriptSum
	return writePage(w, "page.html", p)
}

func writePage(w io.Writer, name string, content any) error {
	functions := template.FuncMap{"text": func(text string) string { return escape(text, "\t") }, "count": Count, "plural": plural}
	page, err := template.New(name).Funcs(functions).ParseFS(htmlFiles, "html/"+name, "html/lines.html")
	if err != nil {
		return err
	}
	out := bufio.NewWriterSize(w, bufferSize)
	return cmp.Or(page.Execute(out, content), out.Flush())
}

// inlined joins files, and returns the digest by which the page's policy allows them and nothing else.
func inlined(names ...string) (text, digest string) {
	var joined strings.Builder
	for _, name := range names {
		content, _ := htmlFiles.ReadFile("html/" + name) // It is embedded.
		joined.Write(content)
	}
	// A browser takes the digest after it has made line ends uniform.
	text = strings.ReplaceAll(joined.String(), "\r\n", "\n")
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

package printers

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/joshdk/go-junit"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	markdownhtml "github.com/yuin/goldmark/renderer/html"
	"golang.org/x/net/html"
	"pgregory.net/rapid"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/property"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

var document = Text{Now: now, Contexts: []string{"master"}}

func written(t testing.TB, format func(io.Writer, *report.Report) error, r *report.Report) string {
	t.Helper()
	return printed(t, func(w io.Writer) error { return format(w, r) })
}

func parseHTML(t testing.TB, page string) *html.Node {
	t.Helper()
	root, err := html.Parse(strings.NewReader(page))
	must(t, err)
	return root
}

// parseMarkdown renders GitHub's dialect, and lets through whatever HTML it holds.
func parseMarkdown(t testing.TB, text string) *html.Node {
	t.Helper()
	var page bytes.Buffer
	must(t, goldmark.New(goldmark.WithExtensions(extension.GFM), goldmark.WithRendererOptions(markdownhtml.WithUnsafe())).Convert([]byte(text), &page))
	return parseHTML(t, page.String())
}

func textOf(node *html.Node) string {
	var text strings.Builder
	for inner := range node.Descendants() {
		if inner.Type == html.TextNode {
			text.WriteString(inner.Data)
		}
	}
	return text.String()
}

// texts returns the text of each element with a tag.
func texts(root *html.Node, tag string) (found []string) {
	for node := range root.Descendants() {
		if node.Type == html.ElementNode && node.Data == tag {
			found = append(found, textOf(node))
		}
	}
	return found
}

// outline lists the elements and the names of their attributes.
func outline(root *html.Node) (elements []string) {
	for node := range root.Descendants() {
		if node.Type == html.ElementNode {
			elements = append(elements, node.Data)
			for _, attribute := range node.Attr {
				elements = append(elements, "@"+attribute.Key)
			}
		}
	}
	return elements
}

// largeFleet has drift that all clusters share, drift of their own, and releases of their own.
func largeFleet(size int) *report.Report {
	clusters := make([]report.Cluster, size)
	for i := range clusters {
		name := fmt.Sprintf("c%04d", i)
		own := object("ConfigMap", "web", "settings", report.ObjectModified, report.ActionUpdate,
			report.Change{Path: ".data.owner", Live: "team of " + name, Desired: "platform", Manager: "kubectl-edit", Time: now})
		own.Reconciler, own.Source = "helm", &report.Source{Name: fmt.Sprint("web/release-", i%50)}
		clusters[i] = cluster(name, scaledDown(0), own)
		clusters[i].Warnings = []report.Warning{{ID: "Expiring", Message: "the certificate of " + name + " expires soon"}}
		for j := range 98 {
			clusters[i].Objects = append(clusters[i].Objects, object("ConfigMap", "kube-system", fmt.Sprint(j), report.ObjectInSync, ""))
		}
	}
	return reportOf(clusters...)
}

func TestJUnitHasACaseForEachObject(t *testing.T) {
	r := sampleReport()
	r.Clusters[0].Objects[1].Source = &report.Source{File: "dns.yaml", Line: 7}
	suites, err := junit.Ingest([]byte(written(t, document.JUnit, r)))
	must(t, err)
	var got []string
	for _, suite := range suites {
		got = append(got, fmt.Sprintf("%s: %d passed, %d failed, %d errors, %d skipped", suite.Name, suite.Totals.Passed, suite.Totals.Failed, suite.Totals.Error, suite.Totals.Skipped))
		if stated, counted := suite.Properties["tests"]+" "+suite.Properties["failures"], fmt.Sprint(suite.Totals.Tests, suite.Totals.Failed); stated != counted {
			t.Errorf("%s states the tests and failures %s, and has %s", suite.Name, stated, counted)
		}
	}
	want := []string{
		"the fleet: 0 passed, 0 failed, 1 errors, 0 skipped",
		"alpha (production): 1 passed, 4 failed, 0 errors, 0 skipped",
		"beta: 1 passed, 4 failed, 1 errors, 0 skipped",
		"delta: 0 passed, 0 failed, 1 errors, 0 skipped",
		"gamma: 0 passed, 0 failed, 0 errors, 1 skipped",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("(-want +got):\n%s", diff)
	}
	if dns := suites[1].Tests[1]; dns.Properties["file"] != "dns.yaml" || dns.Properties["line"] != "7" || !strings.Contains(dns.Error.Error(), "forward . 192.0.2.1") {
		t.Errorf("want the file, the line and the diff in %+v", dns)
	}
}

func TestMarkdownFitsAndSaysWhatItLeftOut(t *testing.T) {
	const size = 1000
	r := largeFleet(size)
	r.Clusters[size-1].Warnings[0].Level = report.LevelError
	huge := strings.Repeat(strings.Repeat("界", 500)+"\n", 500)
	r.Clusters[0].Objects[1].Changes = slices.Repeat([]report.Change{{Path: huge, Live: huge, Manager: huge}}, 50)
	text := written(t, document.Markdown, r)
	if len(text) > 65_536 {
		t.Errorf("it has %d bytes", len(text))
	}
	root := parseMarkdown(t, text)
	// The first diff stands for every cluster, and each other for one.
	omitted := fmt.Sprintf("%d more findings and %d more warnings.", size-(len(texts(root, "pre"))-1), size-len(texts(root, "li")))
	for _, want := range []string{omitted, "The table leaves out 980 more", "The same on 1000 clusters", "Critical on c0999", "team of c0001"} {
		if !strings.Contains(textOf(root), want) {
			t.Errorf("want %q in what ends with:\n%s", want, text[len(text)-300:])
		}
	}
	if small := written(t, document.Markdown, sampleReport()); strings.Contains(small, "Left out") {
		t.Error(small)
	}
}

func TestPageShowsTheFleetAndSharedDriftOnce(t *testing.T) {
	root := parseHTML(t, written(t, document.HTML, sampleReport()))
	for tag, want := range map[string][]string{
		"h1": {"2 of 4 clusters drifted"},
		"th": {"Cluster", "State", "Findings", "kkp-resources", "beta", "delta", "alpha (production)", "gamma"},
		"td": {"Drifted", "7", "✗ 1 error, 4 drifted", "Drifted", "1", "✗ 1 error", "Drifted", "5", "● 4 drifted", "Drifted", "1", ""},
	} {
		if diff := cmp.Diff(want, texts(root, tag)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", tag, diff)
		}
	}
	if text := textOf(root); strings.Count(text, ".spec.replicas") != 1 || !strings.Contains(text, "The same on 2 clusters alpha (production), beta") {
		t.Errorf("want the shared drift once, with its clusters, in:\n%s", text)
	}
	for node := range root.Descendants() {
		for _, attribute := range node.Attr {
			if leavesPage := attribute.Key == "href" && !strings.HasPrefix(attribute.Val, "#"); leavesPage || attribute.Key == "src" {
				t.Errorf("the page refers to %s, so it is not all in one file", attribute.Val)
			}
		}
	}
}

// reportWith has a text in every place that a cluster or a manifest can fill.
func reportWith(s string) *report.Report {
	o := object(s, s, s, report.ObjectModified, report.ActionUpdate, report.Change{Path: s, Live: s + "\nlive\n", Desired: "x\ny\n", Manager: s}, report.Change{Path: s, Note: s})
	o.Reconciler, o.Message, o.Source = s, s, &report.Source{Name: s, File: s}
	c, twin := cluster(s, o), cluster("twin", o)
	c.Labels, c.DisplayName = map[string]string{s: s}, s
	c.Seed, c.Errors, c.Warnings = s, []report.Note{{Message: s}}, []report.Warning{{ID: s, Message: s, Level: report.LevelError, Object: o.ObjectID, Manager: s}}
	return report.New([]report.Cluster{c, twin}, []report.Note{{Message: s}}, c.Warnings)
}

func TestNamesAndValuesStayTextInDocuments(t *testing.T) {
	pieces := rapid.SampledFrom([]string{
		"`", "```", "~~~", "|", `\`, " ", "*", "#", "@team", "a@b.example", "https://example.com", "[a](b)", "![a](b)", "$x$", "&amp;", "{{.}}",
		"<script>", "</script>", "</style>", "</pre>", "</details>", "<img src=x onerror=y>", "<!--", "]]>", `"`, "'", `" onfocus="x`, "é界",
	})
	plain := reportWith("plain")
	property.Check(t, func(rt *rapid.T) {
		s := strings.Join(rapid.SliceOfN(pieces, 1, 6).Draw(rt, "pieces"), "")
		if strings.TrimSpace(s) != s {
			s = "a" + s + "z"
		}
		r := reportWith(s)
		for name, parse := range map[string]func(*report.Report) *html.Node{
			"markdown": func(r *report.Report) *html.Node { return parseMarkdown(t, written(t, document.Markdown, r)) },
			"html":     func(r *report.Report) *html.Node { return parseHTML(t, written(t, document.HTML, r)) },
		} {
			got := parse(r)
			if diff := cmp.Diff(outline(parse(plain)), outline(got)); diff != "" {
				rt.Fatalf("%s: the text changes the document's structure:\n%s", name, diff)
			}
			if text := textOf(got); !strings.Contains(text, s+" "+s+"/"+s) || !strings.Contains(text, "+ "+s) {
				rt.Fatalf("%s: the name or the value is changed in:\n%s", name, text)
			}
		}
		suites, err := junit.Ingest([]byte(written(t, document.JUnit, r)))
		if err != nil || len(suites) != 3 || suites[1].Name != s || suites[1].Tests[1].Name != s+" "+s+"/"+s {
			rt.Fatalf("junit: got %+v, %v", suites, err)
		}
	})
}

func TestOnlyASkipThatLeavesObjectsUncheckedCountsAsNotFullyChecked(t *testing.T) {
	cluster := func(name string, state report.ClusterState, reason report.Reason) report.Cluster {
		c := report.Cluster{ClusterInfo: report.ClusterInfo{Name: name}, State: state, Skipped: []report.Note{{Reconciler: "helm", Reason: reason, Message: string(reason)}}}
		if state == report.ClusterInSync {
			c.Objects = []report.Object{{Reconciler: "helm", ObjectID: report.ObjectID{Kind: "ConfigMap", Name: "app"}, State: report.ObjectInSync}}
		}
		return c
	}
	harmless, empty := cluster("a", report.ClusterInSync, report.ReasonNothingToCheck), cluster("b", report.ClusterSkipped, report.ReasonNothingToCheck)
	for headline, clusters := range map[string][]report.Cluster{
		"No drift":                          {harmless, empty},
		"1 of 3 clusters not fully checked": {harmless, empty, cluster("c", report.ClusterInSync, report.ReasonSkipped)},
	} {
		r := &report.Report{Clusters: clusters, Summary: report.Summary{Objects: len(clusters) - 1, Skipped: len(clusters)}}
		page := written(t, document.HTML, r)
		if !strings.Contains(page, ">"+headline+"</h1>") || strings.Count(page, " data-in-sync") != 1 {
			t.Errorf("want the headline %q and one cluster in sync:\n%s", headline, textOf(parseHTML(t, page)))
		}
	}
}

func TestObjectsThatWereOnlyAuditedWereChecked(t *testing.T) {
	r := &report.Report{Clusters: []report.Cluster{{State: report.ClusterInSync, Coverage: &report.Coverage{Audited: 5}}}}
	if got := headline(r); got != "No drift" {
		t.Errorf("the headline is %q", got)
	}
}

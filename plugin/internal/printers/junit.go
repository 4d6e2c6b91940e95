package printers

import (
	"cmp"
	"encoding/xml"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

type junitCounts struct {
	Tests    int `xml:"tests,attr"`
	Failures int `xml:"failures,attr"`
	Errors   int `xml:"errors,attr"`
}

type junitReport struct {
	XMLName xml.Name `xml:"testsuites"`
	Name    string   `xml:"name,attr"`
	junitCounts
	Suites []junitSuite `xml:"testsuite"`
}

type junitSuite struct {
	Name string `xml:"name,attr"`
	junitCounts
	Skipped   int         `xml:"skipped,attr"`
	Timestamp string      `xml:"timestamp,attr"`
	Cases     []junitCase `xml:"testcase"`
	Warnings  string      `xml:"system-err,omitempty"`
}

type junitCase struct {
	Class   string        `xml:"classname,attr"`
	Name    string        `xml:"name,attr"`
	File    string        `xml:"file,attr,omitempty"`
	Line    int           `xml:"line,attr,omitempty"`
	Failure *junitOutcome `xml:"failure"`
	Error   *junitOutcome `xml:"error"`
	Skipped *junitOutcome `xml:"skipped"`
	Output  string        `xml:"system-out,omitempty"`
}

type junitOutcome struct {
	Message string `xml:"message,attr"`
	Type    string `xml:"type,attr,omitempty"`
	Text    string `xml:",chardata"`
}

// JUnit writes a test suite for each cluster, with a test case for each object.
// What has drifted fails, as does a warning that fails the run, and what could not be checked or repaired is an error.
func (t Text) JUnit(w io.Writer, r *report.Report) error {
	t, r = t.arrange(r)
	t.Color, t.Wide = false, true
	alike := map[string]string{}
	for _, s := range grouped(r.Clusters) {
		if len(s.clusters) > 1 {
			where := "The same on " + Count(len(s.clusters), "cluster") + ": " + Escape(list(s.titles(), maxNames)) + "\n"
			for _, f := range s.findings {
				alike[f.key()] = where
			}
		}
	}

	document := junitReport{Name: "kubectl usercluster"}
	add := func(title string, cluster *report.Cluster) {
		suite := t.junitSuite(title, cluster, alike)
		document.Suites = append(document.Suites, suite)
		document.Tests += suite.Tests
		document.Failures += suite.Failures
		document.Errors += suite.Errors
	}
	if len(r.Errors)+len(r.Warnings) > 0 {
		add("the fleet", &report.Cluster{Errors: r.Errors, Warnings: r.Warnings})
	}
	for i := range r.Clusters {
		add(titleOf(r.Clusters[i].ClusterInfo), &r.Clusters[i])
	}

	if _, err := io.WriteString(w, xml.Header); err != nil {
		return err
	}
	encoder := xml.NewEncoder(w)
	encoder.Indent("", "  ")
	if err := encoder.Encode(document); err != nil {
		return err
	}
	_, err := io.WriteString(w, "\n")
	return err
}

func (t Text) junitSuite(title string, cluster *report.Cluster, alike map[string]string) junitSuite {
	suite := junitSuite{Name: Escape(title), Timestamp: t.Now.UTC().Format("2006-01-02T15:04:05")}
	taken := map[[2]string]int{}
	add := func(c junitCase, source string) {
		c.Class = Escape(strings.TrimSuffix(title+": "+source, ": "))
		// GitLab shows only one of the cases that share a class and a name.
		id := [2]string{c.Class, c.Name}
		if taken[id]++; taken[id] > 1 {
			c.Name += fmt.Sprintf(" #%d", taken[id])
		}
		suite.Cases = append(suite.Cases, c)
		switch suite.Tests++; {
		case c.Failure != nil:
			suite.Failures++
		case c.Error != nil:
			suite.Errors++
		case c.Skipped != nil:
			suite.Skipped++
		}
	}
	for _, f := range findingsOf(cluster, true) {
		add(t.junitCase(f, alike), f.source())
	}
	var warnings strings.Builder
	for _, warning := range cluster.Warnings {
		n := notice{Warning: warning}
		_, word := n.label()
		if slices.Contains(t.FailingLevels, cmp.Or(warning.Level, report.LevelWarning)) {
			name := warning.ID
			if warning.Object != (report.ObjectID{}) {
				name += " " + warning.Object.String()
			}
			add(junitCase{Name: Escape(name), Failure: &junitOutcome{Escape(warning.Message), word, EscapeText(n.text(""))}}, warning.Reconciler)
		}
		warnings.WriteString(word + ": " + Escape(n.text("")) + "\n")
	}
	suite.Warnings = warnings.String()
	return suite
}

func (t Text) junitCase(f finding, alike map[string]string) junitCase {
	o := f.object
	if o == nil {
		c, outcome := junitCase{Name: "check"}, &junitOutcome{Message: Escape(f.note.Message), Text: EscapeText(f.note.Message)}
		switch {
		case !f.isSkip():
			c.Error = outcome
		case t.FailsOnSkips:
			c.Failure = outcome
		default:
			c.Skipped = outcome
		}
		return c
	}
	c := junitCase{Name: Escape(o.String() + serverTag(o.Server))}
	if o.Source != nil {
		c.File, c.Line = Escape(o.Source.File), o.Source.Line
	}
	if !isNoteworthy(o) {
		return c
	}
	text := t.sprint(func(p *page) { p.object(o, f.origin()) }) + alike[f.key()]
	switch {
	case o.State == report.ObjectError:
		c.Error = &junitOutcome{Escape(o.Message), string(o.State), text}
	case o.State == report.ObjectAccepted:
		c.Skipped = &junitOutcome{Escape(strings.Join(acceptedLines(o), "; ")), "", text}
	case o.State.Drifted():
		c.Failure = &junitOutcome{Escape(Events{}.object(o)), string(o.State), text}
	default:
		c.Output = text
	}
	return c
}

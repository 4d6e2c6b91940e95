package printers

import (
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/property"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

func printed(t testing.TB, write func(io.Writer) error) string {
	t.Helper()
	var out strings.Builder
	must(t, write(&out))
	return out.String()
}

func text(printer Text, r *report.Report) func(io.Writer) error {
	printer.Now, printer.Contexts = now, []string{"master"}
	return func(w io.Writer) error { return printer.Print(w, r) }
}

func sampleEvents() report.Update {
	drifted, repaired := scaledDown(0), scaledDown(0)
	repaired.State, repaired.Repaired = report.ObjectInSync, true
	contested := drifted
	contested.ContestedBy = "k9s"
	return report.Update{Cluster: &sampleReport().Clusters[0], Events: []report.Event{
		{Time: now, Type: report.EventChecked, Cluster: "alpha", Message: "106 objects"},
		{Time: now, Type: report.EventDrifted, Cluster: "alpha", Object: &drifted},
		{Time: now, Type: report.EventRepaired, Cluster: "alpha", Object: &repaired},
		{Time: now, Type: report.EventContested, Cluster: "alpha", Object: &contested},
		{Time: now, Type: report.EventWarning, Cluster: "alpha", Warning: &report.Warning{ID: "ControllerDown", Message: "no ready pod"}},
		{Time: now, Type: report.EventError, Message: "seed asia:\nno answer"},
	}}
}

func TestGolden(t *testing.T) {
	r := sampleReport()
	repaired := scaledDown(time.Hour)
	repaired.State, repaired.Repaired = report.ObjectInSync, true
	context := cluster("dev", object("Namespace", "", "web", report.ObjectInSync, ""))
	context.System = report.SystemContext
	for name, write := range map[string]func(io.Writer) error{
		"default":       text(Text{}, r),
		"wide":          text(Text{Wide: true}, r),
		"dry-run":       text(Text{Plan: true, DryRun: "server dry run"}, r),
		"color":         text(Text{Color: true}, reportOf(r.Clusters[0])),
		"repaired":      text(Text{}, reportOf(cluster("alpha", repaired))),
		"in-sync":       text(Text{}, reportOf(context)),
		"markdown":      func(w io.Writer) error { return document.Markdown(w, r) },
		"junit":         func(w io.Writer) error { return document.JUnit(w, r) },
		"names":         func(w io.Writer) error { return ReportNames(w, r) },
		"problems":      func(w io.Writer) error { return Problems(w, r) },
		"unified":       func(w io.Writer) error { return Unified(w, r, false) },
		"clusters":      func(w io.Writer) error { return ClusterTable(w, infos(r), false, true) },
		"clusters-wide": func(w io.Writer) error { return ClusterTable(w, infos(r), true, false) },
		"events":        func(w io.Writer) error { return Events{}.Print(w, sampleEvents()) },
		"events-wide":   func(w io.Writer) error { return Events{Wide: true}.Print(w, sampleEvents()) },
		"events-json":   func(w io.Writer) error { return Events{JSON: true}.Print(w, sampleEvents()) },
	} {
		t.Run(name, func(t *testing.T) { golden(t, name, printed(t, write)) })
	}
}

func TestAPlanListsAnObjectThatOnlyHasFieldsToHandBack(t *testing.T) {
	owing := object("ConfigMap", "web", "settings", report.ObjectInSync, report.ActionUpdate)
	got := printed(t, text(Text{Plan: true}, reportOf(cluster("alpha", owing))))
	if !strings.Contains(got, "Update    ConfigMap web/settings") {
		t.Errorf("got:\n%s", got)
	}
}

func TestChangesShowTheirDifference(t *testing.T) {
	long := strings.Repeat("x", 200)
	for name, test := range map[string]struct {
		live, desired any
		want          []string
	}{
		"number and string": {"80", 80, []string{`~ .f: live "80", desired 80`}},
		"empty string":      {"", "a", []string{`~ .f: live "", desired a`}},
		"false":             {false, nil, []string{"+ .f: live false, not desired"}},
		"small list":        {[]any{"a<b"}, []any{}, []string{`~ .f: live ["a<b"], desired []`}},
		"newline in a line": {"a\n", "a", []string{`~ .f: live "a\n", desired a`}},
		"final newline":     {"a\nb\n", "a\nb", []string{"~ .f: live [+], desired [-]", "a", "- b (no newline at the end)", "+ b"}},
		"trailing space":    {"a \nb", "a\nb", []string{"~ .f: live [+], desired [-]", "- a", `+ "a "`, "b"}},
		"distant lines": {"a\n1\n2\n3\n4\n5\n6\nb\n", "A\n1\n2\n3\n4\n5\n6\nB\n",
			[]string{"~ .f: live [+], desired [-]", "- A", "+ a", "1", "2", "…", "5", "6", "- B", "+ b"}},
		"deep in a long line": {long + "A" + long, long + "B" + long, []string{"~ .f: live [+], desired [-]",
			"- " + long[:30] + "…" + long[:10] + "B" + long[:39] + "…" + long[:30],
			"+ " + long[:30] + "…" + long[:10] + "A" + long[:39] + "…" + long[:30]}},
	} {
		t.Run(name, func(t *testing.T) {
			o := object("ConfigMap", "n", "c", report.ObjectModified, report.ActionUpdate, report.Change{Path: ".f", Live: test.live, Desired: test.desired})
			var got []string
			for l := range strings.Lines(printed(t, text(Text{}, reportOf(cluster("a", o))))) {
				if strings.HasPrefix(l, detailIndent) {
					got = append(got, strings.TrimSpace(l))
				}
			}
			if diff := cmp.Diff(test.want, got); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}

func TestOurOwnWriteIsNotBlamed(t *testing.T) {
	outdated := report.Change{Path: ".f", Live: 1, Desired: 2, Manager: "kubectl-usercluster-manifests"}
	got := printed(t, text(Text{}, reportOf(cluster("a", object("ConfigMap", "n", "c", report.ObjectModified, report.ActionUpdate, outdated)))))
	if !strings.Contains(got, "live 1 (untouched since the last reconcile), desired 2") {
		t.Errorf("got:\n%s", got)
	}
}

func TestSharedDriftIsShownOnce(t *testing.T) {
	var clusters []report.Cluster
	for i := range 37 {
		clusters = append(clusters, cluster(fmt.Sprintf("c%02d", i), scaledDown(time.Duration(i)*time.Hour)))
	}
	other := scaledDown(0)
	other.Changes[0].Live = "0"
	r := reportOf(append(clusters, cluster("other", other))...)

	got := printed(t, text(Text{}, r))
	if strings.Count(got, ".spec.replicas") != 2 || !strings.Contains(got, "The same on 37 clusters: c00, ") || !strings.Contains(got, "c07 and 29 more") {
		t.Errorf("want the shared drift once, and the other apart:\n%s", got)
	}
	if plan := printed(t, text(Text{Plan: true}, r)); !strings.Contains(plan, "c35, c36") {
		t.Errorf("a plan must name every cluster:\n%s", plan)
	}
}

func TestTextFromAClusterStaysText(t *testing.T) {
	const controls, bidi = "\x00\a\b\r\x1b\x7f\u0085\u009b\u009d", "\u202e\u2066\u2028"
	property.Check(t, func(rt *rapid.T) {
		s := rapid.StringOfN(rapid.RuneFrom([]rune(controls+bidi+"\n\ta[ ")), 1, 60, -1).Draw(rt, "text")
		change := report.Change{Path: s, Live: s, Desired: map[string]any{"key": s}, Manager: s}
		o := object(s, s, s, report.ObjectModified, report.ActionUpdate, change, report.Change{Path: s, Note: s})
		o.Reconciler, o.Message, o.Effect, o.ContestedBy, o.Foreign, o.Bodies = s, s, s, s, o.Changes, &report.Bodies{Live: s}
		c := cluster(s, o)
		c.DisplayName, c.Seed, c.Version, c.PhaseReason, c.Labels = s, s, s, s, map[string]string{"key": s}
		c.Errors, c.Warnings = []report.Note{{Message: s}}, []report.Warning{{ID: s, Message: s}}
		r := report.New([]report.Cluster{c}, []report.Note{{Message: s}}, c.Warnings)
		events := report.Update{Cluster: &c, Events: []report.Event{{Cluster: s, Object: &o, Warning: &c.Warnings[0], Message: s}}}

		for name, write := range map[string]func(io.Writer) error{
			"default":     text(Text{}, r),
			"wide":        text(Text{Wide: true}, r),
			"json":        func(w io.Writer) error { return ReportJSON(w, r) },
			"yaml":        func(w io.Writer) error { return ReportYAML(w, r) },
			"junit":       func(w io.Writer) error { return document.JUnit(w, r) },
			"markdown":    func(w io.Writer) error { return document.Markdown(w, r) },
			"html":        func(w io.Writer) error { return document.HTML(w, r) },
			"name":        func(w io.Writer) error { return ReportNames(w, r) },
			"diff":        func(w io.Writer) error { return Unified(w, r, false) },
			"problems":    func(w io.Writer) error { return Problems(w, r) },
			"clusters":    func(w io.Writer) error { return ClusterTable(w, infos(r), true, true) },
			"events":      func(w io.Writer) error { return Events{Wide: true}.Print(w, events) },
			"json events": func(w io.Writer) error { return Events{JSON: true}.Print(w, events) },
		} {
			var out strings.Builder
			if err := write(&out); err != nil || strings.ContainsAny(out.String(), controls+bidi) {
				rt.Fatalf("%s printed %q, %v", name, out.String(), err)
			}
			if strings.HasSuffix(name, "events") && strings.Count(out.String(), "\n") != 1 {
				rt.Fatalf("%s: one event gave %q", name, out.String())
			}
		}
	})
}

func TestEscape(t *testing.T) {
	for text, want := range map[string]string{
		"plain é → 日本": "plain é → 日本",
		"\x1b[2J":      `\x1b[2J`,
		"a\r\nb\tc":    `a\r\nb\tc`,
		"\u009b\u202e": `\u009b\u202e`,
		"\x9b":         "\ufffd",
	} {
		if got := Escape(text); got != want {
			t.Errorf("Escape(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestRowsSayWhereTheirManifestIs(t *testing.T) {
	from := func(name, reconciler string, source report.Source) report.Cluster {
		o := scaledDown(0)
		o.Reconciler, o.Source = reconciler, &source
		return cluster(name, o)
	}
	got := printed(t, text(Text{}, reportOf(
		from("a", "manifests", report.Source{File: "overlays/a/dns.yaml", Line: 12}),
		from("b", "manifests", report.Source{File: "overlays/b/dns.yaml", Line: 3}),
		from("c", "manifests", report.Source{File: "overlays/b/dns.yaml", Line: 3}),
		from("d", "helm", report.Source{Name: "kube-system/dns", Chart: "coredns-1.2.0", Revision: 4}),
	)))
	for _, want := range []string{
		"The same on 3 clusters: a, b, c\n  Modified  Deployment kube-system/coredns  from overlays/a/dns.yaml:12 and 1 other\n",
		"coredns  from helm kube-system/dns, chart coredns-1.2.0, revision 4\n",
		"Drift that clusters share\n  Deployment kube-system/coredns is modified on 3 clusters: a, b, c\n\n",
	} {
		if !strings.Contains(got, want) {
			t.Errorf("want %q in:\n%s", want, got)
		}
	}
}

func TestPathShowsWhereItEntersJSON(t *testing.T) {
	o := scaledDown(0)
	o.Changes[0].Path, o.Changes[0].Within = ".args[10].args[23]", ".args[10]"
	if got := printed(t, text(Text{}, reportOf(cluster("a", o)))); !strings.Contains(got, "~ .args[10], in its JSON .args[23]: live 0") {
		t.Error(got)
	}
}

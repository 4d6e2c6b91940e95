//go:build browser && unix

package printers

import (
	"io"
	"strings"
	"testing"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

const (
	shownTitles = `[...document.querySelectorAll(".entry")].filter(e => e.checkVisibility()).map(e => e.querySelector(".title").firstChild.data).join("; ")`
	matched     = `document.getElementById("matched").textContent`
	focusedText = `document.activeElement.textContent`
)

var phone, laptop = screen{390, 750}, screen{1280, 720}

// allOf is an expression for the texts of the visible elements that a selector matches.
func allOf(selector string) string {
	return "[...document.querySelectorAll(`" + selector + "`)].filter(e => e.checkVisibility()).map(e => e.textContent).join('; ')"
}

func (b *browser) want(expression, want string) {
	b.t.Helper()
	if got := b.value(expression); got != want {
		b.t.Errorf("%s\n got: %s\nwant: %s", expression, got, want)
	}
}

// wantQuiet expects that the page has loaded nothing but itself, and broken no rule of its policy.
func (b *browser) wantQuiet() {
	b.t.Helper()
	if requests := b.events["Network.requestWillBeSent"]; len(requests) != 1 {
		b.t.Errorf("want one request, got %s", requests)
	}
	for _, method := range []string{"Log.entryAdded", "Runtime.exceptionThrown", "Page.javascriptDialogOpening"} {
		if events := b.events[method]; events != nil {
			b.t.Errorf("the browser reports %s", events)
		}
	}
}

// logWork gives the processor time that the page has taken so far, which go test -v shows.
func (b *browser) logWork(step string) {
	var answer struct {
		Metrics []struct {
			Name  string
			Value float64
		}
	}
	b.call("Performance.getMetrics", nil, &answer)
	for _, metric := range answer.Metrics {
		if metric.Name == "TaskDuration" {
			b.t.Logf("%.2f s after %s", metric.Value, step)
		}
	}
}

// wantOnScreen expects all of an element within the window, and not under the filters.
func (b *browser) wantOnScreen(selector string) {
	b.t.Helper()
	b.want(`(e => {
		const box = e.getBoundingClientRect(), top = document.elementFromPoint(box.x + box.width / 2, box.y + 2);
		return box.top >= 0 && box.bottom <= innerHeight && box.right <= innerWidth && e.contains(top) || JSON.stringify(box);
	})(`+first(selector)+`)`, "true")
}

// wantNothingCut expects that neither the page nor a table in it scrolls sideways.
func (b *browser) wantNothingCut() {
	b.t.Helper()
	b.want(`[...document.querySelectorAll("html, .sheet")].filter(e => e.scrollWidth > e.clientWidth).length`, "0")
}

type browserTest func(b *browser)

// inBrowser runs each test on a page of its own, as a phone and as a laptop show it.
func inBrowser(t *testing.T, page string, tests map[string]browserTest) {
	b := newBrowser(t)
	for device, size := range map[string]screen{"phone": phone, "laptop": laptop} {
		for name, test := range tests {
			t.Run(device+"/"+name, func(t *testing.T) {
				b.t, b.screen = t, size
				b.resize(size)
				b.open(page, "")
				test(b)
				b.wantQuiet()
			})
		}
	}
}

func TestBrowserKeys(t *testing.T) {
	inBrowser(t, written(t, document.HTML, sampleReport()), map[string]browserTest{
		"the table": func(b *browser) {
			b.want(matched, "16 findings in 4 clusters")
			b.value(first("tbody button") + ".focus()")
			b.press("ArrowDown", "ArrowDown", "ArrowRight")
			b.want(focusedText, "● 4 drifted")
			b.press("Enter")
			b.want(shownTitles, "Deployment kube-system/coredns; ConfigMap kube-system/coredns; Secret cluster-alpha/usersshkeys; ServiceAccount kube-system/coredns")
			b.press("Escape")
			b.want(matched, "16 findings in 4 clusters")
		},
		"state and who": func(b *browser) {
			b.unfold()
			b.value(first("[name=state]") + ".focus()")
			b.press("U")
			b.want(shownTitles, "Service kube-system/old")
			b.press("Escape", "Tab", "k", "9")
			b.want(shownTitles, "Deployment kube-system/coredns")
		},
		"search, move and fold": func(b *browser) {
			b.press(strings.Split("/ 1 9 2 . 0", " ")...)
			b.want(shownTitles, "ConfigMap kube-system/coredns")
			b.press("Enter", "Escape", "j", "j", "k")
			b.want(`document.activeElement.querySelector(".title").firstChild.data`, "Secret cluster-alpha/usersshkeys")
			b.want("document.activeElement.parentElement.open", "true")
			b.press("Enter")
			b.want("document.activeElement.parentElement.open", "false")
		},
	})
}

func TestBrowserKeepsMarkupAsText(t *testing.T) {
	const markup = `</script><img src=x onerror=alert(1)>"><script>alert(2)</script> a=b, 100% #&+`
	inBrowser(t, written(t, document.HTML, reportWith(markup)), map[string]browserTest{"in names and links": func(b *browser) {
		b.click(".alerts li a")
		b.want(first(".linked b")+".textContent", "Critical")
		b.click("tbody button")
		b.want(allOf("tbody th"), markup)
		b.want(`document.querySelectorAll("img, script").length`, "1")
	}})
}

func TestBrowserWithoutFindings(t *testing.T) {
	inBrowser(t, written(t, document.HTML, reportOf()), map[string]browserTest{"says so": func(b *browser) {
		b.want("document.title", "Nothing was checked · Drift report")
		b.want(first("#none")+".innerText.trim()", "There are none.")
	}})
}

func TestBrowserListsChanges(t *testing.T) {
	changed := object("Deployment", "shop", "web", report.ObjectModified, "", report.Change{Path: ".spec.replicas", Before: 2, Live: 5, Manager: "k9s"})
	r := reportOf(cluster("prod", changed), cluster("staging", object("ConfigMap", "shop", "flags", report.ObjectDeleted, "")))
	r.Since = &report.Since{Snapshot: "monday.json.gz", Time: now}
	inBrowser(t, written(t, document.HTML, r), map[string]browserTest{"from before to after": func(b *browser) {
		b.want(allOf(".tiles a"), "2 clusters changed 2 findings")
		b.want(allOf("del, ins"), "- 2; + 5; - before; + after")
		b.want(`/drifted|in sync|desired/i.test(document.body.innerText)`, "false")
		b.photograph("since")
	}})
}

func TestBrowserShowsAComparison(t *testing.T) {
	field := report.ComparedField{Path: ".spec.template.spec.containers[name=storefront].image"}
	c := &report.Comparison{Summary: report.ComparisonSummary{Objects: 1, Different: 1}}
	for _, name := range []string{"dev", "test", "staging", "prod-eu", "prod-us"} {
		c.Clusters, c.Groups = append(c.Clusters, report.ComparedCluster{Name: name}), append(c.Groups, []string{name})
		field.Values = append(field.Values, report.ComparedValue{Clusters: []string{name}, Value: "registry.example.com/shop/storefront:" + name, Manager: "helm"})
	}
	field.Values[0].Value = "two\nlines\n"
	c.Objects = []report.ComparedObject{{ObjectID: object("Deployment", "shop", "web", "", "").ObjectID, State: report.ObjectDifferent, Fields: []report.ComparedField{field}}}
	page := printed(t, func(w io.Writer) error { return document.ComparisonHTML(w, c) })
	inBrowser(t, page, map[string]browserTest{"on screen and paper": func(b *browser) {
		b.want(allOf("ins"), "+ two; + lines")
		b.wantOnScreen("tbody:last-child tr:last-child td:last-child")
		b.photograph("comparison")
		b.onPaper(b.wantNothingCut)
	}})
}

// unfold shows the filters that a phone keeps out of the way.
func (b *browser) unfold() {
	if b.screen == phone {
		b.click("#unfold")
	}
}

// onPaper checks the page as it is laid out for a sheet of A4, and then prints it.
func (b *browser) onPaper(check func()) {
	b.resize(screen{718, 1046})
	b.call("Emulation.setEmulatedMedia", params{"media": "print"}, nil)
	b.value(`dispatchEvent(new Event("beforeprint"))`)
	check()
	b.value(`dispatchEvent(new Event("afterprint"))`)
	b.call("Emulation.setEmulatedMedia", params{"media": ""}, nil)
	b.resize(b.screen)
	b.save("Page.printToPDF", "print.pdf")
}

//go:build browser && unix

package printers

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// auditedFleet is a night's report on prod-000 to prod-499 and staging-500 to staging-999. Of each ten clusters,
// six have drifted and one is paused or cannot be reached.
func auditedFleet() *report.Report {
	r := largeFleet(1000)
	baseline := &report.Baseline{}
	for i := range r.Clusters {
		c := &r.Clusters[i]
		env := []string{"prod", "staging"}[i/500]
		c.Name, c.Labels = fmt.Sprintf("%s-%03d", env, i), map[string]string{"env": env, "region": []string{"eu", "us"}[i%2]}
		c.Warnings, c.Coverage = nil, &report.Coverage{Compared: 100, Audited: 40}
		c.Objects[1].Changes[0].Live = fmt.Sprintf("team of room %d", i)
		switch i % 10 {
		case 6, 7, 8:
			c.State, c.Objects = report.ClusterInSync, c.Objects[2:]
		case 9:
			c.State, c.Objects, c.Coverage = report.ClusterSkipped, nil, nil
			c.Skipped = []report.Note{{Message: "paused: migration"}}
			if i < 30 {
				c.State, c.Skipped, c.Errors = report.ClusterUnreachable, nil, []report.Note{{Message: "no answer in 10s"}}
			}
		default:
			c.Objects[0].Baseline, c.Objects[1].Baseline = report.NoveltyKnown, report.NoveltyKnown
			baseline.Known += 2
		}
	}
	add := func(i int, o report.Object) { r.Clusters[i].Objects = append(r.Clusters[i].Objects, o) }
	edited := object("ClusterRoleBinding", "", "viewers", report.ObjectEdited, "",
		report.Change{Path: ".subjects", Live: []any{map[string]any{"kind": "User", "name": "eve"}}, Manager: "kubectl-edit", Time: now})
	edited.Reconciler, edited.Audited, edited.Baseline = "edits", "no source has it", report.NoveltyNew
	add(700, edited)
	held := object("Deployment", "shop", "apiserver-with-a-name-that-goes-on-and-on", report.ObjectModified, "", report.Change{Path: ".spec.replicas", Live: 9, Desired: 3, Manager: "keda"})
	held.Reason, held.Message, held.Baseline = report.ReasonControllerWrite, "held, since keda has written it", report.NoveltyNew
	add(10, held)
	add(11, held)
	accepted := object("Deployment", "shop", "web", report.ObjectAccepted, "")
	accepted.Accepted = []report.AcceptedChange{{Change: report.Change{Path: ".spec.replicas", Live: 6, Desired: 2}, Reason: "INC-4411", DaysLeft: 3}}
	add(16, accepted)
	r.Clusters[907].Warnings = []report.Warning{{
		ID: report.WarningHandMade, Level: report.LevelError, Object: object("ClusterRoleBinding", "", "backdoor", "", "").ObjectID,
		Manager: "kubectl-create", Time: now, Baseline: report.NoveltyNew,
		Message: "ClusterRoleBinding backdoor was made by hand with kubectl-create at 2026-01-02T15:04:05Z, and grants cluster-admin",
	}}
	r.Clusters[3].Warnings = []report.Warning{{ID: "Expiring", Message: "Secret web/tls expires soon"}, {ID: "Expiring", Message: "Secret web/ca expires soon"}}
	baseline.New, baseline.Resolved = 4, []report.Resolved{{Cluster: "prod-007", ObjectID: held.ObjectID, Was: "Modified"}}
	r = reportOf(r.Clusters...)
	r.Baseline = baseline
	return r
}

func TestBrowserOnAThousandClusters(t *testing.T) {
	page := written(t, document.HTML, auditedFleet())
	inBrowser(t, page, map[string]browserTest{
		"the first screen": testFirstScreen,
		"tiles":            testTilesAgreeWithFilters,
		"links":            func(b *browser) { testLinks(b, page) },
		"filters":          testFilters,
		"scrolling":        testWhatIsChosenIsOnScreen,
		"print":            testPrint,
	})
}

func testFirstScreen(b *browser) {
	b.logWork("opening")
	b.photograph("first")
	b.want(allOf("h1"), "600 of 1000 clusters drifted, 1 critical finding")
	b.want(allOf(".unchecked li"), "prod-009, prod-019 and 1 more no answer in 10s; prod-039, prod-049 and 95 more paused: migration")
	b.want(allOf(".summary p:nth-child(3)"), "Coverage: 90000 compared, 36000 audited, 0 unchecked.")
	for _, selector := range []string{".lesser li:last-child", ".critical li", ".unchecked li:last-child", ".summary p:nth-child(3)"} {
		b.wantOnScreen(selector)
	}
	b.want("document.documentElement.scrollWidth <= innerWidth", "true")

	b.click(".critical li a")
	b.photograph("critical")
	b.wantOnScreen(".linked")
	b.want(allOf(".linked p:nth-of-type(2)"), "Written with kubectl-create, 2026-01-02 15:04 UTC")
	b.want(first("#filters")+".offsetHeight < innerHeight / 10", "true")
	b.want(`[...document.querySelectorAll(".title")].filter(e => e.checkVisibility() && e.offsetWidth < 300).length`, "0")
}

func testTilesAgreeWithFilters(b *browser) {
	tiles := []struct{ mark, text, matched string }{
		{markDrifted, "600 clusters drifted 1203 findings", "1203 findings in 600 clusters"},
		{markUnchecked, "100 clusters not fully checked 100 findings", "100 findings in 100 clusters"},
		{markInSync, "300 clusters in sync", "3 findings in 300 clusters"},
		{markCritical, "1 critical finding", "1 finding in 1 cluster"},
		{markNew, "4 new findings", "4 findings in 4 clusters"},
		{markEdited, "1 edited object", "1 finding in 1 cluster"},
		{markHandMade, "1 hand-made object", "1 finding in 1 cluster"},
		{markHeld, "2 held objects", "2 findings in 2 clusters"},
		{markAccepted, "1 accepted object", "1 finding in 1 cluster"},
		{markWarning, "2 lesser warnings", "2 findings in 1 cluster"},
		{markResolved, "1 resolved finding", "1 finding in 1 cluster"},
	}
	// A tile lifts the filters that would make its count untrue.
	b.fill("search", "nothing")
	for _, tile := range tiles {
		selector := "[data-mark=" + tile.mark + "]"
		b.want(allOf(selector), tile.text)
		b.click(selector)
		b.want(matched, tile.matched)
		b.wantOnScreen("#matched")
	}
	b.click("[data-mark=new]")
	// The cluster has two more findings, which are not new.
	b.want(allOf("[data-name=prod-010] td button"), "1 matching")
	b.click("#fold")
	b.photograph("new")
}

func testLinks(b *browser, page string) {
	const view = `[...new FormData(document.forms[0]).values()].join("|") + " " + ` + matched + ` + " " + document.querySelector(".entry[open]")?.dataset.name`
	const address = "#clusters=staging-*&search=%22room+99%22&open=ConfigMap+web/settings&in=staging-990"
	const linked = `"room 99"|staging-*|||| 6 findings in 6 clusters ConfigMap web/settings`
	b.unfold()
	b.fill("clusters", "staging-*")
	b.press("Enter", "/")
	b.press(strings.Split(`"room 99"`, "")...)
	b.press("Enter", "Enter")
	b.want("location.hash", address)
	b.want(view, linked)

	b.goBack()
	b.want(view, `"room 99"|staging-*|||| 6 findings in 6 clusters undefined`)
	b.goBack()
	b.want(view, "|staging-*|||| 652 findings in 500 clusters undefined")
	b.goBack()
	b.want(view, "||||| 1308 findings in 1000 clusters undefined")

	b.open(page, address)
	b.want(view, linked)
	b.wantOnScreen(".linked")
	b.photograph("linked")
	// This one is far beyond the entries that the page starts with.
	b.open(page, "#open=ConfigMap+web/settings&in=staging-995")
	b.want(allOf(".linked pre ins"), "+ team of room 995")
	b.want(`getComputedStyle(`+first(".linked .title")+`, "::after").content.includes("staging-995")`, "true")
	b.wantOnScreen(".linked")
	b.open(page, "#who=nobody&open=Secret+gone&in=prod-000")
	b.want(view, "|||||nobody 0 findings in 0 clusters undefined")
	b.want(allOf("#lost"), "The link is to Secret gone, which is not among these findings.")
}

func testFilters(b *browser) {
	b.unfold()
	for text, rows := range map[string]string{
		"prod-001, staging-997":                    "prod-001; staging-997",
		"prod-00[12] *-99?,region=eu,env!=staging": "prod-002",
		"env=stag* region!=eu *-50[0-3]":           "staging-501; staging-503",
		"prod-[":                                   "",
	} {
		b.fill("clusters", text)
		b.want(allOf("tbody th"), rows)
	}
	b.fill("clusters", "prod")
	b.press("Enter")
	b.wantOnScreen("#none")
	b.photograph("no match")

	b.fill("clusters", "prod-01?")
	for text, want := range map[string]string{
		"ap":               "2 findings in 2 clusters", // The held apiserver, and no ConfigMap.
		"map":              "6 findings in 6 clusters",
		"room team":        "6 findings in 6 clusters",
		`"room team"`:      "0 findings in 0 clusters",
		`"of room 12"`:     "1 finding in 1 cluster",
		"coredns prod-015": "1 finding in 1 cluster", // The twelfth of the clusters that share it.
		"prod-018":         "0 findings in 1 cluster",
	} {
		b.fill("search", text)
		b.want(matched, want)
	}
	b.press("Escape")
	b.want("location.hash", "#clusters=prod-01%3F")
	b.want(allOf("h3 .where"), "6 of 600 picked: prod-010, prod-011, prod-012, prod-013, prod-014, prod-015; 1 of 3 picked: prod-019; prod-010, prod-011")
	b.photograph("filters")
}

func testWhatIsChosenIsOnScreen(b *browser) {
	const rows = `[...document.querySelectorAll("tbody tr")].filter(e => e.checkVisibility()).length`
	firstRows := map[screen]int{phone: 3, laptop: 8}[b.screen]
	b.want(rows, strconv.Itoa(firstRows))
	b.click("#more-clusters")
	b.want(rows, "1000")
	b.wantOnScreen(fmt.Sprintf("tbody tr:nth-child(%d) th", firstRows+1))
	b.logWork("showing every row")
	b.photograph("all clusters")

	b.click("[data-name=staging-700] button")
	b.want(allOf("tbody th"), "staging-700")
	b.wantOnScreen("tbody th")
	b.wantOnScreen(".entry")
	b.photograph("one cluster")

	b.press("Escape")
	b.click("#more-clusters")
	for range 12 {
		b.press("j")
	}
	b.press("Enter")
	b.wantOnScreen(".entry[open]")
	b.click("#more-entries")
	b.want(allOf("#shown"), "the first 400 of 609 entries")
	b.wantOnScreen("summary:focus")
}

func testPrint(b *browser) {
	b.unfold()
	b.fill("clusters", "prod-0[01]?")
	b.onPaper(func() {
		b.wantNothingCut()
		b.want(allOf("#in-force"), "Filters: clusters = prod-0[01]?")
		b.want(`[...document.querySelectorAll("tbody tr")].filter(e => e.checkVisibility()).length`, "20")
		b.want(allOf(".entry:not([open])"), "")
		b.want(first("h3 .where")+`.textContent.split(", ").pop()`, "prod-015")
	})
	b.want(allOf(".entry[open]"), "")
}

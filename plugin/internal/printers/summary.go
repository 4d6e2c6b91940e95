package printers

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// maxShared is how many objects the summary of shared drift names.
const maxShared = 10

// sharedDrift names what has drifted alike on several clusters, which mostly has one cause.
// Its fields are further up, where a long report has scrolled them away.
func (p *page) sharedDrift(sections []*section) {
	var lines []string
	for _, s := range sections {
		where := Count(len(s.clusters), "cluster") + ": " + p.names(s.titles())
		for _, f := range s.findings {
			if o := f.object; len(s.clusters) > 1 && o != nil && o.State.Drifted() {
				lines = append(lines, fmt.Sprintf("%s%s is %s on %s", o, serverTag(o.Server), strings.ToLower(string(o.State)), where))
			}
		}
	}
	if len(lines) == 0 || p.Plan {
		return
	}
	p.println(p.paint(bold, "Drift that clusters share"))
	for i, text := range lines {
		if i == maxShared && !p.Wide {
			p.more("  ", len(lines)-i, "more object")
			break
		}
		p.println("  ", p.paint(plain, text))
	}
	p.println()
}

// summary says where the pass looked and what it found.
func (p *page) summary(r *report.Report) {
	p.println(p.paint(bold, Count(r.Summary.Objects+unlisted(r), "object")+" in "+Where(infos(r), p.Contexts)), ": ", p.counts(r, p.palette), ".")
	if listsChanges(r) {
		p.println(p.paint(bold, "Compared with"), " ", p.paint(plain, comparedWith(r)), ".")
	}
	if sources := sourcesOf(r); sources != "" && r.Summary.Drifted+r.Summary.Errors == 0 && !p.Undo {
		p.println(p.paint(bold, "Sources"), ": ", p.paint(plain, sources), ".")
	}
	if deployers := r.Summary.Deployers; deployers != nil {
		p.println(p.paint(bold, "By deployer"), ": ", p.paint(plain, byDeployer(*deployers)), ".")
	}
	if r.Baseline != nil {
		p.println(p.paint(bold, "Since the baseline"), ": ", baselineCounts(r.Baseline), ".")
	}
	if r.Coverage != nil {
		p.println(p.paint(bold, "Coverage"), ": ", p.paint(plain, p.coverage(r.Coverage)), ".")
	}
	if plan := p.planText(r); plan != "" {
		p.println(p.paint(bold, "Plan"), ": ", plan)
	}
}

func (t Text) counts(r *report.Report, colored palette) string {
	s, notes := r.Summary, notesIn(r)
	s.Objects, s.InSync = s.Objects+unlisted(r), s.InSync+unlisted(r)
	inSync, repaired, drifted := " in sync", " repaired", " drifted"
	if t.Undo {
		inSync, repaired, drifted = " as before the repair", " restored", " not restored"
	}
	driftCount := strconv.Itoa(s.Drifted) + drifted
	if listsChanges(r) {
		inSync, driftCount = " unchanged", changeCounts(r)
	}
	if r.Since != nil && r.Since.Snapshot == "" {
		inSync = " without a trace of change"
	}
	var counts []string
	add := func(n int, s style, text string) {
		if n > 0 {
			counts = append(counts, colored.paint(s, text))
		}
	}
	if untouched := s.InSync - s.Repaired; untouched == s.Objects && s.Errors == 0 {
		add(untouched, green, "all"+inSync)
	} else {
		add(untouched, plain, strconv.Itoa(untouched)+inSync)
	}
	add(s.Repaired, green, strconv.Itoa(s.Repaired)+repaired)
	add(s.Drifted, yellow, driftCount)
	add(s.Accepted, cyan, strconv.Itoa(s.Accepted)+" accepted")
	add(s.Errors, boldRed, Count(s.Errors, "error"))
	add(s.Skipped, plain, strconv.Itoa(s.Skipped)+" skipped")
	if len(counts) == 0 {
		counts = []string{"nothing to check"}
	}
	add(s.IgnoredFields, cyan, Count(s.IgnoredFields, "ignored difference"))
	add(s.IgnoredObjects, cyan, Count(s.IgnoredObjects, "ignored object"))
	add(s.Warnings-notes, yellow, Count(s.Warnings-notes, "warning"))
	add(notes, cyan, Count(notes, "note"))
	return strings.Join(counts, ", ")
}

// planText is empty unless a plan is asked for, and has something to do.
func (t Text) planText(r *report.Report) string {
	switch plan := PlanOf(r); {
	case !t.Plan || plan.Clusters == 0:
		return ""
	case t.DryRun == "":
		return plan.String() + "."
	default:
		return plan.String() + ". Nothing was changed (" + t.DryRun + ")."
	}
}

// summaryLines gives the summary without colour.
func (t Text) summaryLines(r *report.Report) []string {
	t.Color = false
	return strings.Split(strings.TrimSpace(t.sprint(func(p *page) { p.summary(r) })), "\n")
}

// byDeployer lists the largest counts first.
func byDeployer(counts report.Deployers) string {
	names := slices.SortedFunc(maps.Keys(counts), func(a, b string) int { return cmp.Or(counts[b]-counts[a], strings.Compare(a, b)) })
	for i, name := range names {
		names[i] = strconv.Itoa(counts[name]) + " " + name
	}
	return cmp.Or(strings.Join(names, ", "), "no objects")
}

func infos(r *report.Report) []report.ClusterInfo {
	clusters := make([]report.ClusterInfo, len(r.Clusters))
	for i := range r.Clusters {
		clusters[i] = r.Clusters[i].ClusterInfo
	}
	return clusters
}

// Where names the place that a command acts on, as "3 clusters via context prod".
func Where(clusters []report.ClusterInfo, contexts []string) string {
	var noun, via string
	switch {
	case len(clusters) > 0 && clusters[0].System == report.SystemContext:
		noun = "context"
	case len(contexts) == 1:
		noun, via = "cluster", " via context "+contexts[0]
	default:
		noun, via = "cluster", " via "+Count(len(contexts), "context")
	}
	if len(clusters) == 1 {
		return Escape(noun + " " + titleOf(clusters[0]) + via)
	}
	return Escape(Count(len(clusters), noun) + via)
}

// A Plan counts what a repair would do about a report's drift.
type Plan struct {
	// Clusters is the number of clusters that would be written to.
	Clusters int
	// Left is the number of drifted objects that would stay so.
	Left int

	actions               map[report.Action]int
	effects, irreversible int
}

// PlanOf counts the actions in a report.
func PlanOf(r *report.Report) Plan {
	plan := Plan{actions: map[report.Action]int{}}
	for i := range r.Clusters {
		touched := false
		for j := range r.Clusters[i].Objects {
			switch object := &r.Clusters[i].Objects[j]; {
			// An object that is in sync has an action while an interrupted repair still owns its fields.
			case object.State == report.ObjectError, !object.State.Drifted() && (object.Action == "" || object.Repaired):
			case object.Action == "":
				plan.Left++
			default:
				touched = true
				plan.actions[object.Action]++
				if object.Effect != "" {
					plan.effects++
				}
				if object.Irreversible != "" {
					plan.irreversible++
				}
			}
		}
		if touched {
			plan.Clusters++
		}
	}
	return plan
}

func (p Plan) String() string {
	var counts []string
	for _, action := range []report.Action{report.ActionCreate, report.ActionUpdate, report.ActionRecreate, report.ActionDelete} {
		if n := p.actions[action]; n > 0 {
			counts = append(counts, fmt.Sprintf("%d to %s", n, strings.ToLower(string(action))))
		}
	}
	text := strings.Join(counts, ", ") + " in " + Count(p.Clusters, "cluster")
	if p.effects > 0 {
		text += fmt.Sprintf("; %d with a side effect (!)", p.effects)
	}
	if p.irreversible > 0 {
		text += fmt.Sprintf("; %d cannot be undone", p.irreversible)
	}
	if p.Left > 0 {
		text += fmt.Sprintf("; %d left as is", p.Left)
	}
	return text
}

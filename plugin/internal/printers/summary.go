package printers

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// summary says where the pass looked and what it found.
func (p *page) summary(r *report.Report) {
	s := r.Summary
	var counts []string
	add := func(n int, s style, text string) {
		if n > 0 {
			counts = append(counts, p.paint(s, text))
		}
	}
	if untouched := s.InSync - s.Repaired; untouched == s.Objects && s.Errors == 0 {
		add(untouched, green, "all in sync")
	} else {
		add(untouched, plain, strconv.Itoa(untouched)+" in sync")
	}
	add(s.Repaired, green, strconv.Itoa(s.Repaired)+" repaired")
	add(s.Drifted, yellow, strconv.Itoa(s.Drifted)+" drifted")
	add(s.Errors, boldRed, Count(s.Errors, "error"))
	add(s.Skipped, plain, strconv.Itoa(s.Skipped)+" skipped")
	add(s.Warnings, yellow, Count(s.Warnings, "warning"))
	if len(counts) == 0 {
		counts = []string{"nothing to check"}
	}
	p.println(p.paint(bold, Count(s.Objects, "object")+" in "+Where(infos(r), p.Contexts)), ": ", strings.Join(counts, ", "), ".")

	if plan := PlanOf(r); p.Plan && plan.Clusters > 0 {
		if p.DryRun != "" {
			p.println(p.paint(bold, "Plan"), ": ", plan.String(), ". Nothing was changed (", p.DryRun, ").")
		} else {
			p.println(p.paint(bold, "Plan"), ": ", plan.String(), ".")
		}
	}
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
		return Escape(noun + " " + clusters[0].Name + via)
	}
	return Escape(Count(len(clusters), noun) + via)
}

// A Plan counts what a repair would do about a report's drift.
type Plan struct {
	// Clusters is the number of clusters that would be written to.
	Clusters int
	// Left is the number of drifted objects that would stay so.
	Left int

	actions map[report.Action]int
	effects int
}

// PlanOf counts the actions in a report.
func PlanOf(r *report.Report) Plan {
	plan := Plan{actions: map[report.Action]int{}}
	for i := range r.Clusters {
		touched := false
		for j := range r.Clusters[i].Objects {
			switch object := &r.Clusters[i].Objects[j]; {
			case !object.State.Drifted():
			case object.Action == "":
				plan.Left++
			default:
				touched = true
				plan.actions[object.Action]++
				if object.Effect != "" {
					plan.effects++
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
	if p.Left > 0 {
		text += fmt.Sprintf("; %d left as is", p.Left)
	}
	return text
}

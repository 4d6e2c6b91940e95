package argocd

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/robfig/cron/v3"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/glob"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

var projectKind = plan.Kind{APIVersion: Kind.APIVersion, Name: "AppProject", Resource: "appprojects", Namespaced: true}

// A syncWindow allows or denies the syncs of some of a project's Applications, for a time after each tick of a schedule.
type syncWindow struct {
	Kind     string `json:"kind"`
	Schedule string `json:"schedule"`
	Duration string `json:"duration"`
	TimeZone string `json:"timeZone"`

	Applications []string `json:"applications"`
	Clusters     []string `json:"clusters"`
	Namespaces   []string `json:"namespaces"`
	// MatchAll is set if each list that is given must match, and not just one.
	MatchAll bool `json:"andOperator"`
}

// isWindowClosed is false if the project cannot be read, since it decides only what the report says of self-heal.
func (d *draft) isWindowClosed(ctx context.Context, view plan.View, home string) bool {
	projects, _ := view.List(plan.Guessing(ctx), plan.Query{Kind: projectKind, Namespace: home})
	i := slices.IndexFunc(projects, func(live *plan.Live) bool { return live.GetName() == d.Spec.Project })
	var project struct {
		Spec struct {
			Windows []syncWindow `json:"syncWindows"`
		} `json:"spec"`
	}
	if i < 0 || projects[i].Decode(&project) != nil {
		return false
	}
	var needsAllow, isAllowed bool
	for _, window := range project.Spec.Windows {
		switch {
		case !window.covers(d.application):
		case window.Kind == "allow":
			needsAllow, isAllowed = true, isAllowed || window.isActive(d.now)
		case window.isActive(d.now):
			return true
		}
	}
	return needsAllow && !isAllowed
}

func (w syncWindow) covers(a *application) bool {
	var matches []bool
	try := func(patterns []string, names ...string) {
		if len(patterns) == 0 {
			return
		}
		matches = append(matches, slices.ContainsFunc(patterns, func(pattern string) bool {
			// Argo CD lets a * cross the slashes of an address.
			return slices.ContainsFunc(names, func(name string) bool {
				return glob.Match(strings.ReplaceAll(pattern, "/", " "), strings.ReplaceAll(name, "/", " "))
			})
		}))
	}
	to := a.Spec.Destination
	try(w.Applications, a.Name)
	try(w.Clusters, cmp.Or(to.Server, to.Name))
	try(w.Namespaces, to.Namespace)
	if w.MatchAll && slices.Contains(matches, false) {
		return false
	}
	return slices.Contains(matches, true)
}

// isActive is false for a window that does not parse.
func (w syncWindow) isActive(now time.Time) bool {
	schedule, badSchedule := cron.ParseStandard("CRON_TZ=" + cmp.Or(w.TimeZone, "UTC") + " " + w.Schedule)
	duration, badDuration := time.ParseDuration(w.Duration)
	if badSchedule != nil || badDuration != nil {
		return false
	}
	opens := schedule.Next(now.Add(-duration))
	return !opens.IsZero() && !opens.After(now)
}

// Package handmade names the objects that a person made and nothing accounts for.
package handmade

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/parallel"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/kinds"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/argocd"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/edits"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/flux"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/scan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// Name is the reconciler's name.
const Name = "hand-made"

// maxRequests bounds the goroutines that wait for the server.
const maxRequests = 16

// A Reconciler wants nothing, and only warns. It must run after all others.
type Reconciler struct {
	Scanner *scan.Scanner
	// GapsReported is set if another source fails the run for the kinds that cannot be listed.
	GapsReported bool
}

func (Reconciler) Name() string { return Name }

func (r Reconciler) Plans(ctx context.Context, _ *plan.Cluster, read plan.Reader) ([]plan.Plan, error) {
	found := r.Scanner.Scan(ctx, read)
	if found.Err != nil {
		return nil, found.Err
	}
	p := plan.Plan{Deployers: maps.Clone(found.Deployers), Recheck: scan.Interval}
	// An object that a source wants is counted as that source's.
	isToBeNamed := func(ref plan.Ref, countedAs string) bool {
		reconciler := read.WantedBy(ref)
		isAccountedFor := reconciler != "" && reconciler != edits.Name && !read.IsOnlyAmended(ref)
		if isAccountedFor {
			p.Deployers[countedAs]--
			p.Deployers[reconciler]++
		}
		return !isAccountedFor && read.Selects(ref)
	}
	for _, object := range plan.Recall(read, found, func() []finding { return byDanger(ctx, read.On(plan.User), found.HandMade) }) {
		// A tenant may be able to list any object in a status, which must not silence a critical warning.
		isOnlyListed := slices.Contains([]string{flux.Name, argocd.Name}, read.WantedBy(object.Ref))
		isCritical := isOnlyListed && object.Danger != kinds.Harmless && read.Selects(object.Ref)
		if isCritical || isToBeNamed(object.Ref, scan.HandMade) {
			p.Warnings = append(p.Warnings, object.warning())
		}
	}
	if unrecorded := slices.DeleteFunc(slices.Clone(found.Unrecorded), func(ref plan.Ref) bool { return !isToBeNamed(ref, scan.Unknown) }); len(unrecorded) > 0 {
		p.Warnings = append(p.Warnings, noteOfUnrecorded(unrecorded))
	}
	maps.DeleteFunc(p.Deployers, func(_ string, count int) bool { return count == 0 })
	if !r.GapsReported {
		for _, gap := range found.Gaps {
			p.Warnings = append(p.Warnings, report.Warning{ID: "KindsUnlisted", Message: "hand-made objects may be overlooked: " + gap.Error()})
		}
	}
	return plan.One(p, nil)
}

// A finding is a hand-made object, with what it does if it is dangerous.
type finding struct {
	scan.HandMadeObject
	effect string
}

// byDanger puts the dangerous first. Metadata does not show whom a binding names, nor to
// what a workload sets a field such as "privileged", so those few are read in full.
func byDanger(ctx context.Context, view plan.View, objects []scan.HandMadeObject) []finding {
	findings := make([]finding, len(objects))
	parallel.Each(len(objects), maxRequests, func(i int) {
		object := objects[i]
		mayBePrivileged := object.Danger == kinds.Harmless && object.MayBePrivileged && object.Kind != plan.Secret
		var live *plan.Live
		if mayBePrivileged || kinds.IsBinding(object.Kind) {
			live, _ = view.Get(plan.Guessing(ctx), object.Kind, object.Namespace, object.Name)
		}
		if live != nil {
			object.Danger = kinds.DangerOf(object.Kind, live.Object)
		} else if mayBePrivileged {
			// One that cannot be read stays under suspicion.
			object.Danger = kinds.Privileged
		}
		findings[i] = finding{object, object.Danger.Describe(object.Kind, live)}
	})
	slices.SortStableFunc(findings, func(a, b finding) int { return int(b.Danger - a.Danger) })
	return findings
}

func (f finding) warning() report.Warning {
	warning := report.Warning{
		ID: report.WarningHandMade, Level: report.LevelWarning, Object: f.ID(), Manager: f.Maker, Time: f.Created,
		Message: fmt.Sprintf("%s was made by hand with %s at %s", f.Ref, f.Maker, f.Created.Format(time.RFC3339)),
	}
	if f.Danger != kinds.Harmless {
		warning.Level, warning.Message = report.LevelError, warning.Message+", and "+f.effect
	}
	return warning
}

// maxUnrecorded is how many objects the note on them names.
const maxUnrecorded = 20

func noteOfUnrecorded(refs []plan.Ref) report.Warning {
	var names []string
	for _, ref := range refs[:min(len(refs), maxUnrecorded)] {
		names = append(names, ref.String())
	}
	text := strings.Join(names, ", ")
	if more := len(refs) - len(names); more > 0 {
		text += fmt.Sprintf(" and %d more", more)
	}
	return report.Warning{ID: "MakerUnknown", Level: report.LevelInfo, Message: "no source has these, and the server has no record of who made them: " + text}
}

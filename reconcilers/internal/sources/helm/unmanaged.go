package helm

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/parallel"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/objects"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// Helm creates a chart's hooks and the files in its crds/ directory, and then no
// longer manages them. So we warn of them, and never write them.

// unmanagedWarnings looks at the lasting hooks and the CRDs of a release.
func (d *draft) unmanagedWarnings(ctx context.Context, view plan.View) []report.Warning {
	var checks []func() []report.Warning
	for _, h := range d.record.Hooks {
		if h.isLasting() {
			checks = append(checks, func() []report.Warning { return d.checkHook(ctx, view, h) })
		}
	}
	for _, file := range d.record.Chart.Files {
		checks = append(checks, func() []report.Warning { return d.checkDefinitions(ctx, view, file) })
	}
	found := make([][]report.Warning, len(checks))
	parallel.Each(len(checks), maxRequests, func(i int) { found[i] = checks[i]() })
	// A watch keeps the draft, and these files are often most of a chart.
	d.record.Chart.Files = nil
	return slices.Concat(found...)
}

// isLasting reports whether the hook's object is meant to stay once Helm has made it.
// Jobs and Pods are not: they have done their work, and are often cleaned up.
func (h hook) isLasting() bool {
	runsOnce := h.Kind == plan.Job.Name || h.Kind == plan.Pod.Name
	return !runsOnce && !slices.Contains(h.DeletePolicies, "hook-succeeded") &&
		h.runsOn("pre-install", "post-install", "pre-upgrade", "post-upgrade", "pre-rollback", "post-rollback")
}

func (h hook) runsOn(events ...string) bool {
	return slices.ContainsFunc(h.Events, func(event string) bool { return slices.Contains(events, event) })
}

func (h hook) hasRun() bool { return h.LastRun.Phase == "Succeeded" }

func (d *draft) checkHook(ctx context.Context, view plan.View, h hook) []report.Warning {
	if d.revision == 1 && !h.hasRun() {
		return nil
	}
	decoded, _, err := decodeManifest(h.Manifest)
	var placed []objects.Placed
	if err == nil {
		placed, err = objects.Place(ctx, view, decoded, d.record.Namespace)
	}
	if err != nil {
		return []report.Warning{d.unreadWarning("the hook "+h.Name, err)}
	}
	var warnings []report.Warning
	for _, o := range placed {
		gone, err := isAbsent(ctx, view, o)
		if gone && !h.hasRun() {
			gone, err = d.hadRun(ctx, view, h)
		}
		switch {
		case err != nil:
			warnings = append(warnings, d.unreadWarning(o.Ref.String(), err))
		case gone:
			warnings = append(warnings, report.Warning{
				ID: "HookObjectMissing", Object: o.Ref.ID(),
				Message: fmt.Sprintf("%s is missing; a hook of the release %s made it, and only Helm can make it again", o.Ref, d.release),
			})
		}
	}
	return warnings
}

func isAbsent(ctx context.Context, view plan.View, o objects.Placed) (bool, error) {
	if o.Unserved != nil {
		return o.Unserved.Cause == nil, o.Unserved.Cause
	}
	live, err := view.Get(ctx, o.Ref.Kind, o.Ref.Namespace, o.Name)
	if errors.Is(err, plan.ErrNoAPI) {
		return true, nil
	}
	return live == nil && err == nil, err
}

// hadRun reports whether a hook ran in an earlier revision, as a pre-install hook
// does. Where Helm has dropped the first revision, it takes that one to have had the hook.
func (r *release) hadRun(ctx context.Context, view plan.View, h hook) (bool, error) {
	records, err := r.readEarlier(ctx, view, r.earlier)
	for _, earlier := range records {
		if slices.ContainsFunc(earlier.Hooks, func(past hook) bool { return past.Kind == h.Kind && past.Name == h.Name && past.hasRun() }) {
			return true, nil
		}
	}
	hasFirst := slices.ContainsFunc(records, func(earlier *record) bool { return earlier.Revision == 1 })
	return err == nil && !hasFirst && h.runsOn("pre-install", "post-install"), err
}

func (r *release) unreadWarning(what string, err error) report.Warning {
	return report.Warning{ID: "UnmanagedUnread", Message: fmt.Sprintf("%s of the release %s is not checked: %v", what, r, err)}
}

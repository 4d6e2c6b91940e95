package helm

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/deployers"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/objects"
)

// What a release's hooks do after Helm has written the manifest is a part of the release as Helm left it.

func (h hook) runsLast() bool { return h.runsOn("post-install", "post-upgrade", "post-rollback") }

func (h hook) isWorkload() bool { return h.Kind == plan.Job.Name || h.Kind == plan.Pod.Name }

// hookRuns lists the times at which the Jobs and Pods of a revision's last hooks ran.
func (r *record) hookRuns() (runs []plan.Period) {
	for _, h := range r.Hooks {
		start, startErr := time.Parse(time.RFC3339, h.LastRun.StartedAt)
		end, endErr := time.Parse(time.RFC3339, h.LastRun.CompletedAt)
		if h.isWorkload() && h.runsLast() && startErr == nil && endErr == nil {
			runs = append(runs, plan.Period{Start: start, End: end})
		}
	}
	return runs
}

// addHooks finds out when the release's hooks ran, and which of them took the place of one of its objects.
func (d *draft) addHooks(ctx context.Context, view plan.View) error {
	d.hookRuns, d.replacements = d.record.hookRuns(), map[objects.Identity]plan.Body{}
	ranAtInstall := func(h hook) bool { return h.isWorkload() && h.runsOn("post-install") && !h.hasRun() }
	if first := slices.IndexFunc(d.earlier, func(e revision) bool { return e.number == 1 }); first >= 0 && slices.ContainsFunc(d.record.Hooks, ranAtInstall) {
		// What such a hook has added outlasts the upgrades.
		records, err := d.readEarlier(ctx, view, d.earlier[first:first+1])
		if err != nil {
			return fmt.Errorf("finding out when its hooks ran: %w", err)
		}
		for _, installed := range records {
			d.hookRuns = append(d.hookRuns, installed.hookRuns()...)
		}
	}
	for _, h := range d.record.Hooks {
		isNamesake := func(o objects.Placed) bool { return o.Kind == h.Kind && o.Name == h.Name }
		if h.isWorkload() || !h.runsLast() || !h.hasRun() || !slices.ContainsFunc(d.placed, isNamesake) {
			continue
		}
		decoded, _, err := decodeManifest(h.Manifest)
		var placed []objects.Placed
		if err == nil {
			placed, err = objects.Place(ctx, view, decoded, d.record.Namespace)
		}
		if err != nil {
			return fmt.Errorf("the hook %s: %w", h.Name, err)
		}
		for _, o := range placed {
			d.replacements[objects.Identify(o.Ref)] = o.Body
			if !h.isLasting() {
				d.replacements[objects.Identify(o.Ref)] = nil
			}
		}
	}
	return nil
}

// followHook makes an object that a hook has replaced be as the hook left it. Helm gives a hook no
// marks, so a live object that has them is the manifest's again, as after an upgrade without the hook.
func (d *draft) followHook(wanted *plan.Object) {
	body, replaced := d.replacements[objects.Identify(wanted.Ref)]
	if !replaced {
		return
	}
	want, skip := wanted.Want, wanted.Skip
	if body == nil {
		// Helm deleted the hook once it had run, and the object with it.
		wanted.Skip = func(live *plan.Live) bool { return live == nil || skip(live) }
		return
	}
	wanted.Want = func(live *plan.Live, mint plan.Minter) (plan.Body, error) {
		if deployers.ReleaseOf(live) == (deployers.Release{}) {
			return body, nil
		}
		return want(live, mint)
	}
}

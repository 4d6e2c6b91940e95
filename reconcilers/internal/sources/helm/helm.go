// Package helm takes what Helm recorded of each release as what should exist.
//
// A record is a Secret that anybody with rights in one namespace can write, so
// what it asks for is reported in full, but written only as guard.go allows.
package helm

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/parallel"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/deployers"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/owners"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/objects"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// Name is the reconciler's name.
const Name = "helm"

// A Reconciler has one plan for each release.
type Reconciler struct {
	// Pick goes by the namespace in which a release's records are stored.
	Pick plan.Pick
}

func (*Reconciler) Name() string { return Name }

func (h *Reconciler) Plans(ctx context.Context, cluster *plan.Cluster, read plan.Reader) ([]plan.Plan, error) {
	return h.survey(ctx, cluster, read).withLeftovers(ctx, read, nil), nil
}

// A survey is what the records of one cluster say.
type survey struct {
	plans []plan.Plan
	// checked are the releases whose records are known to list all that they have, and listed is all of that.
	checked []*draft
	listed  map[objects.Identity]bool
}

func (h *Reconciler) survey(ctx context.Context, cluster *plan.Cluster, read plan.Reader) *survey {
	return plan.Recall(read, h, func() *survey { return h.readRecords(ctx, cluster, read) })
}

func (h *Reconciler) readRecords(ctx context.Context, cluster *plan.Cluster, read plan.Reader) *survey {
	view := read.On(plan.User)
	book := openRulebook(ctx, cluster, read)
	var preloading parallel.WaitGroup
	preloading.Go(func() { book.preload(ctx) })
	stock := takeStock(ctx, view, h.Pick)
	preloading.Wait()
	var drafts []*draft
	for _, r := range stock.releases {
		if r.picked {
			drafts = append(drafts, &draft{release: r, rules: &rules{}, sharedWith: map[objects.Identity][]string{}})
		}
	}
	parallel.Each(len(drafts), maxRequests, func(i int) {
		if d := drafts[i]; d.isDue() {
			d.complete(ctx, view, book)
		}
	})
	settleSharedObjects(ctx, view, drafts)
	guard := newGuard(stock, h.Pick)

	s := &survey{listed: map[objects.Identity]bool{}}
	for _, gap := range stock.gaps {
		s.plans = append(s.plans, plan.Plan{Err: fmt.Errorf("looking for releases: %w", gap)})
	}
	for _, d := range drafts {
		s.plans = append(s.plans, d.plan(guard, read.Now))
		for _, o := range d.placed {
			s.listed[objects.Identify(o.Ref)] = true
		}
		// A release of the same name, whose record is stored elsewhere, may give its objects the same marks.
		isGone := d.err == nil && guard.seesAll && len(guard.claims[d.marks()]) == 0
		if isSole := d.isDue() && guard.rivalry(d.release) == ""; isSole || isGone {
			s.checked = append(s.checked, d)
		}
	}
	return s
}

// A draft is a release on its way to being a plan.
type draft struct {
	*release
	placed   []objects.Placed
	rules    *rules
	warnings []report.Warning
	// unmanaged waits for the warnings that decide no object. It is nil unless the release is deployed.
	unmanaged func() []report.Warning
	// sharedWith names, for each object, the other releases that list it too.
	sharedWith map[objects.Identity][]string
	// unsettled is nil if the release is deployed.
	unsettled *unsettled
	hookRuns  []plan.Period
	// replacements are the hooks that have taken the place of objects. One that Helm then deleted is nil.
	replacements map[objects.Identity]plan.Body
	// formerObjects are those of the revisions that may have left some behind. formerErr is why they are unknown.
	formerObjects []plan.Ref
	formerErr     error
}

// complete makes all the reads that the release needs before its objects are read.
func (d *draft) complete(ctx context.Context, view plan.View, book *rulebook) {
	if d.status == deployed {
		d.unmanaged = sync.OnceValue(func() []report.Warning { return d.unmanagedWarnings(ctx, view) })
		parallel.Prefetch(func() error { d.unmanaged(); return nil })
	}
	var reading parallel.WaitGroup
	reading.Go(func() { d.formerObjects, d.formerErr = d.unfinishedObjects(ctx, view) })
	if d.place(ctx, view); d.err == nil && d.status != deployed {
		d.err = d.addUnsettled(ctx, view)
	}
	if d.err == nil {
		d.err = d.addHooks(ctx, view)
	}
	d.rules = book.rulesOf(ctx, d.release)
	reading.Wait()
}

func (d *draft) place(ctx context.Context, view plan.View) {
	all, err := objects.Place(ctx, view, d.objects, d.record.Namespace)
	if err != nil {
		d.err = err
		return
	}
	for _, o := range d.generated {
		d.warnings = append(d.warnings, report.Warning{
			ID: "GeneratedName", Level: report.LevelInfo,
			Message: fmt.Sprintf("%s %s* is not compared, since the release %s does not record its name", o.Kind, objects.Text(o.Body, "metadata", "generateName"), d.release),
		})
	}
	var repeats []objects.Repeat
	d.placed, repeats = objects.Latest(all)
	for _, repeat := range repeats {
		d.warnings = append(d.warnings, report.Warning{
			ID: "RepeatedObject", Message: fmt.Sprintf("%s is in the release %s twice; the last counts", repeat.Later.Ref, d.release),
		})
	}
}

func (d *draft) source() *report.Source {
	source := &report.Source{Name: d.String(), Revision: d.revision}
	if d.record != nil {
		source.Chart = d.record.chart()
	}
	return source
}

func (d *draft) plan(guard *guard, now func() time.Time) plan.Plan {
	p := plan.Plan{Source: &report.Source{Name: d.String(), Revision: d.revision}, Err: d.err}
	if d.err != nil {
		return p
	}
	if d.status == uninstalled {
		p.Stages = plan.NothingToCheck(fmt.Sprintf("revision %d is %q, so nothing of the release should exist", d.revision, d.status)).Stages
		return p
	}
	p.Values = d.record.Values
	p.Source, p.Verify, p.Advice = d.source(), d.verify, d.unmanaged
	p.Marks, p.Labels = true, deployers.HelmSelector
	p.Warnings, p.Hold = slices.Concat(d.warnings, d.rules.warnings), d.rules.pause
	if rivalry := guard.rivalry(d.release); rivalry != "" {
		p.Hold = plan.Refusal(rivalry)
		p.Warnings = append(p.Warnings, report.Warning{ID: "RivalRecords", Level: report.LevelError, Message: rivalry})
	}
	if d.unsettled != nil {
		d.holdUnsettled(&p, now())
	}
	deployer, audit, trusted, historyOf := d.deployer(), d.auditor(), guard.trustIn(d), d.histories()
	provenance := trusted.provenance()
	p.Stages = objects.Stages(d.placed, func(o objects.Placed) plan.Object {
		wanted, excuse := o.Wanted(plan.Record), d.rules.excuse(o)
		wanted.Deployer, wanted.Audit, wanted.Initial = deployer, audit, excuse.paths
		wanted.Hold = func(live *plan.Live) plan.Hold { return trusted.hold(o, live) }
		wanted.History, wanted.Skip = historyOf(o), excuse.spares
		// A Job with a time to live has asked to be removed once it has run.
		if expires := o.HasTimeToLive(); expires || d.unsettled != nil {
			wanted.Skip = func(live *plan.Live) bool {
				mayBeAbsent := expires || d.mayBeAbsent(o, now())
				return live == nil && mayBeAbsent || excuse.spares(live)
			}
		}
		wanted.Provenance = provenance
		d.followHook(&wanted)
		return wanted
	})
	return p
}

func mayHaveHelmBuiltIn(writer *owners.Manager) bool {
	if tool := writer.Tool(); tool != nil {
		return tool.UsesHelm && tool != deployers.Helm
	}
	return owners.Roles{}.Of(writer) == owners.Controller
}

// deployer is the field manager of the release's objects, where none of them is left to tell. A
// program that has Helm built in writes them under its own name, and often the record too.
func (r *release) deployer() plan.Deployer {
	deployer := plan.Deployer{Manager: deployers.Helm.Manager(), Applies: r.record.ApplyMethod == "ssa"}
	writers := r.writers()
	if _, origin := r.fluxOrigin(); origin != "" {
		deployer.Manager = deployers.FluxHelm.Manager()
	} else if r.fleetBundle() != "" {
		deployer.Manager = deployers.Fleet.Manager()
	} else if len(writers) == 1 && mayHaveHelmBuiltIn(writers[0]) {
		deployer.Manager = writers[0].Name
	}
	return deployer
}

package engine

import (
	"cmp"
	"runtime"
	"slices"
	"time"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/parallel"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/cluster/read"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// An Outcome is the result of a pass.
type Outcome struct {
	report.Cluster
	// Written holds a row for each time that a repair changed an object, if a trace was asked for.
	Written []report.Object
	// Rendered holds the wanted objects, in mode Render.
	Rendered []Rendered
	// Drifts is filled in if Details.Drift asks for it.
	Drifts []Drift
	// Recheck is when the outcome expires; zero for never.
	Recheck time.Duration
	// Inputs is what the plans depend on.
	Inputs []read.Interest
	// Wanted is what they want, whether it is listed in Objects or not.
	Wanted []Wanted
}

// Rendered is one wanted object, masked.
type Rendered struct {
	Server report.Server
	Body   plan.Body
}

// Wanted ties an object to what must be watched for it.
type Wanted struct {
	ID       report.ObjectID
	Interest read.Interest
	// Version is the resourceVersion that the pass left; empty if it is absent.
	Version string
}

// outcome derives the report from what the runs found and did.
func (p *pass) outcome(runs []*reconcilerRun, warnings []report.Warning) Outcome {
	n := notes{paused: p.cluster.Paused}
	n.warn("", slices.Concat(p.cluster.Warnings, warnings))
	switch {
	case p.failure != nil:
		n.fail(report.Note{}, p.failure)
	case p.gone:
		n.skip(report.Note{Message: p.cluster.Ref.String() + " is gone"})
	case len(runs) == 0:
		n.skip(report.Note{Message: "no reconciler applies to this cluster"})
	}
	var outcome Outcome
	var listed []*result
	var deployers report.Deployers
	displaced := displacedIn(runs)
	for _, run := range runs {
		n.addPlans(run)
		for _, r := range slices.DeleteFunc(run.allReported(), func(r *result) bool { return displaced[r.desired] }) {
			n.warn(run.reconciler.Name(), p.remarks(r))
			if n.addResult(r) {
				listed = append(listed, r)
				n.warn(run.reconciler.Name(), p.warnings.of(p, r))
			}
			if r.rendered != nil {
				outcome.Rendered = append(outcome.Rendered, Rendered{Server: r.Server, Body: p.rendering(r)})
			}
		}
		p.addWritten(&outcome, run)
		for _, d := range run.plans {
			if d.Deployers != nil {
				deployers = d.Deployers
			}
			if d.Recheck > 0 {
				outcome.Recheck = min(d.Recheck, cmp.Or(outcome.Recheck, d.Recheck))
			}
		}
	}
	ignored := p.noteIgnores(&n, runs)
	if expiry := p.reviewAccepted(&n, runs); expiry > 0 {
		outcome.Recheck = min(expiry, cmp.Or(outcome.Recheck, expiry))
	}
	rows := p.rows(listed)
	outcome.Drifts = p.drifts(listed, rows)
	// A Secret that was asked for has the error on its own row.
	if unread := p.secrets.latest.unread; unread != nil && !unread.selected {
		n.fail(report.Note{}, unread.err)
	}
	n.warn("", p.secrets.latest.referred.warnings())
	outcome.Cluster = report.Cluster{
		ClusterInfo: Redescribe(p.destination.Info, p.cluster), Objects: rows, Deployers: deployers, Coverage: p.coverage(runs, listed), IgnoredObjects: ignored,
		Errors: n.errors, Skipped: n.skipped, Warnings: append([]report.Warning{}, n.warnings...),
	}
	Conclude(&outcome.Cluster, n.unreachable)
	if p.Trace {
		outcome.Inputs, outcome.Wanted = p.trace(runs)
	}
	return outcome
}

// displacedIn finds the desired objects whose objects have turned out to be another source's.
func displacedIn(runs []*reconcilerRun) map[*desired]bool {
	displaced := map[*desired]bool{}
	for _, run := range runs {
		for _, r := range run.results {
			displaced[r.displaced] = true
		}
		for _, r := range run.written.results {
			displaced[r.displaced] = true
		}
	}
	return displaced
}

func (p *pass) rows(results []*result) []report.Object {
	rows := make([]report.Object, len(results))
	// A few rows are not worth a goroutine.
	const perWorker = 256
	parallel.Each(len(rows), min(runtime.GOMAXPROCS(0), 1+len(rows)/perWorker), func(i int) {
		r := results[i]
		if err := parallel.Recover(func() error { rows[i] = p.row(r); return nil }); err != nil {
			rows[i] = report.Object{Reconciler: r.desired.run.reconciler.Name(), ObjectID: idOf(r.Object), State: report.ObjectError, Message: err.Error()}
		}
	})
	return rows
}

func (p *pass) addWritten(outcome *Outcome, run *reconcilerRun) {
	var repaired []*result
	for _, r := range run.written.results {
		if r.isRepaired() {
			repaired = append(repaired, r)
		}
	}
	if p.Trace {
		outcome.Written = append(outcome.Written, p.rows(repaired)...)
	}
}

// reported returns the result that tells of a desired object: the last attempt's, unless
// that only finds in sync what an earlier attempt has repaired.
func (run *reconcilerRun) reported(o *desired) *result {
	r := run.results[o]
	quiet := r.err() == nil && (r.State == report.ObjectInSync || r.State == report.ObjectEdited || r.Reason.Code == report.ReasonUnrepairable)
	done := run.written.latest(o)
	isStillHeld := done != nil && done.Held != nil && r.Action == "" && r.Reason.Code == done.Reason.Code
	if done != nil && (quiet || isStillHeld || !r.isListed()) {
		return done
	}
	return r
}

// allReported lists a run's results in the order of its plans, and then those
// of the objects that it has written and no longer wants.
func (run *reconcilerRun) allReported() []*result {
	var results []*result
	for _, o := range selected(run) {
		results = append(results, run.reported(o))
	}
	for _, r := range run.written.results {
		if o := run.objects[r.desired.identity()]; (o == nil || !o.selected) && run.written.latest(r.desired) == r {
			results = append(results, r)
		}
	}
	return results
}

// trace tells watch mode what the outcome depends on.
func (p *pass) trace(runs []*reconcilerRun) (inputs []read.Interest, wanted []Wanted) {
	inputs = append(p.reads.Interests(), p.session.Routes.Interests()...)
	for _, run := range slices.Concat(runs, p.previews) {
		inputs = append(inputs, run.reads.Interests()...)
	}
	for _, o := range selected(runs...) {
		switch r := o.run.results[o]; {
		case o.server == nil || o.server.Failed():
		case r.unserved:
			inputs = append(inputs, read.InterestIn(o.server, o.Kind, nameOf(o.Ref), plan.ErrNoAPI))
		default:
			wanted = append(wanted, Wanted{
				ID: idOf(o.Object), Interest: read.InterestIn(o.server, o.Kind, nameOf(o.Ref), nil),
				Version: cmp.Or(r.releasedVersion, r.current().Text("metadata", "resourceVersion")),
			})
		}
	}
	return inputs, wanted
}

// Redescribe updates what a report says of a cluster, but for its name and labels.
func Redescribe(info report.ClusterInfo, cluster *plan.Cluster) report.ClusterInfo {
	info.DisplayName, info.System, info.Seed = cluster.DisplayName, cluster.System, cluster.Seed
	info.Version, info.Phase, info.PhaseReason = cluster.Version, cluster.Phase, cmp.Or(cluster.Paused, cluster.Offline)
	return info
}

// Conclude derives a cluster's state and reason from what it holds.
func Conclude(cluster *report.Cluster, unreachable bool) {
	summary := cluster.Summary()
	cluster.Reason = ""
	// An object that was audited without a finding has no row.
	hasAudited := cluster.Coverage != nil && cluster.Coverage.Audited > 0
	switch {
	case len(cluster.Errors) > 0:
		cluster.State, cluster.Reason = report.ClusterError, cluster.Errors[0].Message
		if unreachable {
			cluster.State = report.ClusterUnreachable
		}
	case summary.Errors > 0:
		failed := cluster.Objects[slices.IndexFunc(cluster.Objects, func(row report.Object) bool { return row.State == report.ObjectError })]
		cluster.State, cluster.Reason = report.ClusterError, failed.String()+": "+failed.Message
	case summary.Drifted > 0:
		cluster.State = report.ClusterDrifted
	case summary.Objects == 0 && !hasAudited && summary.Skipped > 0:
		cluster.State, cluster.Reason = report.ClusterSkipped, cluster.Skipped[0].Message
	default:
		cluster.State = report.ClusterInSync
	}
}

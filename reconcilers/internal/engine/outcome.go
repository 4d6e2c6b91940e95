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

// outcome derives the report from what the jobs found and did.
func (p *pass) outcome(jobs []*job, warnings []report.Warning) Outcome {
	var n notes
	n.warn("", slices.Concat(p.cluster.Warnings, warnings))
	switch {
	case p.failure != nil:
		n.fail(report.Note{}, p.failure)
	case p.gone:
		n.skip(report.Note{Message: p.cluster.Ref.String() + " is gone"})
	case len(jobs) == 0:
		n.skip(report.Note{Message: "no reconciler applies to this cluster"})
	}
	var outcome Outcome
	var listed []*result
	var deployers report.Deployers
	displaced := displacedIn(jobs)
	for _, j := range jobs {
		n.addPlans(j)
		for _, r := range slices.DeleteFunc(j.allReported(), func(r *result) bool { return displaced[r.wish] }) {
			if n.addResult(r) {
				listed = append(listed, r)
				n.warn(j.reconciler.Name(), p.warnings.of(r))
			}
			if r.rendered != nil {
				outcome.Rendered = append(outcome.Rendered, Rendered{Server: r.Server, Body: r.rendered})
			}
		}
		p.addWritten(&outcome, j)
		for _, d := range j.drafts {
			if d.Deployers != nil {
				deployers = d.Deployers
			}
			if d.Recheck > 0 {
				outcome.Recheck = min(d.Recheck, cmp.Or(outcome.Recheck, d.Recheck))
			}
		}
	}
	n.noteIgnores(p.Judge.Ignore, jobs)
	outcome.Cluster = report.Cluster{
		ClusterInfo: Redescribe(p.site.Info, p.cluster), Objects: p.rows(listed), Deployers: deployers,
		Errors: n.errors, Skipped: n.skipped, Warnings: append([]report.Warning{}, n.warnings...),
	}
	Conclude(&outcome.Cluster, n.unreachable)
	if p.Trace {
		outcome.Inputs, outcome.Wanted = p.trace(jobs)
	}
	return outcome
}

// displacedIn finds the wishes whose objects have turned out to be another source's.
func displacedIn(jobs []*job) map[*wish]bool {
	displaced := map[*wish]bool{}
	for _, j := range jobs {
		for _, r := range j.results {
			displaced[r.displaced] = true
		}
		for _, r := range j.written.results {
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
		if err := parallel.Recover(func() error { rows[i] = r.row(p.Details); return nil }); err != nil {
			rows[i] = report.Object{Reconciler: r.wish.job.reconciler.Name(), ObjectID: idOf(r.Object), State: report.ObjectError, Message: err.Error()}
		}
	})
	return rows
}

func (p *pass) addWritten(outcome *Outcome, j *job) {
	var repaired []*result
	for _, r := range j.written.results {
		if r.isRepaired() {
			repaired = append(repaired, r)
		}
	}
	if p.Trace {
		outcome.Written = append(outcome.Written, p.rows(repaired)...)
	}
}

// reported returns the result that tells of a wish: the last round's, unless
// that only finds in sync what an earlier round has repaired.
func (j *job) reported(w *wish) *result {
	r := j.results[w]
	quiet := r.err() == nil && (r.State == report.ObjectInSync || r.Reason.Code == report.ReasonUnrepairable)
	if done := j.written.latest(w); done != nil && (quiet || !r.isListed()) {
		return done
	}
	return r
}

// allReported lists a job's results in the order of its plans, and then those
// of the objects that it has written and no longer wants.
func (j *job) allReported() []*result {
	var results []*result
	for _, w := range selected(j) {
		results = append(results, j.reported(w))
	}
	for _, r := range j.written.results {
		if w := j.wishes[r.wish.identity()]; (w == nil || !w.selected) && j.written.latest(r.wish) == r {
			results = append(results, r)
		}
	}
	return results
}

// trace tells watch mode what the outcome depends on.
func (p *pass) trace(jobs []*job) (inputs []read.Interest, wanted []Wanted) {
	inputs = append(p.reads.Interests(), p.session.Routes.Interests()...)
	for _, j := range jobs {
		inputs = append(inputs, j.reads.Interests()...)
	}
	for _, w := range selected(jobs...) {
		switch r := w.job.results[w]; {
		case w.server == nil || w.server.Failed():
		case r.unserved:
			inputs = append(inputs, read.InterestIn(w.server, w.Kind, nameOf(w.Ref), plan.ErrNoAPI))
		default:
			wanted = append(wanted, Wanted{
				ID: idOf(w.Object), Interest: read.InterestIn(w.server, w.Kind, nameOf(w.Ref), nil),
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
	switch {
	case len(cluster.Errors) > 0:
		cluster.State, cluster.Reason = report.ClusterError, cluster.Errors[0].Message
		if unreachable {
			cluster.State = report.ClusterUnreachable
		}
	case summary.Errors > 0:
		failed := cluster.Objects[slices.IndexFunc(cluster.Objects, func(o report.Object) bool { return o.State == report.ObjectError })]
		cluster.State, cluster.Reason = report.ClusterError, failed.String()+": "+failed.Message
	case summary.Drifted > 0:
		cluster.State = report.ClusterDrifted
	case summary.Objects == 0 && summary.Skipped > 0:
		cluster.State, cluster.Reason = report.ClusterSkipped, cluster.Skipped[0].Message
	default:
		cluster.State = report.ClusterInSync
	}
}

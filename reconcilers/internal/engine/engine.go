// Package engine runs reconcilers. A check, a repair, watch mode and the
// inspector are all one thing, a pass over a cluster: make the plans, read and
// judge their objects, apply the decisions, and report.
package engine

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/parallel"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/cluster/kube"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/cluster/read"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine/judge"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/inputs/filter"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/journal/rescue"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/deployers"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// An Engine holds the sources, rules and settings of one reading of the user's input. It never changes.
type Engine struct {
	// Reconcilers picks those to run on a cluster.
	Reconcilers func(*plan.Cluster) []plan.Reconciler
	// Rivals, if set, picks reconcilers that are not run, but whose wants must
	// not be contradicted without a warning.
	Rivals func(*plan.Cluster) []plan.Reconciler

	// Namespace, if set, is the only one in which the sources look for records.
	Namespace string

	Objects []filter.Objects
	Judge   judge.Judge
	// JudgeFor, if set, takes the place of Judge where the rules differ by cluster.
	JudgeFor func(*plan.Cluster) judge.Judge
	// Rescue, if set, keeps an object on disk while it is being re-created.
	Rescue *rescue.Store

	// Allow lists the holds that the user has lifted, besides that of IncludePaused.
	Allow []report.Reason
	// ReadRelease, if set, returns the objects of a Helm release.
	ReadRelease func(context.Context, plan.View, deployers.Release) (map[plan.Ref]plan.Body, error)
	// CanKeepSecrets, if set, returns why the journal would lose the secret values that an update overwrites.
	CanKeepSecrets func() error
	// CanRescue, if set, returns why a re-creation would have no rescue file.
	CanRescue func() error
	// JournalKeepsSecrets is set if the journal also stores those of the objects that are deleted.
	JournalKeepsSecrets bool

	IncludePaused bool
	ShowSecrets   bool

	// Timeout bounds a pass.
	Timeout time.Duration
	// Parallelism bounds the objects of one cluster that wait for a server at once.
	Parallelism int
	Now         func() time.Time
}

// A Destination is a cluster and the way to it.
type Destination struct {
	Info    report.ClusterInfo
	Cluster *plan.Cluster
	Pool    *kube.Pool
}

// Mode is what a pass does about drift.
type Mode int

// The modes. DryRun sends every write of a repair as a server dry run.
const (
	Check Mode = iota
	DryRun
	Repair
	Render
)

// A Request shapes one pass.
type Request struct {
	Mode Mode
	// Focus, if set, picks the only objects to check.
	Focus func(report.ObjectID) bool
	// Ignore adds rules for this pass alone.
	Ignore filter.Ignores
	// Veto, if set, is asked before each write, one at a time. It returns a
	// reason to leave the object alone, or the zero reason.
	Veto func(Proposal) judge.Reason
	// Hooks are told of each write, in this order.
	Hooks []Hook
	// Refresh reads the cluster's own object again. A repair always does.
	Refresh bool
	Details Details
	// Shared, if set, holds the reads that all clusters of a sweep have in common. No write rests on them.
	Shared *read.Session
	// Memory, if set, outlasts the pass. Its owner empties it when an input has changed.
	Memory *Memory
	// Trace asks for the outcome's Inputs and Wanted.
	Trace bool
}

// Details are the parts of an outcome that cost extra.
type Details struct {
	Foreign       bool
	DriftedBodies bool
	AllBodies     bool
	// Drift asks for the outcome's Drifts. Accepted values then count as drift.
	Drift bool
}

// Run makes one pass over a cluster. It does not fail: errors are in the outcome.
func (e *Engine) Run(ctx context.Context, destination Destination, request Request) Outcome {
	ctx, cancel := context.WithTimeoutCause(ctx, e.Timeout, deadlineError(e.Timeout))
	defer cancel()
	p := &pass{Engine: e, Request: request, connection: newConnection(destination, request.Shared, request.Memory), secrets: newSecretGatherer()}
	defer p.session.Close()
	p.session.MayWrite = request.Mode == Repair || request.Mode == DryRun
	ctx = kube.OnWarning(ctx, p.warnings.add)
	if p.Judge = e.Judge; e.JudgeFor != nil {
		p.Judge = e.JudgeFor(destination.Cluster)
	}
	p.Judge.Ignore = slices.Concat(p.Judge.Ignore, request.Ignore)
	p.takeAccepted()
	p.rules = indexRules(p.Judge, p.accepted)

	var outcome Outcome
	if err := parallel.Recover(func() error { outcome = p.run(ctx); return nil }); err != nil {
		p.failure = err
		return p.outcome(nil, nil)
	}
	return outcome
}

func (p *pass) run(ctx context.Context) Outcome {
	var runs []*reconcilerRun
	switch p.Mode {
	case Check:
		runs = p.check(ctx)
	case Render:
		runs = p.render(ctx)
	case Repair, DryRun:
		runs = p.repair(ctx)
	}
	p.rememberReferences(ctx, runs)
	p.warnOfRivals(ctx, runs)
	return p.outcome(runs, p.reviewRescues(ctx))
}

// A pass is one run of a cluster's reconcilers.
type pass struct {
	*Engine
	Request
	*connection
	// Judge is the engine's, as it is for this cluster. judgeOf narrows it to one object.
	Judge judge.Judge
	rules ruleIndex
	// accepted holds the cluster's accepted entries, which are in force or expired as of started.
	accepted filter.Acceptances
	started  time.Time
	// releases holds a function for each Helm release that returns its objects.
	releases sync.Map
	// inventories holds a function for each server that returns what Flux and Argo CD deploy there.
	inventories sync.Map
	vetoing     sync.Mutex
	warnings    serverWarnings
	secrets     *secretGatherer
	// updates counts those that might do without a dry run.
	updates atomic.Int64
	// previews are the runs that only told of their Secrets.
	previews []*reconcilerRun
	// judged is set once the objects of further plans are no longer read.
	judged bool
}

type deadlineError time.Duration

func (e deadlineError) Error() string {
	return "the cluster's time limit of " + time.Duration(e).String() + " is over"
}

// Package plan is the contract between the reconcilers and the engine.
//
// A reconciler is a function from what it reads to what should exist. It never
// writes: the engine compares, reports and repairs for all of them, and derives
// its watches from what they read and want.
package plan

import (
	"context"
	"time"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// A Reconciler says what should exist for one cluster.
//
// Plans runs on every pass, and again within a repair after each stage that
// wrote something it had read. An error fails this reconciler on this cluster
// and nothing else; the warnings of the returned plans are kept all the same.
type Reconciler interface {
	// Name is what --only selects, and names the field manager.
	Name() string
	Plans(ctx context.Context, cluster *Cluster, read Reader) ([]Plan, error)
}

// One returns the result of a reconciler that has a single plan.
func One(only Plan, err error) ([]Plan, error) { return []Plan{only}, err }

// A Plan is a set of objects that are wanted together, such as a Helm release.
// The plans of a reconciler are read in one batch and written in their order,
// and the failure of one holds up no other.
type Plan struct {
	// Source names the plan in the report. It may be nil.
	Source *report.Source
	// Err, if set, is why the plan could not be made. Its stages are passed over.
	Err error
	// About, if set, is the server and kind of the objects that a plan without stages
	// would have wanted. Its error and warnings are dropped if the user picked none of that kind.
	// With a name, it is the record of those objects, which the user may also leave out by an ignore rule.
	About Ref
	// Stages are written in order. The objects of a stage are written in parallel.
	Stages   []Stage
	Warnings []report.Warning
	// Advice, if set, returns more warnings once the objects are dealt with, so
	// that a read which decides no object need not hold up the plan.
	Advice func() []report.Warning
	// Marks is set if live objects name their owner, as Helm's annotations do. An
	// object that the plan holds goes to the next source that wants it; the others are this plan's alone.
	Marks bool
	// Labels, if set, is a selector that the live objects are likely to match. It only saves reads.
	Labels string
	// Deployers, if set, counts all objects of the cluster by who put them there.
	Deployers report.Deployers
	// Scan is set by the plan that accounts for every object of the cluster.
	Scan *Scan
	// AuditsRest has the objects that the plan gives only a part of searched for edits in the rest.
	AuditsRest bool
	// Recheck asks watch mode for another pass after this long, for what
	// changes with time alone.
	Recheck time.Duration
	// Hold applies to all objects of the plan.
	Hold Hold
	// Verify, if set, looks again just before each stage is written, through a
	// reader that remembers nothing. If it returns ErrOutdated, the repair plans
	// again. Any other error fails the objects that were about to be written.
	// A check asks it too before it reports drift, and plans again likewise.
	Verify func(ctx context.Context, fresh Reader) error
	// DeferTo lists field managers that know better than this plan does. A
	// difference that they wrote is version skew: shown, but not drift.
	DeferTo []string
	// Secrets are Secrets that the plan does not want, but whose values must be masked in those objects that it does.
	Secrets []Body
	// Values, if set, are the settings that the objects were made from, as JSON. Those that are named as credentials are masked too.
	Values []byte
	// Scope tells apart the field managers of plans that share a reconciler
	// and must not remove each other's fields.
	Scope string
	// Claims makes us the deployer of the objects, whoever created them. Otherwise
	// we are a guest on those of others, and hand back what we write.
	Claims bool
}

// A Stage is a set of objects that do not depend on each other.
type Stage struct {
	Objects []Object
	// Skip, if set, is why this stage is not checked. Its objects are
	// not read, and later stages go on.
	Skip string
	// IsEmpty is set if the stage is skipped because there is nothing that it could check.
	IsEmpty bool
	// Gate keeps later stages from being written, on any server, unless every
	// object of this one is in sync.
	Gate bool
}

// Intent is how much of an object a reconciler answers for.
type Intent int

const (
	// Own creates the object and keeps it in shape. Fields that we wrote
	// earlier and no longer want are removed.
	Own Intent = iota
	// Amend keeps some fields of somebody else's object, and never creates it.
	Amend
	// Create makes the object once, by POST. One that exists is in sync
	// whatever it holds.
	Create
	// Absent wants the object gone. It is deleted only under --prune.
	Absent
)

// Path is a pattern for fields, in the syntax of package fieldpath:
//
//	.spec.template.spec.containers[name=app].env
//	.webhooks[*].rules
//	.metadata.annotations["example.com/key"]
type Path = string

// A WantFunc returns the fields that an object should have. The engine fills
// in apiVersion, kind, name and namespace, and never changes the result, so it
// may be shared.
//
// live is nil if the object is absent. Where a live value means the same as
// the wanted one (a valid certificate, a text spelt otherwise), return the live
// value. The function runs again after a conflict, and must be safe to run
// beside those of other objects.
type WantFunc func(live *Live, mint Minter) (Body, error)

// Fixed wants the same body whatever is live.
func Fixed(body Body) WantFunc {
	return func(*Live, Minter) (Body, error) { return body, nil }
}

// Failed fails one object, and leaves the rest of the plan to go on.
func Failed(err error) WantFunc {
	return func(*Live, Minter) (Body, error) { return nil, err }
}

// An Object is one thing that a plan wants.
//
// By default, fields that Want does not mention are left alone. Lists with
// merge keys (containers, env, ports) are merged item by item; other lists are
// replaced. Server defaults and empty values are never drift.
type Object struct {
	Ref
	// Status aims at the status subresource. Want then returns {"status": ...}.
	Status bool
	Intent Intent
	Policy Policy
	// Want is required unless the intent is Absent.
	Want WantFunc
	// Skip, if set, passes over the object because of what is live, which is nil
	// if it is absent. An Absent object is asked about only while it exists.
	Skip func(live *Live) bool
	// Hold, if set, is asked before the object is written. live is nil if it is absent.
	Hold func(live *Live) Hold
	// History is set if the object comes from a record that has several revisions.
	History *History
	// Provenance is set if the object is desired by a record in the cluster.
	Provenance *Provenance
	// FormerOwners, if set, are managedFields as JSON. Each field that a repair
	// writes goes to the managers that have it there, and to nobody else.
	FormerOwners []byte
	// Deployer is who gets back the fields that a repair writes, where the live
	// object does not tell, as after its deletion.
	Deployer Deployer

	// Whole lists the parts in which any extra is drift, whoever added it. A
	// part that Want leaves out must be absent or empty.
	Whole []Path
	// Initial lists the parts that are written on creation and then left alone.
	// It outranks Whole.
	Initial []Path
	// Ignored, if set, adds to Initial the parts that the deployer's own rules leave
	// to others, where that depends on what is live. live is nil if it is absent.
	Ignored func(live *Live) []Path
	// Firm lists the parts that no version of the real controller wants otherwise,
	// such as a key pair or a copy of an input. They are exempt from DeferTo.
	Firm []Path
	// Masked lists secret values. A Secret's data, the last-applied annotation
	// and passwords in URLs are masked without being listed.
	Masked []Path

	// Effect is what a repair does besides the write, such as "restarts the
	// API servers". It is shown before anyone confirms.
	Effect string
	// EffectOf, if set, is the only part whose update has the effect.
	EffectOf Path
	// Source, if set, is more exact than the plan's, as a file and a line are.
	Source *report.Source
	// Audit, if set, examines an existing object for what Want cannot put right.
	Audit func(live *Live) Audit
	// Outlook, if set, says what the deployer will do about an edit. live is nil after a deletion.
	Outlook func(live *Live, edit Edit) report.Outlook
}

// A Deployer is the field manager under which another tool installs an object.
type Deployer struct {
	Manager string
	// Applies is set if the tool uses server-side apply.
	Applies bool
}

// An Audit is what a reconciler sees in a live object and cannot repair.
type Audit struct {
	Unrepairable []Unrepairable
	Warnings     []report.Warning
}

// Unrepairable is drift that no write of ours can put right.
type Unrepairable struct {
	// Path names one field, without wildcards.
	Path Path
	// Reason says what differs and who can restore it.
	Reason string
}

package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine/judge"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/kinds"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/schema"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// The judge takes data and sends no request. This file gathers that data.

// caseOf returns an object's case, without what the reconciler's functions say of it.
func (o *desired) caseOf(live *plan.Live) judge.Case {
	return judge.Case{Object: o.Object, Live: live, Manager: o.plan.manager, Claimed: o.plan.Claims, DeferTo: o.plan.DeferTo}
}

// auditedCase adds what the reconciler sees in the live object.
func (o *desired) auditedCase(live *plan.Live) judge.Case {
	c := o.caseOf(live)
	if live != nil && o.Audit != nil {
		c.Audited = o.Audit(live)
	}
	return c
}

// judge decides on an object, short of the dry run.
func (p *pass) judge(ctx context.Context, o *desired, live *plan.Live) judge.Decision {
	c := o.auditedCase(live)
	c.AuditsRest = o.auditsRest()
	switch existsAndSuffices := o.Intent == plan.Create && live != nil; {
	case existsAndSuffices && c.AuditsRest:
		c.Unknown = &plan.UnknownError{Why: "its source creates it, and never changes it"}
		return p.supply(ctx, o, c, p.judgeOf(o.Ref).Decide)
	case existsAndSuffices, o.Intent == plan.Absent:
		return p.judgeOf(o.Ref).Decide(c)
	}
	d := p.ask(ctx, o, c, p.judgeOf(o.Ref).Decide)
	if unknown, ok := errors.AsType[*plan.UnknownError](d.Err); ok {
		c.Unknown = unknown
		return p.supply(ctx, o, c, p.judgeOf(o.Ref).Decide)
	}
	return p.closestRevision(ctx, o, d)
}

// auditsRest reports whether a comparison would overlook what people have added to the object, and an audit is to find that.
func (o *desired) auditsRest() bool {
	isPartial := o.Intent == plan.Create || !o.Policy.CountsAdditions()
	if !o.plan.AuditsRest || !isPartial {
		return false
	}
	// An earlier source that keeps its own row for the object reports them there.
	earlier := wantedBy(o.run.earlier, o.identity())
	return earlier == nil || earlier.plan.Marks
}

// compare works out an object's target, and decides nothing.
func (p *pass) compare(ctx context.Context, o *desired, live *plan.Live) judge.Decision {
	return p.ask(ctx, o, o.caseOf(live), p.judgeOf(o.Ref).Compare)
}

// ask adds the desired body to a case, and puts a question about it to the judge.
func (p *pass) ask(ctx context.Context, o *desired, c judge.Case, question func(judge.Case) judge.Decision) judge.Decision {
	if o.Ignored != nil {
		ignoring := *c.Object
		ignoring.Initial = slices.Concat(ignoring.Initial, o.Ignored(c.Live))
		c.Object = &ignoring
	}
	var err error
	if c.Given, err = o.Want(c.Live, plan.Minter{}); err != nil {
		return judge.Failed(c, err)
	}
	return p.supply(ctx, o, c, question)
}

// supply repeats a question until the judge needs nothing more. A failed read fails the object.
func (p *pass) supply(ctx context.Context, o *desired, c judge.Case, question func(judge.Case) judge.Decision) judge.Decision {
	for {
		var err error
		switch d := question(c); d.Need {
		case judge.NeedCustomSchema:
			c.CustomSchema, err = customSchema(ctx, o)
		case judge.NeedAutoscaler:
			c.Autoscaler, err = p.autoscaler(ctx, o)
		case judge.NeedRevisions:
			c.Earlier = &judge.Revisions{}
			c.Earlier.Bodies, err = o.History.Earlier(ctx, p.reads.View(o.server), o.Ref)
		case judge.NeedUnedited:
			// A patch that does not apply without the edits accounts for none of them.
			if c.Unedited, _ = o.Want(p.judgeOf(o.Ref).WithoutEdits(c), plan.Minter{}); c.Unedited == nil {
				c.Unedited = plan.Body{}
			}
		default:
			return d
		}
		if err != nil {
			return judge.Failed(c, err)
		}
	}
}

// contradiction compares what two reconcilers want of one object. If either
// cannot say, its own row has the error, and there is no contradiction to report.
func (p *pass) contradiction(ctx context.Context, first, second *desired, live *plan.Live) (subject string, redundant bool) {
	if first.Intent == plan.Absent || second.Intent == plan.Absent {
		if first.Intent == second.Intent {
			return "", true
		}
		return "its existence", false
	}
	a, b := p.compare(ctx, first, live), p.compare(ctx, second, live)
	if a.Err != nil || b.Err != nil {
		return "", false
	}
	field, redundant := judge.Contradiction(a, b)
	if field == nil {
		return "", redundant
	}
	return spell(p.mask(second, a.Outcome(), b.Outcome()), field), false
}

// customSchema takes a kind's schema from its CRD if the pass reads that anyway,
// and otherwise from what the server publishes. It falls back on the CRD, since
// a schema is published only a while after the kind is served. A kind that has
// neither gets the generic schema, under which lists are compared whole.
func customSchema(ctx context.Context, o *desired) (*schema.Node, error) {
	ref := kinds.DefinitionOf(o.Ref)
	defined := func() (*schema.Node, error) { return o.server.DefinedSchema(ctx, o.Kind, nameOf(ref)) }
	published := func() (*schema.Node, error) { return o.server.Schema(ctx, o.Kind) }
	places := []func() (*schema.Node, error){published, defined}
	if definition := o.run.objects[identify(ref, false)]; definition != nil && definition.selected {
		slices.Reverse(places)
	}
	var failure error
	for _, read := range places {
		node, err := read()
		if node != nil {
			return node, nil
		} else if !errors.Is(err, plan.ErrNoAPI) {
			failure = cmp.Or(failure, err)
		}
	}
	if failure != nil {
		// Guessing could remove a controller's items from a list.
		return nil, fmt.Errorf("reading the schema of %s: %w", o.Kind.Name, failure)
	}
	return schema.Generic(), nil
}

// autoscaler looks for one of a workload, among the desired objects and then the live ones.
func (p *pass) autoscaler(ctx context.Context, o *desired) (*judge.Autoscaler, error) {
	workload := kinds.Workload{Kind: o.Kind.Name, Namespace: o.Namespace, Name: o.Name}
	if least, found := o.run.autoscaled()[workload]; found {
		return &judge.Autoscaler{Exists: true, MinReplicas: least}, nil
	}
	// An autoscaler rewrites its status all the time, so watch mode follows only those that come and go.
	live, err := p.reads.View(o.server).List(ctx, plan.Query{Kind: plan.HorizontalPodAutoscaler, Namespace: o.Namespace, LabelsOnly: true})
	if apierrors.IsForbidden(err) {
		return &judge.Autoscaler{Unknown: true}, nil
	} else if err != nil && !errors.Is(err, plan.ErrNoAPI) {
		return nil, fmt.Errorf("looking for its autoscaler: %w", err)
	}
	for _, scaler := range live {
		ref := plan.HorizontalPodAutoscaler.On(o.Server, o.Namespace, scaler.GetName())
		// Where the plan decides on the autoscaler, the live one is on its way out or to another workload.
		if scaled, least := kinds.Of(ref.Kind).Scales(o.Namespace, scaler.Object); scaled == workload && !o.run.decides(ref) {
			return &judge.Autoscaler{Exists: true, MinReplicas: least}, nil
		}
	}
	return &judge.Autoscaler{}, nil
}

// decides reports whether the run says what an object should be, or that it should be absent.
func (run *reconcilerRun) decides(ref plan.Ref) bool {
	o := run.objects[identify(ref, false)]
	return o != nil && (o.Intent == plan.Absent || bodyOf(o.Object, nil) != nil)
}

// desiredAutoscalers maps each workload that a desired object scales to its least count of replicas.
func (run *reconcilerRun) desiredAutoscalers() map[kinds.Workload]int64 {
	scaled := map[kinds.Workload]int64{}
	for _, o := range run.objects {
		if scales := kinds.Of(o.Kind).Scales; scales != nil && o.Intent != plan.Absent {
			workload, least := scales(o.Namespace, bodyOf(o.Object, nil))
			scaled[workload] = least
		}
	}
	return scaled
}

// Package syncsets wants on a Hive cluster what its SyncSets and
// SelectorSyncSets deliver. It reads the hub, and never writes there.
package syncsets

import (
	"context"
	"fmt"
	"regexp"
	"slices"

	certificates "github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/hive"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/objects"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// Name is the reconciler's name.
const Name = "syncsets"

// A Reconciler runs on the clusters that package hive finds.
type Reconciler struct {
	// Pick chooses the sets whose objects are checked. The others still have their say in those objects.
	Pick plan.Pick

	selectorSets setCache
}

func (*Reconciler) Name() string { return Name }

// Plans returns one plan for what each set has to report, and then one with the
// objects of all, since an object may need a namespace or a CRD of another set.
func (r *Reconciler) Plans(ctx context.Context, cluster *plan.Cluster, read plan.Reader) ([]plan.Plan, error) {
	h, err := r.readHub(ctx, cluster, read)
	if err != nil {
		return nil, err
	}
	p := &pass{hub: h, pick: r.Pick, cluster: cluster, target: read.On(plan.User), claims: map[objects.Identity]*claim{}}
	rendered := renderAll(ctx, read, h.sets, cluster.Labels)
	var named []*objects.Object
	for _, steps := range rendered {
		for _, at := range steps {
			if at.object != nil {
				named = append(named, at.object)
			}
		}
	}
	if p.served, err = objects.Resolve(ctx, p.target, objects.GroupByType(named)); err != nil {
		return nil, err
	}
	for i, s := range h.sets {
		p.addSet(ctx, s, rendered[i])
	}
	all := p.objects()
	if err := p.addDeletions(ctx, &all); err != nil {
		return nil, err
	}
	all.Verify = h.verifier(cluster.Ref.Namespace)
	switch {
	case len(all.Stages) > 0:
	case len(p.plans) == 0 && len(r.Pick.Names) == 0:
		all.Stages = plan.NothingToCheck("no SyncSet or SelectorSyncSet applies to the cluster").Stages
	case slices.ContainsFunc(h.sets, h.isPending):
		all.Stages = []plan.Stage{{Skip: "nothing is checked until Hive has delivered it"}}
	}
	return append(p.plans, all), nil
}

// A pass gathers the plans for one cluster.
type pass struct {
	*hub

	pick    plan.Pick
	cluster *plan.Cluster
	target  plan.View
	served  objects.Served

	plans []plan.Plan
	// claims has an entry for each object that any set names, and order holds them as they came.
	claims map[objects.Identity]*claim
	order  []*claim
	// hasCertificates is set if the cluster has the SyncSet that we leave to hive-certificates.
	hasCertificates bool
	// faulty is a set that cannot be delivered in full, if there is one.
	faulty *set
}

// A claim is what the sets say of one object.
type claim struct {
	sequence
	// source is the last picked set that has a step on the object; nil if there is none.
	source *report.Source
	// pending and certificate are set if a pending set, or the certificate set, writes it.
	pending, certificate bool
}

func (p *pass) picks(ref plan.Ref) bool { return p.pick.Takes(ref.Namespace, ref.Name) }

// claimOf returns the claim on a step's object, and that object's place.
func (p *pass) claimOf(s step) (*claim, objects.Placed) {
	placed := p.served.Place([]*objects.Object{s.object}, "")[0]
	id := objects.Identify(placed.Ref)
	if p.claims[id] == nil {
		p.claims[id] = &claim{}
		p.order = append(p.order, p.claims[id])
	}
	return p.claims[id], placed
}

func (p *pass) addSet(ctx context.Context, s *set, steps []step) {
	about := plan.Plan{Source: s.source}
	if s.selector == nil && certificates.IsCertificateSet(s.object, p.cluster.Ref.Name) {
		p.reserveCertificates(steps)
		about.Stages = []plan.Stage{{Skip: s.ref.String() + " is left to the reconciler " + certificates.Name}}
	} else {
		about.Warnings = p.deliveryWarnings(s)
		p.addSteps(ctx, s, steps, &about)
	}
	if p.picks(s.ref) {
		p.plans = append(p.plans, about)
	}
}

// addSteps takes the steps that Hive does, and notes in the set's plan what keeps it from others.
func (p *pass) addSteps(ctx context.Context, s *set, steps []step, about *plan.Plan) {
	pending := p.isPending(s)
	ended := s.refusal != nil || slices.ContainsFunc(steps, func(at step) bool { return at.reach == wholeSet })
	fault := s.refusal
	for _, at := range steps {
		var c *claim
		var placed objects.Placed
		if at.object != nil {
			c, placed = p.claimOf(at)
			c.pending = c.pending || pending
			// A pending set may well name a kind whose CRD is pending too.
			if at.fault == nil && !ended && (!pending || placed.Unserved == nil) {
				at.reach, at.fault = p.checkPlace(ctx, at, placed)
			}
		}
		switch {
		case at.fault == nil || at.reach == objectAlone:
			if !ended && !pending {
				p.addStep(c, at, placed)
			}
		case at.reach == nothing:
			about.Warnings = append(about.Warnings, report.Warning{ID: "StepNotChecked", Message: fmt.Sprintf("%s is not checked: %v", at, at.fault)})
		case fault == nil && (!ended || at.reach == wholeSet):
			fault = fmt.Errorf("%s: %w", at.place, at.fault)
		}
		if at.fault != nil && at.reach != nothing {
			p.faulty, ended = s, ended || at.reach == restOfSet
		}
	}
	if fault != nil {
		p.faulty, about.Err = s, fmt.Errorf("%s: %w", s.ref, fault)
	}
}

func (p *pass) addStep(c *claim, at step, placed objects.Placed) {
	if len(c.steps) == 0 {
		c.Placed = placed
	}
	if c.add(at); p.picks(at.set.ref) {
		c.source = at.set.source
	}
}

// quotedObject finds the start of JSON or of a printed map, and all that follows.
var quotedObject = regexp.MustCompile(`(?s)(\{|map\[).*`)

// deliveryWarnings pass on what the ClusterSync says of a set.
func (p *pass) deliveryWarnings(s *set) []report.Warning {
	switch e := p.entries[s.ref]; {
	case p.entries == nil:
		return []report.Warning{{
			ID: "DeliveryUnknown", Level: report.LevelInfo,
			Message: "ClusterSyncs cannot be read, so a set that Hive has yet to deliver cannot be told apart, and shows as drift",
		}}
	case p.isPending(s):
		// Hive may never get to it, and until then nothing that it names is checked.
		return []report.Warning{{ID: "DeliveryPending", Message: s.ref.String() + " is new or has changed, and Hive has yet to deliver it, so it is not checked"}}
	case e.failed():
		// The message can quote a whole resource or patch, and other kinds have secret fields too.
		cause := certificates.WithoutPayload(quotedObject.ReplaceAllString(e.Message, report.Masked))
		if s.holdsSecret() {
			cause = report.Masked + " (the set holds a Secret; see the ClusterSync)"
		}
		return []report.Warning{{ID: "DeliveryFailed", Level: report.LevelError, Message: fmt.Sprintf("Hive failed to deliver %s: %s", s.ref, cause)}}
	default:
		return nil
	}
}

func pendingWarning(message string) report.Warning {
	return report.Warning{ID: "DeliveryPending", Level: report.LevelInfo, Message: message}
}

// objects returns the plan with what the picked sets have delivered.
func (p *pass) objects() (all plan.Plan) {
	var placed []objects.Placed
	for _, c := range p.order {
		if c.source == nil || c.pending {
			continue
		}
		all.Warnings = append(all.Warnings, p.certificateOverlap(c)...)
		switch {
		case c.certificate:
		case slices.ContainsFunc(c.steps, func(s step) bool { return s.object.APIVersion != c.APIVersion }):
			all.Warnings = append(all.Warnings, report.Warning{
				ID: "SetsOverlap", Message: fmt.Sprintf("%s is not checked: it is named in several API versions by %s", c.Ref, names(c.sets())),
			})
		default:
			all.Warnings = append(all.Warnings, c.overlapOfResources()...)
			placed = append(placed, c.Placed)
		}
	}
	all.Stages = objects.Stages(placed, func(placed objects.Placed) plan.Object {
		c := p.claims[objects.Identify(placed.Ref)]
		object := c.wanted()
		object.Source = c.source
		if field := p.certificateField(c); field != "" {
			object.Initial = append(object.Initial, ".spec."+field)
		}
		return object
	})
	return all
}

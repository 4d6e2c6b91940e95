// Package resourcesets wants on a cluster of Cluster API what its
// ClusterResourceSets deliver. It never writes a set, a source or a binding, and
// never wants anything deleted.
package resourcesets

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/providers/capi"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/objects"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// Name is the reconciler's name.
const Name = "resource-sets"

// A Reconciler runs on the clusters that package capi finds.
type Reconciler struct {
	// Pick chooses the sets whose objects are checked. The others still have their say in those objects.
	Pick          plan.Pick
	IncludePaused bool
}

func (Reconciler) Name() string { return Name }

// Plans returns the plans for what each set has to report, and then one with the
// objects of all, since an object may need a namespace or a CRD of another set.
func (r Reconciler) Plans(ctx context.Context, cluster *plan.Cluster, read plan.Reader) ([]plan.Plan, error) {
	listed, version, err := listSets(ctx, read.On(plan.Management), cluster.Ref.Namespace)
	if err != nil {
		return nil, err
	}
	p := &pass{Reconciler: r, read: read}
	sets := p.selectSets(ctx, listed, cluster)
	if len(sets) > 0 {
		if p.binding, err = readBinding(ctx, read, version, cluster.Ref); err != nil {
			return nil, err
		}
	}
	for _, s := range sets {
		p.addSet(ctx, s)
	}
	all, err := p.objects(ctx)
	if err != nil {
		return nil, err
	}
	all.Verify = p.verify
	switch {
	case len(all.Stages) > 0, slices.ContainsFunc(p.plans, func(about plan.Plan) bool { return len(about.Stages) > 0 }):
	case !slices.ContainsFunc(sets, p.picks) && len(r.Pick.Names) == 0:
		all.Stages = plan.NothingToCheck("no ClusterResourceSet selects the cluster").Stages
	case slices.ContainsFunc(p.claims, func(c claim) bool { return c.verdict == pending }):
		all.Stages = []plan.Stage{{Skip: "nothing is checked until Cluster API has delivered it"}}
	}
	return append(p.plans, all), nil
}

// A pass gathers the plans for one cluster.
type pass struct {
	Reconciler

	read    plan.Reader
	binding binding

	plans []plan.Plan
	// claims is in the order of the sets' names, and then in that of applying.
	claims  []claim
	sources []*source
}

func (p *pass) picks(s *set) bool { return p.Pick.Takes(s.Namespace, s.Name) }

func sourceOf(s *set) *report.Source { return &report.Source{Name: s.Namespace + "/" + s.Name} }

// report adds a plan about a set, if that is picked.
func (p *pass) report(s *set, about plan.Plan) {
	if p.picks(s) {
		about.Source = sourceOf(s)
		p.plans = append(p.plans, about)
	}
}

func (p *pass) fail(s *set, err error) { p.report(s, plan.Plan{Err: fmt.Errorf("%s: %w", s, err)}) }

func (p *pass) warn(s *set, id string, level report.Level, format string, args ...any) {
	p.report(s, plan.Plan{Warnings: []report.Warning{{ID: id, Level: level, Message: fmt.Sprintf(format, args...)}}})
}

// selectSets returns the sets that select a cluster, and starts to read their sources.
func (p *pass) selectSets(ctx context.Context, listed []*plan.Live, cluster *plan.Cluster) (sets []*set) {
	for _, object := range listed {
		s := &set{}
		if err := object.Decode(s); err != nil {
			s.Namespace, s.Name = object.GetNamespace(), object.GetName()
			p.fail(s, err)
			continue
		}
		// The default comes from a webhook, which may not have run.
		s.Spec.Strategy = cmp.Or(s.Spec.Strategy, applyOnce)
		switch selected, err := s.selects(cluster); {
		case err != nil:
			p.warn(s, "SelectorInvalid", report.LevelWarning, "%s selects no cluster: its clusterSelector %v", s, err)
		case selected && s.DeletionTimestamp != nil:
			p.report(s, plan.Skipped(s.String()+" is being deleted"))
		case selected:
			sets = append(sets, s)
			for _, named := range s.Spec.Resources {
				if ref, known := s.ref(named); known {
					p.read.Prefetch(ctx, ref)
				}
			}
		}
	}
	return sets
}

func (p *pass) addSet(ctx context.Context, s *set) {
	_, paused := s.Annotations[capi.PausedAnnotation]
	sources, err := p.readSources(ctx, s)
	switch {
	case paused && !p.IncludePaused:
		p.report(s, plan.Skipped(s.String()+" is paused by the annotation "+capi.PausedAnnotation))
		for _, from := range sources {
			// Its objects are named only so that no other set writes them meanwhile.
			decoded, _, _ := from.decode()
			p.claim(s, from, decoded, held)
		}
	case err != nil:
		p.fail(s, err)
	default:
		p.report(s, plan.Plan{})
		for _, from := range sources {
			p.addSource(s, from)
		}
	}
}

// readSources returns those that exist. Its error stops the whole set.
func (p *pass) readSources(ctx context.Context, s *set) (sources []*source, _ error) {
	if s.Spec.Strategy != applyOnce && s.Spec.Strategy != reconcile {
		return nil, fmt.Errorf("its strategy %q is neither %s nor %s", s.Spec.Strategy, applyOnce, reconcile)
	}
	for _, named := range s.Spec.Resources {
		ref, known := s.ref(named)
		if !known {
			return nil, fmt.Errorf("its source %s is a %s, and neither a ConfigMap nor a Secret", named.Name, named.Kind)
		}
		switch live, err := p.read.Get(ctx, ref); {
		case err != nil:
			return nil, err
		case live == nil:
			p.warn(s, "SourceMissing", report.LevelWarning, "%s, a source of %s, does not exist", ref, s)
		case ref.Kind == plan.Secret && live.Text("type") != secretType:
			return nil, fmt.Errorf("%s is not of the type %s, so nothing of the set is delivered", ref, secretType)
		default:
			sources = append(sources, newSource(ref, live))
		}
	}
	p.sources = append(p.sources, sources...)
	return sources, nil
}

func (p *pass) addSource(s *set, from *source) {
	verdict := p.judge(s, from)
	if verdict == unknown {
		return
	}
	if key := from.shortKey(); key != "" {
		p.warn(s, "SourceRejected", report.LevelWarning, "Cluster API rejects %s, since the value of its key %s has fewer than %d bytes", from.ref, key, shortestValue)
	}
	decoded, faults, err := from.decode()
	if err != nil {
		faults = []error{err}
	}
	for _, fault := range faults {
		p.fail(s, fault)
	}
	p.claim(s, from, decoded, verdict)
}

func (p *pass) claim(s *set, from *source, decoded []*objects.Object, v verdict) {
	for _, object := range decoded {
		p.claims = append(p.claims, claim{Placed: objects.Placed{Object: object}, set: s, from: from, verdict: v})
	}
}

// judge tells from a source's entry in the binding what to make of its objects, and reports why.
func (p *pass) judge(s *set, from *source) verdict {
	once := s.Spec.Strategy == applyOnce
	e, bound := p.binding[delivery{s.Name, sourceRef{from.ref.Kind.Name, from.ref.Name}}]
	switch {
	case p.binding == nil:
		p.warn(s, "DeliveryUnknown", report.LevelInfo, "ClusterResourceSetBindings cannot be read, so a source that Cluster API has yet to deliver cannot be told apart")
	case bound && !e.Applied:
		p.warn(s, "DeliveryFailed", report.LevelError, "Cluster API failed to deliver %s of %s", from.ref, s)
		if once {
			return created
		}
	case bound && e.Hash == from.hash():
	case bound && once:
		p.warn(s, "SourceChanged", report.LevelInfo, "%s is not checked: it has changed since %s applied it once, and the edit will never be delivered", from.ref, s)
		return unknown
	default:
		p.warn(s, "DeliveryPending", report.LevelInfo, "Cluster API has not delivered %s of %s yet", from.ref, s)
		return pending
	}
	if once {
		return expected
	}
	return enforced
}

// verify keeps a delivery that Cluster API made during the pass from being taken for drift, and undone.
func (p *pass) verify(ctx context.Context, fresh plan.Reader) error {
	for _, from := range p.sources {
		fresh.Prefetch(ctx, from.ref)
	}
	for _, from := range p.sources {
		live, err := fresh.Get(ctx, from.ref)
		if err != nil {
			return err
		}
		if live == nil || newSource(from.ref, live).hash() != from.hash() {
			return plan.ErrOutdated
		}
	}
	return nil
}

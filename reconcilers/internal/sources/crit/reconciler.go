package crit

import (
	"context"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/providers/capi"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// Name is the reconciler's name.
const Name = "crit-bootstrap"

// Reconciler runs on the clusters that package capi finds.
type Reconciler struct{ IncludePaused bool }

// A pass gathers the plan for one cluster.
type pass struct {
	Reconciler

	api     capi.Version
	read    plan.Reader
	cluster *cluster
	pki     *pki
	// founder returns the document whose settings new nodes take.
	founder func() (document, error)
	// contract is what the installed CritConfig CRD promises Cluster API.
	contract *contract

	// The stages, in the order of writing. Wherever a run is cut short, the next
	// one finds what it needs in what is stored.
	inputs, documents, data, statuses []plan.Object

	generatePKI bool
	tokens      sets.Set[string]
	holds       []plan.Stage
	warnings    []report.Warning
	recheck     time.Duration
}

func (Reconciler) Name() string { return Name }

func (r Reconciler) Plans(ctx context.Context, found *plan.Cluster, read plan.Reader) ([]plan.Plan, error) {
	return plan.One(r.plan(ctx, found, read))
}

func (r Reconciler) plan(ctx context.Context, found *plan.Cluster, read plan.Reader) (plan.Plan, error) {
	c := &cluster{}
	if err := found.Object.Decode(&c.Cluster); err != nil {
		return plan.Plan{}, err
	}
	switch {
	case c.DeletionTimestamp != nil:
		return plan.Skipped(found.Offline), nil
	case found.Paused != "" && !r.IncludePaused:
		return plan.Skipped(found.Paused), nil
	}
	api := capi.VersionOf(found)
	m, err := readMembers(ctx, read.On(plan.Management), api, c)
	if err != nil {
		return plan.Plan{}, err
	}
	if len(m.nodes)+len(m.unowned) == 0 {
		return plan.NothingToCheck("no machine of this cluster has a CritConfig"), nil
	}

	p := &pass{Reconciler: r, api: api, read: read, cluster: c, tokens: sets.New[string]()}
	for _, ref := range m.unowned {
		p.hold(ref, "waits for a Machine or MachinePool to own it")
	}
	if err := p.readInputs(ctx, m); err != nil {
		return plan.Plan{}, err
	}
	for _, n := range m.nodes {
		if err := p.planNode(ctx, n); err != nil {
			p.documents = append(p.documents, n.amend(plan.Failed(err)))
		}
	}
	keys, lastKey := p.pki.objects(p.generatePKI, read.Now())
	return plan.Plan{
		Stages: append([]plan.Stage{
			{Objects: slices.Concat(keys, p.inputs)},
			{Objects: lastKey},
			{Objects: p.documents},
			{Objects: p.data},
			{Objects: p.statuses},
		}, p.holds...),
		Warnings: slices.Concat(p.warnings, p.pki.warnings(read.Now()), p.contract.warnings(ctx)),
		Recheck:  p.recheck,
	}, nil
}

func (p *pass) readInputs(ctx context.Context, m members) (err error) {
	refs := make([]plan.Ref, len(m.nodes))
	for i, n := range m.nodes {
		refs[i] = p.cluster.Secret(n.dataName())
	}
	p.read.Prefetch(ctx, refs...)
	if p.contract, err = readContract(ctx, p.read.On(plan.Management), p.api); err != nil {
		return err
	}
	for i, n := range m.nodes {
		if n.data, err = p.read.Get(ctx, refs[i]); err != nil {
			return err
		}
	}
	p.founder = sync.OnceValues(func() (document, error) { return founder(m.nodes) })
	p.pki, err = readPKI(ctx, p.read, p.cluster, m)
	return err
}

func (p *pass) hold(config plan.Ref, reason string) {
	p.holds = append(p.holds, plan.Stage{Skip: config.String() + " " + reason})
}

func (p *pass) recheckIn(d time.Duration) {
	if p.recheck == 0 || d < p.recheck {
		p.recheck = d
	}
}

package repairs

import (
	"errors"
	"fmt"
	"slices"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/inputs/filter"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/journal"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/manifests"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// A Query narrows the journal to some writes. The zero value takes all.
type Query struct {
	// Clusters are names or display names, and Contexts those that the clusters were reached through.
	Clusters, Contexts []string
	// Objects are each KIND or KIND/NAME.
	Objects   []string
	Namespace string
	// AnyAddress lets an undo act on a cluster whose address and certificate authority have both
	// changed. Otherwise that is refused, since a restored copy of a cluster looks the same.
	AnyAddress bool
}

// A selector is a parsed query.
type selector struct {
	Query
	objects []filter.Objects
}

func (q Query) parse() (selector, error) {
	s := selector{Query: q}
	for _, text := range q.Objects {
		objects, err := filter.ParseObjects(text)
		if err != nil {
			return s, fmt.Errorf("--object: %w", err)
		}
		s.objects = append(s.objects, objects)
	}
	return s, nil
}

func (s selector) takesCluster(w *journal.Write) bool {
	c := w.Cluster
	isNamed := func(name string) bool { return name == c.Name || name == c.ID || name == c.DisplayName }
	return (len(s.Clusters) == 0 || slices.ContainsFunc(s.Clusters, isNamed)) && (len(s.Contexts) == 0 || slices.Contains(s.Contexts, c.Context))
}

func (s selector) takes(w *journal.Write) bool {
	return s.takesCluster(w) && filter.Selects(s.objects, w.Ref) && (s.Namespace == "" || s.Namespace == w.Namespace)
}

// List describes the repairs that the query takes a write of, the oldest first.
// A record that cannot be read is listed with its problem.
func (j *Journal) List(query Query) ([]report.Repair, error) {
	selector, err := query.parse()
	if err != nil {
		return nil, err
	}
	ids, err := j.store.IDs()
	repairs := []report.Repair{}
	for _, id := range slices.Backward(ids) {
		switch record, err := j.store.Read(id, false); {
		case errors.Is(err, journal.ErrNoRecord):
			// Another process has just trimmed the journal.
		case err != nil:
			unread := journal.Empty(id).Summary()
			unread.Problem = err.Error()
			repairs = append(repairs, unread)
		case slices.ContainsFunc(record.Writes, selector.takes) || len(record.Writes) == 0 && record.Problem() != "":
			repairs = append(repairs, record.Narrowed(selector.takes).Summary())
		}
	}
	return repairs, err
}

// A Past is the part of one record that a query takes.
type Past struct {
	journal  *Journal
	selector selector
	// record has the secret values, if they were kept, and the writes that the selector leaves out.
	record *journal.Record
}

// Find returns the repair with an ID or, without one, the last that changed anything which the query takes.
func (j *Journal) Find(id string, query Query) (*Past, error) {
	selector, err := query.parse()
	if err != nil {
		return nil, err
	}
	if id != "" {
		record, err := j.store.Read(id, true)
		switch {
		case err != nil:
			return nil, err
		case len(record.Writes) == 0 && record.Problem() != "":
			return nil, fmt.Errorf("repair %s: %s", id, record.Problem())
		case !slices.ContainsFunc(record.Writes, selector.takes):
			return nil, fmt.Errorf("repair %s wrote to none of the selected clusters and objects", id)
		}
		return &Past{j, selector, record}, nil
	}
	ids, err := j.store.IDs()
	if err != nil {
		return nil, err
	}
	for _, id := range ids {
		record, err := j.store.Read(id, true)
		switch {
		case errors.Is(err, journal.ErrNoRecord):
		case err != nil:
			return nil, fmt.Errorf("%w\nIt may be the last repair; to take another, give its ID", err)
		case slices.ContainsFunc(record.Writes, func(w *journal.Write) bool { return selector.takes(w) && w.MayHaveArrived() }):
			return &Past{j, selector, record}, nil
		case record.Problem() != "":
			return nil, fmt.Errorf("repair %s: %s\nIt may be the last repair; to take another, give its ID", id, record.Problem())
		}
	}
	if len(ids) == 0 {
		return nil, fmt.Errorf("the journal in %s holds no repair", j.store.Dir)
	}
	return nil, fmt.Errorf("no repair in the journal in %s changed any of the selected clusters and objects", j.store.Dir)
}

// Summary describes the repair as List does.
func (p *Past) Summary() report.Repair { return p.record.Narrowed(p.selector.takes).Summary() }

// Contexts lists the kubeconfig contexts that the repair went through.
func (p *Past) Contexts() []string {
	var contexts []string
	for _, cluster := range p.record.Narrowed(p.selector.takes).Clusters() {
		contexts = append(contexts, cluster.Context)
	}
	slices.Sort(contexts)
	return slices.Compact(contexts)
}

// Report shows the repair. Each change leads from what a field was to what it became.
func (p *Past) Report(showSecrets bool) (*report.Report, error) {
	record, err := p.journal.store.Read(p.record.ID, showSecrets)
	if err != nil {
		return nil, err
	}
	clusters := record.Narrowed(p.selector.takes).Rows()
	for i := range clusters {
		engine.Conclude(&clusters[i], false)
	}
	r := report.New(clusters, nil, record.Warnings())
	r.RepairID = record.ID
	return r, nil
}

// Undoable returns the writes to take back. An inventory goes with its members, whichever of them are selected.
func Undoable(p *Past) *journal.Record {
	selected := p.record.Narrowed(p.selector.takes).Clusters()
	record := p.record.Narrowed(func(w *journal.Write) bool {
		isInventory := manifests.IsInventory(w.Before) && slices.Contains(selected, w.Cluster)
		return w.MayHaveArrived() && (p.selector.takes(w) || isInventory)
	})
	record.AnyAddress = p.selector.AnyAddress
	return record
}

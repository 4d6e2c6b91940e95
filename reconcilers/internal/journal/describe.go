package journal

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/yaml"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine/compare"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/kinds"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/owners"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// Summary describes the record for a list.
func (r *Record) Summary() report.Repair {
	summary := report.Repair{
		ID: r.ID, Time: r.Started, Origin: r.Origin, Undoes: r.Undoes,
		Clusters: []string{}, DisplayNames: map[string]string{}, Objects: []report.RepairedObject{},
	}
	for _, cluster := range r.Clusters() {
		summary.Clusters = append(summary.Clusters, cluster.Name)
		if cluster.DisplayName != "" {
			summary.DisplayNames[cluster.Name] = cluster.DisplayName
		}
	}
	slices.Sort(summary.Clusters)
	for _, writes := range ByObject(r.Writes) {
		n := netOf(writes)
		object := report.RepairedObject{Cluster: n.first.Cluster.Name, ObjectID: n.first.ID(), Action: n.action(), Outcome: report.OutcomeUnknown}
		switch n.last.Outcome {
		case Done:
			object.Outcome = report.OutcomeDone
		case Failed:
			object.Outcome = report.OutcomeFailed
		case Unknown:
		}
		summary.Objects = append(summary.Objects, object)
	}
	summary.Problem = r.Problem()
	return summary
}

// Problem says what is wrong with the record's file; empty if nothing is.
func (r *Record) Problem() string {
	switch {
	case r.Damaged > 0:
		return fmt.Sprintf("%d of the record's lines cannot be read, so it may lack writes", r.Damaged)
	case r.Torn:
		return "the record breaks off, as when the disk is full, so it may lack writes"
	default:
		return ""
	}
}

// UndoErrors fails an undo of a record that may lack writes, since their objects stay as they are and cannot be named.
func (r *Record) UndoErrors() []report.Note {
	if r.Problem() == "" {
		return nil
	}
	return []report.Note{{Message: "repair " + r.ID + " may not be taken back whole: " + r.Problem()}}
}

// Warnings tells a report of the record's problem.
func (r *Record) Warnings() []report.Warning {
	if r.Problem() == "" {
		return nil
	}
	return []report.Warning{{ID: "RecordDamaged", Level: report.LevelWarning, Message: "repair " + r.ID + ": " + r.Problem()}}
}

// Rows describes the record as the report of the repair did, by cluster. The
// clusters' states are left to the caller.
func (r *Record) Rows() []report.Cluster {
	var clusters []report.Cluster
	for _, writes := range GroupBy(r.Writes, func(w *Write) Cluster { return w.Cluster }) {
		c := writes[0].Cluster
		cluster := report.Cluster{ClusterInfo: report.ClusterInfo{Name: c.Name, DisplayName: c.DisplayName, System: c.System, Seed: c.Seed}}
		for _, writes := range ByObject(writes) {
			cluster.Objects = append(cluster.Objects, netOf(writes).row())
		}
		clusters = append(clusters, cluster)
	}
	slices.SortFunc(clusters, func(a, b report.Cluster) int { return strings.Compare(a.Name, b.Name) })
	return clusters
}

// A net is what all the writes to one object come to.
type net struct {
	writes      []*Write
	first, last *Write
}

func netOf(writes []*Write) net {
	// A write that lost a race is tried again, and says nothing once a later one is there.
	last := writes[len(writes)-1]
	writes = slices.DeleteFunc(slices.Clone(writes), func(w *Write) bool { return w != last && !w.MayHaveArrived() })
	return net{writes, writes[0], last}
}

func (n net) action() report.Action {
	switch {
	case n.last.Sent == nil:
		return report.ActionDelete
	case n.first.Before == nil:
		return report.ActionCreate
	case slices.ContainsFunc(n.writes, func(w *Write) bool { return w.Sent == nil }):
		return report.ActionRecreate
	default:
		return report.ActionUpdate
	}
}

func (n net) row() report.Object {
	w := n.first
	row := report.Object{Reconciler: w.Reconciler, ObjectID: w.ID(), Source: w.Source, Action: n.action(), Effect: w.Effect}
	before, after := compare.WithoutServerFields(w.Before, w.Status), compare.WithoutServerFields(n.last.After, w.Status)
	showBefore, showAfter := n.masking(after, report.MaskedBefore), n.masking(before, report.MaskedAfter)
	row.Bodies = &report.Bodies{Live: asYAML(showBefore(before)), Desired: asYAML(showAfter(after))}
	if before != nil && after != nil {
		writers := owners.Read(w.Kind, w.ManagedFields)
		for _, difference := range compare.Diff(kinds.Schema(w.Kind.APIVersion, w.Kind.Name), nil, before, after) {
			if kinds.IsRecord(difference.Path) {
				continue
			}
			change := report.Change{
				Path: difference.Path.String(), Within: difference.Path.Text().String(), Live: showBefore(difference.Live), Desired: showAfter(difference.Desired),
			}
			if writer := writers.LastWriter(difference.Path); writer != nil && !difference.Order {
				change.Manager, change.Subresource, change.Time = writer.Name, writer.Subresource, writer.Time
			}
			row.Changes = append(row.Changes, change)
		}
	}
	switch n.last.Outcome {
	case Done:
		row.State, row.Repaired = report.ObjectInSync, true
	case Failed:
		row.State, row.Message = report.ObjectError, n.last.Error
	case Unknown:
		row.State, row.Unconfirmed, row.Message = row.Action.Repairs(), true, "the write may have been made or not: no answer is on record"
		if n.last.Error != "" {
			row.Message += " (" + n.last.Error + ")"
		}
	}
	return row
}

// masking returns what turns stand-ins into masks, with mark for a secret that the other side lacks.
func (n net) masking(other plan.Body, mark string) func(any) any {
	shared := sets.New[string]()
	MapStandIns(other, func(standIn string) any { return shared.Insert(standIn) })
	return func(value any) any {
		return MapStandIns(value, func(standIn string) any {
			text, known := n.first.masks[standIn]
			if !known {
				text = n.last.masks[standIn]
			}
			if other != nil && !shared.Has(standIn) {
				return strings.ReplaceAll(text, report.Masked, mark)
			}
			return text
		})
	}
}

func asYAML(body any) string {
	if len(plan.MapAt(body)) == 0 {
		return ""
	}
	// Decoded JSON always encodes.
	text, _ := yaml.Marshal(body)
	return string(text)
}

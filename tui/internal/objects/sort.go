package objects

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
	"github.com/kubectl-usercluster/kubectl-usercluster/tui/internal/list"
)

// A sortKey stands for a row, so that sorting a fleet's objects compares no strings.
type sortKey struct{ major, minor, id, index int }

// sorted takes rows in the order of their clusters. Its order is total, so rows
// keep their places from one snapshot to the next.
func sorted(rows []row, order list.Order) []row {
	ranks := rankIDs(rows, order.Column == byName)
	keys := make([]sortKey, len(rows))
	cluster := 0
	for i, r := range rows {
		if i > 0 && r[0].Cluster != rows[i-1][0].Cluster {
			cluster++
		}
		key := sortKey{id: *ranks[i], index: i}
		switch order.Column {
		case byState:
			key.major, key.minor = -severity(r[0].State), -len(r)
		case byCluster:
			key.major, key.minor = -len(r), cluster
		case byAge:
			if at := changed(r); !at.IsZero() {
				key.major = -int(at.Unix())
			}
		}
		keys[i] = key
	}
	slices.SortFunc(keys, func(a, b sortKey) int {
		return order.Apply(cmp.Or(a.major-b.major, a.minor-b.minor, a.id-b.id, a.index-b.index))
	})
	result := make([]row, len(rows))
	for i, key := range keys {
		result[i] = rows[key.index]
	}
	return result
}

// rankIDs gives each row the place of its ID among all. Clusters share most IDs.
func rankIDs(rows []row, nameFirst bool) []*int {
	ranks, byID := make([]*int, len(rows)), map[report.ObjectID]*int{}
	for i, r := range rows {
		if ranks[i] = byID[r[0].ObjectID]; ranks[i] == nil {
			ranks[i] = new(int)
			byID[r[0].ObjectID] = ranks[i]
		}
	}
	for rank, id := range slices.SortedFunc(maps.Keys(byID), func(a, b report.ObjectID) int {
		if nameFirst && a.Name != b.Name {
			return strings.Compare(a.Name, b.Name)
		}
		return slices.Compare(
			[]string{a.Kind, a.Namespace, a.Name, a.Subresource, string(a.Server), a.APIVersion},
			[]string{b.Kind, b.Namespace, b.Name, b.Subresource, string(b.Server), b.APIVersion})
	}) {
		*byID[id] = rank
	}
	return ranks
}

func severity(s report.ObjectState) int {
	return slices.Index([]report.ObjectState{report.ObjectInSync, report.ObjectAccepted, report.ObjectUnwanted, report.ObjectEdited, report.ObjectMissing, report.ObjectModified, report.ObjectError}, s)
}

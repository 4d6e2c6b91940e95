package engine

import (
	"sync"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// A Memory holds what reconcilers have derived from their reads. The zero value
// is empty, and safe for concurrent use.
type Memory struct {
	values sync.Map // key to func() any
}

func (m *Memory) recall(key any, load func() any) any {
	once, _ := m.values.LoadOrStore(key, sync.OnceValue(load))
	return once.(func() any)()
}

// KeepScans forgets all but the scans of some kinds.
func (m *Memory) KeepScans(kinds map[plan.Kind]bool) {
	for key := range m.values.Range {
		if scan, ok := key.(plan.ScanKey); !ok || !kinds[scan.Kind] {
			m.values.Delete(key)
		}
	}
}

// Forget empties the memory.
func (m *Memory) Forget() { m.values.Clear() }

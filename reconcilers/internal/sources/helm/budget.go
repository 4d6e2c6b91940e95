package helm

import (
	"errors"
	"fmt"
	"sync"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// The limits of all the records that are read together from one cluster. Most of a
// record is its chart, which costs time to unpack but is not kept in memory.
const (
	maxAllUnpacked = 1 << 30
	maxAllKept     = 128 << 20
)

var errOverBudget = errors.New("the cluster's Helm records together")

// A budget holds records to those limits. Its zero value has nothing spent, and is safe for concurrent use.
type budget struct {
	mu             sync.Mutex
	unpacked, kept int
	// paid holds the records that are counted already.
	paid map[plan.Ref]bool
}

// decode reads a Secret or a ConfigMap. Once a limit is passed, it unpacks no new record.
func (b *budget) decode(ref plan.Ref, stored *plan.Live) (*record, error) {
	if err := b.spend(ref, unpackedSize(stored), 0); err != nil {
		return nil, err
	}
	r, err := decodeRecord(stored)
	if err != nil {
		return nil, err
	}
	if err := b.spend(ref, 0, r.size()); err != nil {
		return nil, err
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.paid == nil {
		b.paid = map[plan.Ref]bool{}
	}
	b.paid[ref] = true
	return r, nil
}

func (b *budget) spend(ref plan.Ref, unpacked, kept int) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.paid[ref] {
		return nil
	}
	const advice = "--namespace reads fewer"
	// A sum stops just past its limit, so that it cannot overflow.
	b.unpacked, b.kept = min(b.unpacked+unpacked, maxAllUnpacked+1), min(b.kept+kept, maxAllKept+1)
	switch {
	case b.kept > maxAllKept:
		return fmt.Errorf("%w have more manifests, hooks, CRDs and values than the limit of %d MiB; %s", errOverBudget, maxAllKept>>20, advice)
	case unpacked > 0 && b.unpacked > maxAllUnpacked:
		return fmt.Errorf("%w unpack to more than the limit of %d MiB; %s", errOverBudget, maxAllUnpacked>>20, advice)
	default:
		return nil
	}
}

// recordError says which record could not be decoded.
func recordError(ref plan.Ref, err error) error {
	if errors.Is(err, errOverBudget) {
		return fmt.Errorf("%s is not read: %w", ref, err)
	}
	return fmt.Errorf("%s is no valid record: %w", ref, err)
}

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
	// A line of YAML, however short, can take 400 bytes once it is decoded.
	maxAllLines = 2_000_000
)

var errOverBudget = errors.New("the cluster's Helm records together")

// A budget holds records to those limits. Its zero value has nothing spent, and is safe for concurrent use.
type budget struct {
	mu                    sync.Mutex
	unpacked, kept, lines int
	// paid holds the records that are counted already.
	paid map[plan.Ref]bool
}

// read decodes the record in a Secret or a ConfigMap.
func (b *budget) read(ref plan.Ref, stored *plan.Live) (*record, error) {
	packed, err := payloadOf(stored)
	if err != nil {
		return nil, err
	}
	return b.decode(ref, packed)
}

// decode unpacks no new record once a limit on bytes is passed.
func (b *budget) decode(ref plan.Ref, stored payload) (*record, error) {
	var r *record
	err := b.payToUnpack(ref, stored.size)
	if err == nil {
		r, err = decodeRecord(stored)
	}
	if err == nil {
		err = b.payToKeep(ref, r.size(), r.lines())
	}
	if err != nil {
		return nil, err
	}
	return r, nil
}

func (b *budget) payToUnpack(ref plan.Ref, size int) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch {
	case b.paid[ref]:
	case b.kept > maxAllKept:
		return tooMuchKept()
	case size > maxAllUnpacked-b.unpacked:
		return fmt.Errorf("%w unpack to more than the limit of %d MiB", errOverBudget, maxAllUnpacked>>20)
	default:
		b.unpacked += size
	}
	return nil
}

func (b *budget) payToKeep(ref plan.Ref, size, lines int) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.paid[ref] {
		return nil
	}
	switch b.kept += size; {
	case b.kept > maxAllKept:
		return tooMuchKept()
	case lines > maxAllLines-b.lines:
		return fmt.Errorf("%w have more lines of YAML than the limit of %d", errOverBudget, maxAllLines)
	case b.paid == nil:
		b.paid = map[plan.Ref]bool{}
	}
	b.lines, b.paid[ref] = b.lines+lines, true
	return nil
}

func tooMuchKept() error {
	return fmt.Errorf("%w have more manifests, hooks, CRDs and values than the limit of %d MiB", errOverBudget, maxAllKept>>20)
}

// recordError says which record could not be decoded. It is nil if err is.
func recordError(ref plan.Ref, err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, errOverBudget):
		return fmt.Errorf("%s is not read: %w; --namespace reads fewer", ref, err)
	default:
		return fmt.Errorf("%s is no valid record: %w", ref, err)
	}
}

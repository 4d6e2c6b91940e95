package read

import (
	"context"
	"maps"
	"sync"
)

// A memo loads each key once, however many ask for it at the same time.
//
// Those who ask may work on different clusters, each under a deadline of its
// own. So if one runs out of time, that is no answer for the others: the next
// loads the key again.
type memo[K comparable, V any] struct {
	mu      sync.Mutex
	entries map[K]*entry[V]
}

type entry[V any] struct {
	// loading is closed when the fields below are final. It is nil if they always were.
	loading  chan struct{}
	answered bool
	value    V
	err      error
}

// get returns a key's value. load must give up when ctx ends.
func (m *memo[K, V]) get(ctx context.Context, key K, load func() (V, error)) (V, error) {
	for {
		m.mu.Lock()
		known := m.entries[key]
		if known == nil {
			fresh := &entry[V]{loading: make(chan struct{})}
			m.setLocked(key, fresh)
			m.mu.Unlock()
			return m.fill(ctx, key, fresh, load)
		}
		m.mu.Unlock()
		if !known.await(ctx) {
			// With its time over, this fails at once, and says on which server.
			return load()
		}
		if known.answered {
			return known.value, known.err
		}
	}
}

func (m *memo[K, V]) fill(ctx context.Context, key K, e *entry[V], load func() (V, error)) (V, error) {
	// Being deferred, this also frees those who wait if load panics.
	defer func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		if !e.answered && m.entries[key] == e {
			delete(m.entries, key)
		}
		close(e.loading)
	}()
	e.value, e.err = load()
	e.answered = e.err == nil || ctx.Err() == nil
	return e.value, e.err
}

// await reports whether the entry was final before ctx ended.
func (e *entry[V]) await(ctx context.Context) bool {
	if e.loading == nil {
		return true
	}
	select {
	case <-e.loading:
		return true
	case <-ctx.Done():
	}
	select {
	case <-e.loading:
		return true
	default:
		return false
	}
}

func (m *memo[K, V]) has(key K) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.entries[key] != nil
}

func (m *memo[K, V]) set(key K, value V, err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.setLocked(key, &entry[V]{answered: true, value: value, err: err})
}

func (m *memo[K, V]) setLocked(key K, e *entry[V]) {
	if m.entries == nil {
		m.entries = map[K]*entry[V]{}
	}
	m.entries[key] = e
}

func (m *memo[K, V]) forget(matches func(K) bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	maps.DeleteFunc(m.entries, func(key K, _ *entry[V]) bool { return matches(key) })
}

func (m *memo[K, V]) remove(key K) {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.entries, key)
}

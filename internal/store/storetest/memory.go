package storetest

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/seqd/seqd/internal/store"
)

// Memory is a store that lives in a map, and that a test can make forget. It has no clock.
type Memory struct {
	mu      sync.Mutex
	history string
	records map[string]string
}

// NewMemory returns an empty store with an empty history.
func NewMemory() *Memory { return &Memory{records: map[string]string{}} }

// Clone returns an independent copy of the records and the history.
func (m *Memory) Clone() *Memory {
	m.mu.Lock()
	defer m.mu.Unlock()
	return &Memory{history: m.history, records: maps.Clone(m.records)}
}

// Restore replaces the records with a copy of from's, and leaves the history as it is.
func (m *Memory) Restore(from *Memory) {
	records := from.Clone().records
	m.mu.Lock()
	defer m.mu.Unlock()
	m.records = records
}

// SetHistory changes the history, and leaves the records as they are.
func (m *Memory) SetHistory(history string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.history = history
}

// Flush drops every record, and leaves the history as it is.
func (m *Memory) Flush() {
	m.mu.Lock()
	defer m.mu.Unlock()
	clear(m.records)
}

// Read implements store.Store.
func (m *Memory) Read(ctx context.Context, names []string) (store.Snapshot, error) {
	if err := ctx.Err(); err != nil {
		return store.Snapshot{}, err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.snapshot(names), nil
}

// List implements store.Lister.
func (m *Memory) List(ctx context.Context) ([]string, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Collect(maps.Keys(m.records)), ctx.Err()
}

// Swap implements store.Store.
func (m *Memory) Swap(ctx context.Context, history string, changes []store.Change) error {
	if err := store.CheckChanges(changes); err != nil {
		return err
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if now := m.snapshot(store.Names(changes)); history != now.History || !store.Matches(changes, now.Values) {
		return &store.ConflictError{Snapshot: now}
	}
	for _, c := range changes {
		if c.New == "" {
			delete(m.records, c.Name)
		} else {
			m.records[c.Name] = c.New
		}
	}
	return nil
}

func (m *Memory) snapshot(names []string) store.Snapshot {
	values := make([]string, len(names))
	for i, name := range names {
		values[i] = m.records[name]
	}
	return store.Snapshot{Values: values, History: m.history}
}

// Safety implements store.Store.
func (*Memory) Safety(context.Context) (store.Safety, error) {
	return store.Safety{Summary: "Records are kept in memory, and end with the process."}, nil
}

// Close does nothing, so that the records outlive the nodes of a test.
func (*Memory) Close() error { return nil }

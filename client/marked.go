package client

import "context"

// ID is a key's ID, with what the node knew of the one before it.
type ID struct {
	Value int64
	// Jumped says that Value-1 may never have been issued, as after a crash. When it is false Value-1 was
	// issued, or Value is the key's first, but a lost reply or a failed write may have left it unused.
	Jumped bool
}

// Marked has the calls of a [Client] that take a key's IDs, in a form that says which of them jumped. They
// share the client's batches, and are otherwise the same.
type Marked struct{ client *Client }

// Marked returns the calls that say whether an ID jumped.
func (c *Client) Marked() Marked { return Marked{c} }

// Next is [Client.Next].
func (m Marked) Next(ctx context.Context, key string) (ID, error) {
	id, err := m.client.next(ctx, key)
	return idOf(id), err
}

// NextN is [Client.NextN]. Only the first of the IDs can have jumped.
func (m Marked) NextN(ctx context.Context, key string, count int) (first ID, err error) {
	id, err := m.client.nextN(ctx, key, count)
	return idOf(id), err
}

// NextBatch is [Client.NextBatch].
func (m Marked) NextBatch(ctx context.Context, keys []string) ([]ID, error) {
	marked, err := m.client.nextBatch(ctx, keys)
	if marked == nil {
		return nil, err
	}
	ids := make([]ID, len(marked))
	for i, id := range marked {
		ids[i] = idOf(id)
	}
	return ids, err
}

// Write is [Client.Write]. Each call of store is told about its own ID.
func (m Marked) Write(ctx context.Context, key string, store func(ctx context.Context, id ID) error) (ID, error) {
	id, err := m.client.write(ctx, key, func(ctx context.Context, marked int64) error { return store(ctx, idOf(marked)) })
	return idOf(id), err
}

// WriteBatch is [Client.WriteBatch].
func (m Marked) WriteBatch(ctx context.Context, keys []string, store func(ctx context.Context, keys []string, ids []ID) error) ([]ID, error) {
	jumped := make([]bool, len(keys))
	idsOf := func(p part) []ID {
		ids := make([]ID, len(p.args))
		for i, id := range p.args {
			ids[i] = ID{Value: id, Jumped: id != 0 && jumped[p.place(i)]}
		}
		return ids
	}
	committed, err := m.client.writeBatch(ctx, keys, jumped, func(held part) error { return store(ctx, held.of(keys), idsOf(held)) })
	if committed == nil {
		return nil, err
	}
	return idsOf(part{args: committed}), err
}

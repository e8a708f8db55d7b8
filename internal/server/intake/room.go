package intake

import (
	"context"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

const (
	// A call that costs up to smallCall needs no room: it is over in a moment, and its reply is counted.
	// On a connection that has more than that unread, every call needs at least that much.
	smallCall = 256 << 10
	// queueTime is below loanTime, so that a call is refused before its connection is closed.
	queueTime = 20 * time.Second
)

// ErrNoRoom refuses a call that has taken no ID.
var ErrNoRoom = status.Error(codes.ResourceExhausted, "this node holds too many large requests and replies; see --max-request-memory")

// Room is the memory for decoding a request, answering it and encoding the reply. Nothing takes it back,
// so its holder must not wait for the client or for more Room. The zero Room is that of a small call.
type Room struct {
	budget *Budget
	bytes  int64
}

type waiter struct {
	bytes   int64
	granted chan struct{}
}

// Reserve waits for the room that a call is expected to need. Calls are served in order, as long as any
// room is left, so the largest cannot starve.
func (m Meter) Reserve(ctx context.Context, bytes int) (Room, error) {
	c := m.conn
	if c == nil || bytes <= smallCall && c.held.Load() <= smallCall || c.peer.Load() {
		return Room{}, nil
	}
	return c.budget().reserve(ctx, c, int64(max(bytes, smallCall)))
}

// Occupy takes room without waiting, for memory that has been counted in another way until now.
func (m Meter) Occupy(bytes int) Room {
	if m.conn == nil || bytes <= smallCall {
		return Room{}
	}
	b := m.conn.budget()
	b.mu.Lock()
	defer b.mu.Unlock()
	b.working += int64(bytes)
	b.advance()
	return Room{b, int64(bytes)}
}

func (b *Budget) reserve(ctx context.Context, c *conn, bytes int64) (Room, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if c.closed.Load() {
		return Room{}, ErrNoRoom // its replies are no longer counted, and nobody will read them
	}
	w := &waiter{bytes: bytes, granted: make(chan struct{})}
	place := b.queue.PushBack(w)
	b.advance()
	if !w.hasRoom() {
		b.mu.Unlock()
		select {
		case <-w.granted:
		case <-c.gone:
		case <-ctx.Done():
		case <-time.After(queueTime):
		}
		b.mu.Lock()
	}
	if !w.hasRoom() {
		b.queue.Remove(place)
		return Room{}, ErrNoRoom
	}
	return Room{b, bytes}, nil
}

func (w *waiter) hasRoom() bool {
	select {
	case <-w.granted:
		return true
	default:
		return false
	}
}

func (b *Budget) full() bool { return b.working+b.held >= b.half }

// advance follows every change to the second half.
func (b *Budget) advance() {
	for b.queue.Len() > 0 && !b.full() {
		w, _ := b.queue.Remove(b.queue.Front()).(*waiter)
		b.working += w.bytes
		close(w.granted)
	}
	b.watchDebts()
}

// Size is 0 for a small call.
func (r *Room) Size() int { return int(r.bytes) }

// Release gives the room back. It may be called again.
func (r *Room) Release() {
	b := r.budget
	if b == nil {
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.working -= r.bytes
	*r = Room{}
	b.advance()
}

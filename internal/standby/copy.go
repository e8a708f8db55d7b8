package standby

import (
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/seqd/seqd/allocator"
	"github.com/seqd/seqd/group"
)

var (
	errSealed  = errors.New("the link is sealed")
	errNoLease = errors.New("the standby has no lease")
)

// Host is the node that keeps a Copy.
type Host struct {
	Lease  allocator.Lease
	Groups int
	// Grown adds to the bytes of all the node's copies, and returns what it has to say about that.
	Grown func(bytes int64) Room
	// Wake is called when a Copy is sealed. It must not block.
	Wake func()
}

// Copy is the standby's end of a link. It is safe for concurrent use.
type Copy struct {
	Hello
	host Host
	// silent is a time.Duration.
	silent         atomic.Int64
	sealed, lapsed atomic.Bool

	mu      sync.Mutex
	replica *allocator.Replica
}

// NewCopy returns a Copy of no groups.
func NewCopy(hello Hello, host Host) *Copy {
	return &Copy{Hello: hello, host: host, replica: allocator.NewReplica(host.Groups)}
}

// Heard says that part of a frame has come.
func (c *Copy) Heard() { c.silent.Store(0) }

// Apply takes in a frame. Unless it fails, the frame may be acknowledged.
//
// That needs a lease. A repair of the store then knows that an owner whose standby is gone answers nothing.
func (c *Copy) Apply(entries []byte) (Room, error) {
	_, leased := c.host.Lease.Check()
	c.mu.Lock()
	defer c.mu.Unlock()
	defer c.Heard()
	if c.sealed.Load() {
		return Room{}, errSealed
	}
	if !leased && len(entries) > 0 {
		c.seal()
		return Room{}, errNoLease
	}
	before := c.replica.Bytes()
	if err := c.replica.Apply(entries); err != nil {
		c.seal()
		c.replica = allocator.NewReplica(c.host.Groups)
		return c.host.Grown(-before), err
	}
	return c.host.Grown(c.replica.Bytes() - before), nil
}

// Watch is told how much of each Pulse counts as a wait. It seals a link whose owner is silent.
func (c *Copy) Watch(waited time.Duration) {
	if idle := c.mu.TryLock(); !idle {
		return
	}
	defer c.mu.Unlock()
	if time.Duration(c.silent.Add(int64(waited))) >= Silence && !c.sealed.Load() {
		c.lapsed.Store(true)
		c.seal()
	}
}

// Seal makes the groups final: nothing more is acknowledged.
func (c *Copy) Seal() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.seal()
}

func (c *Copy) seal() {
	if !c.sealed.Swap(true) {
		c.host.Wake()
	}
}

// Sealed reports whether the groups are final.
func (c *Copy) Sealed() bool { return c.sealed.Load() }

// Lapsed reports whether it was silence that sealed the link. Calls to its owner may hang, then.
func (c *Copy) Lapsed() bool { return c.lapsed.Load() }

// Groups returns those that there is a copy of.
func (c *Copy) Groups() (groups []int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for index := range c.host.Groups {
		if c.replica.Has(index) {
			groups = append(groups, index)
		}
	}
	return groups
}

// Take removes a group from a sealed Copy, and returns it.
func (c *Copy) Take(index int) *group.Group {
	c.mu.Lock()
	defer c.mu.Unlock()
	before := c.replica.Bytes()
	g := c.replica.Take(index)
	c.host.Grown(c.replica.Bytes() - before)
	return g
}

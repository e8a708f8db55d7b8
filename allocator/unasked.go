package allocator

import "time"

// What Sync says of a key also changes with no batch that names it: when a hold expires, and when its whole
// group is upset. These two let a watcher know when to ask again.

// HeldFor returns the time until the hold on an ID expires, or 0 if none is open here.
func (a *Allocator) HeldFor(hash uint64, id int64) time.Duration {
	now, _ := a.cfg.Lease.Check()
	index, key := a.cfg.Table.Locate(hash)
	s, mu := a.lock(index)
	defer mu.Unlock()
	if s.group == nil {
		return 0
	}
	return s.group.HeldFor(key, id, now)
}

// Upset says, for each group, whether it was opened, closed or evicted since the call that returned a count.
// It returns nil if none was. The first count is 0.
func (a *Allocator) Upset(since uint64) (groups []bool, count uint64) {
	if count = a.upsets.Load(); count == since {
		return nil, count
	}
	groups = make([]bool, len(a.owned))
	for i := range groups {
		s, mu := a.lock(i)
		groups[i] = s.upset > since
		mu.Unlock()
	}
	return groups, count
}

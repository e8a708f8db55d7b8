package allocator

import "time"

const (
	// A step is sized to last this long at the group's recent rate. A raise is due when half of it is
	// used, so a group costs the store about two writes in that time, whatever its rate.
	stepLasts = time.Minute
	// A burst is a poor guide to the next minute, so a step grows by at most this factor at a time.
	stepGrowth = 8
	maxStep    = 1 << 32
	// A group at the horizon waits until a raise gains this much, which is 5 ms of the horizon's
	// advance, rather than keep the store busy.
	minGain = 5000
)

// pace decides when a group's ceiling rises, and how far.
type pace struct {
	mark   int64 // a raise is due once top passes it; at most the ceiling
	want   int64 // the highest ID that a caller was refused
	step   int64
	since  int64         // top when the step was set
	setAt  time.Duration // when the step was set
	queued bool
}

// top is the highest ID that any key has or waits for.
func (s *ownedGroup) top() int64 { return max(s.group.High(), s.want) }

func (s *ownedGroup) restart(now time.Duration, step int64) {
	top, ceiling := s.top(), s.group.Ceiling()
	s.step, s.since, s.setAt = step, top, now
	s.mark = min(top+(ceiling-top)/2, ceiling)
}

func (s *ownedGroup) nextStep(now time.Duration, least int64) int64 {
	perStep := float64(s.top()-s.since) * float64(stepLasts) / float64(max(now-s.setAt, time.Microsecond))
	return max(least, int64(min(perStep, float64(s.step)*stepGrowth, maxStep)))
}

// enqueue notes that a raise is due. The group's lock is held.
func (a *Allocator) enqueue(index int) {
	s := &a.owned[index]
	if s.queued {
		return
	}
	s.queued = true
	a.dueMu.Lock()
	a.due = append(a.due, index)
	a.dueMu.Unlock()
	a.cfg.Wake()
}

// Raise is a ceiling that should be stored.
type Raise struct {
	Group   int
	Ceiling int64
	step    int64
}

// Due returns up to limit raises, none above the horizon. A raise stays due until it is passed to
// Raised. deferred reports that others wait for the horizon to move. One goroutine calls Due and Raised.
func (a *Allocator) Due(horizon int64, limit int) (raises []Raise, deferred bool) {
	now, _ := a.cfg.Lease.Check()
	a.dueMu.Lock()
	due := a.due
	a.due = nil
	a.dueMu.Unlock()

	still := due[:0]
	for _, index := range due {
		s := &a.owned[index]
		s.mu.Lock()
		if s.queued = s.group != nil && s.needsRaise(now, a.cfg.Step); s.queued {
			still = append(still, index)
			step := s.nextStep(now, a.cfg.Step)
			wanted := s.top() + step
			if horizon < min(wanted, s.group.Ceiling()+minGain) {
				deferred = true
			} else if len(raises) < limit {
				raises = append(raises, Raise{index, min(wanted, horizon), step})
			}
		}
		s.mu.Unlock()
	}

	a.dueMu.Lock()
	a.due = append(still, a.due...)
	a.dueMu.Unlock()
	return raises, deferred
}

// needsRaise reports whether the ceiling is still too near. A group that has cooled down may find
// that what is left covers its smaller step.
func (s *ownedGroup) needsRaise(now time.Duration, least int64) bool {
	room := s.group.Ceiling() - s.top()
	if s.top() <= s.mark && room >= (least+1)/2 {
		return false
	}
	if step := s.nextStep(now, least); room >= step {
		s.restart(now, step)
		return false
	}
	return true
}

// Raised publishes a ceiling that the store has acknowledged. The group must not have been closed
// since Due returned the raise.
func (a *Allocator) Raised(r Raise) {
	now, _ := a.cfg.Lease.Check()
	s := &a.owned[r.Group]
	s.mu.Lock()
	defer s.mu.Unlock()
	s.group.Raise(r.Ceiling)
	s.restart(now, r.step)
}

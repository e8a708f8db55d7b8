package allocator

import "time"

const (
	// A step is sized to last this long at the group's recent rate, or twice Config.Outlast. A raise is due when half of it is
	// used, so a group costs the store about two writes in that time, whatever its rate.
	stepLasts = time.Minute
	// A burst is a poor guide to the next minute, so a step grows by at most this factor at a time.
	stepGrowth = 8
	maxStep    = 1 << 32
	// A group at the horizon waits until a raise gains this much, which is 5 ms of the horizon's
	// advance, rather than keep the store busy.
	minGain = 5000
	// forecastEvery is the span over which a group's rate is sampled.
	forecastEvery = 5 * time.Second
)

// pace decides when a group's ceiling rises, and how far.
type pace struct {
	mark    int64 // a raise is due once top passes it; at most the ceiling
	want    int64 // the highest ID that a caller was refused
	step    int64
	since   int64         // top when the step was set
	setAt   time.Duration // when the step was set
	sampled int64         // top at the last forecast
	rate    float64       // IDs a second between the last two
	queued  bool
}

// top is the highest ID that any key has or waits for.
func (s *ownedGroup) top() int64 { return max(s.group.High(), s.want) }

func (s *ownedGroup) restart(now time.Duration, step int64) {
	top, ceiling := s.top(), s.group.Ceiling()
	s.step, s.since, s.setAt = step, top, now
	s.mark = min(top+(ceiling-top)/2, ceiling)
}

// reserve is how long the room under a ceiling must last: until the next forecast, and then an outage.
func (c *Config) reserve() time.Duration {
	if c.Outlast <= 0 {
		return 0
	}
	return c.Outlast + c.Outlast/4 + forecastEvery
}

func (s *ownedGroup) nextStep(now time.Duration, cfg *Config) int64 {
	lasts := max(stepLasts, 2*cfg.reserve()).Seconds()
	rate := float64(s.top()-s.since) / max(now-s.setAt, time.Microsecond).Seconds()
	return max(cfg.Step, int64(min(max(min(rate*lasts, float64(s.step)*stepGrowth), s.rate*lasts), maxStep)))
}

// Forecast makes raises due for the groups whose room would not last through an outage, at the rate of
// their last few seconds. Call it a few times a second, from the goroutine that calls Due.
func (a *Allocator) Forecast() {
	now, _ := a.cfg.Lease.Check()
	elapsed, reserve := now-a.forecastAt, a.cfg.reserve()
	if reserve == 0 || elapsed < forecastEvery {
		return
	}
	a.forecastAt = now
	for i := range a.owned {
		s, mu := a.lock(i)
		if s.group != nil {
			s.rate, s.sampled = float64(s.top()-s.sampled)/elapsed.Seconds(), s.top()
			if s.short(reserve) {
				a.enqueue(i)
			}
		}
		mu.Unlock()
	}
}

func (s *ownedGroup) short(reserve time.Duration) bool {
	return float64(s.group.Ceiling()-s.top()) < min(s.rate*reserve.Seconds(), maxStep/2)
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
		s, mu := a.lock(index)
		if s.queued = s.group != nil && s.needsRaise(now, &a.cfg); s.queued {
			still = append(still, index)
			step := s.nextStep(now, &a.cfg)
			wanted := s.top() + step
			if horizon < min(wanted, s.group.Ceiling()+minGain) {
				deferred = true
			} else if len(raises) < limit {
				raises = append(raises, Raise{index, min(wanted, horizon), step})
			}
		}
		mu.Unlock()
	}

	a.dueMu.Lock()
	a.due = append(still, a.due...)
	a.dueMu.Unlock()
	return raises, deferred
}

// needsRaise reports whether the ceiling is still too near. A group that has cooled down may find
// that what is left covers its smaller step.
func (s *ownedGroup) needsRaise(now time.Duration, cfg *Config) bool {
	room := s.group.Ceiling() - s.top()
	if s.top() <= s.mark && room >= (cfg.Step+1)/2 && !s.short(cfg.reserve()) {
		return false
	}
	if step := s.nextStep(now, cfg); room >= step {
		s.restart(now, step)
		return false
	}
	return true
}

// Raised publishes a ceiling that the store has acknowledged. The group must not have been closed
// since Due returned the raise.
func (a *Allocator) Raised(r Raise) {
	now, _ := a.cfg.Lease.Check()
	s, mu := a.lock(r.Group)
	defer mu.Unlock()
	s.group.Raise(r.Ceiling)
	s.restart(now, r.step)
}

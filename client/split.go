package client

import (
	"context"
	"slices"
	"sync"
)

// exchange makes one bounded attempt at many keys on one node.
type exchange[R any] func(ctx context.Context, via *node, hashes []uint64, args []int64) reply[R]

// part is some of a batch's keys, in their order.
type part struct {
	owner  *node
	hashes []uint64
	args   []int64
	// places gives each key's position in the batch. It is nil when the part is the whole batch.
	places []int
}

func (p *part) place(i int) int {
	if p.places == nil {
		return i
	}
	return p.places[i]
}

// add appends the i'th key of from.
func (p *part) add(from *part, i int) {
	p.hashes = append(p.hashes, from.hashes[i])
	p.places = append(p.places, from.place(i))
	if from.args != nil {
		p.args = append(p.args, from.args[i])
	}
}

// of returns p's share of the batch's keys.
func (p *part) of(keys []string) []string {
	if p.places == nil {
		return keys
	}
	share := make([]string, len(p.places))
	for i, place := range p.places {
		share[i] = keys[place]
	}
	return share
}

// split divides p, which must not be empty, by owner.
func (r *routes) split(p part) []part {
	first := r.position(p.hashes[0])
	if !slices.ContainsFunc(p.hashes, func(hash uint64) bool { return r.position(hash) != first }) {
		p.owner = r.owners[first].owner
		return []part{p}
	}
	sizes := make([]int, len(r.owners))
	for _, hash := range p.hashes {
		sizes[r.position(hash)]++
	}
	parts := make([]part, len(r.owners))
	for i, size := range sizes {
		parts[i] = part{owner: r.owners[i].owner, hashes: make([]uint64, 0, size), places: make([]int, 0, size)}
	}
	for i, hash := range p.hashes {
		parts[r.position(hash)].add(&p, i)
	}
	return slices.DeleteFunc(parts, func(p part) bool { return len(p.hashes) == 0 })
}

// splitCall is a batch whose parts go to their owners, and are retried, independently.
type splitCall[R any] struct {
	ask   exchange[R]
	parts sync.WaitGroup
	size  int
	// Each place in values is written by the one part that holds its key.
	values []R
	made   sync.Once

	mu       sync.Mutex
	failures []Failure
	retried  bool
}

// runSplit answers a batch. It also reports whether any key took more than one attempt.
func runSplit[R any](k call, hashes []uint64, args []int64, ask exchange[R]) (values []R, retried bool, err error) {
	k.cancel = nil // as in fold
	defer k.release()
	if err := k.err(); err != nil {
		return make([]R, len(hashes)), false, err
	}
	if len(hashes) == 0 {
		return []R{}, false, nil
	}
	s := &splitCall[R]{ask: ask, size: len(hashes)}
	k.bound()
	s.run(k, s.fork(k, part{hashes: hashes, args: args}))
	s.parts.Wait()
	return s.values, s.retried, batchError(s.failures)
}

// fork splits p by owner, starts all parts but one, and returns that one.
func (s *splitCall[R]) fork(k call, p part) part {
	parts := k.client.routes.Load().split(p)
	for _, other := range parts[1:] {
		s.parts.Go(func() { s.run(k, other) })
	}
	return parts[0]
}

func (s *splitCall[R]) run(k call, p part) {
	for {
		var r reply[R]
		if via, err := k.client.pick(p.owner); err != nil {
			r.err = err
		} else {
			r = s.ask(k.ctx, via, p.hashes, p.args)
		}
		rest, cause := s.record(&p, &r)
		if cause == nil {
			return
		}
		if err := k.again(cause); err != nil {
			s.giveUp(&rest, err)
			return
		}
		p = s.fork(k, rest)
	}
}

// record keeps what is final in r, and returns the keys to try again with the cause of one.
func (s *splitCall[R]) record(p *part, r *reply[R]) (rest part, cause error) {
	complete := r.err == nil && r.failed == nil
	if complete && p.places == nil {
		s.values = r.values
		return rest, nil
	}
	s.made.Do(func() { s.values = make([]R, s.size) })
	if complete {
		for i, value := range r.values {
			s.values[p.place(i)] = value
		}
		return rest, nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for i := range p.hashes {
		switch value, err := r.at(i); {
		case err == nil:
			s.values[p.place(i)] = value
		case isTransient(err):
			rest.add(p, i)
			cause, s.retried = err, true
		default:
			s.failures = append(s.failures, Failure{Index: p.place(i), Err: err})
		}
	}
	return rest, cause
}

func (s *splitCall[R]) giveUp(p *part, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, place := range p.places {
		s.failures = append(s.failures, Failure{Index: place, Err: err})
	}
}

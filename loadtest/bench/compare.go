package main

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"time"
)

// A sample is what one round measured. A latency is 0 if it was not.
type sample struct {
	rate           float64
	p50, p99       time.Duration
	errors, unsent int64
	// cpu is the server's processor time for an ID, in nanoseconds, or 0. clientCPU is the client's.
	cpu, clientCPU float64
}

// A side is one of the things that are compared, with its rounds so far.
type side struct {
	name   string
	trial  func(ctx context.Context, round int) (sample, error)
	rounds []sample
}

// takeTurns gives each side its rounds. Changing who goes first cancels a steady drift in the machine's speed.
func takeTurns(ctx context.Context, rounds int, sides ...*side) error {
	for round := range rounds {
		for turn := range sides {
			s := sides[(round+turn)%len(sides)]
			runtime.GC() // no side should pay for another's garbage
			got, err := s.trial(ctx, round)
			if err = cmp.Or(err, ctx.Err()); err != nil {
				return fmt.Errorf("%s: %w", s.name, err)
			}
			s.rounds = append(s.rounds, got)
		}
	}
	return nil
}

func rate(s sample) float64 { return s.rate }
func cpu(s sample) float64  { return s.cpu }
func p50(s sample) float64  { return float64(s.p50) }
func p99(s sample) float64  { return float64(s.p99) }

func (s *side) median(of func(sample) float64) float64 {
	values := make([]float64, len(s.rounds))
	for i, r := range s.rounds {
		values[i] = of(r)
	}
	return median(values)
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

func fastest(sides []*side) *side {
	return slices.MaxFunc(sides, func(a, b *side) int { return cmp.Compare(a.median(rate), b.median(rate)) })
}

func (s *side) faults() (errors, unsent int64) {
	for _, r := range s.rounds {
		errors, unsent = errors+r.errors, unsent+r.unsent
	}
	return errors, unsent
}

func (s *side) String() string {
	text := count(int(s.median(rate))) + "/s"
	if s.median(p99) > 0 {
		text += fmt.Sprintf(", p50 %.3g ms, p99 %.3g ms", s.median(p50)/1e6, s.median(p99)/1e6)
	}
	if s.median(cpu) > 0 {
		text += fmt.Sprintf(", %.0f ns of CPU", s.median(cpu))
	}
	if client := s.median(func(s sample) float64 { return s.clientCPU }); client > 0 {
		text += fmt.Sprintf(", %.0f ns in the client", client)
	}
	if errors, unsent := s.faults(); errors+unsent > 0 {
		text += fmt.Sprintf(", %d errors, %d calls unsent", errors, unsent)
	}
	return text
}

// A goal is what a comparison should show. What is zero is not asked for.
type goal struct {
	// speedup is the least ratio of IDs per second, and p50 and p99 the greatest ratios of latencies,
	// and cpu that of the servers' processor time.
	speedup, p50, p99, cpu float64
	// least and p99Under are about seqd alone.
	least    float64
	p99Under time.Duration
}

// row divides round by round, because only rounds that are close in time had the same machine.
func (g goal) row(what string, seqd, peer *side, targetSize bool) row {
	r := row{what: what, seqd: seqd.String(), redis: peer.name + ": " + peer.String()}
	errors, unsent := seqd.faults()
	peerErrors, _ := peer.faults()
	met := errors+unsent+peerErrors == 0
	var ratios, targets []string
	ratio := func(label string, of func(sample) float64) float64 {
		all := make([]float64, len(seqd.rounds))
		for i := range all {
			all[i] = of(seqd.rounds[i]) / of(peer.rounds[i])
		}
		ratios = append(ratios, fmt.Sprintf("%s%.3g× (%.3g to %.3g)", label, median(all), slices.Min(all), slices.Max(all)))
		return median(all)
	}
	require := func(ok bool, format string, limit any) {
		met, targets = met && ok, append(targets, fmt.Sprintf(format, limit))
	}

	if r.speedup = ratio("", rate); g.speedup > 0 {
		require(r.speedup >= g.speedup, "at least %g×", g.speedup)
	}
	if g.p50 > 0 {
		require(ratio("p50 ", p50) <= g.p50, "p50 within %g×", g.p50)
	}
	if g.p99 > 0 {
		require(ratio("p99 ", p99) < g.p99, "p99 under %g×", g.p99)
	}
	if g.cpu > 0 && peer.median(cpu) > 0 {
		require(ratio("CPU ", cpu) <= g.cpu, "CPU within %g×", g.cpu)
	}
	if g.least > 0 {
		require(seqd.median(rate) >= g.least, "at least %s/s", count(int(g.least)))
	}
	if g.p99Under > 0 {
		require(seqd.median(p99) < float64(g.p99Under), "p99 under %v", g.p99Under)
	}
	if r.ratio, r.target = strings.Join(ratios, ", "), strings.Join(targets, ", "); len(targets) > 0 {
		r.met = verdict(met, targetSize)
	}
	return r
}

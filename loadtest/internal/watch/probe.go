package watch

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/seqd/seqd/loadtest/internal/check"
)

const (
	// Probes is enough for every node of a small cluster to own several.
	Probes = 64
	// ProbeInterval is the pause between a probe's calls, and so the resolution of a wait.
	ProbeInterval = 20 * time.Millisecond
)

// probe is the only caller of its key, so each of its IDs must exceed all before.
type probe struct {
	key     string
	highest int64
	errors  int64
	verdict check.Verdict

	mu       sync.Mutex
	servedAt time.Time
}

func (p *probe) loop(ctx context.Context, target *timed, delay time.Duration) {
	var askedAt time.Time // of the first call since the last ID
	var last int64
	for ; Sleep(ctx, delay) == nil; delay = ProbeInterval {
		if askedAt.IsZero() {
			askedAt = time.Now()
		}
		id, err := target.Target.Next(ctx, p.key)
		if ctx.Err() != nil {
			return
		}
		target.record(p.key, askedAt, err)
		if err != nil {
			p.errors++
			continue
		}
		askedAt = time.Time{}
		if last > 0 {
			target.recordStep(p.key, id-last)
		}
		last = id
		p.judge(id)
		p.mu.Lock()
		p.servedAt = time.Now()
		p.mu.Unlock()
	}
}

func (p *probe) judge(id int64) {
	switch {
	case id <= p.highest:
		if p.verdict.Violations++; p.verdict.Examples == nil {
			p.verdict.Examples = []string{fmt.Sprintf("key %s got %d after %d", p.key, id, p.highest)}
		}
		return
	case p.highest > 0 && id > p.highest+1:
		p.verdict.Jumps++
	}
	p.highest = id
}

func (p *probe) unservedFor() time.Duration {
	p.mu.Lock()
	defer p.mu.Unlock()
	return time.Since(p.servedAt)
}

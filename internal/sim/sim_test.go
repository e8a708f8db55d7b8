package sim

import (
	"bytes"
	"flag"
	"io"
	"os"
	"runtime"
	"runtime/debug"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
)

var (
	oneSeed        = flag.Uint64("seed", 0, "replay this seed, and print its trace")
	traceSchedules = flag.Bool("steps", false, "print the trace of each scripted schedule")
	firstSeed      = flag.Uint64("first", 1, "the first seed")
	seedCount      = flag.Uint64("seeds", 200, "how many seeds to run")
	mostFailures   = flag.Int64("failures", 1, "stop after so many seeds have failed")
	allStandbys    = flag.Bool("standby", false, "run every seed with standbys")
	runFor         = flag.Duration("for", 0, "run seeds for this long instead")
	// A mutant must break the promise that its rule is there for, and not only some other first.
	onlyPromise = flag.String("promise", "", "fail only for this promise: order, gaps or service")
)

func run(seed uint64, trace io.Writer) *world {
	w := newWorld(seed, trace)
	defer w.close()
	w.standby = w.chance(0.3) || *allStandbys
	switch n := w.rand.IntN(100); {
	case n < 7:
		w.maintenance()
	case n < 12:
		w.moves(4)
	case n < 22:
		w.rides()
	case n < 26:
		w.embedded = true
		w.storm(1, embeddedFaults())
	case n < 33:
		w.crashes()
	default:
		w.storm(pick(w, 1, 2, 2, 3, 3, 4), sharedFaults())
	}
	return w
}

func TestSeeds(t *testing.T) {
	if *oneSeed != 0 {
		if w := run(*oneSeed, os.Stdout); w.failure != nil {
			t.Fatal(w.failure)
		}
		return
	}
	defer debug.SetGCPercent(debug.SetGCPercent(800))
	var seeds uint64
	var answers, simulatedMs, failures atomic.Int64
	// Worlds share nothing, so each core runs its own.
	var worlds errgroup.Group
	worlds.SetLimit(runtime.GOMAXPROCS(0))
	for began := time.Now(); failures.Load() < *mostFailures && (*runFor == 0 && seeds < *seedCount || time.Since(began) < *runFor); seeds++ {
		seed := *firstSeed + seeds
		worlds.Go(func() error {
			w := run(seed, nil)
			if w.failure != nil {
				failures.Add(1)
				t.Errorf("seed %d %v\nreplay: go test ./internal/sim -run TestSeeds -v -seed %d", seed, w.failure, seed)
			}
			answers.Add(int64(w.callers.answered + w.orders.answered))
			simulatedMs.Add(w.now.Milliseconds())
			return nil
		})
	}
	_ = worlds.Wait()
	t.Logf("%d seeds from %d: %d answers checked in %d simulated hours", seeds, *firstSeed, answers.Load(), simulatedMs.Load()/time.Hour.Milliseconds())
}

func TestASeedReplaysExactly(t *testing.T) {
	for seed := uint64(1); seed <= 10; seed++ {
		var first, second bytes.Buffer
		run(seed, &first)
		run(seed, &second)
		if first.Len() == 0 || !bytes.Equal(first.Bytes(), second.Bytes()) {
			t.Fatalf("seed %d gave two different traces", seed)
		}
	}
}

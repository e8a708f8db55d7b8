package main

import (
	"context"
	"math/rand/v2"
	"runtime"
	"runtime/debug"
	"testing"
	"testing/synctest"
	"time"

	"github.com/seqd/seqd/group"
)

func TestMappedCountersComeOffTheMemoryLimit(t *testing.T) {
	const whole = 64 << 20
	g, keys := group.New(0), rand.New(rand.NewPCG(1, 1))
	g.Raise(1)
	for range 200_000 {
		g.Next(keys.Uint64()<<16, 1)
	}
	if runtime.GOOS != "windows" && group.Mapped() < whole/50 {
		t.Fatalf("only %d bytes are mapped", group.Mapped())
	}
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(whole))
	synctest.Test(t, func(t *testing.T) {
		ctx, stop := context.WithCancel(t.Context())
		defer stop()
		go shareMemoryLimit(ctx)
		time.Sleep(2 * pace)
		if got, want := debug.SetMemoryLimit(-1), whole-group.Mapped(); got != want {
			t.Errorf("the limit is %d, want %d", got, want)
		}
	})
	runtime.KeepAlive(g)
}

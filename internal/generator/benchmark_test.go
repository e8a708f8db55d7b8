package generator

import (
	"fmt"
	"testing"
	"time"

	"github.com/seqd/seqd/internal/lease"
)

// BenchmarkSnowflake reports the time per ID on the real clock. Twitter's layout allows one ID in 244 ns,
// which is the bound. The wide one shows what a call costs. loadtest/bench has the same for bwmarrin/snowflake.
func BenchmarkSnowflake(b *testing.B) {
	for _, layout := range []struct {
		name                     string
		workerBits, sequenceBits uint8
	}{{"twitter", 10, 12}, {"wide", 1, 21}} {
		settings := fmt.Sprintf("layout=time:41 worker:%d sequence:%d; epoch=1288834974657", layout.workerBits, layout.sequenceBits)
		for _, batch := range []int{1, 1000} {
			b.Run(fmt.Sprint(layout.name, "/seqd-batch-", batch), func(b *testing.B) { benchmarkSet(b, settings, batch) })
		}
	}
}

// benchmarkSet spins through stalls, as bwmarrin does. The minute of one grant outlasts the run.
func benchmarkSet(b *testing.B, settings string, batch int) {
	r := newRig(b, settings)
	r.began = time.Now()
	n := r.start()
	n.next()
	time.Sleep(time.Until(r.time()))
	n.cfg.Clock, n.cfg.Monotonic = lease.SystemClock, lease.Monotonic
	ids, req := make([]int64, batch), Request{Name: testName}
	b.ResetTimer()
	for left := b.N; left > 0; {
		got, _, err := n.Generate(ids[:min(batch, left)], req)
		if err != nil {
			b.Fatal(err)
		}
		left -= got
	}
}

package generator

import (
	"fmt"
	"testing"
	"time"

	bwmarrin "github.com/bwmarrin/snowflake"

	"github.com/seqd/seqd/internal/lease"
)

// BenchmarkSnowflake reports the time per ID on the real clock. Twitter's layout allows one ID in 244 ns,
// which bounds both sides. The wide one bounds neither, and so shows what a call costs.
func BenchmarkSnowflake(b *testing.B) {
	for _, layout := range []struct {
		name                     string
		workerBits, sequenceBits uint8
	}{{"twitter", 10, 12}, {"wide", 1, 21}} {
		b.Run(layout.name+"/bwmarrin", func(b *testing.B) {
			bwmarrin.NodeBits, bwmarrin.StepBits = layout.workerBits, layout.sequenceBits
			node, err := bwmarrin.NewNode(1)
			if err != nil {
				b.Fatal(err)
			}
			for b.Loop() {
				node.Generate()
			}
		})
		settings := fmt.Sprintf("layout=time:41 worker:%d sequence:%d; epoch=%d", layout.workerBits, layout.sequenceBits, bwmarrin.Epoch)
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

package main

import (
	"testing"

	"github.com/bwmarrin/snowflake"
)

// BenchmarkSnowflake is the peer of the benchmark of this name in internal/generator, on the same layouts. It is
// here so that programs which import seqd do not inherit the library.
func BenchmarkSnowflake(b *testing.B) {
	for _, layout := range []struct {
		name                     string
		workerBits, sequenceBits uint8
	}{{"twitter", 10, 12}, {"wide", 1, 21}} {
		b.Run(layout.name+"/bwmarrin", func(b *testing.B) {
			snowflake.NodeBits, snowflake.StepBits = layout.workerBits, layout.sequenceBits
			node, err := snowflake.NewNode(1)
			if err != nil {
				b.Fatal(err)
			}
			for b.Loop() {
				node.Generate()
			}
		})
	}
}

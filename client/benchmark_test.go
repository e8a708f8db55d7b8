package client_test

import (
	"context"
	"strconv"
	"sync"
	"testing"

	"github.com/seqd/seqd/client"
	"github.com/seqd/seqd/internal/testenv"
)

func manyKeys(n int) []string {
	keys := make([]string, n)
	for i := range keys {
		keys[i] = "u:" + strconv.Itoa(i)
	}
	return keys
}

// benchClient returns a client of a node in this process, whose work and allocations are therefore
// counted too.
func benchClient(b *testing.B, keys []string) *client.Client {
	addr := testenv.FreeAddr(b)
	b.Cleanup(runNode(addr, b.TempDir(), nil))
	c, err := client.New(addr)
	check(err)
	b.Cleanup(func() { check(c.Close()) })
	_, err = c.NextBatch(b.Context(), keys)
	check(err)
	return c
}

func BenchmarkNext(b *testing.B) { benchCallers(b, (*client.Client).Next) }

func BenchmarkWrite(b *testing.B) {
	benchCallers(b, func(c *client.Client, ctx context.Context, key string) (int64, error) {
		return c.Write(ctx, key, func(context.Context, int64) error { return nil })
	})
}

func benchCallers(b *testing.B, take func(*client.Client, context.Context, string) (int64, error)) {
	keys := manyKeys(1 << 16)
	c := benchClient(b, keys)
	for _, callers := range []int{1, 64, 1024} {
		b.Run("callers="+strconv.Itoa(callers), func(b *testing.B) {
			b.ReportAllocs()
			var wg sync.WaitGroup
			for caller := range callers {
				wg.Go(func() {
					for i := caller; i < b.N; i += callers {
						_, err := take(c, context.Background(), keys[i%len(keys)])
						check(err)
					}
				})
			}
			wg.Wait()
			b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "IDs/s")
		})
	}
}

func BenchmarkNextBatch(b *testing.B) {
	const size = 1000
	keys := manyKeys(64 * size)
	c := benchClient(b, keys)
	b.ReportAllocs()
	b.SetParallelism(4)
	b.ResetTimer()
	b.RunParallel(func(pb *testing.PB) {
		for i := 0; pb.Next(); i = (i + size) % len(keys) {
			_, err := c.NextBatch(context.Background(), keys[i:i+size])
			check(err)
		}
	})
	b.ReportMetric(float64(b.N)*size/b.Elapsed().Seconds(), "IDs/s")
}

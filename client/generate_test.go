package client_test

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/seqd/seqd"
	"github.com/seqd/seqd/client"
)

var testGenerators = map[string]seqd.Generator{
	"default":  {"kind": "snowflake", "workers": "7"},
	"payments": {"kind": "snowflake", "layout": "time:41 shard:10 sequence:12", "epoch": "2021-01-01"},
	"narrow":   {"kind": "snowflake", "layout": "time:41 sequence:4", "epoch": "2021-01-01", "unit": "10ms"},
	"invoices": {"kind": "segment", "start": "1000"},
	"tickets":  {"kind": "segment", "max": "3"},
	"sessions": {"kind": "uuid"},
}

// startGenerators runs a fresh node that has testGenerators, and returns a client of it.
func startGenerators() (c *client.Client, stopNode, stop func()) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(err)
	check(listener.Close())
	dir, err := os.MkdirTemp("", "seqd")
	check(err)
	stopNode = runNode(listener.Addr().String(), dir, testGenerators)
	c, err = client.New(listener.Addr().String())
	check(err)
	return c, stopNode, func() {
		check(c.Close())
		stopNode()
		check(os.RemoveAll(dir))
	}
}

func generating(t *testing.T) *client.Client {
	t.Helper()
	t.Parallel()
	c, _, stop := startGenerators()
	t.Cleanup(stop)
	return c
}

// A payment's ID names the database shard of its customer.
func ExampleClient_Generate() {
	c, _, stop := startGenerators() // Its config file has payments: {kind: snowflake, layout: "time:41 shard:10 sequence:12", ...}.
	defer stop()
	ctx := context.Background()

	id, err := c.Generate(ctx, "payments", client.InShard(42))
	check(err)
	fields, err := c.Decode(ctx, "payments", id)
	check(err)
	fmt.Println("shard", fields.Shard)
	// Output: shard 42
}

func ExamplePool() {
	c, _, stop := startGenerators() // Its config file has invoices: {kind: segment, start: 1000}.
	defer stop()

	invoices := c.NewPool("invoices") // Share it between all goroutines.
	for range 2 {
		id, err := invoices.Generate(context.Background())
		check(err)
		fmt.Println(id)
	}
	// Output:
	// 1000
	// 1001
}

func TestGeneratedIDsDecode(t *testing.T) {
	c, began := generating(t), time.Now().Truncate(time.Millisecond)
	id, err := c.Generate(t.Context(), "")
	check(err)
	d, err := c.Decode(t.Context(), "", id)
	if err != nil || d.Worker != 7 || d.Plain != id || d.Time.Before(began) || d.Time.After(time.Now()) {
		t.Errorf("%d decodes to %+v, %v", id, d, err)
	}

	batch, err := c.GenerateBatch(t.Context(), "payments", 10_000, client.InShardOf("u:1"))
	if err != nil || len(slices.Compact(batch.IDs)) != 10_000 || !slices.IsSorted(batch.IDs) {
		t.Fatalf("%d IDs, or out of order: %v", len(batch.IDs), err)
	}
	if d, err = c.Decode(t.Context(), "payments", batch.IDs[9999]); err != nil || uint64(d.Shard) != xxhash.Sum64String("u:1")%1024 {
		t.Errorf("decoded %+v, %v", d, err)
	}
	if d, err = c.Decode(t.Context(), "invoices", 1234); err != nil || d != (client.Decoded{Plain: 1234}) {
		t.Errorf("a segment's ID decodes to %+v, %v", d, err)
	}
	if batch, err = c.GenerateBatch(t.Context(), "sessions", 3); err != nil || len(batch.UUIDs) != 3 || batch.IDs != nil || batch.Fallback {
		t.Errorf("got %+v, %v; want 3 UUIDs", batch, err)
	}
}

// The layout makes 1,600 IDs a second.
func TestABatchTooSlowForOneAttemptComesInParts(t *testing.T) {
	batch, err := generating(t).GenerateBatch(t.Context(), "narrow", 3400)
	if err != nil || len(slices.Compact(batch.IDs)) != 3400 || !slices.IsSorted(batch.IDs) {
		t.Fatalf("%d IDs, or out of order: %v", len(batch.IDs), err)
	}
}

func errorOf[T any](_ T, err error) error { return err }

func TestGenerateNamesWhatIsWrong(t *testing.T) {
	c, ctx := generating(t), t.Context()
	for want, err := range map[string]error{
		`unknown generator "a"`: errorOf(c.Generate(ctx, "a")),
		`unknown generator "b"`: errorOf(c.Decode(ctx, "b", 1)),
		`unknown generator "c"`: errorOf(c.NewPool("c").Generate(ctx)),
		"makes UUIDs":           errorOf(c.Generate(ctx, "sessions")),
		"has a shard field":     errorOf(c.Generate(ctx, "payments")),
		"shards 0 to 1023":      errorOf(c.Generate(ctx, "payments", client.InShard(1024))),
		"not both":              errorOf(c.Generate(ctx, "payments", client.InShard(1), client.InShardOf("k"))),
		"the key has 0 bytes":   errorOf(c.Generate(ctx, "", client.InShardOf(""))),
		"UTF-8":                 errorOf(c.Generate(ctx, "payments", client.InShardOf("\xff"))),
		"the count is 0":        errorOf(c.GenerateBatch(ctx, "", 0)),
		"is positive":           errorOf(c.Decode(ctx, "", -1)),
		"is ordered":            errorOf(c.NewPool("payments", client.InShard(1)).Generate(ctx)),
	} {
		if !errors.Is(err, client.ErrInvalid) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v; want ErrInvalid with %q", err, want)
		}
	}
	if _, err := c.GenerateBatch(ctx, "", 100_001); !errors.Is(err, client.ErrLimit) {
		t.Errorf("got %v; want ErrLimit", err)
	}
}

package client_test

import (
	"context"
	"errors"
	"fmt"

	"github.com/seqd/seqd/client"
)

func Example() {
	addr, stop := startNode() // In place of `seqd serve`, whose address is "127.0.0.1:7400".
	defer stop()

	c, err := client.New(addr)
	check(err)
	defer c.Close()

	for _, key := range []string{"u:1", "u:1", "u:2"} {
		id, err := c.Next(context.Background(), key)
		check(err)
		fmt.Println(key, id)
	}
	// Output:
	// u:1 1
	// u:1 2
	// u:2 1
}

// A message to a room takes one ID in the inbox of each member.
func ExampleClient_NextBatch() {
	addr, stop := startNode()
	defer stop()
	c, err := client.New(addr)
	check(err)
	defer c.Close()
	ctx := context.Background()
	check(c.Advance(ctx, []string{"u:2"}, []int64{40}))

	members := []string{"u:1", "u:2", "u:3"}
	ids, err := c.NextBatch(ctx, members)
	if partial, ok := errors.AsType[*client.BatchError](err); ok {
		for _, f := range partial.Failures {
			fmt.Println("deliver later to", members[f.Index])
		}
	} else {
		check(err)
	}
	fmt.Println(ids)
	// Output: [1 41 1]
}

// A device that has the first two of five messages learns what to fetch.
func ExampleClient_Sync() {
	addr, stop := startNode()
	defer stop()
	c, err := client.New(addr)
	check(err)
	defer c.Close()
	ctx := context.Background()
	_, err = c.NextN(ctx, "u:1", 5)
	check(err)

	cursor := int64(2)
	result, err := c.Sync(ctx, "u:1", cursor)
	check(err)
	fmt.Printf("%v: fetch %d to %d\n", result.State, cursor+1, result.Settled)

	result, err = c.Sync(ctx, "u:1", result.Settled)
	check(err)
	fmt.Println(result.State)
	// Output:
	// BEHIND: fetch 3 to 5
	// CURRENT
}

// A reader is not told of a message until it is stored.
func ExampleClient_Write() {
	addr, stop := startNode()
	defer stop()
	c, err := client.New(addr)
	check(err)
	defer c.Close()
	ctx := context.Background()
	show := func(when string) {
		result, err := c.Sync(ctx, "u:1", 0)
		check(err)
		fmt.Printf("%s: max %d, settled %d\n", when, result.Max, result.Settled)
	}

	inbox := map[string]int64{} // In place of a table, from a message's identity to its ID.
	_, err = c.Write(ctx, "u:1", func(_ context.Context, id int64) error {
		show("while storing")
		inbox["message-a"] = max(inbox["message-a"], id)
		return nil
	})
	check(err)
	show("afterwards")
	// Output:
	// while storing: max 1, settled 0
	// afterwards: max 1, settled 1
}

// A message to a room is stored in the inbox of each member, in one transaction.
func ExampleClient_WriteBatch() {
	addr, stop := startNode()
	defer stop()
	c, err := client.New(addr)
	check(err)
	defer c.Close()
	ctx := context.Background()
	check(c.Advance(ctx, []string{"u:2"}, []int64{40}))

	_, err = c.WriteBatch(ctx, []string{"u:1", "u:2"}, func(_ context.Context, keys []string, ids []int64) error {
		for i, key := range keys {
			fmt.Println("upsert message-a into", key, "at", ids[i])
		}
		return nil
	})
	check(err)
	// Output:
	// upsert message-a into u:1 at 1
	// upsert message-a into u:2 at 41
}

// An ID that jumped follows IDs that were never issued, so nobody should wait for those.
func ExampleClient_Marked() {
	addr, stop := startNode()
	defer stop()
	c, err := client.New(addr)
	check(err)
	defer c.Close()
	ctx := context.Background()

	id, err := c.Marked().Next(ctx, "u:42")
	check(err)
	fmt.Println(id.Value, id.Jumped)
	// Output: 1 false
}

package seqd_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/seqd/seqd"
	"github.com/seqd/seqd/client"
	"github.com/seqd/seqd/store/embedded"
	"github.com/seqd/seqd/store/redis"
)

func must(err error) {
	if err != nil {
		log.Panic(err)
	}
}

func tempDir() (dir string, remove func()) {
	dir, err := os.MkdirTemp("", "seqd")
	must(err)
	return dir, func() { must(os.RemoveAll(dir)) }
}

func Example() {
	ctx := context.Background()
	dir, remove := tempDir()
	defer remove()

	node, err := seqd.Open(ctx, seqd.Config{Store: embedded.Store(), DataDir: dir})
	must(err)
	defer node.Close()

	c := node.Client()
	id, err := c.Next(ctx, "u:42")
	must(err)
	fmt.Println(id)
	// Output: 1
}

// The node's client has the whole API.
func ExampleNode_Client() {
	ctx := context.Background()
	dir, remove := tempDir()
	defer remove()

	node, err := seqd.Open(ctx, seqd.Config{
		Store:      embedded.Store(),
		DataDir:    dir,
		Users:      1_000_000,
		Generators: map[string]seqd.Generator{"orders": {"kind": "segment", "start": "5000"}},
	})
	must(err)
	defer node.Close()
	c := node.Client()

	order, err := c.Generate(ctx, "orders")
	must(err)
	watcher := c.Watch()
	defer watcher.Close()
	must(watcher.Add("u:42", 0))
	_, err = c.Write(ctx, "u:42", func(_ context.Context, id int64) error {
		fmt.Println("message", id, "is about order", order)
		return nil
	})
	must(err)
	changes, err := watcher.Next(ctx)
	must(err)
	fmt.Println(changes[0].Key, "has settled at", changes[0].Settled)
	synced, err := c.Sync(ctx, "u:42", 1)
	must(err)
	fmt.Println(synced.State == client.Current)
	// Output:
	// message 1 is about order 5000
	// u:42 has settled at 1
	// true
}

// Each copy of the program is a node of one cluster.
func ExamplePort() {
	ctx := context.Background()
	node, err := seqd.Open(ctx, seqd.Config{
		Store:   redis.Store(os.Getenv("REDIS_URL")),
		DataDir: "/var/lib/chat/seqd",
		Port:    &seqd.Port{Address: ":7400", PeerTokens: []string{os.Getenv("PEER_TOKEN")}},
	})
	must(err)
	defer node.Close()
}

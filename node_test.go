package seqd_test

import (
	"log/slog"
	"testing"

	"github.com/seqd/seqd"
	"github.com/seqd/seqd/store/embedded"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func configOn(t *testing.T, store seqd.Store) seqd.Config {
	t.Helper()
	return seqd.Config{Store: store, DataDir: t.TempDir(), Users: 800_000, Logger: slog.New(slog.NewTextHandler(t.Output(), nil))}
}

func open(t *testing.T, config seqd.Config) *seqd.Node {
	t.Helper()
	node, err := seqd.Open(t.Context(), config)
	check(t, err)
	t.Cleanup(func() { _ = node.Close() })
	return node
}

func wantNext(t *testing.T, node *seqd.Node, key string, want int64) {
	t.Helper()
	if id, err := node.Client().Next(t.Context(), key); id != want || err != nil {
		t.Fatalf("%s: got %d, %v; want %d", key, id, err, want)
	}
}

func TestAReopenMakesNoJump(t *testing.T) {
	t.Parallel()
	config := configOn(t, embedded.Store())
	config.Users = 0
	for want := int64(1); want <= 3; want++ {
		node := open(t, config)
		wantNext(t, node, "u:42", want)
		check(t, node.Close())
	}
}

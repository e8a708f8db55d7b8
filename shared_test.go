package seqd_test

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/seqd/seqd"
	"github.com/seqd/seqd/client"
	"github.com/seqd/seqd/internal/testenv"
	"github.com/seqd/seqd/store/embedded"
	"github.com/seqd/seqd/store/etcd"
	"github.com/seqd/seqd/store/mysql"
	"github.com/seqd/seqd/store/postgres"
	"github.com/seqd/seqd/store/redis"
)

func newRedis(t *testing.T) seqd.Store {
	t.Helper()
	store := redis.Store(testenv.StartRedis(t).URL())
	check(t, seqd.Init(t.Context(), configOn(t, store)))
	return store
}

// wantAll takes an ID in every group.
func wantAll(t *testing.T, c *client.Client, want int64) {
	t.Helper()
	keys := make([]string, 200)
	for i := range keys {
		keys[i] = "u:" + strconv.Itoa(i)
	}
	ids, err := c.NextBatch(t.Context(), keys)
	check(t, err)
	if slices.Min(ids) != want || slices.Max(ids) != want {
		t.Fatalf("got %d to %d, want %d", slices.Min(ids), slices.Max(ids), want)
	}
}

func TestALoneNodeOnEachSharedStore(t *testing.T) {
	t.Parallel()
	for name, start := range map[string]func(*testing.T) seqd.Store{
		"redis":    func(t *testing.T) seqd.Store { return redis.Store(testenv.StartRedis(t).URL()) },
		"postgres": func(t *testing.T) seqd.Store { return postgres.Store(testenv.StartPostgres(t).URL()) },
		"mysql":    func(t *testing.T) seqd.Store { return mysql.Store(testenv.StartMySQL(t).URL()) },
		"etcd":     func(t *testing.T) seqd.Store { return etcd.Store(testenv.StartEtcd(t).URL()) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			config := configOn(t, start(t))
			if _, err := seqd.Open(t.Context(), config); err == nil || !strings.Contains(err.Error(), "seqd init") {
				t.Fatalf("an empty store: %v", err)
			}
			check(t, seqd.Init(t.Context(), config))
			for want := int64(1); want <= 2; want++ {
				node := open(t, config)
				wantAll(t, node.Client(), want)
				check(t, node.Close())
			}
			if err := seqd.Init(t.Context(), config); err == nil {
				t.Error("a store was created twice")
			}
		})
	}
}

func TestNobodyJoinsUnlessBothHaveAPort(t *testing.T) {
	t.Parallel()
	port := &seqd.Port{Address: "127.0.0.1:0"}
	for name, ports := range map[string][2]*seqd.Port{"neither": {}, "the first": {port, nil}, "the second": {nil, port}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			store := newRedis(t)
			first, second := configOn(t, store), configOn(t, store)
			first.Port, second.Port = ports[0], ports[1]
			node := open(t, first)
			wantAll(t, node.Client(), 1)
			_, err := seqd.Open(t.Context(), second)
			if err == nil || errors.Is(err, seqd.ErrInUse) != (second.Port == nil) || !strings.Contains(err.Error(), "a Port") {
				t.Errorf("got %v", err)
			}
			wantAll(t, node.Client(), 2)
		})
	}
}

func TestOfTwoThatOpenAtOnceOneIsRefused(t *testing.T) {
	t.Parallel()
	store := newRedis(t)
	var nodes [2]*seqd.Node
	var errs [2]error
	var opening sync.WaitGroup
	for i := range nodes {
		config := configOn(t, store)
		opening.Go(func() { nodes[i], errs[i] = seqd.Open(t.Context(), config) })
	}
	opening.Wait()
	opened := slices.DeleteFunc(nodes[:], func(n *seqd.Node) bool { return n == nil })
	for _, node := range opened {
		defer node.Close()
	}
	if len(opened) != 1 || !errors.Is(errors.Join(errs[:]...), seqd.ErrInUse) {
		t.Fatalf("got %v", errs)
	}
	wantAll(t, opened[0].Client(), 1)
}

func TestNodesWithPortsShareTheKeysBehindTokensAndTLS(t *testing.T) {
	t.Parallel()
	store, certs := newRedis(t), testenv.NewCerts(t)
	join := func() *seqd.Node {
		config := configOn(t, store)
		config.Lease = 5 * time.Second
		config.Port = &seqd.Port{
			Address: "127.0.0.1:0", PeerTokens: []string{"between-nodes"},
			TLSCert: certs.CertFile, TLSKey: certs.KeyFile, TLSCA: certs.CAFile, TLSClientCA: certs.CAFile,
		}
		return open(t, config)
	}
	first := join()
	wantAll(t, first.Client(), 1)
	second := join()
	for want := int64(2); want < 40; want += 2 {
		wantAll(t, second.Client(), want)
		wantAll(t, first.Client(), want+1)
	}
	check(t, first.Close())
	wantAll(t, second.Client(), 40)
}

func TestThePortAsksForItsTokensAndTheProgramNeedsNone(t *testing.T) {
	t.Parallel()
	config := configOn(t, embedded.Store())
	config.Port = &seqd.Port{Address: "127.0.0.1:0", ReadTokens: []string{"reader"}, WriteTokens: []string{"writer"}}
	node := open(t, config)
	for token, want := range map[string]error{"": client.ErrDenied, "reader": client.ErrDenied, "writer": nil} {
		c, err := client.New(node.Addr(), client.WithToken(token))
		check(t, err)
		if _, err := c.Next(t.Context(), "u:42"); !errors.Is(err, want) {
			t.Errorf("token %q: got %v, want %v", token, err, want)
		}
		check(t, c.Close())
	}
	wantNext(t, node, "u:42", 2)
}

// The first release left no note of which store a folder had used, and this program cannot read the embedded one.
func TestAFolderOfTheEmbeddedStoreIsRefusedOnAnother(t *testing.T) {
	t.Parallel()
	config := configOn(t, embedded.Store())
	node := open(t, config)
	wantNext(t, node, "u:42", 1)
	check(t, node.Close())
	config.Store = newRedis(t)
	for _, file := range []string{"store", "counters", "lock"} {
		if _, err := seqd.Open(t.Context(), config); err == nil || !strings.Contains(err.Error(), "served from another store") {
			t.Fatalf("before %s is removed: %v", file, err)
		}
		check(t, os.Remove(filepath.Join(config.DataDir, file)))
	}
}

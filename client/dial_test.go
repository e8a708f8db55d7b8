package client

import (
	"net"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

func TestDialsBackOffAndStillFindARestartedNode(t *testing.T) {
	t.Parallel()
	// To the client, an address that hangs up is as dead as one that refuses.
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	n := newFakeCluster(t, 1).nodes[0]
	n.server.Stop()
	n.cluster.edit(func() { n.addr, n.advertised = listener.Addr().String(), listener.Addr().String() })
	var dials atomic.Int64
	var accepting sync.WaitGroup
	accepting.Go(func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			dials.Add(1)
			conn.Close()
		}
	})
	c := connect(t, n.addr, WithTimeout(time.Minute))
	result := startNext(t, c, "k")

	// The pause after this many is 200 ms, give or take a fifth.
	eventually(t, "the client has dialled for a while", func() bool { return dials.Load() >= 33 })
	before, began := dials.Load(), time.Now()
	time.Sleep(time.Second)
	if rate := float64(dials.Load()-before) / time.Since(began).Seconds(); rate > 8 {
		t.Errorf("%.0f dials a second", rate)
	}

	listener.Close()
	accepting.Wait()
	n.start(t)
	restarted := time.Now()
	if id := <-result; id != 1 || time.Since(restarted) > 3*time.Second {
		t.Errorf("got %d, %v after the restart", id, time.Since(restarted))
	}
	t.Log("found", time.Since(restarted), "after the restart")
}

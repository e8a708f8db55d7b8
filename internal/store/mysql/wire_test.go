package mysql

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/seqd/seqd/internal/store"
	"github.com/seqd/seqd/internal/store/storetest"
	"github.com/seqd/seqd/internal/testenv"
)

// relayed opens a store behind a relay, which passes each packet on but leaves the reply to a Swap to answer.
func relayed(t *testing.T, server *testenv.MySQL, answer func(client net.Conn, reply io.Reader)) *Store {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	storetest.Must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			upstream, err := net.Dial("tcp", server.Addr)
			if err != nil {
				return
			}
			context.AfterFunc(t.Context(), func() { _, _ = client.Close(), upstream.Close() })
			var swapping atomic.Bool
			go func() {
				for packet := nextPacket(client); packet != nil; packet = nextPacket(client) {
					swapping.Store(bytes.Contains(packet, []byte("CALL seqd_swap")))
					_, _ = upstream.Write(packet)
				}
			}()
			go func() {
				for packet := nextPacket(upstream); packet != nil; packet = nextPacket(upstream) {
					if swapping.Load() {
						answer(client, io.MultiReader(bytes.NewReader(packet), upstream))
						return
					}
					_, _ = client.Write(packet)
				}
			}()
		}
	}()
	return open(t, testenv.MySQLURL(listener.Addr().String())+"?tls=false")
}

func nextPacket(from io.Reader) []byte {
	header := make([]byte, 4)
	if _, err := io.ReadFull(from, header); err != nil {
		return nil
	}
	body := make([]byte, int(header[0])|int(header[1])<<8|int(header[2])<<16)
	if _, err := io.ReadFull(from, body); err != nil {
		return nil
	}
	return slices.Concat(header, body)
}

func swapIsSentOnce(t *testing.T, server *testenv.MySQL) {
	var sent atomic.Int64
	s := relayed(t, server, func(client net.Conn, _ io.Reader) { sent.Add(1); _ = client.Close() })
	_, history := storetest.Get(t, s)
	storetest.RequireError(t, storetest.Put(t, s, history, "once"), "unreachable")
	if value, _ := storetest.Get(t, s); value != "once" || sent.Load() != 1 {
		t.Errorf("the swap was sent %d times, and left %q", sent.Load(), value)
	}
}

func halfAReplyEndsAtTheDeadline(t *testing.T, server *testenv.MySQL) {
	s := relayed(t, server, func(client net.Conn, reply io.Reader) {
		// The rows pass, and not the status after them, the only packet that is short and begins with a zero.
		for packet := nextPacket(reply); packet != nil && (packet[4] != 0 || len(packet) > 40); packet = nextPacket(reply) {
			_, _ = client.Write(packet)
		}
	})
	_, history := storetest.Get(t, s)
	ctx, cancel := context.WithTimeout(t.Context(), 500*time.Millisecond)
	defer cancel()
	result := make(chan error, 1)
	go func() { result <- s.Swap(ctx, history, nil) }()
	testenv.Eventually(t, "the swap to end", func() bool { return len(result) > 0 })
	if err := <-result; !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
}

func pausedWriterHoldsNoLock(t *testing.T, server *testenv.MySQL) {
	s := open(t, server.URL())
	server.Do(`CREATE TRIGGER seqd.no_room BEFORE INSERT ON seqd.seqd_records FOR EACH ROW
		IF NEW.name = 'z-fails' THEN SIGNAL SQLSTATE 'HY000' SET MYSQL_ERRNO = 1114; END IF`)
	_, history := storetest.Get(t, s)
	storetest.RequireError(t, s.Swap(t.Context(), history, []store.Change{{Name: "z-fails", New: "1"}}), "disk is full")
	for _, last := range []store.Change{{Name: "z-applies", New: "1"}, {Name: "z-conflicts", Old: "1"}, {Name: "z-fails", New: "1"}} {
		paused := make(chan struct{})
		deaf := relayed(t, server, func(net.Conn, io.Reader) { close(paused) })
		go func() {
			_ = deaf.Swap(t.Context(), history, []store.Change{{Name: "x", New: "paused", Blind: true}, last})
		}()
		<-paused
		if err := storetest.Put(t, s, history, last.Name); err != nil {
			t.Errorf("behind a write of %s: %v", last.Name, err)
		}
	}
}

func waitingWriteBlocksNoOther(t *testing.T, server *testenv.MySQL) {
	s := open(t, server.URL())
	_, history := storetest.Get(t, s)
	era := store.Change{Name: "era", Old: "1", New: "1"}
	storetest.Must(t, s.Swap(t.Context(), history, []store.Change{{Name: "era", New: "1"}, {Name: "work", New: "1"}}))
	other, err := s.pool.BeginTx(t.Context(), nil)
	storetest.Must(t, err)
	_, err = other.Exec("UPDATE seqd_records SET value = '2' WHERE namespace = 'test' AND name = 'work'")
	storetest.Must(t, err)

	result := make(chan error, 1)
	go func() {
		result <- s.Swap(t.Context(), history, []store.Change{era, {Name: "work", Old: "2", New: "3"}})
	}()
	stale := make(chan error, 1)
	go func() { stale <- s.Swap(t.Context(), history, []store.Change{{Name: "work", Old: "1", New: "1"}}) }()
	testenv.Eventually(t, "the write and the comparison to wait", func() bool {
		return len(stale) > 0 || server.Do("SELECT variable_value FROM "+statusTable(server)+" WHERE variable_name = 'Innodb_row_lock_current_waits'") == "2"
	})
	storetest.Must(t, s.Swap(t.Context(), history, []store.Change{era, {Name: "renewal", New: "1"}}))
	snapshot, err := s.Read(t.Context(), []string{"work"})
	if err != nil || snapshot.Values[0] != "1" {
		t.Errorf("a read got %q, and the error %v", snapshot.Values, err)
	}
	storetest.Must(t, other.Commit())
	storetest.Must(t, <-result)
	if err := <-stale; !storetest.IsConflict(err) {
		t.Errorf("a comparison with what was being replaced returned %v", err)
	}
}

func statusTable(server *testenv.MySQL) string {
	return variables{"version": server.Do("SELECT VERSION()")}.statusTable()
}

func silentHostIsPassed(t *testing.T, server *testenv.MySQL) {
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	storetest.Must(t, err)
	defer silent.Close()
	// Get's deadlines end before the wait for the first host does.
	storetest.Get(t, open(t, testenv.MySQLURL(silent.Addr().String()+","+server.Addr)))
}

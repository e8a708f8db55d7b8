package e2e

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/seqd/seqd/internal/testenv"
	seqdv1 "github.com/seqd/seqd/proto/seqd/v1"
)

// A dialogue is one raw connection to a Redis port.
type dialogue struct {
	t       *testing.T
	conn    *net.TCPConn
	replies *bufio.Reader
}

func talkTo(t *testing.T, addr string) dialogue {
	t.Helper()
	conn, _ := dialTCP(t, addr).(*net.TCPConn)
	return dialogue{t, conn, bufio.NewReader(conn)}
}

// say is converse.
func (d dialogue) say(send, want string) {
	d.t.Helper()
	converse(d.t, d.conn, d.replies, send, want)
}

func synced(state string, highest, settled, exact int) string {
	return fmt.Sprintf("*4\n$\n%s\r\n:%d\r\n:%d\r\n:%d\r\n", state, highest, settled, exact)
}

func TestRedisPortHoldsAndSyncs(t *testing.T) {
	t.Parallel()
	n, addr := startRESPNode(t)
	d := talkTo(t, addr)
	d.say("SEQ.SYNC a 0\nSEQ.NEXT a\nseq.next a count 3\nINCR a\nSEQ.NEXT a\n", synced("CURRENT", 0, 0, 1)+":1\r\n:2\r\n:5\r\n:6\r")
	d.say("SEQ.NEXT a HOLD 60000 COUNT 2\nSEQ.SYNC a 6\nSEQ.SYNC a 2\nSEQ.SYNC a 9\n",
		":7\r\n"+synced("CURRENT", 8, 6, 1)+synced("BEHIND", 8, 6, 1)+synced("AHEAD", 8, 6, 1))
	d.say("SEQ.COMMIT a 7\nSEQ.COMMIT a 7\nSEQ.COMMIT a 99\nSEQ.ABORT a 7\nSEQ.ABORT a 8\nSEQ.COMMIT a 8\nSEQ.SYNC a 6\n",
		":1\r\n:1\r\n:0\r\n:0\r\n:1\r\n:0\r\n"+synced("BEHIND", 8, 8, 1))
	d.say("SET raised 40\nSEQ.SYNC raised 3\n", "+OK\n"+synced("UNKNOWN", 40, 40, 0))

	const take = "SEQ.NEXT b HOLD 60000 IDEMPOTENCY "
	d.say(take+"m1\n"+take+"m2\nSEQ.NEXT b HOLD 60000\n"+take+"m1\n", ":1\r\n:2\r\n:3\r\n:1\r")
	again, err := n.rpc().Next(patient(t), &seqdv1.NextRequest{Key: "b", HoldMs: 60_000, IdempotencyKey: "m2"})
	if again.GetId() != 2 {
		t.Errorf("the repeat over gRPC got %v, %v", again, err)
	}

	d.say("SEQ.NEXT c COUNT 0\nSEQ.NEXT c HOLD 60001\nSEQ.NEXT c HOLD\nSEQ.NEXT c COUNT 1 COUNT 1\nSEQ.NEXT c IDEMPOTENCY t\nSEQ.NEXT c\n",
		"-ERR COUNT must\n-ERR HOLD must\n-ERR syntax\n-ERR syntax\n-ERR IDEMPOTENCY needs\n:1\r")
	d.say("SEQ.COMMIT b -1\nSEQ.COMMIT b 1\nSEQ.SYNC c x\nSEQ.SYNC c 0 WAIT 60001\n", "-ERR the ID is -1\n:1\r\n-ERR value is not\n-ERR WAIT must")
	d.say("MULTI\nSEQ.NEXT c\nSEQ.SYNC c 2 WAIT 60000\nEXEC\n", "+OK\n+QUEUED\n+QUEUED\n*2\n:2\r\n"+synced("CURRENT", 2, 2, 1))
}

func TestRedisPortWaits(t *testing.T) {
	t.Parallel()
	web := newHTTPCaller(t)
	n, addr := startRESPNode(t, web.flag())
	reader, writer := talkTo(t, addr), talkTo(t, addr)
	// A wait that runs its course outlasts the connection's patience, and so fails the test.
	const wait = " WAIT 60000\n"
	waiting := func() {
		t.Helper()
		testenv.Eventually(t, "the call waits", func() bool { return web.scrape().of("seqd_watches") > 0 })
	}

	writer.say("SEQ.NEXT a HOLD 60000\n", ":1\r")
	reader.say("INCR before\nSEQ.SYNC a 0"+wait+"INCR after\n", ":1\r")
	waiting()
	reader.say("INCR after\nSEQ.SYNC a 0"+wait+"INC", "")
	writer.say("GET after\nSEQ.COMMIT a 1\n", "$-1\n:1\r")
	reader.say("R after\n", synced("BEHIND", 1, 1, 1)+":1\r\n:2\r\n"+synced("BEHIND", 1, 1, 1)+":3\r")

	reader.say("SEQ.SYNC a 1 WAIT 20\nSEQ.NEXT a HOLD 50\nSEQ.SYNC a 1"+wait, synced("CURRENT", 1, 1, 1)+":2\r\n"+synced("BEHIND", 2, 2, 1))
	reader.say("SEQ.SYNC a 2"+wait+strings.Repeat("INCR many\r\n", 5000)+"GET many\n", synced("CURRENT", 2, 2, 1)+strings.Repeat(":\n", 5000)+"$4\n5000\r")

	reader.say("SEQ.SYNC a 2"+wait+"SEQ.SYNC a 2"+wait, "")
	waiting()
	must(t, reader.conn.CloseWrite())
	if rest, err := io.ReadAll(reader.replies); err != nil || strings.Count(string(rest), "CURRENT") != 2 {
		t.Errorf("a client that has no more to say got %q, %v", rest, err)
	}
	web.awaitSample("seqd_watches", 0)

	writer.say("SEQ.SYNC a 2"+wait, "")
	waiting()
	n.stop()
	if line, err := writer.replies.ReadString('\n'); line != "*4\r\n" && !strings.HasPrefix(line, "-TRYAGAIN") {
		t.Errorf("a node that stopped answered the wait with %q, %v", line, err)
	}
}

func TestRedisPortGenerates(t *testing.T) {
	t.Parallel()
	n, addr := startRESPNode(t, newConfig(t, "bills: {kind: segment, start: 70}", "traces: {kind: uuid}",
		`pay: {kind: snowflake, layout: "time:41 shard:10 sequence:12", epoch: 2021-01-01}`).flag())
	d := talkTo(t, addr)
	d.say("SEQ.GENERATE bills\nSEQ.GENERATE bills COUNT 2\nSEQ.GENERATE traces\n", "*1\n$2\n70\r\n*2\n$2\n71\r\n$2\n72\r\n*1\n$36\n\n")
	d.say("SEQ.GENERATE nope\nSEQ.GENERATE pay SHARD 1024\nSEQ.GENERATE bills COUNT 100001\n", "-ERR\n-ERR\n-ERR COUNT must")
	d.say("MULTI\n"+strings.Repeat("SEQ.GENERATE bills COUNT 100000\n", 11)+"EXEC\n",
		"+OK\n"+strings.Repeat("+QUEUED\n", 10)+"-ERR the transaction is too large\n-EXECABORT")

	ids, err := redisClient(t, redis.Options{Addr: addr}).Do(t.Context(), "SEQ.GENERATE", "pay", "SHARD", 37, "COUNT", 2).Int64Slice()
	if err != nil || len(ids) != 2 || ids[0] >= ids[1] || ids[0]>>12%1024 != 37 {
		t.Errorf("got %v, %v\n%s", ids, err, n.log())
	}
}

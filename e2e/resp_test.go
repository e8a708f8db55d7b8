package e2e

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/seqd/seqd/internal/testenv"
)

func startRESPNode(t *testing.T, flags ...string) (n *node, addr string) {
	t.Helper()
	addr = testenv.FreeAddr(t)
	return startNode(t, append(flags, "--resp="+addr)...), addr
}

func redisClient(t *testing.T, options redis.Options) *redis.Client {
	options.ReadTimeout = patience
	c := redis.NewClient(&options)
	t.Cleanup(func() { _ = c.Close() })
	return c
}

// respCaller is a door through go-redis.
type respCaller struct {
	*redis.Client
	history *history
}

func (c respCaller) next(ctx context.Context, key string, count int) (int64, error) {
	began := c.history.now()
	last, err := c.IncrBy(ctx, key, int64(count)).Result()
	if err == nil {
		c.history.addIDs(began, key, last-int64(count)+1, int64(count))
	}
	return last - int64(count) + 1, asStatus(err)
}

func (c respCaller) nextBatch(ctx context.Context, keys []string) ([]int64, error) {
	began, pipe := c.history.now(), c.Pipeline()
	replies, ids := make([]*redis.IntCmd, len(keys)), make([]int64, len(keys))
	for i, key := range keys {
		replies[i] = pipe.Incr(ctx, key)
	}
	_, err := pipe.Exec(ctx)
	for i, reply := range replies {
		ids[i] = reply.Val()
	}
	c.history.addBatch(began, keys, ids)
	return ids, asStatus(err)
}

func (c respCaller) max(ctx context.Context, key string) (int64, error) {
	began := c.history.now()
	highest, err := c.Get(ctx, key).Int64()
	if err != nil && !errors.Is(err, redis.Nil) {
		return 0, asStatus(err)
	}
	c.history.addMax(began, key, highest)
	return highest, nil
}

// asStatus marks the errors that an outage explains.
func asStatus(err error) error {
	var reply redis.Error
	if err == nil || errors.As(err, &reply) && !redis.HasErrorPrefix(err, "TRYAGAIN") {
		return err
	}
	return status.Error(codes.Unavailable, err.Error())
}

func TestRedisPortKeepsOrderThroughAKill(t *testing.T) {
	t.Parallel()
	ports := []string{testenv.FreeAddr(t), testenv.FreeAddr(t)}
	c := startClusterOf(t, clusterGroups, [][]string{{"--resp=" + ports[0]}, {"--resp=" + ports[1]}})
	load := c.load(
		respCaller{redisClient(t, redis.Options{Addr: ports[0], Protocol: 2}), c.history},
		respCaller{redisClient(t, redis.Options{Addr: ports[1], Protocol: 3}), c.history},
	)
	c.owner(0).Kill()
	load.awaitProgress()
}

// converse sends bytes, and requires a reply that begins with want.
func converse(t *testing.T, conn net.Conn, replies *bufio.Reader, send, want string) {
	t.Helper()
	_, err := io.WriteString(conn, send)
	must(t, err)
	for wanted := range strings.Lines(want) {
		got, err := replies.ReadString('\n')
		if err != nil || !strings.HasPrefix(got, strings.TrimSuffix(wanted, "\n")) {
			t.Fatalf("sent %.80q, and got %q (%v) in place of %q", send, got, err, wanted)
		}
	}
}

func dialTCP(t *testing.T, addr string) net.Conn {
	t.Helper()
	conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", addr)
	must(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	must(t, conn.SetDeadline(time.Now().Add(patience)))
	return conn
}

func TestRedisProtocol(t *testing.T) {
	t.Parallel()
	n, addr := startRESPNode(t)
	conn := dialTCP(t, addr)
	replies := bufio.NewReader(conn)
	for _, turn := range [][2]string{
		{"GET a\r\n", "$-1\r"},
		{"*2\r\n$4\r\nINCR\r\n$1\r\na\r\n", ":1\r"},
		{"incr a\nINCRBY a 10\nget a\nPING\nincr a\n", ":2\r\n:12\r\n$2\n12\r\n+PONG\n:13\r"},
		{"MGET a nobody\r\n", "*2\n$2\n13\r\n$-1"},
		{"INCR \"a b\\x21\"\r\n*2\r\n$4\r\nINCR\r\n$4\r\na b!\r\n", ":1\r\n:2\r"},
		{"MULTI\nINCR a\nGET a\nINCR a\nEXEC\n", "+OK\n+QUEUED\n+QUEUED\n+QUEUED\n*3\n:14\r\n$2\n14\r\n:15\r"},
		{"MULTI\nINCR a\nDEL a\nEXEC\nGET a\n", "+OK\n+QUEUED\n-ERR seqd does not support 'del'\n-EXECABORT\n$2\n15\r"},
		{"MULTI\nINCR a\nDISCARD\nEXEC\nGET a\n", "+OK\n+QUEUED\n+OK\n-ERR EXEC without\n$2\n15\r"},
		{"GETSET a 1\nDECR a\nEXPIRE a 1\nEVAL x 0\nLPUSH a 1\n", strings.Repeat("-ERR seqd does not support\n", 4) + "-ERR unknown command"},
		{"INCRBY a -1\nINCRBY a 4294967296\nINCRBY a x\nINCR\n", strings.Repeat("-ERR the increment\n", 2) + "-ERR value is not\n-ERR wrong number"},
		{"INCR ''\nINCR " + strings.Repeat("k", 513) + "\nSELECT 1\nSELECT 0\n", "-ERR the key has 0\n-ERR the key has 513\n-ERR DB index\n+OK"},
		{"HELLO 4\nCLIENT TRACKING on\nECHO hi\nGET a\n", "-NOPROTO\n-ERR unknown subcommand\n$2\nhi\n$2\n15\r"},
		{strings.Repeat("INCR many\r\n", 5000) + "GET many\r\n", strings.Repeat(":\n", 5000) + "$4\n5000\r"},
		{"INCR a\r\n*2\r\n$4\r\nINCR\r\n$99999999\r\n", ":16\r\n-ERR Protocol error: the command is too large"},
	} {
		converse(t, conn, replies, turn[0], turn[1])
	}
	if _, err := replies.ReadByte(); err == nil {
		t.Error("the connection outlived a protocol error")
	}
	seqd(t, "max", "a", "a b!", "--addr", n.Addr()).prints("16\n2\n")

	// A web page can make a browser send this.
	page := dialTCP(t, addr)
	converse(t, page, bufio.NewReader(page), "POST / HTTP/1.1\r\nHost: localhost\r\n\r\nINCR a\r\n", "-ERR this is seqd's Redis port")
	seqd(t, "max", "a", "--addr", n.Addr()).prints("16\n")

	idle := dialTCP(t, addr)
	converse(t, idle, bufio.NewReader(idle), "PING\r\n", "+PONG")
	n.stop()
}

func TestRedisPortReadsOnWhileItsRepliesWait(t *testing.T) {
	t.Parallel()
	_, addr := startRESPNode(t)
	conn, word := dialTCP(t, addr), strings.Repeat("x", 50_000)
	// Far more than the sockets' buffers hold in both directions.
	converse(t, conn, bufio.NewReader(conn),
		strings.Repeat("*2\r\n$4\r\nECHO\r\n$50000\r\n"+word+"\r\nINCR a\r\n", 500)+"GET a\r\n", strings.Repeat("$50000\nxxx\n:\n", 500)+"$3\n500\r")
}

func runProgram(t *testing.T, program string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(patient(t), program, args...)
	testenv.DieWithTest(cmd)
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", program, err, out)
	}
	return string(out)
}

func TestStockRedisClients(t *testing.T) {
	t.Parallel()
	_, addr := startRESPNode(t)
	_, port, _ := net.SplitHostPort(addr)
	const how = "apt-get install redis-tools"
	t.Run("redis-cli", func(t *testing.T) {
		cli := testenv.Need(t, "redis-cli", how)
		if got := runProgram(t, cli, "-p", port, "-r", "2", "incr", "cli") + runProgram(t, cli, "-3", "-p", port, "mget", "cli", "none"); got != "1\n2\n2\n\n" {
			t.Errorf("got %q", got)
		}
	})
	t.Run("redis-benchmark", func(t *testing.T) {
		out := runProgram(t, testenv.Need(t, "redis-benchmark", how), "-p", port, "-t", "incr", "-n", "1600", "-c", "1", "-P", "16", "-q")
		got := redisClient(t, redis.Options{Addr: addr}).Get(t.Context(), "counter:__rand_int__").Val()
		if got != "1600" || strings.Contains(out, "WARN") {
			t.Errorf("the counter is at %q after:\n%s", got, out)
		}
	})
	t.Run("go-redis", func(t *testing.T) {
		c := redisClient(t, redis.Options{Addr: addr, ClientName: "backend"})
		replies, err := c.TxPipelined(t.Context(), func(p redis.Pipeliner) error {
			p.Incr(t.Context(), "go")
			p.MGet(t.Context(), "go", "none")
			return nil
		})
		if got := fmt.Sprint(replies, err); got != "[incr go: 1 mget go none: [1 <nil>]] <nil>" {
			t.Error(got)
		}
	})
	t.Run("ioredis and node-redis", func(t *testing.T) {
		nodeJS := testenv.Need(t, "node", "install Node.js and npm, then run `make node-modules`")
		if _, err := os.Stat("../examples/node/node_modules/ioredis"); err != nil {
			testenv.Missing(t, "the packages of examples/node", "make node-modules")
		}
		const want = "ioredis 1 [2,1] [3,\"3\"]\nnode-redis 4 [5,2] [6,\"6\"]\nnode-redis 7 [8,3] [9,\"9\"]\n"
		if got := runProgram(t, nodeJS, "../examples/node/redis.js", "redis://"+addr); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	})
}

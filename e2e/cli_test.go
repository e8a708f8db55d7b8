package e2e

import (
	"bytes"
	"encoding/json"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/seqd/seqd/internal/testenv"
)

// anyPort is for a node that is expected not to start.
const anyPort = "--grpc=127.0.0.1:0"

func TestCommandsPrintResultsAsTextAndJSON(t *testing.T) {
	t.Parallel()
	n := startNode(t)
	run := func(args ...string) outcome { return seqdWithEnv(t, []string{"SEQD_ADDR=" + n.Addr()}, args...) }

	run("next", "u:1").prints("1\n")
	run("next", "u:1", "u:2", "u:1").prints("2\n1\n3\n")
	run("next", "u:1", "u:2", "--count", "2").prints("4\n5\n2\n3\n")
	run("max", "u:1", "u:2", "u:3").prints("5\n3\n0\n")
	run("sync", "u:1", "3").prints("BEHIND max=5 settled=5\n")
	run("sync", "u:1", "5").prints("CURRENT max=5 settled=5\n")
	run("sync", "u:1", "6").prints("AHEAD max=5 settled=5\n")

	run("next", "u:1", "--count", "2", "--json").prints(`{"results":[{"key":"u:1","id":"6","count":2}]}` + "\n")
	run("max", "u:1", "--json").prints(`{"results":[{"key":"u:1","max":"7","exact":true}]}` + "\n")
	run("sync", "u:1", "0", "--json").prints(`{"key":"u:1","state":"STATE_BEHIND","max":"7","settled":"7","exact":true}` + "\n")

	// A dead address in front must not hide the live one.
	requirePhrases(t, run("status", "--addr", testenv.FreeAddr(t)+","+n.Addr()).succeeds(), n.Addr(), "serving", "healthy", "(this node)")
	var status struct {
		Ready  bool
		Groups int
		Floor  string
		Keys   string
	}
	must(t, json.Unmarshal([]byte(run("status", "--json").succeeds()), &status))
	if !status.Ready || status.Groups != 4 || status.Floor != "0" || status.Keys != "2" {
		t.Errorf("got %+v", status)
	}
	requirePhrases(t, run("version", "--json").succeeds(), `"version":"`+n.status().GetVersion()+`"`)

	run("next", "").fails(2, "key")
	run("next", "u:1", "--count", "100001").fails(1, "100")
}

func TestWrongUsageExitsWithTwo(t *testing.T) {
	t.Parallel()
	for line, phrase := range map[string]string{
		"":                                 "name a command",
		"sevre":                            `did you mean "serve"?`,
		"serve --leese 3s":                 `did you mean "--lease"?`,
		"serve --config none.yaml":         "none.yaml",
		"serve " + anyPort + " --lease 6s": "--lease",
		"serve " + anyPort + " --step 0":   "--step",
		"serve " + anyPort + " --store mongo://127.0.0.1": "redis://",
		"serve " + anyPort + " --store mysql://127.0.0.1": "a user, a host and a database",
		"init --users 0":     "--users",
		"next":               "at least one key",
		"next k --count 0":   "--count",
		"next k --addr 7400": "HOST:PORT",
		"sync k":             "a key and a cursor",
		"sync k seven":       "cursor",
	} {
		seqd(t, strings.Fields(line)...).fails(2, phrase)
	}
}

func TestCommandsSayWhatToDoWhenNoNodeRuns(t *testing.T) {
	t.Parallel()
	addr := testenv.FreeAddr(t)
	for _, args := range [][]string{{"next", "k"}, {"max", "k"}, {"sync", "k", "0"}, {"status"}} {
		seqd(t, append(args, "--addr", addr, "--timeout", "300ms")...).fails(1, addr, "seqd serve", "--addr")
	}
}

func TestInitCreatesOnceWithAThousandGroups(t *testing.T) {
	t.Parallel()
	r := startEmptyRedis(t)
	seqd(t, "init", r.flag(), "--json").prints(`{"namespace":"seqd","groups":1000}` + "\n")
	n, h := startNode(t, r.flag()), newHistory(t)
	load := startLoad(t, h, newCaller(t, h, n.Addr()))
	seqd(t, "init", r.flag(), fewUsers).fails(1, "already")
	load.awaitProgress()
	load.stopWithoutFailures()
	h.requireNoGaps(t)
	if groups := n.status().GetGroups(); groups != 1000 {
		t.Errorf("a node with another --users sees %d groups", groups)
	}
}

func TestServeRefusesAPortInUse(t *testing.T) {
	t.Parallel()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer listener.Close()
	addr := listener.Addr().String()
	seqd(t, "serve", "--grpc", addr, fewUsers).fails(1, addr, "in use", "--grpc")
}

func TestSecondProcessOnOneFolderIsRefusedAndHarmsNothing(t *testing.T) {
	t.Parallel()
	n, h := startNode(t), newHistory(t)
	load := startLoad(t, h, newCaller(t, h, n.Addr()))
	seqd(t, "serve", "--data-dir", n.DataDir(), anyPort).fails(1, n.DataDir(), "another", "--data-dir")
	load.awaitProgress()
	load.stopWithoutFailures()
	h.requireNoGaps(t)
}

func TestDamagedStoreIsRefusedUntouchedAndCanBeRecovered(t *testing.T) {
	t.Parallel()
	n := startNode(t)
	c := newCaller(t, newHistory(t), n.Addr())
	c.take("k", 3)
	n.stop()
	path := n.file("seqd.db")
	good, err := os.ReadFile(path)
	must(t, err)

	head := 2 * os.Getpagesize()
	for name, damaged := range map[string][]byte{
		"overwritten":               bytes.Repeat([]byte("damage"), len(good)/6),
		"overwritten past its head": append(good[:head:head], bytes.Repeat([]byte{0xa5}, len(good)-head)...),
		"cut short":                 good[:head],
		"emptied":                   {},
	} {
		t.Log(name)
		must(t, os.WriteFile(path, damaged, 0o600))
		seqd(t, "serve", "--data-dir", n.DataDir(), anyPort).fails(1, path, "seqd recover")
		if after, err := os.ReadFile(path); err != nil || !bytes.Equal(after, damaged) {
			t.Errorf("a store that was %s has been changed (%v)", name, err)
		}
	}

	must(t, os.Rename(path, path+".damaged"))
	requirePhrases(t, seqd(t, "recover", "--data-dir", n.DataDir(), fewUsers).succeeds(), "recovered")
	n.start()
	c.take("k", 1)
}

func TestUnreachableRedisIsNamed(t *testing.T) {
	t.Parallel()
	addr := testenv.FreeAddr(t)
	for _, args := range [][]string{{"serve", anyPort}, {"init"}, {"recover"}} {
		t.Run(args[0], func(t *testing.T) {
			t.Parallel()
			seqd(t, append(args, "--store", "redis://"+addr)...).fails(1, addr, "check that it is running")
		})
	}
}

const password = "s3cr3t"

func requireNoPassword(t *testing.T, output string) {
	t.Helper()
	if output == "" || strings.Contains(output, password) {
		t.Errorf("want some output, and no password in it:\n%s", output)
	}
}

func TestMalformedStoreURLShowsNoPassword(t *testing.T) {
	t.Parallel()
	addr := testenv.FreeAddr(t)
	for _, url := range []string{
		"redis://:" + password + "%zz@" + addr,
		"redis://user:" + password + "/x@" + addr,
		"redis://user:" + password + "#x@" + addr,
		"redis://:" + password + "@" + addr + "/one",
		"redis://" + addr + "?pasword=" + password,
		"redis//:" + password + "@" + addr,
		"user:" + password + "@" + addr,
		"redis+sentinel://:" + password + "@" + addr,
	} {
		got := seqd(t, "serve", anyPort, "--store", url)
		got.fails(2)
		requireNoPassword(t, got.stderr)
	}
}

func TestRedisPasswordReachesNoOutput(t *testing.T) {
	t.Parallel()
	r := startEmptyRedis(t, "--requirepass", password)
	url := "redis://:" + password + "@" + r.Addr

	wrong := seqd(t, "init", "--store", "redis://:"+password+"-wrong@"+r.Addr)
	wrong.fails(1, "password")
	requireNoPassword(t, wrong.stderr)
	created := seqdWithEnv(t, []string{"SEQD_STORE=" + url}, "init", fewUsers, "--log-level=debug")
	requireNoPassword(t, created.succeeds()+created.stderr)

	config := filepath.Join(t.TempDir(), "seqd.yaml")
	must(t, os.WriteFile(config, []byte("store: "+url+"\nlog-level: debug\nlease: 1s\n"), 0o600))
	n := startNode(t, "--config", config)
	newCaller(t, newHistory(t), n.Addr()).take("k", 1)
	r.Kill()
	testenv.Eventually(t, "the node sees that Redis is gone", func() bool { return !n.status().GetStore().GetHealthy() })
	report := seqd(t, "status", "--addr", n.Addr(), "--config", config).succeeds()
	requirePhrases(t, report, r.Addr, "FAILING")
	requireNoPassword(t, report+seqd(t, "status", "--addr", n.Addr(), "--json").succeeds()+n.log())
}

package importer

import (
	"fmt"
	"strings"
	"testing"

	"github.com/seqd/seqd/internal/testenv"
)

func openRedis(t *testing.T, url string) *Redis {
	t.Helper()
	r, err := OpenRedis(t.Context(), url)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = r.Close() })
	return r
}

// fill raises u:1 to 1, u:2 to 2, and so on.
func fill(t *testing.T, r *Redis, keys int) {
	t.Helper()
	rows := make(batch, keys)
	for i := range rows {
		rows[i] = Row{Key: fmt.Sprint("u:", i+1), ID: int64(i + 1)}
	}
	if problems, err := r.raise(t.Context(), rows); err != nil || len(problems) > 0 {
		t.Fatal(problems, err)
	}
}

func scanned(t *testing.T, r *Redis, atFirstKey func()) (keys int, err error) {
	err = (&Scan{Redis: r, Match: "u:*"}).each(t.Context(), func(row Row, problem error) {
		if keys++; keys == 1 && atFirstKey != nil {
			atFirstKey()
		}
		if problem != nil || row.Key != fmt.Sprint("u:", row.ID) {
			t.Errorf("got %v, %v", row, problem)
		}
	})
	return keys, err
}

func requireError(t *testing.T, err error, phrase string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), phrase) {
		t.Errorf("got %v, want an error with %q", err, phrase)
	}
}

func TestScanCoversAClusterUnlessASlotMoves(t *testing.T) {
	t.Parallel()
	c := testenv.StartCluster(t, 0)
	fill(t, openRedis(t, c.URL()), 300)
	// The URL of one node must not give a third of the keys.
	r := openRedis(t, c.Nodes[0].URL())
	if keys, err := scanned(t, r, nil); keys != 300 || err != nil {
		t.Fatalf("got %d keys, %v", keys, err)
	}

	from, to := c.ShardOf("u:1").Primary, c.Nodes[0]
	if from == to {
		to = c.Nodes[1]
	}
	c.MoveSlot("u:1", from, to, func() {
		_, err := scanned(t, r, nil)
		requireError(t, err, "on the move")
	})
	_, err := scanned(t, r, func() { c.MoveSlot("u:1", to, from, nil) })
	requireError(t, err, "may have missed keys")
}

func TestScanRefusesAReplicaAndARestart(t *testing.T) {
	t.Parallel()
	set := testenv.StartSentinel(t, 1)
	r := openRedis(t, set.URL())
	fill(t, r, 3*pipelineKeys)
	if keys, err := scanned(t, r, nil); keys != 3*pipelineKeys || err != nil {
		t.Fatalf("got %d keys, %v", keys, err)
	}
	_, err := scanned(t, openRedis(t, set.Replicas[0].URL()), nil)
	requireError(t, err, "is a replica")

	alone := testenv.StartRedis(t)
	r = openRedis(t, alone.URL())
	fill(t, r, 3*pipelineKeys)
	_, err = scanned(t, r, func() { alone.Shutdown(true); alone.Start() })
	requireError(t, err, "may have missed keys")
}

func TestRaiseIsExactAndNeverLowersOverTLS(t *testing.T) {
	t.Parallel()
	server := testenv.StartRedis(t, append(testenv.NewCerts(t).OnlyTLSArgs(), "--requirepass", "p+w@d")...)
	server.Do("MSET", "high", 9, "text", "hello")
	r := openRedis(t, strings.Replace(server.URL(), "://", "://:p+w%40d@", 1))
	problems, err := r.raise(t.Context(), batch{{Key: "high", ID: 3}, {Key: "big", ID: 1798208706123457}, {Key: "text", ID: 1}})
	got := fmt.Sprint(server.Do("MGET", "high", "big", "text"))
	if err != nil || len(problems) != 1 || problems[2] == nil || got != "[9 1798208706123457 hello]" {
		t.Errorf("got %s, %v, %v", got, problems, err)
	}
}

func TestScanReadsAFieldOfEachHash(t *testing.T) {
	t.Parallel()
	r := openRedis(t, testenv.StartRedis(t).URL())
	for _, command := range [][]any{
		{"hset", "seq:a", "now", 3, "top", 70}, {"hset", "seq:b", "now", 4}, {"hset", "seq:c", "top", "secret"}, {"set", "seq:d", 9},
	} {
		if err := r.client.Do(t.Context(), command...).Err(); err != nil {
			t.Fatal(err)
		}
	}
	requirePhrases(t, dryRun(t, &Scan{Redis: r, Match: "seq:*", Field: "top"}),
		" seq:a=70", `"seq:b" has no field "top"`, `"seq:c" holds text`, `"seq:d" is not a hash`)
	requirePhrases(t, dryRun(t, &Scan{Redis: r, Match: "seq:*"}), " seq:d=9", "--hash-field")
}

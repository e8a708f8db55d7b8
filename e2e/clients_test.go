package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/seqd/seqd/internal/access"
	"github.com/seqd/seqd/internal/testenv"
	seqdv1 "github.com/seqd/seqd/proto/seqd/v1"
)

// scenario is one client, on a cluster that the other scenarios use before and after it.
type scenario struct {
	*driven
	cluster *cluster
}

// runScenarios is what every client must do. The faults come last, because they make keys jump.
func runScenarios(t *testing.T, d *driver) {
	config := filepath.Join(t.TempDir(), "seqd.yaml")
	must(t, os.WriteFile(config, []byte("generators:\n  tweets: {kind: snowflake, layout: 'time:41 datacenter:5 worker:5 sequence:12', epoch: 1288834974657, datacenter: 2}\n  traces: {kind: uuid}\n"), 0o600))
	c := startCluster(t, 3, longLease, "--config="+config)
	for _, step := range []struct {
		name string
		run  func(scenario, *testing.T)
	}{
		{"next", scenario.takesIDs}, {"bad input", scenario.refusesBadInputAlone}, {"crowd", scenario.servesACrowd},
		{"write", scenario.writes}, {"renumber", scenario.renumbers}, {"failed store", scenario.abortsAFailedStore},
		{"sync", scenario.syncs}, {"watch", scenario.watches}, {"global IDs", scenario.generates}, {"close", scenario.closes},
		{"tokens and TLS", scenario.passesGuards}, {"dead address", scenario.skipsADeadAddress},
		{"cut off", scenario.servesBesideAnUnreachableOwner}, {"kill", scenario.outlivesAKill}, {"pause", scenario.outlivesAPause},
	} {
		t.Run(step.name, func(t *testing.T) { step.run(scenario{d.open(t, c.history, c.advertised()), c}, t) })
	}
}

// open makes another client.
func (s scenario) open(addrs string, settings ...string) *driven {
	s.t.Helper()
	return s.driver.open(s.t, s.history, addrs, settings...)
}

// truth syncs without the client under test.
func (s scenario) truth(key string) (highest, settled int64) {
	s.t.Helper()
	result, err := s.cluster.client.client.Sync(patient(s.t), key, 0)
	must(s.t, err)
	return result.Max, result.Settled
}

func (s scenario) awaitSettled(key string, id int64) {
	s.t.Helper()
	testenv.Eventually(s.t, key+" has settled", func() bool {
		_, settled := s.truth(key)
		return settled >= id
	})
}

func (s scenario) requireSettled(key string, want int64) {
	s.t.Helper()
	if _, settled := s.truth(key); settled != want {
		s.t.Errorf("%s has settled at %d, want %d", key, settled, want)
	}
}

// abandonHold takes an ID as a writer does that then dies.
func (s scenario) abandonHold(key string, hold time.Duration) {
	s.t.Helper()
	req := &seqdv1.NextRequest{Key: key, HoldMs: int32(hold.Milliseconds())}
	_, err := seqdv1.NewSequenceServiceClient(s.cluster.nodes[0].dial()).Next(patient(s.t), req)
	must(s.t, err)
}

func requireReply(t *testing.T, got string, err error, want string) {
	t.Helper()
	if err != nil || got != want {
		t.Fatalf("got %q and %v, want %q", got, err, want)
	}
}

func (s scenario) takesIDs(t *testing.T) {
	for _, key := range []string{"next:a", "next:用户😀", strings.Repeat("é", 256)} {
		got := []int64{s.take(key, 1), s.take(key, 5), s.cluster.client.take(key, 1), s.take(key, 1)}
		if !slices.Equal(got, []int64{1, 2, 7, 8}) {
			t.Errorf("%s got %v", key, got)
		}
	}
	s.answers("1 9 2 1 3", "batch", "next:b", "next:a", "next:b", "next:c", "next:b")
	many := numberedKeys("next", 0, 3000)
	ids, err := s.nextBatch(patient(t), slices.Concat(many, many))
	must(t, err)
	if !slices.Equal(ids, slices.Concat(slices.Repeat([]int64{1}, len(many)), slices.Repeat([]int64{2}, len(many)))) {
		t.Error("a large batch did not give each key 1 and then 2")
	}
}

func (s scenario) refusesBadInputAlone(t *testing.T) {
	const key, rounds = "bad:good", 20
	tooLong, ctx := strings.Repeat("é", 257), patient(t)
	var calls sync.WaitGroup
	for range rounds {
		for _, bad := range [][]any{
			{"next", ""}, {"next", tooLong}, {"nextn", key, 0}, {"batch", key, tooLong}, {"write", tooLong},
			{"writebatch", "", key}, {"sync", key, -1, 0}, {"sync", tooLong, 0, 0}, {"sync", key, 0, 60_001},
		} {
			calls.Go(func() { s.refuses("invalid", bad[0].(string), bad[1:]...) })
		}
		calls.Go(func() {
			if _, err := s.next(ctx, key, 1); err != nil {
				t.Errorf("a good take: %v", err)
			}
			if _, err := s.max(ctx, key); err != nil {
				t.Errorf("a good sync: %v", err)
			}
		})
	}
	calls.Wait()
	s.requireSettled(key, rounds)
}

// With nothing failing, a gap would be an ID that was fetched ahead, or asked for twice.
func (s scenario) servesACrowd(t *testing.T) {
	const callers, rounds = 256, 4
	keys, ctx := numberedKeys("crowd", 0, 16), patient(t)
	var calls sync.WaitGroup
	for i := range callers {
		key, via := keys[i%len(keys)], door(s.driven)
		if i >= callers-len(keys) {
			via = s.cluster.client
		}
		calls.Go(func() {
			for range rounds {
				_, nextErr := via.next(ctx, key, 1)
				_, writeErr := s.write(ctx, func([]string) bool { return true }, "write", key)
				_, syncErr := via.max(ctx, key)
				if nextErr != nil || writeErr != nil || syncErr != nil {
					t.Errorf("next: %v; write: %v; sync: %v", nextErr, writeErr, syncErr)
					return
				}
			}
		})
	}
	calls.Wait()
	for _, key := range keys {
		s.requireSettled(key, int64(2*rounds*callers/len(keys)))
	}
}

func (s scenario) writes(t *testing.T) {
	var stored []string
	store := func(pairs []string) bool {
		for ids, i := numbers(pairs), 0; i < len(pairs); i += 2 {
			s.requireSettled(pairs[i], ids[i+1]-1)
		}
		stored = append(stored, strings.Join(pairs, " "))
		return true
	}
	got, err := s.write(patient(t), store, "write", "write:a")
	requireReply(t, got, err, "1")
	s.requireSettled("write:a", 1)
	got, err = s.write(patient(t), store, "writebatch", "write:b", "write:a", "write:c")
	requireReply(t, got, err, "1 2 1")
	s.requireSettled("write:a", 2)
	s.requireSettled("write:c", 1)
	requireReply(t, strings.Join(stored, ", "), nil, "write:a 1, write:b 1 write:a 2 write:c 1")
}

func (s scenario) renumbers(t *testing.T) {
	hasty := s.open(s.cluster.advertised(), "hold=300")
	var last []string
	got, err := hasty.write(patient(t), func(pairs []string) bool {
		if last == nil {
			s.awaitSettled("renumber:a", 1)
		}
		last = pairs
		return true
	}, "write", "renumber:a")
	if err != nil || got == "1" || got != last[1] {
		t.Errorf("a store that outlasted its hold gave %q and %v, and last had %v", got, err, last)
	}

	// Only the key whose hold was lost is stored again.
	var stored []string
	got, err = s.write(patient(t), func(pairs []string) bool {
		if stored == nil {
			abort := &seqdv1.CommitRequest{Keys: []string{"renumber:c"}, Ids: []int64{1}, Abort: true}
			_, err := seqdv1.NewSequenceServiceClient(s.cluster.nodes[0].dial()).Commit(patient(t), abort)
			must(t, err)
		}
		stored = append(stored, strings.Join(pairs, " "))
		return true
	}, "writebatch", "renumber:b", "renumber:c", "renumber:d")
	requireReply(t, got, err, "1 2 1")
	requireReply(t, strings.Join(stored, ", "), nil, "renumber:b 1 renumber:c 1 renumber:d 1, renumber:c 2")
}

func (s scenario) abortsAFailedStore(t *testing.T) {
	fail := func([]string) bool { return false }
	if got, err := s.write(patient(t), fail, "write", "fail:a"); !hasKind(err, "store") {
		t.Errorf("got %q and %v, want the store's error", got, err)
	}
	got, err := s.write(patient(t), fail, "writebatch", "fail:b", "fail:c")
	requireReply(t, got, err, "!store !store")
	// The holds last longer than this waits. An aborted one cannot be committed.
	rpc := seqdv1.NewSequenceServiceClient(s.cluster.nodes[0].dial())
	for _, key := range []string{"fail:a", "fail:b", "fail:c"} {
		s.awaitSettled(key, 1)
		reply, err := rpc.Commit(patient(t), &seqdv1.CommitRequest{Keys: []string{key}, Ids: []int64{1}})
		if err != nil || len(reply.GetFailures()) != 1 {
			t.Errorf("the hold of %s was not aborted: %v and %v", key, reply, err)
		}
	}
}

func (s scenario) syncs(t *testing.T) {
	s.answers("CURRENT 0 0 true", "sync", "sync:a", 0, 0)
	s.take("sync:a", 3)
	s.abandonHold("sync:a", time.Minute)
	s.answers("BEHIND 4 3 true", "sync", "sync:a", 1, 0)
	s.answers("CURRENT 4 3 true", "sync", "sync:a", 3, 0)
	s.answers("AHEAD 4 3 true", "sync", "sync:a", 1<<53-1, 0)
	s.answers("BEHIND 4 3 true", "sync", "sync:a", 1, 60_000)
	s.answers("CURRENT 4 3 true", "sync", "sync:a", 3, 50)
	s.abandonHold("sync:b", 300*time.Millisecond)
	s.answers("BEHIND 1 1 true", "sync", "sync:b", 0, 60_000)
}

func (s scenario) watches(t *testing.T) {
	w := s.watch()
	s.take("watch:behind", 3)
	s.take("watch:ahead", 1)
	w.refuses("invalid", "add", "", 0)
	w.refuses("invalid", "add", "watch:bad", -1)
	for key, cursor := range map[string]int{"watch:behind": 1, "watch:ahead": 9, "watch:用户": 0, "watch:expiry": 0, "watch:idle": 0} {
		w.answers("", "add", key, cursor)
	}
	requireReply(t, w.await("watch:behind", 1), nil, "3 BEHIND")
	requireReply(t, w.await("watch:ahead", 1), nil, "1 AHEAD")
	s.take("watch:用户", 1)
	requireReply(t, w.await("watch:用户", 1), nil, "1 BEHIND")

	// The second ID settles only when the first one's hold expires.
	s.abandonHold("watch:expiry", 200*time.Millisecond)
	s.take("watch:expiry", 1)
	w.await("watch:expiry", 2)

	w.answers("", "remove", "watch:behind")
	for id := int64(2); id < 6; id++ {
		s.take("watch:behind", 1)
		s.take("watch:ahead", 1)
		requireReply(t, w.await("watch:ahead", id), nil, fmt.Sprint(id, " BEHIND"))
	}
	if w.settled["watch:behind"] != 3 || w.state["watch:idle"] != "" {
		t.Errorf("heard of a key that was removed or did not change: %v", w.settled)
	}
	w.answers("", "add", "watch:behind", 3)
	requireReply(t, w.await("watch:behind", 4), nil, "7 BEHIND")
}

func (s scenario) generates(t *testing.T) {
	ids, err := s.askNumbers(patient(t), 500, "generate", "tweets", 500)
	must(t, err)
	// Rounded to a float, neighbours would be equal.
	if distinct := slices.Compact(slices.Sorted(slices.Values(ids))); len(distinct) != len(ids) || distinct[0] < 1<<53 {
		t.Errorf("got %d different IDs of %d, from %d", len(distinct), len(ids), distinct[0])
	}
	const twitterEpoch, ms = 1288834974657, 400_000_000_123
	s.answers(fmt.Sprint(twitterEpoch+ms, " 1 5 0 4093"), "decode", "tweets", ms<<22|37<<12|4093)
	traces, err := s.ask(patient(t), nil, "generate", "traces", 2)
	if err != nil || len(traces) != 2 || uuid.Validate(traces[1]) != nil || traces[0] == traces[1] {
		t.Errorf("got the UUIDs %q and %v", traces, err)
	}
	s.refuses("invalid", "generate", "nobody", 1)
	s.refuses("invalid", "generate", "tweets", 0)
}

func (s scenario) closes(*testing.T) {
	w := s.watch()
	w.answers("", "add", "close:a", 0)
	var waiting sync.WaitGroup
	waiting.Go(func() { w.refuses("closed", "changes") })
	waiting.Go(func() { s.refuses("closed", "sync", "close:a", 0, 60_000) })
	s.take("close:b", 1)
	s.close()
	waiting.Wait()
	s.refuses("closed", "next", "close:b")
}

func (s scenario) passesGuards(t *testing.T) {
	certs := testenv.NewCerts(t)
	config, err := access.TLSFiles{CA: certs.CAFile, Cert: certs.CertFile, Key: certs.KeyFile}.Client()
	must(t, err)
	addr := startGuarded(t, config, "--max-holds=2",
		"--tls-cert="+certs.CertFile, "--tls-key="+certs.KeyFile, "--tls-client-ca="+certs.CAFile).Addr()
	h := newHistory(t)
	open := func(settings ...string) *driven {
		return s.driver.open(t, h, addr, append([]string{"ca=" + certs.CAFile, "cert=" + certs.CertFile, "key=" + certs.KeyFile}, settings...)...)
	}
	writer, reader, stranger := open("token=w-secret"), open("token=r-secret"), open("token=wrong")
	writer.take("k", 1)
	open().refuses("denied", "next", "k")
	reader.refuses("denied", "next", "k")
	stranger.refuses("denied", "sync", "k", 0, 0)
	stranger.watch().refuses("denied", "changes")
	open("token=w-secret", "ca="+testenv.NewCerts(t).CAFile, "timeout=300").refuses("unavailable", "next", "k")
	reader.answers("BEHIND 1 1 true", "sync", "k", 0, 0)
	w := reader.watch()
	w.answers("", "add", "k", 0)
	w.await("k", 1)

	got, err := writer.write(patient(t), func([]string) bool { return true }, "writebatch", "a", "b", "c")
	requireReply(t, strings.Join(slices.Sorted(strings.FieldsSeq(got)), " "), err, "!limit 1 1")
}

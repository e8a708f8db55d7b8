package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/seqd/seqd/internal/testenv"
)

// usedFolder returns a data folder from which a node gave the key k the IDs 1 to 3.
func usedFolder(t *testing.T, end func(*node), flags ...string) string {
	t.Helper()
	dir := t.TempDir()
	n := startNode(t, append(flags, "--data-dir="+dir)...)
	newCaller(t, newHistory(t), n.Addr()).take("k", 3)
	end(n)
	return dir
}

// nextFrom serves from a folder for long enough to take one ID of the key k.
func nextFrom(t *testing.T, dir string, flags ...string) int64 {
	t.Helper()
	n := startNode(t, append(flags, "--data-dir="+dir, "--counters-wait=1s")...)
	defer n.stop()
	return newCaller(t, newHistory(t), n.Addr()).take("k", 1)
}

func requireRefusal(t *testing.T, dir string, flags ...string) {
	t.Helper()
	seqd(t, slices.Concat([]string{"serve", anyPort, "--data-dir=" + dir}, flags)...).fails(1, "seqd recover", "--data-dir")
}

// asFirstReleased leaves the files that the first release wrote.
func asFirstReleased(t *testing.T, dir string) {
	t.Helper()
	must(t, os.Remove(filepath.Join(dir, "store")))
}

func TestFolderOfAnotherStoreStopsTheStart(t *testing.T) {
	t.Parallel()
	for name, stores := range map[string]func(t *testing.T) (from, to []string){
		"embedded to Redis":  func(t *testing.T) (from, to []string) { return nil, []string{startRedis(t).flag()} },
		"Redis to embedded":  func(t *testing.T) (from, to []string) { return []string{startRedis(t).flag()}, nil },
		"embedded namespace": func(*testing.T) (from, to []string) { return nil, []string{"--namespace=other"} },
		"Redis to Redis": func(t *testing.T) (from, to []string) {
			return []string{startRedis(t).flag()}, []string{startRedis(t).flag()}
		},
		"Redis namespace": func(t *testing.T) (from, to []string) {
			flag := startRedis(t).flag()
			seqd(t, "init", flag, fewUsers, "--namespace=other").succeeds()
			return []string{flag}, []string{flag, "--namespace=other"}
		},
		"PostgreSQL schema": func(t *testing.T) (from, to []string) {
			server := testenv.StartPostgres(t)
			server.Do("CREATE SCHEMA other AUTHORIZATION seqd")
			from, to = []string{"--store=" + server.URL()}, []string{"--store=" + server.URL() + "?search_path=other"}
			seqd(t, "init", from[0], fewUsers).succeeds()
			seqd(t, "init", to[0], fewUsers).succeeds()
			return from, to
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			from, to := stores(t)
			dir := usedFolder(t, (*node).stop, from...)
			requireRefusal(t, dir, to...)
			asFirstReleased(t, dir)
			requireRefusal(t, dir, to...)
			if id := nextFrom(t, dir, from...); id != 4 {
				t.Errorf("back on its own store, the key went from 3 to %d", id)
			}

			// A node that crashed, or handed its groups to a peer, leaves no counters.
			must(t, os.Remove(filepath.Join(dir, "counters")))
			requireRefusal(t, dir, to...)
			if from == nil {
				asFirstReleased(t, dir)
				requireRefusal(t, dir, to...)
			}
		})
	}
}

func TestFolderMovesToAStoreRecoveredSinceItsLastUse(t *testing.T) {
	t.Parallel()
	redis, released := startRedis(t).flag(), usedFolder(t, (*node).stop)
	asFirstReleased(t, released)
	dir, later := usedFolder(t, func(n *node) { n.Kill() }), startNode(t)
	dead := startRedis(t)
	stranded := startNode(t, dead.flag(), "--lease=1s")
	dead.Kill()
	floor := recoverByHand(t, redis).UnixMicro()
	for _, dir := range []string{dir, released, released} {
		if id := nextFrom(t, dir, redis); id <= floor {
			t.Errorf("got %d, which is not above the floor %d", id, floor)
		}
	}
	// The embedded store in the folder knows nothing of those IDs.
	requireRefusal(t, dir)

	testenv.Eventually(t, "the folder to show use after the floor", func() bool {
		info, err := os.Stat(later.file("store"))
		return err == nil && info.ModTime().UnixMicro() > floor+1
	})
	later.Kill()
	requireRefusal(t, later.DataDir(), redis)
	// This one has run for as long, but with no lease.
	stranded.Kill()
	if id := nextFrom(t, stranded.DataDir(), redis); id <= floor {
		t.Errorf("got %d, which is not above the floor %d", id, floor)
	}
}

func TestFolderStaysWithItsStore(t *testing.T) {
	t.Parallel()
	redis := startRedis(t)
	dir := t.TempDir()
	// An embedded store that was created by mistake has issued nothing.
	seqd(t, "init", "--data-dir="+dir, fewUsers).succeeds()
	want := int64(0)
	requireNext := func(dir, flag string) {
		t.Helper()
		want++
		if id := nextFrom(t, dir, flag); id != want {
			t.Fatalf("got %d, want %d", id, want)
		}
	}
	requireNext(dir, redis.flag())

	moved := filepath.Join(t.TempDir(), "moved")
	must(t, os.Rename(dir, moved))
	redis.Do("ACL", "SETUSER", "app", "on", ">s3cret", "~*", "+@all")
	link, _ := redis.behindProxy(t)
	requireNext(moved, "--store=redis://app:s3cret@"+link.addr())
	note, err := os.ReadFile(filepath.Join(moved, "store"))
	must(t, err)
	if strings.Contains(string(note), "s3cret") || !strings.Contains(string(note), link.addr()) {
		t.Errorf("the folder holds %q", note)
	}

	// The place stays the same under another user, so the era need not.
	era := strings.Fields(redis.Client().HGet(t.Context(), redisKey, "era").Val())
	era[1] = "successor"
	redis.Do("HSET", redisKey, "era", strings.Join(era, " "))
	if id := nextFrom(t, moved, "--store=redis://"+link.addr()); id <= want {
		t.Errorf("got %d after %d", id, want)
	}
}

func TestFolderWithoutItsEmbeddedStoreIsNotNew(t *testing.T) {
	t.Parallel()
	dir := usedFolder(t, func(n *node) { n.Kill() })
	must(t, os.Remove(filepath.Join(dir, "seqd.db")))
	requireRefusal(t, dir)
}

func awaitWarning(n *node, phrase string) {
	n.t.Helper()
	testenv.Eventually(n.t, "status and log to say "+phrase, func() bool {
		return strings.Contains(strings.Join(n.status().GetStore().GetWarnings(), " "), phrase) && strings.Contains(n.log(), phrase)
	})
}

func TestFolderDeletedUnderALiveNodeRepeatsNoID(t *testing.T) {
	t.Parallel()
	n := startNode(t)
	c := newCaller(t, newHistory(t), n.Addr())
	c.take("k", 3)
	// In one step, since the node would refill a folder that is emptied file by file.
	must(t, os.Rename(n.DataDir(), n.DataDir()+".gone"))
	must(t, os.RemoveAll(n.DataDir()+".gone"))
	awaitWarning(n, "deleted or replaced")
	n.Kill()
	n.start()
	if id := c.take("k", 1); id <= 3 {
		t.Errorf("the key went from 3 to %d", id)
	}
}

func TestFullDiskIsNamed(t *testing.T) {
	t.Parallel()
	const size = 4 << 20
	disk := testenv.SmallDisk(t, size)
	n := startNode(t, "--data-dir="+filepath.Join(disk, "data"))
	filler := filepath.Join(disk, "filler")
	if os.WriteFile(filler, make([]byte, size), 0o600) == nil {
		t.Fatal("the disk did not fill")
	}
	awaitWarning(n, "is full")
	if store := n.status().GetStore(); store.GetError() == "" || store.GetHealthy() {
		t.Errorf("status says of the store: %v", store)
	}
	must(t, os.Remove(filler))
	testenv.Eventually(t, "status to clear", func() bool {
		store := n.status().GetStore()
		return store.GetHealthy() && store.GetError() == "" && len(store.GetWarnings()) == 0
	})
}

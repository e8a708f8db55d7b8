package host

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/seqd/seqd/group"
	"github.com/seqd/seqd/internal/lease"
	"github.com/seqd/seqd/internal/snapshot"
	"github.com/seqd/seqd/internal/store"
	"github.com/seqd/seqd/internal/store/embedded"
	"github.com/seqd/seqd/internal/store/storetest"
	"github.com/seqd/seqd/router"
)

var (
	errKilled     = errors.New("killed")
	fourGroups, _ = router.NewTable(4)
	// No config names these, and the list of segments lacks them, as it does those of the first release.
	generatorRecords = map[string]string{
		"d/old": "1 segment stride=1 offset=0", "s/old": "1 n1 3 2000", "k/flake/7": "1 n1 1 1700000000000000", "o/pay/65535": "1 n1 1 1700000000000000",
	}
)

// A moveRig is stores in memory, of which "a" has a stopped cluster. Two nodes have saved a group each and
// one of them a third, with three different bases. The owner of the last group crashed.
type moveRig struct {
	*testing.T
	stores map[string]*storetest.Memory
	dirs   [2]string
	// counters has where each key stands, and bounds where a key of each slot does that has no counter.
	counters map[uint64]int64
	bounds   [router.Slots]int64
	// onSwap, if set, stands in for each write.
	onSwap func(swap func() error) error
}

func newMoveRig(t *testing.T) *moveRig {
	r := &moveRig{T: t, stores: map[string]*storetest.Memory{}, dirs: [2]string{t.TempDir(), t.TempDir()}, counters: map[uint64]int64{}}
	for _, name := range []string{"a", "b", "c"} {
		r.stores[name] = storetest.NewMemory()
		r.stores[name].SetHistory("first-" + name)
	}
	r.put("a", "era", "1 e1 open 0 first-a")
	r.put("a", "slots", string(fourGroups.Encode()))
	r.put("a", "s/capped", "1 e1 1 500")
	for name, value := range generatorRecords {
		r.put("a", name, value)
	}

	groups := []*group.Group{group.New(0), group.New(20_000), group.New(1 << 30), group.New(777)}
	random := rand.New(rand.NewPCG(1, 1))
	for range 500 {
		hash := random.Uint64()
		if index, key := fourGroups.Locate(hash); index < 3 {
			groups[index].Raise(groups[index].Base() + 100)
			groups[index].Next(key, 1+random.Int64N(100))
			r.counters[hash] = groups[index].Counter(key)
		}
	}
	for slot := range r.bounds {
		index, _ := fourGroups.Locate(uint64(slot))
		r.bounds[slot] = groups[index].Base()
	}
	r.put("a", "g/3", "1 n3 1 777")
	for node, indexes := range [][]int{{0, 2}, {1}} {
		saved := &snapshot.Counters{Era: "e1", Token: fmt.Sprint("t", node), Groups: map[int]*group.Group{}}
		for _, index := range indexes {
			saved.Groups[index] = groups[index]
			r.put("a", fmt.Sprint("g/", index), fmt.Sprintf("1 n%d 1 %d t%[1]d - node%[1]d:7400", node, groups[index].Ceiling()))
		}
		d := &dataDir{path: r.dirs[node]}
		r.must(errors.Join(d.Save(saved), d.recordUse("e1", placeOf("seqd", "a"))))
	}
	return r
}

func (r *moveRig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *moveRig) refused(err error, phrase string) {
	r.Helper()
	if err == nil || !strings.Contains(err.Error(), phrase) {
		r.Fatalf("got %v, and not a refusal with %q", err, phrase)
	}
}

func (r *moveRig) put(in, name, value string) {
	snap, _ := r.stores[in].Read(r.Context(), nil)
	r.must(r.stores[in].Swap(r.Context(), snap.History, []store.Change{{Name: name, New: value, Blind: true}}))
}

type hookedStore struct {
	*storetest.Memory
	rig *moveRig
}

func (s hookedStore) Swap(ctx context.Context, history string, changes []store.Change) error {
	swap := func() error { return s.Memory.Swap(ctx, history, changes) }
	if s.rig.onSwap == nil {
		return swap()
	}
	return s.rig.onSwap(swap)
}

// bubbleClock counts from 1970, since SystemClock began outside the test's time.
func bubbleClock() lease.Instant {
	return lease.Instant{Wall: time.Now().UnixMicro(), Mono: time.Duration(time.Now().UnixNano())}
}

// at names a store: the embedded one for "", and otherwise that of the URL's first letter.
func (r *moveRig) at(url string) StoreConfig {
	cfg := StoreConfig{URL: url, DataDir: r.dirs[0], Namespace: "seqd"}
	cfg.Drivers = Drivers{Clock: bubbleClock, Embedded: Embedded(embedded.Open, embedded.SetAside, embedded.HasSetAside)}
	if url != "" {
		cfg.Drivers.Shared = func(StoreConfig, *slog.Logger) (store.Store, string, error) {
			return hookedStore{r.stores[url[:1]], r}, url, nil
		}
	}
	return cfg
}

func (r *moveRig) config(from, to string, groups int64) MoveConfig {
	return MoveConfig{From: r.at(from), To: r.at(to), Users: groups * usersPerGroup, CountersDirs: r.dirs[1:], Log: slog.New(slog.DiscardHandler)}
}

func (r *moveRig) run(cfg MoveConfig) error {
	_, err := Move(r.Context(), cfg)
	return err
}

func (r *moveRig) move(from, to string, groups int64) error { return r.run(r.config(from, to, groups)) }

// around runs something in place of the nth write from now, counted from 0.
func (r *moveRig) around(nth int, hook func(swap func() error) error) {
	r.onSwap = func(swap func() error) error {
		if nth--; nth >= 0 {
			return swap()
		}
		r.onSwap = nil
		return hook(swap)
	}
}

// killWhen fails the write after which a store's era record first begins so.
func (r *moveRig) killWhen(in, prefix string) {
	r.onSwap = func(swap func() error) error {
		err := swap()
		if strings.HasPrefix(r.get(in, "era"), prefix) {
			r.onSwap, err = nil, errKilled
		}
		return err
	}
}

func (r *moveRig) open(url string) *openedStore {
	s, err := openStore(r.at(url), moveTimeout, slog.New(slog.DiscardHandler))
	r.must(err)
	return s
}

func (r *moveRig) get(in, name string) string {
	s := r.open(in)
	defer s.Close()
	snap, err := s.Read(r.Context(), []string{name})
	r.must(err)
	return snap.Values[0]
}

// serving returns the stores on which a node would start, with "e" for the embedded one.
func (r *moveRig) serving() (urls string) {
	for _, url := range []string{"a", "b", "c", ""} {
		s := r.open(url)
		if _, err := s.inspect(r.Context()); err == nil {
			urls += (url + "e")[:1]
		}
		r.must(s.Close())
	}
	return urls
}

// requireWhole checks that only one store serves, and that its nodes would find everything as it was.
func (r *moveRig) requireWhole(url string, groups int) {
	r.Helper()
	if serving := r.serving(); serving != (url + "e")[:1] {
		r.Fatalf("the stores that serve are %q, and not %q", serving, url)
	}
	era := strings.Fields(r.get(url, "era"))
	if url != "" && era[4] != "first-"+url {
		r.Fatalf("the era %q does not have the store's history", era)
	}
	for name, want := range generatorRecords {
		if got := r.get(url, name); got != want {
			r.Fatalf("%s is %q, and was %q", name, got, want)
		}
	}
	if got := r.get(url, "s/capped"); got != "1 "+era[1]+" 1 500" {
		r.Fatalf("in era %s, the segment that an operator advanced is %q", era[1], got)
	}
	table, found := r.claimAll(url, era[1])
	if len(found) != groups || r.get(url, fmt.Sprint("g/", groups)) != "" {
		r.Fatalf("there are %d groups, or records of more, and not %d", len(found), groups)
	}
	for hash, want := range r.counters {
		index, key := table.Locate(hash)
		if got, exact := found[index].Max(key); got != want || !exact {
			r.Fatalf("a key of group %d stood at %d, and now at %d", index, want, got)
		}
	}
	for slot, bound := range r.bounds {
		if index, _ := table.Locate(uint64(slot)); found[index].Base() < bound {
			r.Fatalf("a key of group %d with no counter fell from %d to %d", index, bound, found[index].Base())
		}
	}
}

// claimAll opens each group as a node would, given the folders that the store admits.
func (r *moveRig) claimAll(url, era string) (*router.Table, []*group.Group) {
	r.Helper()
	table, err := router.DecodeTable([]byte(r.get(url, "slots")))
	r.must(err)
	files := map[string]*snapshot.Counters{}
	for _, path := range r.dirs {
		d, s := &dataDir{path: path, log: slog.New(slog.DiscardHandler)}, r.open(url)
		r.must(errors.Join(s.admit(r.Context(), d), s.Close()))
		if saved := d.load(); saved != nil && saved.Era == era && (url != "" || path == r.dirs[0]) {
			files[saved.Token] = saved
		}
		entries, _ := os.ReadDir(path)
		for _, entry := range entries {
			if strings.HasPrefix(entry.Name(), stagedPrefix) {
				r.Fatalf("%s is left over", entry.Name())
			}
		}
	}
	groups := make([]*group.Group, table.Groups())
	for index := range groups {
		record := append(strings.Fields(r.get(url, fmt.Sprint("g/", index))), "")
		ceiling, _ := strconv.ParseInt(record[3], 10, 64)
		groups[index] = group.New(ceiling)
		if saved := files[record[4]]; saved != nil {
			groups[index] = saved.Groups[index]
		}
		if groups[index].High() > ceiling {
			r.Fatalf("group %d has a counter at %d, above its ceiling %d", index, groups[index].High(), ceiling)
		}
	}
	return table, groups
}

package embedded

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/seqd/seqd/internal/store"
	"github.com/seqd/seqd/internal/store/storetest"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, dir, namespace string) *Store {
	t.Helper()
	s, err := Open(dir, namespace)
	check(t, err)
	t.Cleanup(func() { _ = s.Close() })
	return s
}

func put(t *testing.T, s *Store, records map[string]string) {
	t.Helper()
	var changes []store.Change
	for _, name := range slices.Sorted(maps.Keys(records)) {
		changes = append(changes, store.Change{Name: name, New: records[name], Blind: true})
	}
	check(t, s.Swap(t.Context(), "", changes))
}

func TestContract(t *testing.T) {
	storetest.Run(t, func(t *testing.T) store.Store { return open(t, filepath.Join(t.TempDir(), "new", "folder"), "test") })
}

func TestNamespacesShareAFile(t *testing.T) {
	dir := t.TempDir()
	for _, want := range []string{"", "written"} {
		for _, namespace := range []string{"a", "b"} {
			s := open(t, dir, namespace)
			if got := strings.TrimPrefix(s.records["x"], namespace); got != want {
				t.Errorf("namespace %s holds %q", namespace, s.records)
			}
			put(t, s, map[string]string{"x": namespace + "written"})
			check(t, s.Close())
		}
	}
}

// noise does not compress.
func noise(random *rand.Rand, size int) string {
	b := make([]byte, size)
	for i := range b {
		b[i] = byte(random.Uint32())
	}
	return string(b)
}

// churn makes seeded writes and deletes of all sizes, in the store and in want.
func churn(t *testing.T, s *Store, random *rand.Rand, want map[string]string, commits int) {
	t.Helper()
	for range commits {
		batch := map[string]string{}
		for range 1 + random.IntN(20) {
			size := []int{0, 0, 1, 1, 1, 2, 3, 40}[random.IntN(8)]
			batch[fmt.Sprint("g", random.IntN(120))] = noise(random, 16*size)
		}
		put(t, s, batch)
		maps.Copy(want, batch)
	}
	maps.DeleteFunc(want, func(_, value string) bool { return value == "" })
}

func TestSoundFileAlwaysReopens(t *testing.T) {
	t.Parallel()
	dir, random, want := t.TempDir(), rand.New(rand.NewPCG(1, 1)), map[string]string{}
	for round := range 40 {
		s := open(t, dir, "test")
		if !maps.Equal(s.records, want) {
			t.Fatalf("round %d: the records changed across a restart", round)
		}
		churn(t, s, random, want, 3)
		check(t, s.Close())
	}
}

func TestDamageIsRefusedOrHarmless(t *testing.T) {
	t.Parallel()
	dir, random, want := t.TempDir(), rand.New(rand.NewPCG(2, 2)), map[string]string{}
	path := filepath.Join(dir, FileName)
	s := open(t, dir, "test")
	churn(t, s, random, want, 40)
	earlier, err := os.ReadFile(path)
	check(t, err)
	churn(t, s, random, want, 2)
	check(t, s.Close())
	sound, err := os.ReadFile(path)
	check(t, err)

	refused, harmless := 0, 0
	try := func(what string, image []byte) {
		t.Helper()
		check(t, os.WriteFile(path, image, 0o600))
		s, err := Open(dir, "test")
		if err != nil {
			refused++
			if !errors.Is(err, store.ErrDamaged) || !strings.Contains(err.Error(), path) || !strings.Contains(err.Error(), "seqd recover --data-dir "+dir) {
				t.Fatalf("%s: %v", what, err)
			}
			if after, _ := os.ReadFile(path); !bytes.Equal(after, image) {
				t.Fatalf("%s: a refused file was changed", what)
			}
			return
		}
		harmless++
		if !maps.Equal(s.records, want) {
			t.Fatalf("%s: opened with other records", what)
		}
		// Damage that was let through must not surface after further writes.
		s.db.NoSync = true
		later := maps.Clone(want)
		churn(t, s, random, later, 2)
		check(t, s.Close())
		if s, err = Open(dir, "test"); err != nil || !maps.Equal(s.records, later) {
			t.Fatalf("%s: went bad later: %v", what, err)
		}
		check(t, s.Close())
	}
	flip := func(at int) {
		image := bytes.Clone(sound)
		image[at] ^= 1 << random.IntN(8)
		try(fmt.Sprint("flip at ", at), image)
	}
	for at := range 80 { // both meta pages
		flip(at)
		flip(pageSize + at)
	}
	for range 100 {
		flip(random.IntN(len(sound)))
	}
	for page := 0; page < len(sound); page += pageSize {
		for range 4 { // headers and first elements
			flip(page + random.IntN(48))
		}
		try(fmt.Sprint("cut at ", page), sound[:page])
		try(fmt.Sprint("cut after ", page), sound[:page+random.IntN(pageSize)])
		// A lost write of a meta page is left out: it cannot be told from a crash before the commit.
		if page >= 2*pageSize && page < len(earlier) {
			image := bytes.Clone(sound)
			copy(image[page:], earlier[page:page+pageSize])
			try(fmt.Sprint("lost write at ", page), image)
		}
	}
	t.Logf("%d refused, %d harmless", refused, harmless)
	if refused == 0 || harmless == 0 {
		t.Error("the damage did not reach both outcomes")
	}
}

func TestSetAside(t *testing.T) {
	dir := t.TempDir()
	check(t, os.WriteFile(filepath.Join(dir, FileName), []byte("damaged"), 0o600))
	if HasSetAside(dir) {
		t.Error("nothing is set aside yet")
	}
	path, err := SetAside(dir)
	check(t, err)
	if kept, _ := os.ReadFile(path); string(kept) != "damaged" || !HasSetAside(dir) {
		t.Errorf("%s holds %q", path, kept)
	}
	open(t, dir, "test")
}

func TestFolderInUse(t *testing.T) {
	dir := t.TempDir()
	open(t, dir, "test")
	_, openErr := Open(dir, "test")
	_, asideErr := SetAside(dir)
	for _, err := range []error{openErr, asideErr} {
		if err == nil || errors.Is(err, store.ErrDamaged) || !strings.Contains(err.Error(), "in use by another process") {
			t.Errorf("got %v", err)
		}
	}
}

func TestInterruptedCreation(t *testing.T) {
	dir := t.TempDir()
	check(t, os.WriteFile(filepath.Join(dir, FileName+".new"), []byte("half"), 0o600))
	put(t, open(t, dir, "test"), map[string]string{"x": "1"})
}

func TestFullDiskLosesNothing(t *testing.T) {
	dir := t.TempDir()
	s := open(t, dir, "test")
	s.db.MaxSize = 64 << 10
	if err := s.Swap(t.Context(), "", []store.Change{{Name: "big", New: noise(rand.New(rand.NewPCG(4, 4)), 1<<17)}}); err == nil {
		t.Fatal("a write past the limit was acknowledged")
	}
	put(t, s, map[string]string{"x": "1"})
	want := map[string]string{"x": "1"}
	check(t, s.Close())
	if reopened := open(t, dir, "test"); !maps.Equal(s.records, want) || !maps.Equal(reopened.records, want) {
		t.Error("the failed write left a trace")
	}
}

func TestFileStaysSmall(t *testing.T) {
	t.Parallel()
	dir, random := t.TempDir(), rand.New(rand.NewPCG(3, 3))
	s := open(t, dir, "seqd")
	s.db.NoSync = true
	put(t, s, map[string]string{"slots": noise(random, 82_000)})
	for round := range 4 {
		for groups := range slices.Chunk(random.Perm(1000), store.MaxChanges) {
			batch := map[string]string{}
			for _, g := range groups {
				batch[fmt.Sprint("g/", g)] = fmt.Sprintf("1 5d41402abc4b2a76 %04d %016d", round, random.Int64N(1e16))
			}
			put(t, s, batch)
			put(t, s, map[string]string{"heartbeat": fmt.Sprintf("%0100d", random.Int()), "count": fmt.Sprint(random.Int())})
		}
	}
	info, err := os.Stat(filepath.Join(dir, FileName))
	check(t, err)
	t.Logf("%d bytes", info.Size())
	if info.Size() > 200_000 {
		t.Errorf("a store for 1,000 groups takes %d bytes", info.Size())
	}
}

package events

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/seqd/seqd/internal/ownership"
	"github.com/seqd/seqd/router"
)

func randomEvent(random *rand.Rand) *event {
	n := random.Int64N(300)
	e := &event{ID: fmt.Sprint(n), Revision: random.Int64N(3), Kind: []kind{joined, takeover, eviction}[n%3], Began: n + 1, Ended: n + 1}
	e.add(move{Group: int(n), To: 1 + e.Revision})
	return e
}

func TestCopiesAgreeInWhateverOrderTheyMerge(t *testing.T) {
	for seed := range uint64(20) {
		random := rand.New(rand.NewPCG(seed, 0))
		copies := make([]Record, 4)
		for i := range copies {
			events := make([]*event, 50)
			for j := range events {
				events[j] = randomEvent(random)
			}
			copies[i] = Record{}.merge(recordOf(events...))
		}
		var forward, backward Record
		for i := range copies {
			forward, backward = forward.merge(copies[i]), copies[len(copies)-1-i].merge(backward).merge(backward)
		}
		if !slices.Equal(forward.Encode(), backward.Encode()) {
			t.Fatalf("seed %d: the copies differ", seed)
		}
	}
}

func TestFloodsStayInTheirSections(t *testing.T) {
	r := newRig(t)
	r.Jumped(ownership.Jump{Cause: ownership.Crash, Group: 7, To: 10_000})
	for i := range 200_000 {
		r.Jumped(ownership.Jump{Cause: ownership.Advanced, Group: i % router.MaxGroups, To: int64(1 + i), Key: ^uint64(i)})
		r.Jumped(ownership.Jump{Cause: ownership.Evicted, Group: i % router.MaxGroups, To: int64(1 + i), Key: ^uint64(i)})
	}
	r.requireKinds(advance, eviction, takeover)
	for range 2 * maxEvents {
		r.pass(2 * runGap)
		r.Jumped(ownership.Jump{Cause: ownership.Evicted, Group: 1, To: 5})
	}
	record := r.Record()
	if got := len(record.all()); got != maxEvents+2 || len(record.sections[jumpsSection].events) != 1 {
		t.Errorf("%d events are left", got)
	}
	if notes := strings.Join(record.List().GetNotes(), " "); !strings.Contains(notes, "no longer has the evictions") {
		t.Errorf("the notes are %q", notes)
	}
}

func TestLargeTakeoversAreAbridgedBeforeAnyIsDropped(t *testing.T) {
	r := newRig(t)
	for crash := range 12 {
		r.pass(2 * runGap)
		for g := range router.MaxGroups {
			r.Jumped(ownership.Jump{Cause: ownership.Crash, Group: g, To: 1<<50 + int64(crash*router.MaxGroups+g)})
		}
	}
	s := r.Record().sections[jumpsSection]
	if len(s.events) != 12 || len(s.events[0].Moves) != maxMoves || len(s.encode()) > maxBytes {
		t.Errorf("%d events in %d bytes, and the newest has %d moves", len(s.events), len(s.encode()), len(s.events[0].Moves))
	}
}

func TestParsingKeepsWhatItCan(t *testing.T) {
	const good = `{"id":"a","kind":"joined","began":1,"ended":1,"new":true}` + "\n"
	for _, c := range []struct {
		text   string
		events int
		err    error
	}{
		{"1 {}\n" + good, 1, nil},
		{"1 {\n" + good, 1, errDamaged},
		{"1 {}\n" + `{"id":"b","kind":"left","address":"\u001b[2J"}` + "\n" + good, 1, errDamaged},
		{"1 {}\n" + `{"id":"b","kind":"advance","moves":[[10000,1]]}` + "\n" + good[:20], 0, errDamaged},
		{"2 anything", 0, errLater},
		{"\x00\xff", 0, errDamaged},
	} {
		if s, err := parseSection(c.text); len(s.events) != c.events || !errors.Is(err, c.err) {
			t.Errorf("%q: %d events and %v", c.text, len(s.events), err)
		}
	}
}

func FuzzParseSection(f *testing.F) {
	random := rand.New(rand.NewPCG(1, 0))
	f.Add(section{header{Created: 1, Dropped: 2, Jumped: allGroups(9)}, []*event{randomEvent(random), randomEvent(random)}}.encode())
	f.Add("1 {}\n" + `{"id":"a","kind":"advance","groups":"AQ==","low":3,"high":9,"moves":[[0,3,1]],"partial":true}`)
	f.Fuzz(func(t *testing.T, text string) {
		s, _ := parseSection(text)
		var r Record
		r.sections[jumpsSection] = section{}.merge(s)
		r.List()
		r.Explain(Key{Key: 1, Max: 5, Base: 3})
		encoded := r.sections[jumpsSection].encode()
		again, err := parseSection(encoded)
		if err != nil || again.encode() != encoded {
			t.Errorf("%q reads back as %q, with %v", encoded, again.encode(), err)
		}
	})
}

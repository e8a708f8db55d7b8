package lease

import (
	"reflect"
	"testing"
)

func TestMergeRestoresTheLatestWordOnARecord(t *testing.T) {
	type says = statementEntry
	for name, c := range map[string]struct {
		a, b says
		want string
	}{
		"the owner's claim, under the highest ceiling": {says{ceiling: 100, own: "1 a 1 100"}, says{ceiling: 150, read: "1 a 1 150"}, "1 a 1 150"},
		"a claim after a release":                      {says{own: "1 a 1 100 t b"}, says{own: "1 b 2 100"}, "1 b 2 100"},
		"a release whose claim was never acknowledged": {says{own: "1 a 1 100 t b", read: "1 b 2 100"}, says{read: "1 b 2 100"}, "1 a 1 100 t b"},
		"a node that took it over, and has gone":       {says{own: "1 a 1 100 t c"}, says{read: "1 c 2 900"}, "1 c 2 900"},
		"counters that a stopped node saved":           {says{read: "1 c 2 900"}, says{read: "1 c 2 900 t - c:7400"}, "1 c 2 900 t - c:7400"},
		"a live claim beside a lost branch":            {says{own: "1 a 2 100"}, says{read: "1 c 3 200"}, "1 a 2 200"},
		"a used token behind an unacknowledged claim":  {says{ceiling: 900, own: "1 a 1 100 t c", read: "1 a 3 900"}, says{}, "1 - 3 900"},
		"only a claim that was never acknowledged":     {says{ceiling: 900, read: "1 a 3 900"}, says{}, "1 - 1 900"},
	} {
		c.a.name, c.b.name = "g/0", "g/0"
		c.b.ceiling = max(c.b.ceiling, new(Record).parse(c.b.read).Ceiling)
		changes, err := merge(map[string]statement{"a": {entries: []says{c.a}}, "b": {entries: []says{c.b}}})
		if err != nil || len(changes) != 1 || changes[0].New != c.want {
			t.Errorf("%s: got %v, %v; want %q", name, changes, err, c.want)
		}
	}
}

func TestAReleaseCountsFromWhenItIsSent(t *testing.T) {
	r := newRig(t)
	n := r.join()
	records, err := r.claim(n, 100)
	r.must(err)
	s := n.View().Session
	r.loseReply = true
	if s.Release(t.Context(), records, "token", "next") == nil {
		t.Fatal("the reply was not lost")
	}
	if st, _ := s.knowledge.statement(); st.entries[0].own != r.get(records[0].Name) {
		t.Fatalf("the node would restate %q", st.entries[0].own)
	}
}

func FuzzRecordsOfARepair(f *testing.F) {
	f.Add(statement{origin: "e", floor: 5, names: []string{"b"}, entries: []statementEntry{{"g/0", 9, "1 a 1 9", ""}}}.encode())
	f.Add(era{id: "e", stage: eraOpen, origin: "o", repair: Repair{1, 2, 3, 4}}.encode())
	f.Add(heartbeat{state: Serving, names: []string{"a", "b"}, restated: true}.encode())
	f.Fuzz(func(t *testing.T, raw string) {
		_, _ = parseHeartbeat("b", raw)
		if e, err := parseEra(raw); err == nil {
			if again, err := parseEra(e.encode()); err != nil || again.id != e.id || again.repairable != e.repairable {
				t.Fatalf("%+v became %+v, %v", e, again, err)
			}
		}
		if st, err := parseStatement("c", raw); err == nil {
			if again, err := parseStatement("c", st.encode()); err != nil || !reflect.DeepEqual(st, again) {
				t.Fatalf("%+v became %+v, %v", st, again, err)
			}
			_, _ = merge(map[string]statement{"a": st})
		}
	})
}

package snapshot

import (
	"bytes"
	"slices"
	"testing"

	"github.com/seqd/seqd/group"
)

func TestCountersArriveWholeOrNotAtAll(t *testing.T) {
	g := group.New(10)
	g.Raise(100)
	g.Next(5<<16|2, 3)
	var file bytes.Buffer
	if err := (&Counters{Era: "era", Token: "tok", Groups: map[int]*group.Group{0: group.New(0), 9999: g}}).Encode(&file); err != nil {
		t.Fatal(err)
	}
	good := file.Bytes()

	p, err := Decode(bytes.NewReader(good))
	if err != nil || p.Era != "era" || p.Token != "tok" || len(p.Groups) != 2 {
		t.Fatalf("got %+v, %v", p, err)
	}
	if id, exact := p.Groups[9999].Max(5<<16 | 2); id != 13 || !exact {
		t.Fatalf("max is %d, exact %v", id, exact)
	}
	for at := range good {
		if _, err := Decode(bytes.NewReader(good[:at])); err == nil {
			t.Errorf("a cut at byte %d went unnoticed", at)
		}
		for bit := range 8 {
			bad := slices.Clone(good)
			bad[at] ^= 1 << bit
			if _, err := Decode(bytes.NewReader(bad)); err == nil {
				t.Errorf("a flip of bit %d in byte %d went unnoticed", bit, at)
			}
		}
	}
}

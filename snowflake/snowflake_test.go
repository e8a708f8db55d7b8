package snowflake

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"
)

var epoch = time.Date(2021, 1, 1, 0, 0, 0, 0, time.UTC)

// These IDs are the examples in each system's own documentation.
func TestKnownIDs(t *testing.T) {
	for _, c := range []struct {
		preset                       string
		id, unixMs, worker, sequence int64
	}{
		{"twitter", 1541815603606036480, 1656432460105, 378, 0},
		{"leaf", 1169786042799259000, 1567733700834, 39, 3448},
		{"discord", 175928847299117063, 1462015105796, 32, 7},
	} {
		l, err := Preset(c.preset)
		if err != nil {
			t.Fatal(err)
		}
		want := Parts{Tick: l.Tick(time.UnixMilli(c.unixMs)), Worker: c.worker, Sequence: c.sequence}
		got, _ := l.Decode(c.id)
		if id, _ := l.Encode(want); got != want || id != c.id || l.Time(got.Tick).UnixMilli() != c.unixMs {
			t.Errorf("%s: decoded %+v, encoded %d", c.preset, got, id)
		}
	}
}

func TestPresetsExpireBeforeTheSignBit(t *testing.T) {
	years := map[string]int{"default": 2090, "twitter": 2080, "leaf": 2080, "discord": 2084, "instagram": 2046, "sonyflake": 2188, "butterfly": 2089}
	for _, p := range presets {
		l, _ := Preset(p.name)
		last := Parts{l.Tick(l.Expiry()) - 1, max(l.Workers()-1, 0), max(l.Shards()-1, 0), l.PerTick() - 1}
		if id, err := l.Encode(last); err != nil || id != 1<<63-1 || l.Expiry().Year() != years[p.name] {
			t.Errorf("%s: the last ID is %d (%v), in %v", p.name, id, err, l.Expiry())
		}
		if _, err := l.Encode(Parts{Tick: last.Tick + 1}); !errors.Is(err, ErrExpired) {
			t.Errorf("%s after its expiry: %v", p.name, err)
		}
	}
}

func TestAnyFieldOrderRoundTrips(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for range 2000 {
		words := []string{"time:30"}
		for _, name := range []string{"sequence", "sequence", "worker", "shard"}[:1+r.IntN(4)] {
			words = append(words, fmt.Sprintf("%s:%d", name, 1+r.IntN(8)))
		}
		r.Shuffle(len(words), func(i, j int) { words[i], words[j] = words[j], words[i] })
		l, err := New(strings.Join(words, " "), epoch, time.Duration(1+r.IntN(10_000))*minUnit)
		if err != nil || l.String() != strings.Join(words, " ") {
			t.Fatalf("%v: %v", words, err)
		}
		p := Parts{r.Int64N(1 << 30), r.Int64N(max(l.Workers(), 1)), r.Int64N(max(l.Shards(), 1)), r.Int64N(l.PerTick())}
		ids := make([]int64, min(l.PerTick()-p.Sequence, 20))
		if err := l.Fill(ids, p); err != nil || l.Tick(l.Time(p.Tick).Add(l.Unit()-time.Microsecond)) != p.Tick {
			t.Fatalf("%v %+v: %v", l, p, err)
		}
		for i, id := range ids {
			if got, err := l.Decode(id); err != nil || got != p || i > 0 && id <= ids[i-1] {
				t.Fatalf("%v: %d decodes to %+v, want %+v: %v", l, id, got, p, err)
			}
			p.Sequence++
		}
	}
}

func TestMistakesAreNamed(t *testing.T) {
	refusal := func(fields string, epoch time.Time, unit time.Duration) error {
		_, err := New(fields, epoch, unit)
		return err
	}
	l, _ := Preset("sonyflake")
	small, _ := New("time:20 sequence:4", epoch, time.Second)
	_, unknown := Preset("twiter")
	_, worker := l.Encode(Parts{Worker: 1 << 16})
	_, shard := l.Encode(Parts{Shard: 1})
	_, early := l.Encode(Parts{Tick: l.Tick(l.Epoch().Add(-time.Microsecond))})
	_, negative := l.Decode(-1)
	_, wide := small.Decode(1 << 24)
	for want, err := range map[string]error{
		"65 bits":          refusal("time:43 worker:10 sequence:12", epoch, time.Millisecond),
		"bit 63":           refusal("worker:11 time:41 sequence:12", epoch, time.Millisecond),
		"unknown field":    refusal("time:41 node:10 sequence:12", epoch, time.Millisecond),
		"needs a width":    refusal("time:41 worker sequence:12", epoch, time.Millisecond),
		"occurs twice":     refusal("time:20 time:21 sequence:12", epoch, time.Millisecond),
		"a sequence field": refusal("time:41 worker:10", epoch, time.Millisecond),
		"the unit is 2s":   refusal("time:41 sequence:12", epoch, 2*time.Second),
		"the unit is 10µs": refusal("time:41 sequence:12", epoch, 10*time.Microsecond),
		"between 1970":     refusal("time:41 sequence:12", time.Time{}, time.Millisecond),
		"twitter":          unknown,
		"worker is 65536":  worker,
		"shard is 1":       shard,
		"time is -1":       early,
		"-1 is not an ID":  negative,
		"16777216 is not":  wide,
		"would reach 256":  l.Fill(make([]int64, 2), Parts{Sequence: 255}),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want a message with %q", err, want)
		}
	}
}

func TestTheDatacenterIsTheTopOfTwittersWorker(t *testing.T) {
	const id = 1541815603606036480 // of worker 378, which is 11*32 + 26
	whole, _ := Preset("twitter")
	l, err := New("time:41 datacenter:5 worker:5 sequence:12", whole.Epoch(), whole.Unit())
	if err != nil {
		t.Fatal(err)
	}
	parts, _ := l.Decode(id)
	placed, _ := l.InDatacenter(11)
	if again, _ := placed.Encode(parts); parts.Worker != 26 || l.Datacenter(id) != 11 || whole.Datacenter(id) != 0 || again != id {
		t.Errorf("got %+v in %d, and then %d", parts, l.Datacenter(id), again)
	}
	if first, _ := l.Encode(parts); l.Datacenter(first) != 0 {
		t.Error("InDatacenter changed the layout")
	}
	for datacenter, l := range map[int64]*Layout{32: l, -1: l, 1: whole} {
		if _, err := l.InDatacenter(datacenter); err == nil {
			t.Errorf("%v has a datacenter %d", l, datacenter)
		}
	}
}

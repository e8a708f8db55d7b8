package generator

import (
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"math"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/seqd/seqd/snowflake"
)

const (
	// maxWorkers bounds the records that a claim may have to read.
	maxWorkers = 1 << 16
	// maxOrderedShards bounds the records and the memory of an ordered generator.
	maxOrderedShards = 1 << 16
	maxRange         = 1 << 32
	maxStride        = 1 << 16
)

var namePattern = regexp.MustCompile(`^[A-Za-z0-9_.:-]{1,128}$`)

var settingsOf = map[Kind][]string{
	Snowflake: {"preset", "layout", "epoch", "unit", "datacenter", "workers", "on-clock-fault", "borrow", "fallback", "leaf", "opaque-key-file", "opaque-key-env"},
	Segment:   {"start", "max", "stride", "offset", "step", "max-step", "fallback", "opaque-key-file", "opaque-key-env"},
	UUID:      {"version"},
}

// Define checks a generator's settings, which are named as in the config file.
func Define(name string, values map[string]string, now time.Time) (Definition, error) {
	if !namePattern.MatchString(name) {
		return Definition{}, fmt.Errorf("generator name %q: use 1 to 128 letters, digits and _.:-", name)
	}
	s := &settings{values: values}
	d := Definition{Name: name, Kind: Kind(s.choice("kind", "", string(Snowflake), string(Segment), string(UUID)))}
	if d.Kind == "" {
		s.failf("it needs a kind: snowflake, segment or uuid")
	}
	for _, key := range slices.Sorted(maps.Keys(values)) {
		if key != "kind" && !slices.Contains(settingsOf[d.Kind], key) {
			s.failf("unknown setting %q: a %s generator takes %s", key, d.Kind, strings.Join(settingsOf[d.Kind], ", "))
		}
	}
	d.UUIDVersion = map[string]int{"uuid4": 4, "uuid7": 7}[s.choice("fallback", "", "uuid4", "uuid7")]
	d.key = s.key()
	switch d.Kind {
	case Snowflake:
		s.snowflake(&d, now)
	case Segment:
		s.segment(&d, now)
	default:
		d.UUIDVersion, _ = strconv.Atoi(s.choice("version", "7", "4", "7"))
	}
	if s.err != nil {
		return Definition{}, fmt.Errorf("generator %s: %w", name, s.err)
	}
	return d, nil
}

func (s *settings) snowflake(d *Definition, now time.Time) {
	if d.Layout = s.layout(); s.err != nil {
		return
	}
	s.datacenter(d)
	l := d.Layout
	d.onClockFault = s.choice("on-clock-fault", goOnLogically, goOnLogically, useSpare, refuse)
	d.borrow, d.Leaf = s.flag("borrow"), s.flag("leaf")
	switch {
	case l.Epoch().After(now):
		s.failf("its epoch, %s, is in the future", l.Epoch().Format(time.RFC3339))
	case !l.Expiry().After(now):
		s.failf("its layout expired on %s; use a later epoch, a longer unit or a wider time field", l.Expiry().Format(time.DateOnly))
	case d.Leaf && (d.Name == DefaultName || l.Shards() > 0):
		s.failf("leaf needs a generator of its own with no shard field, such as {kind: snowflake, preset: leaf, workers: 512-1023, leaf: true}")
	case l.Workers() > 0:
		d.firstWorker, d.lastWorker = s.workers(l.Workers())
	default:
		s.ordered(d)
	}
}

// datacenter has no default, or two sites that forgot it would make the same IDs.
func (s *settings) datacenter(d *Definition) {
	switch all := d.Layout.Datacenters(); {
	case all == 0 && s.has("datacenter"):
		s.failf(`its layout has no datacenter field; Twitter's is "time:41 datacenter:5 worker:5 sequence:12"`)
	case all == 0:
	case !s.has("datacenter"):
		s.failf("its layout has a datacenter field, so it needs a datacenter from 0 to %d", all-1)
	default:
		d.datacenter = s.number("datacenter", 0, 0, all-1)
		d.Layout, _ = d.Layout.InDatacenter(d.datacenter) // it is in range
	}
}

func (s *settings) ordered(d *Definition) {
	d.Kind = Ordered
	switch {
	case s.has("workers") || d.onClockFault == useSpare:
		s.failf("its layout has no worker field, so it can have no workers and no spare")
	case d.borrow:
		s.failf("a layout with no worker field is ordered, and borrow would break the order")
	case d.Opaque():
		s.failf("a layout with no worker field is ordered, and an opaque key would break the order")
	case !d.Layout.Increasing():
		s.failf("a layout with no worker field is ordered, so time must come before sequence")
	case d.Layout.Shards() > maxOrderedShards:
		s.failf("a layout with no worker field is ordered, and may have at most %d shards", maxOrderedShards)
	}
}

// LayoutOf reads the settings preset, layout, epoch and unit. The layout need not be fit for a generator.
func LayoutOf(values map[string]string) (*snowflake.Layout, error) {
	s := &settings{values: values}
	layout := s.layout()
	return layout, s.err
}

func (s *settings) layout() *snowflake.Layout {
	fields, epoch, unit := s.values["layout"], time.Time{}, time.Millisecond
	switch {
	case s.has("preset") && s.has("layout"):
		s.failf("give a preset or a layout, not both")
	case s.has("layout") && !s.has("epoch"):
		s.failf("a layout needs an epoch, such as 2021-01-01")
	case !s.has("layout"):
		preset, err := snowflake.Preset(s.text("preset", DefaultName))
		if s.fail(err); err != nil {
			return nil
		}
		fields, epoch, unit = preset.String(), preset.Epoch(), preset.Unit()
	}
	var err error
	if s.has("epoch") {
		epoch, err = parseEpoch(s.values["epoch"])
		s.fail(err)
	}
	if s.has("unit") {
		if unit, err = time.ParseDuration(s.values["unit"]); err != nil {
			s.failf("unit %q: use a duration, such as 1ms", s.values["unit"])
		}
	}
	layout, err := snowflake.New(fields, epoch, unit)
	s.fail(err)
	return layout
}

func parseEpoch(text string) (time.Time, error) {
	for _, form := range []string{time.DateOnly, time.RFC3339Nano} {
		if t, err := time.Parse(form, text); err == nil {
			return t, nil
		}
	}
	// Fewer digits would be seconds, or a date with no dashes.
	if ms, err := strconv.ParseInt(text, 10, 64); err == nil && (len(text) == 12 || len(text) == 13 || ms == 0) {
		return time.UnixMilli(ms), nil
	}
	return time.Time{}, fmt.Errorf("epoch %q: use 2021-01-01, 2021-01-01T00:00:00Z or Unix milliseconds", text)
}

func (s *settings) workers(all int64) (first, last int64) {
	if !s.has("workers") {
		return 0, min(all, maxWorkers) - 1
	}
	from, to, isRange := strings.Cut(s.values["workers"], "-")
	if !isRange {
		to = from
	}
	first, err1 := strconv.ParseInt(strings.TrimSpace(from), 10, 64)
	last, err2 := strconv.ParseInt(strings.TrimSpace(to), 10, 64)
	if err1 != nil || err2 != nil || first > last || last >= all || last-first >= maxWorkers {
		s.failf("workers %q: use a range FIRST-LAST within 0-%d, of at most %d IDs", s.values["workers"], all-1, maxWorkers)
	}
	return first, last
}

func (s *settings) segment(d *Definition, now time.Time) {
	d.Start = s.number("start", 1, 1, math.MaxInt64)
	if d.Start > now.UnixMicro() {
		s.failf("start is %d: no segment may pass the horizon, the Unix time in microseconds (%d)", d.Start, now.UnixMicro())
	}
	d.Max = s.number("max", math.MaxInt64, d.Start, math.MaxInt64)
	d.Stride = s.number("stride", 1, 1, maxStride)
	d.Offset = s.number("offset", 0, 0, d.Stride-1)
	d.maxStep = s.number("max-step", maxRange, 1, maxRange)
	d.Step = s.number("step", min(1000, d.maxStep), 1, d.maxStep)
}

// key never repeats what it read, in case that is the key.
func (s *settings) key() []byte {
	var text string
	switch {
	case s.has("opaque-key-file") && s.has("opaque-key-env"):
		s.failf("give opaque-key-file or opaque-key-env, not both")
	case s.has("opaque-key-env"):
		text = os.Getenv(s.values["opaque-key-env"])
	case s.has("opaque-key-file"):
		data, err := os.ReadFile(s.values["opaque-key-file"])
		if err != nil {
			s.failf("cannot read opaque-key-file: %v", errors.Unwrap(err))
		}
		text = string(data)
	default:
		return nil
	}
	key, err := hex.DecodeString(strings.TrimSpace(strings.TrimPrefix(text, "\ufeff")))
	if err != nil || len(key) != 16 && len(key) != 32 {
		s.failf("the file or variable that holds its opaque key must have 32 or 64 hex digits, as `openssl rand -hex 32` prints")
	}
	return key
}

// Package snowflake describes IDs that are a time and a few counters packed into 63 bits. It encodes
// and decodes them, and does no I/O and reads no clock.
//
//	layout, err := snowflake.New("time:41 worker:10 sequence:12", epoch, time.Millisecond)
//	parts, err := layout.Decode(id)
package snowflake

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

type field int

const (
	timeField field = iota
	workerField
	shardField
	sequenceField
	datacenterField
	fieldCount
)

var fieldNames = [fieldCount]string{"time", "worker", "shard", "sequence", "datacenter"}

const (
	minUnit = 100 * time.Microsecond
	maxUnit = time.Second
	// lastMicro is 2^53 µs less a day, in the year 2255. No layout lives beyond it.
	lastMicro = 1<<53 - 86_400_000_000
)

// A piece is a run of an ID's bits that holds some of a field's bits.
type piece struct {
	field field
	bits  uint8
	from  uint8 // the place of its lowest bit in the field
	to    uint8 // and in the ID
}

// Layout says which bits of an ID mean what. It is immutable.
type Layout struct {
	pieces      []piece // high bits first
	bits        [fieldCount]uint8
	epoch, unit int64 // in microseconds
	ticks       int64
	datacenter  int64 // of the IDs that it encodes
}

// New returns the layout with the given fields, high bits first, such as "time:41 worker:10 sequence:12".
// Time and sequence are required, and datacenter, worker and shard optional. The sequence may be split
// in two or more pieces. Time counts units of 0.1 ms to 1 s from the epoch.
func New(fields string, epoch time.Time, unit time.Duration) (*Layout, error) {
	if unit < minUnit || unit > maxUnit || unit%time.Microsecond != 0 {
		return nil, fmt.Errorf("the unit is %v: it must be a whole number of microseconds from %v to %v", unit, minUnit, maxUnit)
	}
	if epoch.Before(time.Unix(0, 0)) || epoch.After(time.UnixMicro(lastMicro)) {
		return nil, fmt.Errorf("the epoch %s is not between 1970 and 2255", epoch.UTC().Format(time.DateOnly))
	}
	l := &Layout{epoch: epoch.UnixMicro(), unit: unit.Microseconds()}
	if err := l.parse(fields); err != nil {
		return nil, fmt.Errorf("layout %q: %w", fields, err)
	}
	return l, nil
}

func (l *Layout) parse(fields string) error {
	var total int
	for word := range strings.FieldsSeq(strings.ReplaceAll(fields, ",", " ")) {
		p, err := parsePiece(word)
		if err != nil {
			return err
		}
		total += int(p.bits)
		l.pieces = append(l.pieces, p)
	}
	if total > 64 {
		return fmt.Errorf("the fields have %d bits, and an ID has only 64", total)
	}
	var at uint8
	for i := len(l.pieces) - 1; i >= 0; i-- {
		p := &l.pieces[i]
		if l.bits[p.field] > 0 && p.field != sequenceField {
			return fmt.Errorf("%s occurs twice, and only sequence may", fieldNames[p.field])
		}
		p.from, p.to = l.bits[p.field], at
		l.bits[p.field] += p.bits
		at += p.bits
	}
	timeBits := l.bits[timeField]
	switch {
	case timeBits == 0 || l.bits[sequenceField] == 0:
		return errors.New("it needs a time field and a sequence field")
	case total == 64 && (l.pieces[0].field != timeField || timeBits == 1):
		return errors.New("it would set bit 63, the sign; use 63 bits, or put time first")
	case total == 64:
		timeBits-- // its life ends when it would set the sign
	}
	l.ticks = min(1<<timeBits, (lastMicro-l.epoch)/l.unit)
	return nil
}

func parsePiece(word string) (piece, error) {
	name, width, _ := strings.Cut(word, ":")
	for f, known := range fieldNames {
		if name != known {
			continue
		}
		bits, err := strconv.Atoi(width)
		if err != nil || bits < 1 || bits > 62 {
			return piece{}, fmt.Errorf("%q needs a width of 1 to 62 bits, as in %s:10", word, name)
		}
		return piece{field: field(f), bits: uint8(bits)}, nil
	}
	return piece{}, fmt.Errorf("unknown field %q: use time, datacenter, worker, shard and sequence", name)
}

// String returns the fields in the form that New takes.
func (l *Layout) String() string {
	words := make([]string, len(l.pieces))
	for i, p := range l.pieces {
		words[i] = fieldNames[p.field] + ":" + strconv.Itoa(int(p.bits))
	}
	return strings.Join(words, " ")
}

// Epoch returns when tick 0 begins.
func (l *Layout) Epoch() time.Time { return l.Time(0) }

// Unit returns the length of a tick.
func (l *Layout) Unit() time.Duration { return time.Duration(l.unit) * time.Microsecond }

// Expiry returns the first instant that the layout cannot express.
func (l *Layout) Expiry() time.Time { return l.Time(l.ticks) }

// Time returns when a tick begins.
func (l *Layout) Time(tick int64) time.Time {
	return time.UnixMicro(l.epoch + min(tick, (math.MaxInt64-l.epoch)/l.unit)*l.unit).UTC()
}

// Tick returns the tick in which an instant falls. It is negative before the epoch.
func (l *Layout) Tick(t time.Time) int64 {
	since := t.UnixMicro() - l.epoch
	if since < 0 {
		since -= l.unit - 1
	}
	return since / l.unit
}

// Workers returns the number of worker IDs, or 0 if the layout has no worker field.
func (l *Layout) Workers() int64 { return 1 << l.bits[workerField] &^ 1 }

// Datacenters returns the number of datacenters, or 0 if the layout has no datacenter field.
func (l *Layout) Datacenters() int64 { return 1 << l.bits[datacenterField] &^ 1 }

// InDatacenter returns the same layout, encoding IDs of that datacenter. One from New encodes those of 0.
func (l *Layout) InDatacenter(datacenter int64) (*Layout, error) {
	if datacenter>>l.bits[datacenterField] != 0 {
		return nil, fmt.Errorf("the layout %q has no datacenter %d", l, datacenter)
	}
	placed := *l
	placed.datacenter = datacenter
	return &placed, nil
}

// Shards returns the number of shards, or 0 if the layout has no shard field.
func (l *Layout) Shards() int64 { return 1 << l.bits[shardField] &^ 1 }

// PerTick returns how many IDs one worker can make in one tick.
func (l *Layout) PerTick() int64 { return 1 << l.bits[sequenceField] }

// Increasing reports whether a later tick always makes a larger ID, for one worker and shard.
func (l *Layout) Increasing() bool {
	for _, p := range l.pieces {
		if p.field == timeField || p.field == sequenceField {
			return p.field == timeField
		}
	}
	return false
}

package snowflake

import (
	"errors"
	"fmt"
	"time"
)

// ErrExpired marks a time that is past a layout's expiry.
var ErrExpired = errors.New("the layout has expired")

// Parts are the fields of an ID. One that the layout lacks is 0. The datacenter is the same in all that one
// program makes, so it has [Layout.InDatacenter] and [Layout.Datacenter] instead.
type Parts struct {
	// Tick counts the layout's units since its epoch.
	Tick, Worker, Shard, Sequence int64
}

// Encode packs parts into an ID, which is never negative.
func (l *Layout) Encode(p Parts) (int64, error) {
	values := [fieldCount]int64{p.Tick, p.Worker, p.Shard, p.Sequence, l.datacenter}
	if p.Tick >= l.ticks {
		return 0, fmt.Errorf("%w, on %s", ErrExpired, l.Expiry().Format(time.DateOnly))
	}
	for f, v := range values {
		if v>>l.bits[f] != 0 {
			return 0, fmt.Errorf("%s is %d: it must be 0 to %d", fieldNames[f], v, int64(1)<<l.bits[f]-1)
		}
	}
	var id int64
	for _, p := range l.pieces {
		id |= values[p.field] >> p.from & (1<<p.bits - 1) << p.to
	}
	return id, nil
}

// Fill encodes an ID into each element of ids: that of p, and those of the sequence numbers after it.
func (l *Layout) Fill(ids []int64, p Parts) error {
	if last := p.Sequence + int64(len(ids)) - 1; last >= l.PerTick() {
		return fmt.Errorf("sequence would reach %d: it must be 0 to %d", last, l.PerTick()-1)
	}
	id, err := l.Encode(p)
	if err != nil {
		return err
	}
	var mask int64
	for _, p := range l.pieces {
		if p.field == sequenceField {
			mask |= (1<<p.bits - 1) << p.to
		}
	}
	// Setting the other bits carries an increment across them, wherever the sequence lies.
	rest, sequence := id&^mask, id&mask
	for i := range ids {
		ids[i] = rest | sequence
		sequence = ((sequence | ^mask) + 1) & mask
	}
	return nil
}

// Decode unpacks an ID.
func (l *Layout) Decode(id int64) (Parts, error) {
	if top := l.pieces[0]; id < 0 || id>>(top.to+top.bits) != 0 {
		return Parts{}, fmt.Errorf("%d is not an ID of the layout %q", id, l)
	}
	values := l.split(id)
	return Parts{values[timeField], values[workerField], values[shardField], values[sequenceField]}, nil
}

// Datacenter returns that field of an ID, or 0 if the layout lacks it.
func (l *Layout) Datacenter(id int64) int64 { return l.split(id)[datacenterField] }

func (l *Layout) split(id int64) (values [fieldCount]int64) {
	for _, p := range l.pieces {
		values[p.field] |= id >> p.to & (1<<p.bits - 1) << p.from
	}
	return values
}

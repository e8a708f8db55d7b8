package client

import (
	"context"
	"fmt"
	"time"

	seqdv1 "github.com/seqd/seqd/proto/seqd/v1"
)

// Decoded is the fields of a global ID. One that the layout lacks is zero, and a segment has only Plain.
type Decoded struct {
	// Time is the start of the ID's tick. On logical or borrowed time, that is not when the ID was made.
	Time                    time.Time
	Worker, Shard, Sequence int64
	// Plain is the ID before an opaque generator permuted it, and otherwise the ID itself.
	Plain      int64
	Datacenter int64
	// Layout names the fields, high bits first, such as "time:41 worker:10 sequence:12".
	Layout string
}

// Decode asks a node for the fields of an ID that the named generator made. Package snowflake does
// the same with no node, for a layout that the caller knows.
func (c *Client) Decode(ctx context.Context, name string, id int64) (Decoded, error) {
	if err := checkText(name); err != nil {
		return Decoded{}, err
	}
	resp, err := persist(ctx, c, func(ctx context.Context) (*seqdv1.DecodeResponse, error) {
		via, err := c.pick(nil)
		if err != nil {
			return nil, err
		}
		return unary(ctx, via, via.sequence.Decode, &seqdv1.DecodeRequest{Name: name, Id: id})
	})
	if err != nil {
		return Decoded{}, unknownIsInvalid(err)
	}
	d := Decoded{
		Datacenter: resp.GetDatacenter(), Worker: resp.GetWorker(), Shard: resp.GetShard(), Sequence: resp.GetSequence(),
		Plain: resp.GetPlainId(), Layout: resp.GetLayout(),
	}
	if resp.GetTime() != "" {
		if d.Time, err = time.Parse(time.RFC3339Nano, resp.GetTime()); err != nil {
			return Decoded{}, fmt.Errorf("seqd: the time of ID %d: %w", id, err)
		}
	}
	return d, nil
}

package generator

import (
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"strings"
	"time"

	"github.com/seqd/seqd/snowflake"
)

// DefaultName is the generator that exists with no configuration.
const DefaultName = "default"

// Kind is a way of making IDs.
type Kind string

// The kinds. Ordered is what a snowflake is called when its layout has no worker field.
const (
	Snowflake Kind = "snowflake"
	Ordered   Kind = "ordered"
	Segment   Kind = "segment"
	UUID      Kind = "uuid"
)

// What a snowflake generator does when the clock steps back by more than it waits out.
const (
	goOnLogically = "logical"
	useSpare      = "spare"
	refuse        = "refuse"
)

// Definition is one generator's settings, as Define checked them.
type Definition struct {
	Name string
	Kind Kind
	// UUIDVersion is 4 or 7 for the UUID kind. For another kind it is that of the fallback, or 0 for none.
	UUIDVersion int

	Layout *snowflake.Layout
	// Leaf binds the generator to the snowflake route of Leaf, which carries no name.
	Leaf                    bool
	firstWorker, lastWorker int64
	datacenter              int64
	onClockFault            string
	borrow                  bool

	// A segment's IDs run from Start to Max, and leave Offset when divided by Stride. A range holds
	// from Step to maxStep of them.
	Start, Max, Stride, Offset, Step int64
	maxStep                          int64

	key []byte // of an opaque generator
}

// Opaque reports whether the IDs pass through a keyed permutation.
func (d *Definition) Opaque() bool { return d.key != nil }

// pin returns the settings that must never change under one name, because IDs made with different
// ones could be equal. It is part of the stored format.
func (d *Definition) pin() string {
	var words string
	switch d.Kind {
	case UUID:
		return string(UUID)
	case Segment:
		words = fmt.Sprintf("segment stride=%d offset=%d", d.Stride, d.Offset)
	default:
		words = fmt.Sprintf("snowflake layout=%s epoch=%s unit=%dus", strings.ReplaceAll(d.Layout.String(), " ", ","),
			d.Layout.Epoch().Format(time.RFC3339Nano), d.Layout.Unit().Microseconds())
	}
	// A worker's ceiling keeps its IDs apart in any datacenter, but a shard's order needs the same one.
	if d.Kind == Ordered && d.Layout.Datacenters() > 0 {
		words += fmt.Sprintf(" datacenter=%d", d.datacenter)
	}
	if d.Opaque() {
		check := hmac.New(sha256.New, d.key)
		check.Write([]byte("seqd opaque key"))
		words += fmt.Sprintf(" opaque=ff1:%x", check.Sum(nil)[:8])
	}
	return words
}

func (d *Definition) contradicts(pinned string) error {
	return failf(ErrRefused, "generator %s is defined here as %q, but was first used as %q; IDs of the two could collide, "+
		"so restore that definition or use a new name", d.Name, d.pin(), pinned)
}

// Reveal undoes the permutation of an opaque generator's ID, and returns any other's as it is.
func (d *Definition) Reveal(id int64) int64 {
	if !d.Opaque() {
		return id
	}
	return newPermutation(d.key).invert(id)
}

// ShardOf checks the shard that a call names, and returns it. A key stands for its hash's shard.
func (d *Definition) ShardOf(shard *int64, keyHash *uint64) (int64, error) {
	var shards int64
	if d.Layout != nil {
		shards = d.Layout.Shards()
	}
	switch given := shard != nil || keyHash != nil; {
	case shard != nil && keyHash != nil:
		return 0, failf(ErrInvalid, "give a shard or a shard key, not both")
	case given && shards == 0:
		return 0, failf(ErrInvalid, "generator %s has no shard field; leave the shard out", d.Name)
	case shards == 0:
		return 0, nil
	case !given:
		return 0, failf(ErrInvalid, "generator %s has a shard field; give a shard from 0 to %d, or a shard key", d.Name, shards-1)
	case keyHash != nil:
		return int64(*keyHash % uint64(shards)), nil
	case *shard < 0 || *shard >= shards:
		return 0, failf(ErrInvalid, "the shard is %d: generator %s has shards 0 to %d", *shard, d.Name, shards-1)
	}
	return *shard, nil
}

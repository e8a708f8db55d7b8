// Package router maps a key to its group, and a group to the node that should own it.
//
//	key ─xxhash64→ slot ─Table→ group ─Place→ node
//
// Both steps use consistent hashing with virtual nodes and bounded load. A Table is built once, when
// a store is created, and then stored: it is the only truth afterwards, so that no library upgrade
// or changed flag can move a key to a group whose ceiling never covered it.
package router

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"math/bits"
	"strconv"

	"github.com/cespare/xxhash/v2"
)

const (
	// Slots is the number of slots. A hash's slot is hash % Slots.
	Slots = 1 << 16
	// MaxGroups is the most groups that a Table may have.
	MaxGroups = 10_000

	tableFormat = 1
	headerSize  = 1 + 2 + 4 // format, groups, checksum
)

// Hash is all of a key that travels past the front door.
func Hash(key string) uint64 { return xxhash.Sum64String(key) }

// Table places slots on groups. It is immutable.
type Table struct {
	groups int
	slots  [Slots]struct{ group, rank uint16 }
}

// NewTable places the slots on the given number of groups.
func NewTable(groups int) (*Table, error) {
	if groups < 1 || groups > MaxGroups {
		return nil, fmt.Errorf("%d groups: there must be 1 to %d", groups, MaxGroups)
	}
	names := make([]string, groups)
	for i := range names {
		names[i] = strconv.Itoa(i)
	}
	// The ring is sorted anew for every member, so its size is what keeps the build short.
	virtual := min(max(8000/groups, 2), 64)
	owners := distribute(Slots, names, virtual, 1.05)
	return flatten(groups, func(slot int) int { return owners[slot] })
}

// Grow returns a table with more groups. The new ones take the slots that the ring gives them, and no other
// slot moves, so no group that was there gains one.
func (t *Table) Grow(groups int) (*Table, error) {
	if groups < t.groups {
		return nil, fmt.Errorf("%d groups: the table has %d, and can only grow", groups, t.groups)
	}
	ring, err := NewTable(groups)
	if err != nil {
		return nil, err
	}
	return flatten(groups, func(slot int) int {
		if g := int(ring.slots[slot].group); g >= t.groups {
			return g
		}
		return int(t.slots[slot].group)
	})
}

func flatten(groups int, groupOf func(slot int) int) (*Table, error) {
	t := &Table{groups: groups}
	ranks := make([]uint16, groups)
	for slot := range t.slots {
		g := groupOf(slot)
		if g >= groups {
			return nil, fmt.Errorf("the slot table names group %d of %d", g, groups)
		}
		t.slots[slot].group, t.slots[slot].rank = uint16(g), ranks[g]
		ranks[g]++
	}
	return t, nil
}

// Groups returns the number of groups.
func (t *Table) Groups() int { return t.groups }

// Locate returns a hash's group, and the key that stands for it within that group: the hash with its
// slot replaced by the slot's rank among the group's slots. Distinct hashes of a group have distinct
// keys.
func (t *Table) Locate(hash uint64) (group int, key uint64) {
	s := t.slots[uint16(hash)]
	return int(s.group), hash&^(Slots-1) | uint64(s.rank)
}

// Encode returns the table as it is stored: a format byte, the number of groups, a CRC-32, and then
// each slot's group in as few bits as hold the highest. Numbers are little-endian.
func (t *Table) Encode() []byte {
	width := bits.Len(uint(t.groups - 1))
	data := make([]byte, headerSize, headerSize+Slots*width/8)
	var acc, filled int
	for _, s := range &t.slots {
		acc |= int(s.group) << filled
		for filled += width; filled >= 8; filled -= 8 {
			data = append(data, byte(acc))
			acc >>= 8
		}
	}
	data[0] = tableFormat
	binary.LittleEndian.PutUint16(data[1:], uint16(t.groups))
	binary.LittleEndian.PutUint32(data[3:], checksum(data))
	return data
}

func checksum(data []byte) uint32 {
	return crc32.Update(crc32.ChecksumIEEE(data[:3]), crc32.IEEETable, data[headerSize:])
}

// DecodeTable is the inverse of Encode.
func DecodeTable(data []byte) (*Table, error) {
	if len(data) < headerSize || binary.LittleEndian.Uint32(data[3:]) != checksum(data) {
		return nil, errors.New("the slot table fails its checksum")
	}
	if data[0] != tableFormat {
		return nil, fmt.Errorf("the slot table has format %d, and this release reads only %d", data[0], tableFormat)
	}
	groups := int(binary.LittleEndian.Uint16(data[1:]))
	width := bits.Len(uint(groups - 1))
	data = data[headerSize:]
	if groups < 1 || groups > MaxGroups || len(data) != Slots*width/8 {
		return nil, fmt.Errorf("the slot table has %d bytes for %d groups", len(data), groups)
	}
	var acc, filled int
	return flatten(groups, func(int) int {
		for ; filled < width; filled += 8 {
			acc |= int(data[0]) << filled
			data = data[1:]
		}
		g := acc & (1<<width - 1)
		acc, filled = acc>>width, filled-width
		return g
	})
}

// Package snapshot carries counters to a peer or a file.
package snapshot

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"maps"
	"slices"

	"github.com/seqd/seqd/group"
)

// Counters are those of released groups. They count only for a claim that finds the same token in
// a group's record, in the same era.
type Counters struct {
	Era, Token string
	Groups     map[int]*group.Group
}

// Take removes a group and returns it, or nil.
func (c *Counters) Take(index int) *group.Group {
	g := c.Groups[index]
	delete(c.Groups, index)
	return g
}

// Encoded counters are this line and then frames: the era, the token, one for each group, and an empty
// one. A frame is an 8-byte length, that many bytes, and the CRC-32 of all frames' bytes so far. A
// group's bytes are its 2-byte index and what group.Append writes. Numbers are little-endian.
const magic = "seqd counters 1\n"

// Encode writes the counters, one group at a time.
func (c *Counters) Encode(to io.Writer) error {
	w := bufio.NewWriterSize(to, 64<<10) // it keeps the first error for Flush
	var sum uint32
	frame := func(data []byte) {
		sum = crc32.Update(sum, crc32.IEEETable, data)
		_, _ = w.Write(binary.LittleEndian.AppendUint64(nil, uint64(len(data))))
		_, _ = w.Write(data)
		_, _ = w.Write(binary.LittleEndian.AppendUint32(nil, sum))
	}
	_, _ = w.WriteString(magic)
	frame([]byte(c.Era))
	frame([]byte(c.Token))
	var data []byte
	for _, index := range slices.Sorted(maps.Keys(c.Groups)) {
		data = c.Groups[index].Append(binary.LittleEndian.AppendUint16(data[:0], uint16(index)))
		frame(data)
	}
	frame(nil)
	return w.Flush()
}

// Decode is the inverse of Encode.
func Decode(from io.Reader) (*Counters, error) {
	f := frames{from: from}
	first := f.read(int64(len(magic)))
	if f.err == nil && string(first) != magic {
		return nil, errors.New("these are not counters of a format that this release reads")
	}
	c := &Counters{Groups: map[int]*group.Group{}}
	c.Era = string(f.next())
	c.Token = string(f.next())
	for data := f.next(); len(data) > 2; data = f.next() {
		g, err := group.Decode(data[2:])
		if err != nil {
			return nil, err
		}
		c.Groups[int(binary.LittleEndian.Uint16(data))] = g
	}
	if f.err != nil {
		return nil, f.err
	}
	return c, nil
}

// frames reads frames. After the first error it yields nothing.
type frames struct {
	from io.Reader
	buf  bytes.Buffer // grows with what arrives, not with what a damaged length claims
	sum  uint32
	err  error
}

func (f *frames) read(n int64) []byte {
	if f.err != nil {
		return nil
	}
	f.buf.Reset()
	if _, err := io.CopyN(&f.buf, f.from, n); err != nil {
		f.err = fmt.Errorf("the counters are cut short: %w", err)
		return nil
	}
	return f.buf.Bytes()
}

// next returns a frame's bytes, which are good until the next call.
func (f *frames) next() []byte {
	size := f.read(8)
	if size == nil {
		return nil
	}
	n := binary.LittleEndian.Uint64(size)
	data := f.read(int64(min(n, 1<<60)) + 4)
	if data == nil {
		return nil
	}
	if f.sum = crc32.Update(f.sum, crc32.IEEETable, data[:n]); f.sum != binary.LittleEndian.Uint32(data[n:]) {
		f.err = errors.New("the counters fail their checksum")
		return nil
	}
	return data[:n]
}

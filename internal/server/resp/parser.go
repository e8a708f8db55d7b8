package resp

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
)

const (
	maxInlineBytes = 64 << 10
	// maxHeaderBytes is more than the longest "*N\r\n" or "$N\r\n" of any request within the limits.
	maxHeaderBytes = 16
)

// A parser cuts requests out of a stream of bytes. It is written here because the libraries allocate
// for each argument, and read from a socket themselves, so they cannot tell where a pipeline ends.
//
// It keeps its place in a request that is incomplete, so one that arrives a byte at a time is still
// read once.
type parser struct {
	maxArgs, maxBytes int

	// args holds the last complete request. It points into the data, or into unquoted.
	args     [][]byte
	unquoted []byte

	// Of the request in progress: how many bytes are parsed, how many arguments are still to come, and
	// where the others lie.
	at, missing int
	spans       []span
}

type span struct{ from, to int32 }

// next parses the request at the start of data and returns its length, or 0 if it is incomplete; the
// next call must then be given the same bytes and more. An error ends the stream.
func (p *parser) next(data []byte) (int, error) {
	if len(data) == 0 {
		return 0, nil
	}
	if data[0] != '*' {
		return p.inline(data)
	}
	if p.at == 0 {
		count, n, err := header(data, '*')
		if n == 0 || err != nil {
			return 0, err
		}
		if count > p.maxArgs {
			return 0, fmt.Errorf("%d arguments in one command: the limit is %d", count, p.maxArgs)
		}
		p.at, p.missing, p.spans = n, count, p.spans[:0]
	}
	for ; p.missing > 0; p.missing-- {
		size, n, err := header(data[p.at:], '$')
		if n == 0 || err != nil {
			return 0, err
		}
		from := p.at + n
		to := from + size
		switch {
		case to+2 > p.maxBytes:
			return 0, fmt.Errorf("the command is too large: the limit is %d bytes", p.maxBytes)
		case to+2 > len(data):
			return 0, nil
		case data[to] != '\r' || data[to+1] != '\n':
			return 0, errors.New("an argument is longer than its header says")
		}
		p.spans, p.at = append(p.spans, span{int32(from), int32(to)}), to+2
	}
	p.args = slices.Grow(p.args[:0], len(p.spans))
	for _, s := range p.spans {
		p.args = append(p.args, data[s.from:s.to])
	}
	n := p.at
	p.at = 0
	return n, nil
}

// incr is next for the one request that clients send by the million. It returns the key and the length of
// a whole INCR in the usual spelling, with a key of 1 to 99 bytes, and 0 for anything else.
func (p *parser) incr(data []byte) (key []byte, n int) {
	const upper, lower = "*2\r\n$4\r\nINCR\r\n$", "*2\r\n$4\r\nincr\r\n$"
	if len(data) < len(upper)+len("1\r\nk\r\n") || p.at > 0 || string(data[:len(upper)]) != upper && string(data[:len(lower)]) != lower {
		return nil, 0
	}
	from, size := len(upper)+1, int(data[len(upper)]-'0')
	if size > 9 {
		return nil, 0
	}
	if digit := data[from] - '0'; digit <= 9 {
		from, size = from+1, size*10+int(digit)
	}
	to := from + 2 + size
	if size == 0 || to+2 > len(data) || string(data[from:from+2]) != "\r\n" || string(data[to:to+2]) != "\r\n" {
		return nil, 0
	}
	return data[from+2 : to], to + 2
}

// header reads a line such as "$3\r\n", and returns its number and its length, which is 0 if it is incomplete.
func header(data []byte, kind byte) (number, n int, err error) {
	if len(data) > 0 && data[0] != kind {
		return 0, 0, fmt.Errorf("expected %q, got %q", kind, data[0])
	}
	for i := 1; i+1 < len(data); i++ {
		switch c := data[i]; {
		case c-'0' <= 9 && i < maxHeaderBytes:
			number = number*10 + int(c-'0')
		case c == '\r' && data[i+1] == '\n' && i > 1:
			return number, i + 2, nil
		default:
			return 0, 0, fmt.Errorf("%q is not followed by a length", kind)
		}
	}
	return 0, 0, nil
}

// inline reads a command as a person types it: words on one line.
func (p *parser) inline(data []byte) (int, error) {
	limit := min(maxInlineBytes, p.maxBytes)
	end := bytes.IndexByte(data[p.at:min(len(data), limit)], '\n')
	if end < 0 {
		if p.at = len(data); p.at >= limit {
			return 0, fmt.Errorf("the line is too long: the limit is %d bytes", limit)
		}
		return 0, nil
	}
	end, p.at = end+p.at, 0
	p.args, p.unquoted = p.args[:0], p.unquoted[:0]
	for line := data[:end]; ; {
		if line = bytes.TrimLeft(line, blanks); len(line) == 0 {
			return end + 1, nil
		}
		if len(p.args) == p.maxArgs {
			return 0, fmt.Errorf("too many arguments in one command: the limit is %d", p.maxArgs)
		}
		from := len(p.unquoted)
		var err error
		if p.unquoted, line, err = appendWord(p.unquoted, line); err != nil {
			return 0, err
		}
		p.args = append(p.args, p.unquoted[from:])
	}
}

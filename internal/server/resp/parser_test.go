package resp

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

// parseAll feeds data in pieces of a size, as a connection would.
func parseAll(t *testing.T, data []byte, piece int) (requests [][]string, failed bool) {
	p := parser{maxArgs: 8, maxBytes: 256}
	for done, have := 0, 0; ; {
		n, err := p.next(data[done:have])
		switch {
		case err != nil:
			return requests, true
		case n > p.maxBytes || len(p.args) > p.maxArgs:
			t.Fatalf("a request of %d bytes and %d arguments passed the limits", n, len(p.args))
		case n > 0:
			var words []string
			for _, arg := range p.args {
				words = append(words, string(arg))
			}
			requests, done = append(requests, words), done+n
		case have-done > p.maxBytes+2*maxHeaderBytes:
			t.Fatalf("it still waits after %d bytes", have-done)
		case have == len(data):
			return requests, false
		default:
			have = min(have+piece, len(data))
		}
	}
}

func encode(requests [][]string) []byte {
	var data []byte
	for _, words := range requests {
		data = fmt.Appendf(data, "*%d\r\n", len(words))
		for _, word := range words {
			data = fmt.Appendf(data, "$%d\r\n%s\r\n", len(word), word)
		}
	}
	return data
}

func TestParser(t *testing.T) {
	for data, want := range map[string]string{
		"*2\r\n$4\r\nINCR\r\n$3\r\na\r\n\r\n":  `[["INCR" "a\r\n"]] false`,
		"*0\r\n\r\nping\n":                     `[[] [] ["ping"]] false`,
		`get "a\n\x41" 'b\'\n' ""` + "\r\n":    `[["get" "a\nA" "b'\\n" ""]] false`,
		"ping\r\n*1\r\n$4\r\npi":               `[["ping"]] false`,
		"get \"a\r\n":                          `[] true`,
		"get \"a\"b\r\n":                       `[] true`,
		"*-1\r\n":                              `[] true`,
		"*9\r\n":                               `[] true`,
		"*1\r\n:1\r\n":                         `[] true`,
		"*1\r\n$1\r\nab\r\n":                   `[] true`,
		"*1\r\n$300\r\n":                       `[] true`,
		"*1\r\n$18446744073709551617\r\na\r\n": `[] true`,
		strings.Repeat("a", 256):               `[] true`,
	} {
		requests, failed := parseAll(t, []byte(data), 1)
		if got := fmt.Sprintf("%q %v", requests, failed); got != want {
			t.Errorf("%q: got %s, want %s", data, got, want)
		}
	}
}

// How the bytes are cut up makes no difference, and what was parsed survives a round trip.
func FuzzParser(f *testing.F) {
	f.Add([]byte("*2\r\n$4\r\nINCR\r\n$1\r\na\r\nget \"a\\x41\" 'b'\r\n*1\r\n$4\r\nPI"), uint8(2))
	f.Add([]byte("\r\n*0\r\n*1\r\n$0\r\n\r\n*1\r\n$-1\r\n"), uint8(0))
	f.Fuzz(func(t *testing.T, data []byte, piece uint8) {
		whole, failed := parseAll(t, data, len(data))
		cut, failedCut := parseAll(t, data, int(piece)+1)
		if failed != failedCut || !slices.EqualFunc(whole, cut, slices.Equal) {
			t.Fatalf("whole: %q %v\nin pieces: %q %v", whole, failed, cut, failedCut)
		}
		whole = slices.DeleteFunc(whole, func(words []string) bool { return len(encode([][]string{words})) > 256 })
		if again, failed := parseAll(t, encode(whole), 7); failed || !slices.EqualFunc(whole, again, slices.Equal) {
			t.Fatalf("%q came back as %q", whole, again)
		}
	})
}

// FuzzIncr holds the shortcut to what the full parser makes of the same bytes.
func FuzzIncr(f *testing.F) {
	for _, rest := range []string{"1\r\na\r\n", "10\r\n0123456789\r\n*", "01\r\na\r\n", "0\r\n\r\n\r\n", "2\r\na\r\n\r", "100\r\na\r\n", ":\r\n0123456789\r\n", "1\r\nab\n"} {
		f.Add([]byte("*2\r\n$4\r\nINCR\r\n$" + rest))
		f.Add([]byte("*2\r\n$4\r\nincr\r\n$" + rest))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		p := parser{maxArgs: 2, maxBytes: 1 << 10}
		key, quick := p.incr(data)
		n, err := p.next(data)
		whole := err == nil && len(p.args) == 2 && len(p.args[1]) > 0
		if quick > 0 && (!whole || n != quick || basics.lookup(p.args[0]) != basics.lookup([]byte("incr")) || !slices.Equal(key, p.args[1])) {
			t.Fatalf("the shortcut read %q in %d bytes, and the parser %q in %d: %v", key, quick, p.args, n, err)
		}
		if whole && quick == 0 && len(p.args[1]) < 100 && slices.Equal(data[:n], encode([][]string{{"INCR", string(p.args[1])}})) {
			t.Fatalf("the shortcut missed %q", data)
		}
	})
}

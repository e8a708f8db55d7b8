package resp

import (
	"strconv"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// replies is what is waiting to be written to a client.
type replies struct {
	data  []byte
	resp3 bool
}

func (r *replies) number(kind byte, n int64) {
	r.data = append(strconv.AppendInt(append(r.data, kind), n, 10), '\r', '\n')
}

func (r *replies) line(text string) { r.data = append(append(r.data, text...), '\r', '\n') }

func (r *replies) ok()         { r.line("+OK") }
func (r *replies) array(n int) { r.number('*', int64(n)) }

func (r *replies) text(s string) {
	r.number('$', int64(len(s)))
	r.line(s)
}

func (r *replies) texts(all ...string) {
	for _, s := range all {
		r.text(s)
	}
}

func (r *replies) flag(is bool) {
	if is {
		r.line(":1")
	} else {
		r.line(":0")
	}
}

func (r *replies) null() {
	if r.resp3 {
		r.line("_")
	} else {
		r.line("$-1")
	}
}

// pairs begins a map, which RESP2 knows only as a flat array.
func (r *replies) pairs(n int) {
	if r.resp3 {
		r.number('%', int64(n))
	} else {
		r.array(2 * n)
	}
}

// id writes an ID as Redis writes a counter's value.
func (r *replies) id(id int64) {
	if id == 0 {
		r.null()
	} else {
		r.digits(id)
	}
}

func (r *replies) digits(id int64) {
	var digits [20]byte
	r.text(string(strconv.AppendInt(digits[:0], id, 10)))
}

// A refusal is an error in Redis's own words, whose first word clients act on.
type refusal string

func (r refusal) Error() string { return string(r) }

var (
	errorWords = map[codes.Code]string{
		codes.Unavailable: "TRYAGAIN", codes.ResourceExhausted: "TRYAGAIN",
		codes.Unauthenticated: "NOAUTH", codes.PermissionDenied: "NOPERM",
	}
	oneLine = strings.NewReplacer("\r", " ", "\n", " ")
)

func (r *replies) fail(err error) {
	text := err.Error()
	if st, ok := status.FromError(err); ok {
		word, known := errorWords[st.Code()]
		if !known {
			word = "ERR"
		}
		text = word + " " + st.Message()
	}
	r.line("-" + oneLine.Replace(text))
}

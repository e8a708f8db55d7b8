package ownership

import (
	"log/slog"
	"strings"
	"testing"

	"github.com/seqd/seqd/allocator"
)

func TestJumpsWithOneStoryShareALine(t *testing.T) {
	var out strings.Builder
	bare := func(_ []string, a slog.Attr) slog.Attr {
		if a.Key == slog.TimeKey {
			return slog.Attr{}
		}
		return a
	}
	l := jumpLog{log: slog.New(slog.NewTextHandler(&out, &slog.HandlerOptions{ReplaceAttr: bare}))}
	for _, g := range []int{9, 4, 5, 6, 1} {
		l.note(Jump{Group: g, Cause: Crash, Owner: "n1", From: int64(g) * 100, To: int64(g) * 100})
	}
	l.noteLocal(allocator.Jump{Group: 2, From: 0, To: 70, Evicted: true})
	l.noteLocal(allocator.Jump{Group: 3, From: 5, To: 500})
	l.note(Jump{Group: 0, Cause: Recovery, To: 1800})
	l.flush()
	l.flush()
	want := `level=INFO msg="keys jump" groups=3 from=5 to=500 why="a caller advanced some of their keys"
level=WARN msg="keys jump" groups=0 from="IDs of an earlier era" to=1800 why="the store lost writes, so they resume from the floor"
level=WARN msg="keys jump" groups=2 from=0 to=70 why="their counters were dropped at --max-memory"
level=WARN msg="keys jump" groups=1,4-6,9 from="counters up to 900 on node n1" to=100-900 why="their owner stopped without handing them over"
`
	if out.String() != want {
		t.Errorf("got\n%s", &out)
	}
}

package resp

import (
	"bytes"
	"strings"
	"testing"

	"github.com/seqd/seqd/internal/access"
	"github.com/seqd/seqd/internal/service"
)

// One command that passed with bad arguments would fail every other in its batch.
func FuzzCommands(f *testing.F) {
	for _, line := range []string{
		"INCRBY k 0", "INCRBY k 100001", "SEQ.NEXT k COUNT 3 HOLD 500 IDEMPOTENCY t", "SEQ.NEXT k IDEMPOTENCY t", "SEQ.NEXT k HOLD 60001",
		"SEQ.NEXT k HOLD 18446744073710", "SEQ.NEXT k COUNT 0", "SEQ.NEXT k COUNT", "SEQ.COMMIT k 1", "SEQ.ABORT k -1", "SEQ.SYNC k 0 WAIT 60000",
		"SEQ.SYNC k 0 WAIT -1", "SEQ.GENERATE g SHARD 1 COUNT 100001", "SET k 5 NX EX 9", "SET k 5 EX", "SETEX k 9 5", "SETNX k x", "EXISTS a b",
		"EXPIRE k 1 GT", "TTL k", "CLUSTER KEYSLOT {", "COMMAND GETKEYS mget a", "SEQ\x0eNEXT k",
	} {
		f.Add([]byte(line))
	}
	door := &Door{commands: (&Config{IgnoreExpire: true, ClusterAddress: "a:1"}).commands()}
	gate, _ := access.NewGate(access.Config{})
	anyone, _ := gate.Admit(f.Context(), "")
	f.Fuzz(func(t *testing.T, line []byte) {
		args := bytes.Split(line, []byte(" "))
		c := door.commands.lookup(args[0])
		if c != nil && c.name != strings.ToLower(string(args[0])) {
			t.Fatalf("%q was taken for %s", args[0], c.name)
		}
		st, err := (&session{door: door, ctx: anyone, admitted: true}).check(c, args)
		if err != nil {
			var out replies
			out.fail(err)
			if bytes.IndexAny(out.data, "\r\n") != len(out.data)-2 {
				t.Fatalf("the error is not one line: %q", out.data)
			}
			return
		}
		takes := st.do == nil && (st.verb == verbIncr || st.verb == verbNext)
		if _, err := service.CheckTaking(st.count, st.hold, ""); takes && err != nil {
			t.Fatalf("%q passed: %v", line, err)
		}
		if st.id < 0 || st.count < 0 || st.count > service.MaxCount || st.wait < 0 || st.wait > longest {
			t.Fatalf("%q passed as %+v", line, st)
		}
	})
}

func TestANodeThatIsNotInTheMapStillListsItself(t *testing.T) {
	self, other := newPrimary("[::1]:7402"), newPrimary("b.example:7412")
	other.last = redisSlots - 1
	want := other.id + " b.example:7412@7412 master - 0 0 1 connected 0-16383\n" + self.id + " ::1:7402@7402 myself,master - 0 0 1 connected\n"
	if got := clusterNodes([]primary{other}, self); got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}

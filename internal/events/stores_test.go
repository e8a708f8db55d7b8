package events

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/seqd/seqd/internal/store/etcd"
	"github.com/seqd/seqd/internal/testenv"
)

func fullRecord(at int64) Record {
	var events []*event
	for _, k := range []kind{joined, takeover, outage, eviction, advance} {
		for i := range maxEvents {
			events = append(events, &event{ID: fmt.Sprint(at, "/", i), Kind: k, Ended: at, Detail: strings.Repeat("x", maxText)})
		}
	}
	return Record{}.merge(recordOf(events...))
}

// Of the stores, etcd takes the smallest requests.
func TestEtcdTakesTheLargestSwap(t *testing.T) {
	st, err := etcd.Open(testenv.StartEtcd(t).URL(), "test")
	must(t, err)
	defer st.Close()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	must(t, mergeInto(ctx, st, fullRecord(1)))
	must(t, mergeInto(ctx, st, fullRecord(2)))
	stored, err := load(ctx, st)
	must(t, err)
	if slices.ContainsFunc(stored.sections[:], func(s section) bool { return s.events[0].Ended != 2 || len(s.encode()) < maxBytes*9/10 }) {
		t.Error("a section is not full of the later events")
	}
}

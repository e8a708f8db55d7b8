package server

import (
	"bytes"
	"runtime"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/seqd/seqd/internal/server/cost"
	"github.com/seqd/seqd/internal/server/intake"
	"github.com/seqd/seqd/internal/service"
	seqdv1 "github.com/seqd/seqd/proto/seqd/v1"
)

func TestTooManyKeysAreRefusedUndecoded(t *testing.T) {
	const keys = 4 * service.MaxKeys
	one, _ := proto.Marshal(&seqdv1.SyncRequest{Keys: []string{"k"}})
	for e, data := range map[*cost.Encoding][]byte{
		&cost.Protobuf: bytes.Repeat(one, keys),
		&jsonText:      []byte(`{"keys":[` + strings.Repeat(`"k",`, keys-1) + `"k"]}`),
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := e.Decode(t.Context(), nil, intake.Meter{}, data, new(seqdv1.SyncRequest))
		runtime.ReadMemStats(&after)
		if spent := after.TotalAlloc - before.TotalAlloc; !service.IsTooLarge(err) || spent > uint64(len(data)) {
			t.Errorf("%d bytes cost %d more, and got %v", len(data), spent, err)
		}
	}
}

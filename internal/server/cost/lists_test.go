package cost

import (
	"slices"
	"strings"
	"testing"

	_ "google.golang.org/grpc/health/grpc_health_v1" // the door serves these too
	_ "google.golang.org/grpc/reflection"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"

	"github.com/seqd/seqd/internal/peer/peerv1"
	seqdv1 "github.com/seqd/seqd/proto/seqd/v1"
)

func TestJSONListsAreMeasured(t *testing.T) {
	for body, want := range map[string]int{
		`{"key":"a,[b,c,d","count":2}`:                  0,
		`{"keys":["a,b","\",",  "\\"],"hold_ms":1}`:     3,
		`{"keys":["]"],"ids":[1,2,"3",4],"abort":true}`: 4,
		`{"keys":["a","b","\`:                           3,
	} {
		if got := LongestJSONList([]byte(body)); got != want {
			t.Errorf("%s: got %d, want %d", body, got, want)
		}
	}
}

func FuzzProtoListsAreMeasuredAsDecoded(f *testing.F) {
	whole, _ := proto.Marshal(&seqdv1.SyncRequest{Keys: []string{"a", ""}, KeyHashes: []uint64{1, 2, 3}, Cursors: []int64{1, -1, 300, 0}})
	unpacked := protowire.AppendVarint(protowire.AppendTag(nil, 3, protowire.VarintType), 300)
	f.Add(whole)
	f.Add(slices.Concat(whole, unpacked, whole))
	f.Add(whole[:len(whole)-1])
	f.Add(whole[:5])
	f.Fuzz(func(t *testing.T, data []byte) {
		var m seqdv1.SyncRequest
		got := longestProtoList(data, &m)
		err := proto.Unmarshal(data, &m)
		want := max(len(m.GetKeys()), len(m.GetKeyHashes()), len(m.GetCursors()))
		if got < want || got > want && err == nil && len(m.ProtoReflect().GetUnknown()) == 0 {
			t.Errorf("got %d, want %d", got, want)
		}
	})
}

func TestAListInsideAMessageIsMeasured(t *testing.T) {
	m := &peerv1.ReceivedRequest{Pull: &peerv1.PullRequest{Groups: []uint32{1, 300, 3}}}
	data, _ := proto.Marshal(m)
	if got := longestProtoList(slices.Concat(data, data), m); got != 6 {
		t.Errorf("got %d, want 6", got)
	}
}

func TestEveryRequestCanBeMeasured(t *testing.T) {
	var check func(m protoreflect.MessageDescriptor)
	check = func(m protoreflect.MessageDescriptor) {
		if m.Fields().Len() > maxFields {
			t.Errorf("%s has too many fields", m.FullName())
		}
		known := []protoreflect.Kind{protoreflect.StringKind, protoreflect.Fixed64Kind, protoreflect.Int64Kind, protoreflect.Uint32Kind}
		for i := range m.Fields().Len() {
			switch field := m.Fields().Get(i); {
			case field.Cardinality() == protoreflect.Repeated && !slices.Contains(known, field.Kind()):
				t.Errorf("the list %s cannot be measured", field.FullName())
			case field.Message() != nil:
				check(field.Message())
			}
		}
	}
	for file := range protoregistry.GlobalFiles.RangeFiles {
		for i := range file.Services().Len() {
			methods := file.Services().Get(i).Methods()
			for j := range methods.Len() {
				if name := string(file.Package()); strings.HasPrefix(name, "seqd.") || strings.HasPrefix(name, "grpc.") {
					check(methods.Get(j).Input())
				}
			}
		}
	}
}

package cost

import (
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// A key of one byte takes sixteen more once it is decoded, so lists are measured before that. Malformed
// input is measured up to its fault, which is as far as the decoder gets.

// LongestJSONList counts the items of the longest array.
func LongestJSONList(body []byte) (longest int) {
	items, quoted := 0, false
	for i := 0; i < len(body); i++ {
		switch c := body[i]; {
		case c == '"':
			quoted = !quoted
		case quoted && c == '\\':
			i++
		case quoted:
		case c == '[':
			items = 1
		case c == ']':
			items = 0
		case c == ',' && items > 0:
			items++
		}
		longest = max(longest, items)
	}
	return longest
}

// longestProtoList counts the items of the longest repeated field, whose pieces may be packed or not, and
// lie anywhere. No request has a list of messages, or more fields than maxFields; a test holds them to it.
func longestProtoList(data []byte, m proto.Message) int {
	return longestAmong(data, m.ProtoReflect().Descriptor().Fields())
}

func longestAmong(data []byte, fields protoreflect.FieldDescriptors) (longest int) {
	var items [maxFields]int
	var field protoreflect.FieldDescriptor
	for len(data) > 0 {
		number, kind, n := protowire.ConsumeField(data)
		if n < 0 {
			break
		}
		if field == nil || field.Number() != number {
			field = fields.ByNumber(number)
		}
		if field != nil && (field.IsList() || field.Message() != nil) {
			items[field.Index()] += itemsIn(data[:n], kind, field)
			longest = max(longest, items[field.Index()])
		}
		data = data[n:]
	}
	return longest
}

const maxFields = 16

// itemsIn takes one whole piece of a list or of a message, with its tag. A message's pieces are merged, so
// their lists add up too.
func itemsIn(piece []byte, wire protowire.Type, field protoreflect.FieldDescriptor) (items int) {
	kind := field.Kind()
	if wire != protowire.BytesType || kind == protoreflect.StringKind {
		return 1
	}
	_, _, n := protowire.ConsumeTag(piece)
	packed, _ := protowire.ConsumeBytes(piece[n:])
	if kind == protoreflect.MessageKind {
		return longestAmong(packed, field.Message().Fields())
	}
	if kind == protoreflect.Fixed64Kind {
		return len(packed) / 8
	}
	for _, b := range packed {
		if b < 0x80 { // the last byte of a varint
			items++
		}
	}
	return items
}

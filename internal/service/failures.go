package service

import (
	"google.golang.org/genproto/googleapis/rpc/code"
	"google.golang.org/grpc/status"

	"github.com/seqd/seqd/allocator"
	seqdv1 "github.com/seqd/seqd/proto/seqd/v1"
)

// Stock gRPC clients drop a reply above 4 MiB, and its IDs with it. MaxKeys failures take 2.8 MB with no
// message at all, so only the first wordedBytes of messages are spelled out, and the first of each kind.
const (
	wordedBytes = 128 << 10
	repeated    = "as above"
)

func (c *Call) failures() []*seqdv1.Failure {
	if c.Unanswered == 0 && c.batch.Op == allocator.Next && c.batch.Hold == 0 {
		return nil
	}
	return listFailures(c.result.Outcomes, c.explain)
}

func listFailures(outcomes []allocator.Outcome, explain func(allocator.Outcome) error) (failures []*seqdv1.Failure) {
	kinds, worded := map[allocator.Outcome]*seqdv1.Failure{}, 0
	for i, o := range outcomes {
		if o.OK() {
			continue
		}
		kind, seen := kinds[o]
		if !seen {
			kind = Failure(explain(o))
			kinds[o] = kind
		}
		message := kind.GetMessage()
		worded += len(message)
		if seen && worded > wordedBytes {
			message = repeated
		}
		failures = append(failures, &seqdv1.Failure{Index: uint32(i), Code: kind.GetCode(), Message: message})
	}
	return failures
}

// Failure is an error as a reply carries it.
func Failure(err error) *seqdv1.Failure {
	st := status.Convert(err)
	return &seqdv1.Failure{Code: code.Code(st.Code()).String(), Message: st.Message()}
}

package service

import (
	"google.golang.org/genproto/googleapis/rpc/code"
	"google.golang.org/grpc/status"

	"github.com/seqd/seqd/allocator"
	seqdv1 "github.com/seqd/seqd/proto/seqd/v1"
)

func (c *Call) failures() (failures []*seqdv1.Failure) {
	if c.Unanswered == 0 && c.batch.Op == allocator.Next && c.batch.Hold == 0 {
		return nil
	}
	// Each kind is worded once, not once for each of 100,000 keys.
	kinds := map[allocator.Outcome]*seqdv1.Failure{}
	for i, o := range c.result.Outcomes {
		if o.OK() {
			continue
		}
		if kinds[o] == nil {
			kinds[o] = Failure(c.explain(o))
		}
		failures = append(failures, &seqdv1.Failure{Index: uint32(i), Code: kinds[o].GetCode(), Message: kinds[o].GetMessage()})
	}
	return failures
}

// Failure is an error as a reply carries it.
func Failure(err error) *seqdv1.Failure {
	st := status.Convert(err)
	return &seqdv1.Failure{Code: code.Code(st.Code()).String(), Message: st.Message()}
}

package resp

import (
	"cmp"
	"context"
	"math"
	"strings"
	"time"

	"github.com/seqd/seqd/internal/service"
	seqdv1 "github.com/seqd/seqd/proto/seqd/v1"
)

func prepareNext(args [][]byte) (st step, err error) {
	st.verb = verbNext
	o, err := parseOptions(args[2:], "COUNT", "HOLD", "IDEMPOTENCY")
	if err != nil {
		return st, err
	}
	if st.count, err = o.number("COUNT", 1, service.MaxCount); err != nil {
		return st, err
	}
	if st.hold, err = o.milliseconds("HOLD"); err != nil {
		return st, err
	}
	token := string(o["IDEMPOTENCY"])
	if o.has("IDEMPOTENCY") && (token == "" || st.hold == 0) {
		return st, refusal("ERR IDEMPOTENCY needs a token that is not empty, and HOLD, which says for how long the call is remembered")
	}
	if st.id, err = service.CheckTaking(st.count, st.hold, token); err != nil {
		return st, err
	}
	st.hash, err = service.HashKey(args[1])
	return st, err
}

// keyAndID reads the first two arguments.
func keyAndID(args [][]byte) (st step, err error) {
	if st.hash, err = service.HashKey(args[1]); err == nil {
		st.id, err = parseID(args[2])
	}
	return st, err
}

func prepareEnd(v verb) func([][]byte) (step, error) {
	return func(args [][]byte) (step, error) {
		st, err := keyAndID(args)
		st.verb = v
		return st, err
	}
}

func prepareSync(args [][]byte) (step, error) {
	st, err := keyAndID(args)
	if err != nil {
		return st, err
	}
	st.verb = verbSync
	o, err := parseOptions(args[3:], "WAIT")
	if err == nil {
		st.wait, err = o.milliseconds("WAIT")
	}
	return st, err
}

func (s *session) answerSyncs(call *service.Call) {
	for i, result := range call.Synced(s.run.ids) {
		if _, err := call.Answer(i); err != nil {
			s.out.fail(err)
		} else {
			s.out.synced(result)
		}
	}
}

func (r *replies) synced(result *seqdv1.SyncResult) {
	r.array(4)
	r.text(strings.TrimPrefix(result.GetState().String(), "STATE_"))
	r.number(':', result.GetMax())
	r.number(':', result.GetSettled())
	r.flag(result.GetExact())
}

// lastReading is how long a wait that was cut short may take to read its key.
const lastReading = time.Second

// resume answers the command that is parked. The context, which comes from the session's, ends its wait early.
func (s *session) resume(ctx context.Context) {
	st := s.parked
	s.parked = step{}
	reply, err := s.door.service.Sync(ctx, &seqdv1.SyncRequest{
		KeyHashes: []uint64{st.hash}, Cursors: []int64{st.id}, WaitMs: int32(st.wait.Milliseconds()),
	})
	switch {
	case err != nil:
		s.out.fail(err)
	case len(reply.GetFailures()) == 0:
		s.out.synced(reply.GetResults()[0])
	case ctx.Err() != nil:
		s.patience = cmp.Or(s.patience, lastReading)
		s.perform(&st)
		s.finishRun()
	default:
		s.out.fail(refusal("TRYAGAIN " + reply.GetFailures()[0].GetMessage()))
	}
}

func prepareGenerate(args [][]byte) (step, error) {
	o, err := parseOptions(args[2:], "COUNT", "SHARD")
	if err != nil {
		return step{}, err
	}
	req := &seqdv1.GenerateRequest{Name: string(args[1])}
	if req.Count, err = o.number("COUNT", 1, service.MaxCount); err != nil {
		return step{}, err
	}
	if o.has("SHARD") {
		shard, err := o.number("SHARD", 0, math.MaxInt64)
		if err != nil {
			return step{}, err
		}
		req.Shard = &shard
	}
	st := fallible(func(s *session) error { return s.generate(req) })
	st.count = req.GetCount()
	return st, nil
}

// generate answers with strings. JavaScript clients round an integer above 2^53, which would make snowflakes repeat.
func (s *session) generate(req *seqdv1.GenerateRequest) error {
	ctx, cancel := s.patiently()
	defer cancel()
	reply, err := s.door.service.Generate(ctx, req)
	if err != nil {
		s.noteFailure(err)
		return err
	}
	s.out.array(len(reply.GetIds()) + len(reply.GetUuids()))
	for _, id := range reply.GetIds() {
		s.out.digits(id)
	}
	for _, uuid := range reply.GetUuids() {
		s.out.text(uuid)
	}
	return nil
}

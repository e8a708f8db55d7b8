package client

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	seqdv1 "github.com/seqd/seqd/proto/seqd/v1"
)

var (
	// ErrUnavailable means that no node could answer in time. The call is safe to repeat. The error
	// also matches [context.DeadlineExceeded], and its text gives the last cause.
	ErrUnavailable = errors.New("seqd: unavailable")
	// ErrInvalid means that an argument is wrong. Repeating the call will not help.
	ErrInvalid = errors.New("seqd: invalid argument")
	// ErrLimit means that the call is over a size or rate limit, which the error names.
	ErrLimit = errors.New("seqd: over a limit")
	// ErrDenied means that the token is missing, wrong, or not allowed to make this call.
	ErrDenied = errors.New("seqd: denied")
	// ErrClosed means that the client has been closed.
	ErrClosed = errors.New("seqd: the client is closed")
)

// errHoldLost refuses to end a hold that is not open. Callers never see it: they are given a new ID.
var errHoldLost = errors.New("seqd: the hold expired, or was lost with its node")

// Failure says why one key of a batch has no answer.
type Failure struct {
	// Index is the key's position in the batch.
	Index int
	Err   error
}

// BatchError lists the keys of a batch that failed, in order. Every other key succeeded.
// [errors.Is] matches it against the error of any failure.
type BatchError struct {
	Failures []Failure
}

// batchError returns nil if no key failed.
func batchError(failures []Failure) error {
	if len(failures) == 0 {
		return nil
	}
	slices.SortFunc(failures, func(a, b Failure) int { return cmp.Compare(a.Index, b.Index) })
	return &BatchError{Failures: failures}
}

func (e *BatchError) Error() string {
	if len(e.Failures) == 0 {
		return "seqd: no key failed"
	}
	first := e.Failures[0]
	if len(e.Failures) == 1 {
		return fmt.Sprintf("%v (key at index %d)", first.Err, first.Index)
	}
	return fmt.Sprintf("%v (key at index %d, and %d more failed)", first.Err, first.Index, len(e.Failures)-1)
}

// Unwrap returns the error of each failure.
func (e *BatchError) Unwrap() []error {
	errs := make([]error, len(e.Failures))
	for i, f := range e.Failures {
		errs[i] = f.Err
	}
	return errs
}

// transientError is the cause of a failed attempt that is safe to repeat. Callers see it only as
// the last cause of ErrUnavailable.
type transientError string

func (e transientError) Error() string { return string(e) }

func isTransient(err error) bool {
	var t transientError
	return errors.As(err, &t)
}

func (n *node) transient(message string) error { return transientError(n.route + ": " + message) }

func (n *node) codeError(code codes.Code, message string) error {
	switch code {
	case codes.Unavailable, codes.DeadlineExceeded, codes.Canceled:
		return n.transient(message)
	case codes.InvalidArgument, codes.OutOfRange:
		return fmt.Errorf("%w: %s", ErrInvalid, message)
	case codes.Aborted:
		return errHoldLost
	case codes.ResourceExhausted:
		return fmt.Errorf("%w: %s", ErrLimit, message)
	case codes.Unauthenticated, codes.PermissionDenied:
		return fmt.Errorf("%w: %s", ErrDenied, message)
	default:
		return fmt.Errorf("seqd: %s: %w", n.addr, status.Error(code, message))
	}
}

// rpcError translates the error of a whole RPC.
func (n *node) rpcError(err error) error {
	s := status.Convert(err)
	if s.Code() == codes.Internal {
		// This is how gRPC reports a stream that a proxy has reset.
		return n.transient(s.Message())
	}
	return n.codeError(s.Code(), s.Message())
}

func (n *node) failureError(f *seqdv1.Failure) error {
	code := codes.Unknown
	if code.UnmarshalJSON([]byte(`"`+f.GetCode()+`"`)) != nil {
		return n.codeError(codes.Unknown, f.GetCode()+": "+f.GetMessage())
	}
	return n.codeError(code, f.GetMessage())
}

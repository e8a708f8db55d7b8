package storetest

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/seqd/seqd/internal/store"
)

// Must fails the test on an error.
func Must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Opener turns an adapter's Open into one for the namespace "test", whose store ends with the test.
func Opener[S store.Store](open func(url, namespace string) (S, error)) func(t *testing.T, url string) S {
	return func(t *testing.T, url string) S {
		t.Helper()
		s, err := open(url, "test")
		Must(t, err)
		t.Cleanup(func() { _ = s.Close() })
		return s
	}
}

// Get returns the record x, with a minute's patience for a restart or an election.
func Get(t *testing.T, s store.Store) (value, history string) {
	t.Helper()
	for giveUp := time.Now().Add(time.Minute); ; time.Sleep(10 * time.Millisecond) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		snapshot, err := s.Read(ctx, []string{"x"})
		cancel()
		if err == nil {
			return snapshot.Values[0], snapshot.History
		}
		if time.Now().After(giveUp) {
			t.Fatal(err)
		}
	}
}

// Put writes the record x, whatever it holds.
func Put(t *testing.T, s store.Store, history, value string) error {
	return s.Swap(t.Context(), history, []store.Change{{Name: "x", New: value, Blind: true}})
}

// IsConflict reports whether a Swap changed nothing because its comparison failed.
func IsConflict(err error) bool {
	_, conflict := errors.AsType[*store.ConflictError](err)
	return conflict
}

// RequireError wants one line that has the phrase, and not s3cret, which is in every test's password.
func RequireError(t *testing.T, err error, phrase string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), phrase) || strings.Contains(err.Error(), "s3cret") || strings.Contains(err.Error(), "\n") {
		t.Fatalf("got %v, want one line with %q and no password", err, phrase)
	}
}

// RequireWarnings wants one warning for each phrase, in order.
func RequireWarnings(t *testing.T, s store.Store, phrases ...string) store.Safety {
	t.Helper()
	safety, err := s.Safety(t.Context())
	Must(t, err)
	if len(safety.Warnings) != len(phrases) {
		t.Fatalf("got the warnings %q, want %q", safety.Warnings, phrases)
	}
	for i, phrase := range phrases {
		if !strings.Contains(safety.Warnings[i], phrase) {
			t.Errorf("got the warning %q, want %q", safety.Warnings[i], phrase)
		}
	}
	return safety
}

package main

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/seqd/seqd/client"
)

func TestARoomReachesThoseWhoHadJoined(t *testing.T) {
	r := newRig(t)
	first := draft{"1", "alice", "#go", "one"}
	r.send(first)
	r.send(draft{"2", "bob", "#go", "two"})
	r.send(draft{"3", "alice", "#go", "three"})
	r.send(draft{"4", "carol", "bob", "four"})
	r.send(draft{"5", "carol", "carol", "five"})
	r.send(first)
	r.device("alice").shows("one two three [{#go 1}]")
	r.device("bob").shows("two three four [{#go 1} {carol 1}]")
	r.device("carol").shows("four five []")
}

func TestAMessageStoredAfterALaterOneIsNotSkipped(t *testing.T) {
	r := newRig(t)
	phone := r.device("bob")
	r.send(toBob("first"))
	r.sendBy(toBob("slow"), nil, script{held: func(store func() error) error {
		r.send(toBob("fast"))
		phone.shows("first [{alice 1}]")
		return store()
	}})
	phone.shows("first slow fast [{alice 3}]")
}

func TestARenumberedMessageKeepsItsPlaceAndStaysRead(t *testing.T) {
	r := newRig(t)
	phone := r.device("bob")
	r.sendBy(toBob("a"), nil, script{held: func(store func() error) error {
		must(t, store())
		r.crashSeqd()
		r.send(toBob("b"))
		phone.shows("a b [{alice 2}]")
		return r.chat.markRead(t.Context(), "bob", []string{"a"})
	}})
	phone.shows("a b [{alice 1}]")
	r.device("bob").shows("a b [{alice 1}]")
}

func TestASendThatBrokeOffBehindACursorIsFinished(t *testing.T) {
	for name, finish := range map[string]func(*rig){
		"by a retry":   func(r *rig) { r.send(toBob("a")) },
		"by the sweep": (*rig).sweep,
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			phone := r.device("bob")
			r.sendBy(toBob("a"), errCrash, script{held: func(store func() error) error {
				r.crashSeqd()
				r.send(toBob("b"))
				phone.shows("b [{alice 1}]")
				must(t, store())
				return errCrash
			}})
			finish(r)
			phone.shows("a b [{alice 2}]")
			r.device("bob").shows("a b [{alice 2}]")
		})
	}
}

func TestARetryRedoesOnlyTheInboxesThatFailed(t *testing.T) {
	r := newRig(t)
	r.sendBy(toBob("a"), client.ErrUnavailable, script{failing: "u:bob"})
	r.send(toBob("b"))
	r.send(toBob("a"))
	r.device("alice").shows("a b []")
	r.device("alice").hasIDs(1, 2)
	r.device("bob").shows("a b [{alice 2}]")
	r.device("bob").hasIDs(2, 1)
}

func TestALateStoreDoesNotMoveAMessageDown(t *testing.T) {
	r := newRig(t)
	phone := r.device("bob")
	var late func() error
	r.sendBy(toBob("a"), errCrash, script{held: func(store func() error) error { late = store; return errCrash }})
	phone.shows("[]")
	r.sendBy(toBob("a"), nil, script{committed: func() { must(t, late()) }})
	phone.shows("a [{alice 1}]")
}

func TestALateStoreDoesNotMoveACommittedMessage(t *testing.T) {
	r := newRig(t)
	phone := r.device("bob")
	var late func() error
	r.sendBy(toBob("a"), nil, script{committed: func() {
		r.send(toBob("b"))
		r.sendBy(toBob("a"), errCrash, script{held: func(store func() error) error { late = store; return errCrash }})
	}})
	phone.shows("a b [{alice 2}]")
	must(t, late())
	r.sweep()
	phone.hasIDs(1, 2)
	r.device("bob").hasIDs(1, 2)
}

// The first send commits 1. Before it marks that, a retry moves the row to 3, behind the phone's
// cursor, and dies. The mark must not make 3 final.
func TestACommitVouchesOnlyForItsOwnID(t *testing.T) {
	r := newRig(t)
	phone := r.device("bob")
	var late func() error
	r.sendBy(toBob("a"), nil, script{committed: func() {
		r.send(toBob("b"))
		r.sendBy(toBob("a"), errCrash, script{held: func(store func() error) error { late = store; return errCrash }})
		phone.shows("a b [{alice 2}]")
		must(t, late())
	}})
	r.sweep()
	phone.hasIDs(4, 2)
	r.device("bob").hasIDs(4, 2)
}

func TestConcurrentRetriesLeaveOneMessageInOnePlace(t *testing.T) {
	const messages, tries = 20, 3
	r := newRig(t)
	phone := r.device("bob")
	var sends errgroup.Group
	for i := range messages {
		for range tries {
			sends.Go(func() error { return r.chat.send(t.Context(), toBob(fmt.Sprint(i))) })
		}
		phone.catchUp()
	}
	must(t, sends.Wait())
	laptop := r.device("bob")
	laptop.catchUp()
	var order []string
	for _, m := range laptop.messages {
		order = append(order, m.Text)
	}
	if len(order) != messages {
		t.Fatalf("got %q, want %d messages", order, messages)
	}
	phone.shows(fmt.Sprintf("%s [{alice %d}]", strings.Join(order, " "), messages))
	r.device("alice").shows(strings.Join(order, " ") + " []")
}

func TestARetryOfADeliveredMessageTakesNoID(t *testing.T) {
	r := newRig(t)
	r.send(toBob("a"))
	r.send(toBob("a"))
	r.sweep()
	if err := r.chat.send(t.Context(), draft{"a", "alice", "bob", "changed"}); !errors.Is(err, errUIDTaken) {
		t.Errorf("another text under the same uid: %v", err)
	}
	phone := r.device("bob")
	if phone.shows("a [{alice 1}]"); phone.cursor != 1 {
		t.Errorf("the cursor is %d, want 1", phone.cursor)
	}
}

// Package store is the seam between seqd and whatever keeps its records.
//
// A store is a small set of named records with a linearizable read of several and an atomic
// compare-and-swap over several. It knows nothing of groups or leases: ownership is written once,
// in package lease, and every adapter passes the suite in package storetest.
package store

import (
	"context"
	"errors"
	"time"
)

// MaxChanges is the most records that one Swap may name.
const MaxChanges = 64

// Store holds the records of one namespace. A name is short ASCII. A value is any bytes, and the
// empty value means that the record does not exist. Methods are safe for concurrent use, a slow
// call does not hold up another for longer than the medium demands, and none outlasts its context's
// deadline while waiting for a server.
type Store interface {
	// Read returns the named records, any number of them, as they stood at one instant.
	Read(ctx context.Context, names []string) (Snapshot, error)

	// Swap applies every change, provided that the store's history is the given one and every
	// record has its old value. Otherwise it applies none and returns a *ConflictError.
	//
	// Only nil acknowledges the write. After any other error it may have landed, or may land later.
	// An adapter never sends a Swap twice.
	Swap(ctx context.Context, history string, changes []Change) error

	// Safety looks at how the store is set up. It fails with ErrUnsafe when the setup contradicts
	// what the operator has declared.
	Safety(ctx context.Context) (Safety, error)

	Close() error
}

// Lister is a Store that can name its records. Only `seqd move` needs that.
type Lister interface {
	Store
	// List returns the name of every record in the namespace, in any order.
	List(ctx context.Context) ([]string, error)
}

// Snapshot is what a store held at one instant.
type Snapshot struct {
	// Values has one entry for each name asked for.
	Values []string
	// History changes whenever the data may have been swapped underneath. It is printable ASCII
	// with no space, and is empty for a store that has none.
	History string
	// Unbroken, unless it is empty, is the store's word that it has lost no write since any history
	// that begins with this. History changes for some reasons that lose nothing, such as a backup.
	Unbroken string
	// Time is the store's own clock, and is zero for a store that has none.
	Time time.Time
}

// Change is one record's part in a Swap. With New equal to Old it only compares.
type Change struct {
	Name     string
	Old, New string
	// Blind writes New whatever the record holds.
	Blind bool
}

// ConflictError reports a Swap that changed nothing. Its Values are those of the Swap's records, in order.
type ConflictError struct{ Snapshot }

func (*ConflictError) Error() string { return "the store's records changed since they were read" }

// Safety describes a store's setup to an operator.
type Safety struct {
	// Summary says in a few plain sentences which outages stop service and which make IDs jump.
	Summary string
	// Warnings name settings that put order or availability at risk, each with its remedy.
	Warnings []string
	// Replicated says that the store can fail over, which takes longer than a restart.
	Replicated bool
	// Fault, unless it is empty, says why some writes fail although a renewal may pass.
	Fault string
}

// These sentences of a Summary hold for every shared store.
const (
	RidingOut = "Service goes on meanwhile, for up to --ride-out and while every seqd node stays up, and then stops."
	Repairing = "Lost writes are written back, with no jump, if every node is still serving. Otherwise service pauses for --ride-out plus about 5 seconds, at least 10 in all, and IDs jump forward."
)

var (
	// ErrDamaged marks stored data that cannot be trusted.
	ErrDamaged = errors.New("the store is damaged")
	// ErrUnsafe marks a setup on which seqd cannot keep its promises.
	ErrUnsafe = errors.New("the store's setup is unsafe")
)

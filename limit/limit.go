// Package limit has the limits of a call, which nodes enforce and clients check first. It stands
// alone, so that it adds no dependency to a program that uses the client.
package limit

import "time"

const (
	// KeyBytes is the length of the longest key.
	KeyBytes = 512
	// Batch is how many keys one call may name, and how many IDs it may take.
	Batch = 100_000
	// Hold is how long an ID may be held.
	Hold = time.Minute
	// Wait is how long a call may wait.
	Wait = time.Minute
)

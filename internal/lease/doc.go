// Package lease decides, through the store, which node may issue IDs above which ceilings, and
// notices when the store has forgotten what it acknowledged.
//
// A Node is a process. It takes part in the cluster through a Session: one random identity.
// Whatever ends a session ends it for good, and everything cached under it goes with it.
//
// Two goroutines write, each one write at a time, so that a renewal never queues behind other work:
//
//	Node.Beat                        renew, confirm, expel, recover, leave
//	Session.Claim, Raise, Release    the records of groups and generators
//
// Every such write checks the era, the store's history and that its writer is listed, and replaces a
// write count, of which each goroutine has one. The count does two jobs. A write that timed out cannot
// land after a later one. And a store that has lost a write shows a count below the one acknowledged.
//
// While the store is away, a lease runs on the promises of every other node (ride.go). After a loss, those
// nodes between them know every ceiling, and write them back (repair.go).
//
// If one of them is silent, nothing can be trusted, and nothing needs to be. No ceiling is ever
// raised above the horizon, the Unix time in microseconds, so the clock names a safe place to resume:
//
//  1. Write a new era with no floor. No session of the old one can renew.
//  2. Wait Skew, or the ride-out if that is longer, from an acknowledged write in it.
//     The old leases are now over.
//  3. Write the floor: the clock plus Skew, which no earlier reading of any clock exceeds.
//  4. Serve once the clock passes the floor. Every ceiling counts as at least the floor.
//
// The package starts no goroutine and never sleeps. Its caller supplies the clock, the randomness
// and the scheduling, which lets the simulator run it unchanged.
package lease

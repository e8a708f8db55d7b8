// Package client takes strictly increasing IDs from a seqd cluster.
//
//	c, err := client.New("10.0.0.1:7400,10.0.0.2:7400")
//	id, err := c.Next(ctx, "u:42")
//
// Share one [Client] between all goroutines: the more calls overlap, the fewer requests they cost.
//
// # Messages that readers sync
//
// IDs are issued in order but stored out of order, and a reader that has moved its cursor to 8 never
// sees a 7 that is stored later. So store messages with [Client.Write] or [Client.WriteBatch], and
// let readers fetch only up to the Settled of [Client.Sync], which waits for every write in progress.
//
// # The path of a call
//
// A key is hashed, and the routes name its owner. The call joins the batch that is about to leave
// for that owner. It never joins one that has left, and no ID is cached, so a call that begins
// after another has returned always gets the larger ID.
//
// The owner answers at once. A key that has to wait, or that has moved, is sent again in a
// separate batch, so that it delays no call that can be answered now. While an owner cannot be
// reached, its keys go through another node, which forwards them or waits for their next owner.
//
// # Addresses
//
// The addresses given to [New] are always believed. Those that the client learns are tied to the
// cluster's era, so that one which passes to another cluster yields none of its IDs. When the store
// loses its data and no given address answers, the client follows the learned nodes into the new era if
// they all agree, and if there are two of them or the connection to the only one has never dropped.
// A connection is dropped after 30 seconds without a call, so give several addresses, or a name
// that outlives the nodes.
//
// Connections go through the proxy in HTTPS_PROXY, except to loopback and to hosts in NO_PROXY. An
// address that does not answer is dialled again after a tenth of the time that it has been away, and
// at least about once a second.
//
// # Jumps and tracing
//
// [Client.Marked] has the calls that also say whether an ID jumped. [WithDialOptions] takes gRPC's
// options, such as OpenTelemetry's stats handler.
//
// # Global IDs
//
// [Client.Generate] and [Client.GenerateBatch] take IDs that are unique everywhere, and a [Pool]
// fetches them ahead.
//
// # Failures
//
// Whatever is safe to retry is retried until the call's deadline, which is its context's or else
// the one set by [WithTimeout]. A lost reply, or a call that gives up after it was sent, leaves a
// gap in the key's IDs. If the ID was held, the key's Settled stays below it until the hold expires.
// Test errors with [errors.Is] against [ErrUnavailable], [ErrInvalid], [ErrLimit],
// [ErrDenied] and [ErrClosed].
package client

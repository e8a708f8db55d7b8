// Package sim is a deterministic simulator, and consists of tests only.
//
// It runs the real node and dispatch code of up to four nodes on one thread. A seed decides the settings,
// every delay and every fault, so a failure replays exactly:
//
//	go test ./internal/sim -run TestSeeds -seed 1234 -v
//
// Each task of each node, and each call that waits, is a coroutine. It yields whenever it calls the store
// or a peer, and a node's tasks now and then when they read the clock. Every answer of every node is
// checked at the instant at which it is made, and every jump and recovery must have a cause that
// docs/guarantees.md allows.
package sim

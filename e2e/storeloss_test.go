package e2e

import (
	"syscall"
	"testing"
	"time"

	"github.com/seqd/seqd/internal/testenv"
)

// storeLoss is a Redis that is set up to forget.
type storeLoss struct {
	flag string
	// mark fixes the state to which lose goes back. It is nil when everything is lost.
	mark, lose func()
	// unnoticed is set when only a running node can see the loss.
	unnoticed bool
}

var storeLosses = map[string]func(t *testing.T) storeLoss{
	"FLUSHALL": func(t *testing.T) storeLoss {
		r := startEmptyRedis(t)
		return storeLoss{flag: r.flag(), lose: func() { r.Do("FLUSHALL") }}
	},
	"crash without persistence": func(t *testing.T) storeLoss {
		r := startEmptyRedis(t)
		return storeLoss{flag: r.flag(), lose: func() { r.Kill(); r.Start() }}
	},
	"start from an old dump": func(t *testing.T) storeLoss {
		r := startEmptyRedis(t)
		return storeLoss{flag: r.flag(), mark: func() { r.Do("SAVE") }, lose: func() { r.Kill(); r.Start() }}
	},
	"failover to a lagging replica": func(t *testing.T) storeLoss {
		set := testenv.StartReplicated(t, 1)
		endpoint, replica := startRedisEndpoint(t, set.Primary), set.Replicas[0]
		return storeLoss{
			flag: endpoint.flag(),
			mark: func() {
				set.Primary.AwaitReplicas(1)
				// The primary has no password, so the replica cannot connect again.
				replica.Do("CONFIG", "SET", "masterauth", "wrong")
				replica.Do("CLIENT", "KILL", "TYPE", "master")
			},
			lose: func() {
				set.Primary.Kill()
				replica.Do("REPLICAOF", "NO", "ONE")
				endpoint.leadTo(replica)
			},
		}
	},
	"RESTORE into the running server": func(t *testing.T) storeLoss {
		r := startEmptyRedis(t)
		var backup any
		return storeLoss{
			flag: r.flag(), unnoticed: true,
			mark: func() { backup = r.Do("DUMP", redisKey) },
			lose: func() { r.Do("RESTORE", redisKey, 0, backup, "REPLACE") },
		}
	},
}

// startRig returns nodes that have issued IDs which the store is going to forget.
func (loss storeLoss) startRig(t *testing.T, flags ...string) *storeRig {
	t.Helper()
	r := startStoreRig(t, loss.flag, flags...)
	if loss.mark != nil {
		loss.mark()
	}
	r.leap()
	return r
}

func onEachStoreLoss(t *testing.T, test func(t *testing.T, r *storeRig, loss storeLoss), flags ...string) {
	t.Helper()
	for name, prepare := range storeLosses {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			loss := prepare(t)
			test(t, loss.startRig(t, flags...), loss)
		})
	}
}

// A store that looks whole is never repaired, since other nodes may be working in it.
func TestStoreLossUnderLiveNodesIsRepairedUnlessTheStoreLooksWhole(t *testing.T) {
	t.Parallel()
	for name, prepare := range storeLosses {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			loss := prepare(t)
			if loss.unnoticed {
				r := loss.startRig(t)
				loss.lose()
				r.requireRecovery(time.Now())
			} else {
				loss.startRig(t, longLease, longRideOut).requireRepair(loss.lose)
			}
		})
	}
}

func TestStoreLossUnderLiveNodesThatDoNotRideRepeatsNoID(t *testing.T) {
	t.Parallel()
	onEachStoreLoss(t, func(_ *testing.T, r *storeRig, loss storeLoss) {
		loss.lose()
		r.requireRecovery(time.Now())
	}, noRideOut)
}

func TestStoreLossWithTheNodesKilledRepeatsNoID(t *testing.T) {
	t.Parallel()
	onEachStoreLoss(t, func(t *testing.T, r *storeRig, loss storeLoss) {
		r.killNodes()
		loss.lose()
		lost := time.Now()
		if loss.mark == nil {
			seqd(t, "serve", loss.flag, anyPort).fails(1, "seqd init", "seqd recover")
		}
		if loss.mark == nil || loss.unnoticed {
			lost = recoverByHand(t, loss.flag)
		}
		r.startNodes()
		r.requireRecovery(lost)
	})
}

func TestStoreLossWithIfEmptyRecoverNeedsNoOperator(t *testing.T) {
	t.Parallel()
	redis := startEmptyRedis(t)
	r := startStoreRig(t, redis.flag(), "--if-empty=recover")
	r.requireNoJump()
	r.killNodes()
	redis.Do("FLUSHALL")
	lost := time.Now()
	r.startNodes()
	r.requireRecovery(lost)
}

func TestStoreLossesInARowRepeatNoID(t *testing.T) {
	t.Parallel()
	redis := startEmptyRedis(t)
	r := startStoreRig(t, redis.flag(), noRideOut)
	redis.Do("FLUSHALL")
	r.requireRecovery(time.Now())

	// The floor is lost with the rest, and then so is the recovery that would replace it.
	redis.Do("FLUSHALL")
	testenv.Eventually(t, "a recovery to begin", func() bool { return redis.Do("HEXISTS", redisKey, "era") == int64(1) })
	seqd(t, "init", redis.flag()).fails(1, "already exists")
	redis.Kill()
	redis.Start()
	r.requireRecovery(time.Now())

	// What the nodes remembered is gone after this, so the store alone must carry the floor.
	r.killNodes()
	r.startNodes()
	r.requireService()
}

func TestStoreLossHiddenByInitIsNoticedByLiveNodes(t *testing.T) {
	t.Parallel()
	redis := startEmptyRedis(t)
	r := startStoreRig(t, redis.flag())
	// Nodes that ran would begin to recover first, and init would refuse.
	for _, n := range r.nodes {
		must(t, n.Signal(syscall.SIGSTOP))
	}
	redis.Do("FLUSHALL")
	seqd(t, "init", redis.flag(), fewUsers).succeeds()
	lost := time.Now()
	for _, n := range r.nodes {
		must(t, n.Signal(syscall.SIGCONT))
	}
	r.requireRecovery(lost)
}

func TestStoreLossWithHaltWaitsForRecover(t *testing.T) {
	t.Parallel()
	t.Run("the nodes do not ride", func(t *testing.T) {
		t.Parallel()
		redis := startEmptyRedis(t)
		haltUntilRecover(t, redis, startStoreRig(t, redis.flag(), "--on-store-loss=halt", noRideOut))
	})
	t.Run("a node dies with the data", func(t *testing.T) {
		t.Parallel()
		redis := startEmptyRedis(t)
		r := startStoreRig(t, redis.flag(), "--on-store-loss=halt", longLease)
		r.nodes[1].Kill()
		r.nodes = r.nodes[:1]
		haltUntilRecover(t, redis, r)
	})
}

func haltUntilRecover(t *testing.T, redis *redisServer, r *storeRig) {
	t.Helper()
	redis.Do("FLUSHALL")
	for _, n := range r.nodes {
		r.awaitOutage(n, "seqd recover")
	}
	// A recovery would have set its floor after 5 seconds.
	time.Sleep(6 * time.Second)
	for _, n := range r.nodes {
		if status := n.status(); status.GetFloor() != 0 || !r.issuesNothing(n) {
			t.Fatalf("the node did not stay halted: %v", status)
		}
	}
	r.requireRecovery(recoverByHand(t, redis.flag()))
}

package e2e

import (
	"slices"
	"testing"
	"time"

	"github.com/seqd/seqd/internal/testenv"
)

// A storeEvent starts a store, and returns its flag and what befalls it under load.
type storeEvent func(t *testing.T) (store string, befall func(*rideRig))

// lossOfRedis is a storeEvent in which Redis loses ceilings and ranges, which the nodes must write back.
func lossOfRedis(lose func(*redisServer)) storeEvent {
	return func(t *testing.T) (string, func(*rideRig)) {
		redis := startEmptyRedis(t)
		return redis.flag(), func(r *rideRig) {
			r.leap()
			r.repaired(func() { lose(redis) })
		}
	}
}

func flush(redis *redisServer) { redis.Do("FLUSHALL") }

func restart(redis *redisServer) {
	redis.Kill()
	time.Sleep(rideSize().restart)
	redis.Start()
}

func failovers(failOver func()) func(*rideRig) {
	return func(r *rideRig) {
		for range rideSize().failovers {
			r.leap()
			failOver()
		}
	}
}

func outage(begin, end func()) func(*rideRig) {
	return func(r *rideRig) {
		begin()
		r.serveThroughOutage()
		end()
		r.leap()
	}
}

var storeEvents = map[string]storeEvent{
	"Redis hangs": func(t *testing.T) (string, func(*rideRig)) {
		redis := startEmptyRedis(t)
		return redis.flag(), outage(redis.Pause, redis.Resume)
	},
	"Redis is down": func(t *testing.T) (string, func(*rideRig)) {
		redis := startEmptyRedis(t)
		return redis.flag(), outage(func() { redis.Shutdown(true) }, redis.Start)
	},
	"PostgreSQL is down": func(t *testing.T) (string, func(*rideRig)) {
		postgres := testenv.StartPostgres(t)
		return postgresFlag(postgres.Addr), outage(postgres.Kill, func() { postgres.Start() })
	},
	"MySQL is down": func(t *testing.T) (string, func(*rideRig)) {
		mysql := startMySQL(t)
		return mysqlFlag(mysql.Addr), outage(mysql.Kill, func() { mysql.Start() })
	},
	"a lagging MySQL replica is promoted": func(t *testing.T) (string, func(*rideRig)) {
		primary := startMySQL(t)
		replica := primary.StartReplica()
		return mysqlFlag(primary.Addr + "," + replica.Addr), func(r *rideRig) {
			replica.CatchUp(primary)
			replica.Do("STOP REPLICA")
			r.leap()
			r.repaired(func() { primary.Kill(); replica.Promote() })
		}
	},
	"etcd is down": func(t *testing.T) (string, func(*rideRig)) {
		etcd := testenv.StartEtcd(t)
		return "--store=" + etcd.URL(), outage(etcd.Kill, etcd.Start)
	},
	"SENTINEL FAILOVER": func(t *testing.T) (string, func(*rideRig)) {
		set := testenv.StartSentinel(t, 1)
		return "--store=" + set.URL(), failovers(set.FailOver)
	},
	"a Sentinel primary is killed": func(t *testing.T) (string, func(*rideRig)) {
		set := testenv.StartSentinel(t, 1)
		return "--store=" + set.URL(), failovers(set.KillPrimary)
	},
	"a Cluster primary is killed": func(t *testing.T) (string, func(*rideRig)) {
		shards := testenv.StartCluster(t, 1)
		return "--store=" + shards.URL(), failovers(func() { shards.KillPrimary(redisKey) })
	},
	"FLUSHALL":                    lossOfRedis(flush),
	"restart without persistence": lossOfRedis(restart),
	"FLUSHALL twice": func(t *testing.T) (string, func(*rideRig)) {
		return lossOfRedis(func(redis *redisServer) {
			flush(redis)
			// The second meets a repair that is under way, or has just ended.
			testenv.Eventually(t, "a repair to begin", func() bool { return redis.Do("HEXISTS", redisKey, "era") == int64(1) })
			flush(redis)
		})(t)
	},
	"restart from an old dump": func(t *testing.T) (string, func(*rideRig)) {
		redis := startEmptyRedis(t)
		return redis.flag(), func(r *rideRig) {
			redis.Do("SAVE")
			r.requireFreshSegments()
			r.leap()
			r.repaired(func() { restart(redis) })
		}
	},
}

func TestRideOutGoesUnnoticedAndKeepsTheCeilings(t *testing.T) {
	t.Parallel()
	for name, prepare := range storeEvents {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			withThreeNodesAndOne(t, func(t *testing.T, size int) {
				store, befall := prepare(t)
				r := startRideRig(t, size, store, rideFlags(rideSize().rideOut)...)
				r.warmUp()
				befall(r)
				r.requireUnnoticed()
				r.requireTrueCeilings()
			})
		})
	}
}

func TestRideOutWithHaltLetsARepairHappen(t *testing.T) {
	t.Parallel()
	withThreeNodesAndOne(t, func(t *testing.T, size int) {
		store, befall := lossOfRedis(flush)(t)
		r := startRideRig(t, size, store, slices.Concat(rideFlags(rideSize().rideOut), []string{"--on-store-loss=halt"})...)
		r.warmUp()
		befall(r)
		r.requireUnnoticed()
	})
}

func TestRideOutByDefaultCoversAFlushAndAQuickRestart(t *testing.T) {
	t.Parallel()
	withThreeNodesAndOne(t, func(t *testing.T, size int) {
		redis := startEmptyRedis(t)
		r := startRideRig(t, size, redis.flag())
		r.warmUp()
		for _, lose := range []func(*redisServer){flush, restart} {
			r.leap()
			r.repaired(func() { lose(redis) })
		}
		r.requireUnnoticed()
	})
}

package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/redis/go-redis/v9"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/seqd/seqd/internal/local"
	"github.com/seqd/seqd/loadtest/internal/target"
	seqdv1 "github.com/seqd/seqd/proto/seqd/v1"
	"github.com/seqd/seqd/router"
)

const (
	targetWake          = 20 * time.Millisecond
	targetBytesPerWatch = 200
	// briefHold is left to expire.
	briefHold = 3 * time.Millisecond
)

// A front is a Watch stream on one node, and a writer at another.
type front struct {
	stream seqdv1.SequenceService_WatchClient
	writer seqdv1.SequenceServiceClient
	// foreign are watched keys that the writer's node owns.
	foreign []string
}

// measurePush watches every key from one of three nodes, and then wakes them one at a time.
func measurePush(ctx context.Context, s settings) ([]row, error) {
	return withThree(ctx, s, func(cluster *local.Cluster, seqd target.Seqd) ([]row, error) {
		keys := make([]string, s.keys)
		for i := range keys {
			keys[i] = fmt.Sprintf("u:%06d", i)
		}
		for some := range slices.Chunk(keys, fillBatch) {
			if _, err := seqd.NextBatch(ctx, some, nil); err != nil {
				return nil, err
			}
		}
		before, err := residentBytes(ctx, cluster)
		if err != nil {
			return nil, err
		}
		return withFront(ctx, cluster, keys, func(f *front) ([]row, error) {
			after, err := residentBytes(ctx, cluster)
			if err != nil {
				return nil, err
			}
			each := float64(after-before) / float64(s.keys)
			rows, err := f.againstPublish(ctx, s)
			return append(rows, row{
				what: "resident memory for " + count(s.keys) + " watched keys, all 3 nodes together", seqd: fmt.Sprintf("%.0f bytes a key", each),
				target: fmt.Sprintf("under %d bytes", targetBytesPerWatch), met: verdict(each < targetBytesPerWatch, s.keys == targetKeys),
			}), err
		})
	})
}

func residentBytes(ctx context.Context, cluster *local.Cluster) (total int64, err error) {
	for _, node := range cluster.Nodes() {
		bytes, failed := node.ResidentBytes(ctx)
		total, err = total+bytes, errors.Join(err, failed)
	}
	return total, err
}

// withFront runs use once the stream has heard of every key.
func withFront(ctx context.Context, cluster *local.Cluster, keys []string, use func(*front) ([]row, error)) ([]row, error) {
	var conns [2]*grpc.ClientConn
	for i := range conns {
		conn, err := grpc.NewClient(cluster.Nodes()[i].Addr(), grpc.WithTransportCredentials(insecure.NewCredentials()))
		if err != nil {
			return nil, err
		}
		defer conn.Close()
		conns[i] = conn
	}
	routes, err := seqdv1.NewAdminServiceClient(conns[1]).Routes(ctx, &seqdv1.RoutesRequest{})
	if err != nil {
		return nil, err
	}
	f := &front{writer: seqdv1.NewSequenceServiceClient(conns[1])}
	f.foreign = slices.DeleteFunc(slices.Clone(keys), func(key string) bool {
		return routes.GetGroupNodes()[routes.GetSlotGroups()[router.Hash(key)%router.Slots]] != routes.GetSelf()
	})
	if f.stream, err = seqdv1.NewSequenceServiceClient(conns[0]).Watch(ctx); err != nil {
		return nil, err
	}
	for some := range slices.Chunk(keys, fillBatch) {
		if err := f.stream.Send(&seqdv1.WatchRequest{Keys: some}); err != nil {
			return nil, err
		}
		if err := f.hear(len(some)); err != nil {
			return nil, err
		}
	}
	return use(f)
}

func (f *front) hear(changes int) error {
	for changes > 0 {
		reply, err := f.stream.Recv()
		if err != nil {
			return err
		}
		changes -= len(reply.GetChanges())
	}
	return nil
}

// wake returns the time from just before a key could settle until the watcher has heard.
func (f *front) wake(ctx context.Context, n int, commit bool) (time.Duration, error) {
	key, hold := f.foreign[n%len(f.foreign)], briefHold
	if commit {
		hold = time.Minute
	}
	began := time.Now().Add(hold)
	taken, err := f.writer.Next(ctx, &seqdv1.NextRequest{Key: key, HoldMs: int32(hold.Milliseconds())})
	if err == nil && commit {
		began = time.Now()
		_, err = f.writer.Commit(ctx, &seqdv1.CommitRequest{Keys: []string{key}, Ids: []int64{taken.GetId()}})
	}
	if err == nil {
		err = f.hear(1)
	}
	return time.Since(began), err
}

func (f *front) againstPublish(ctx context.Context, s settings) ([]row, error) {
	return withRedis(ctx, nil, func(server *local.Redis) ([]row, error) {
		options, err := redis.ParseURL(server.URL())
		if err != nil {
			return nil, err
		}
		client := redis.NewClient(options)
		defer client.Close()
		subscriber := client.Subscribe(ctx, "inbox")
		defer subscriber.Close()
		if _, err := subscriber.Receive(ctx); err != nil {
			return nil, err
		}
		publish := oneAtATime(s, "go-redis `PUBLISH` on one Redis", func(int) (time.Duration, error) {
			began := time.Now()
			err := client.Publish(ctx, "inbox", "1").Err()
			if err == nil {
				_, err = subscriber.ReceiveMessage(ctx)
			}
			return time.Since(began), err
		})
		commits := oneAtATime(s, "commits", func(n int) (time.Duration, error) { return f.wake(ctx, n, true) })
		expiries := oneAtATime(s, "expiries", func(n int) (time.Duration, error) { return f.wake(ctx, n, false) })
		if err := takeTurns(ctx, s.rounds, commits, expiries, publish); err != nil {
			return nil, err
		}
		return []row{wakeRow("a commit", commits, publish, s), wakeRow("an expiry", expiries, publish, s)}, nil
	})
}

func wakeRow(event string, seqd, peer *side, s settings) row {
	latency := func(of *side) string {
		return fmt.Sprintf("p50 %.3g ms, p99 %.3g ms", of.median(p50)/1e6, of.median(p99)/1e6)
	}
	return row{
		what: "a watcher on another node hears of " + event, seqd: latency(seqd), redis: peer.name + ": " + latency(peer),
		ratio: fmt.Sprintf("p99 %.3g×", seqd.median(p99)/peer.median(p99)), target: fmt.Sprint("p99 under ", targetWake),
		met: verdict(seqd.median(p99) < float64(targetWake), s.keys == targetKeys),
	}
}

func oneAtATime(s settings, name string, once func(n int) (time.Duration, error)) *side {
	return &side{name: name, trial: func(context.Context, int) (sample, error) {
		var took []time.Duration
		for began := time.Now(); len(took) == 0 || time.Since(began) < 2*s.duration; {
			d, err := once(len(took))
			if err != nil {
				return sample{}, err
			}
			took = append(took, d)
		}
		slices.Sort(took)
		return sample{p50: took[len(took)/2], p99: took[len(took)*99/100]}, nil
	}}
}

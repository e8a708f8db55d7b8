package main

import (
	"context"
	"encoding/csv"
	"fmt"
	"net"
	"os/exec"
	"strconv"
	"strings"
	"time"

	"github.com/seqd/seqd/loadtest/internal/target"
)

type metered interface{ ProcessorTime() time.Duration }

// redisBenchmark runs that program with 50 connections. It does not check IDs.
func redisBenchmark(s settings, name string, server metered, addr string, depth int) *side {
	run := func(ctx context.Context, depth, requests int) (sample, error) {
		requests = max(requests, 100*depth)
		before := server.ProcessorTime()
		host, port, _ := net.SplitHostPort(addr)
		out, err := exec.CommandContext(ctx, "redis-benchmark", "-h", host, "-p", port, "-t", "incr", "-c", "50", "--csv",
			"-r", strconv.Itoa(s.keys), "-P", strconv.Itoa(depth), "-n", strconv.Itoa(requests)).Output()
		if err != nil {
			return sample{}, err
		}
		got, err := parseBenchmark(string(out))
		got.cpu = float64(server.ProcessorTime()-before) / float64(requests)
		return got, err
	}
	var last sample
	return &side{name: fmt.Sprint("`redis-benchmark -P ", depth, "` on ", name), trial: func(ctx context.Context, round int) (_ sample, err error) {
		if round == 0 {
			// Create nearly every key, and then find how many requests fill a round.
			if _, err = run(ctx, 64, 4*s.keys); err == nil {
				last, err = run(ctx, depth, s.keys/20)
			}
		}
		if err == nil {
			last, err = run(ctx, depth, int(min(last.rate, 2e7)*s.duration.Seconds()))
		}
		return last, err
	}}
}

func parseBenchmark(out string) (sample, error) {
	table, err := csv.NewReader(strings.NewReader(out)).ReadAll()
	if err != nil || len(table) != 2 {
		return sample{}, fmt.Errorf("redis-benchmark printed %q", out)
	}
	values := map[string]float64{}
	for i, name := range table[0] {
		values[name], _ = strconv.ParseFloat(table[1][i], 64)
	}
	ms := func(name string) time.Duration { return time.Duration(values[name] * float64(time.Millisecond)) }
	return sample{rate: values["rps"], p50: ms("p50_latency_ms"), p99: ms("p99_latency_ms")}, nil
}

func benchmarksOf(s settings, peers []peer, depths ...int) (sides []*side) {
	for _, p := range peers {
		for _, depth := range depths {
			sides = append(sides, redisBenchmark(s, p.name, p, p.Addr(), depth))
		}
	}
	return sides
}

// measureRedisPort uses the same clients on both sides.
func measureRedisPort(ctx context.Context, s settings) ([]row, error) {
	return withServers(ctx, s, func(on servers) (rows []row, err error) {
		add := func(l load, ours *side, theirs ...*side) {
			if err == nil {
				var more []row
				more, err = l.against(ctx, s, ours, theirs...)
				rows = append(rows, more...)
			}
		}
		ours, err := target.DialRedis(ctx, "redis://"+on.resp, 1)
		if err != nil {
			return nil, err
		}
		defer ours.Abort()
		var theirs []*side
		for _, p := range on.spares {
			client, err := target.DialRedis(ctx, p.URL(), 1)
			if err != nil {
				return nil, err
			}
			defer client.Abort()
			theirs = append(theirs, lone.on(s, "go-redis on "+p.name, client))
		}
		add(load{what: "Redis port, pipelines of 256", goal: goal{speedup: 3.5}}, redisBenchmark(s, "seqd", on.node, on.resp, 256), benchmarksOf(s, on.peers, 256)...)
		add(load{what: "Redis port, no pipelining", goal: goal{speedup: 0.9}}, redisBenchmark(s, "seqd", on.node, on.resp, 1), benchmarksOf(s, on.peers, 1)...)
		add(load{what: "Redis port, 1 caller", goal: goal{p50: 1}}, lone.on(s, "seqd", ours), theirs...)
		return rows, err
	})
}

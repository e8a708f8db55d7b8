package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/seqd/seqd/loadtest/internal/target"
)

const (
	clientCallers = 256
	// compileWarmups is how many warm-ups a program gets before its first round, to compile its hot code.
	compileWarmups = 20
)

// A language has a program that loads seqd or Redis through a client, as clients/README.md describes.
type language struct {
	name  string
	peers []string
	// command is nil if the program has not been built under that folder.
	command func(clients string) []string
}

var (
	typescript = language{"TypeScript", []string{"ioredis", "ioredis-autopipelining"}, func(clients string) []string {
		program := filepath.Join(clients, "typescript/build/test/bench.js")
		if _, err := os.Stat(program); err != nil {
			return nil
		}
		return []string{"node", program}
	}}
	java = language{"Java", []string{"lettuce"}, func(clients string) []string {
		files, _ := filepath.Glob(filepath.Join(clients, "java/*/target/bench.classpath"))
		if len(files) == 0 {
			return nil
		}
		libraries, err := os.ReadFile(files[0])
		if err != nil {
			return nil
		}
		built := filepath.Dir(files[0])
		path := []string{filepath.Join(built, "classes"), filepath.Join(built, "test-classes"), strings.TrimSpace(string(libraries))}
		return []string{"java", "-cp", strings.Join(path, string(os.PathListSeparator)), "io.seqd.bench.Bench"}
	}}
)

func (l language) measure(ctx context.Context, s settings) ([]row, error) {
	what, command := fmt.Sprintf("%s client, %d calls in flight", l.name, clientCallers), l.command(s.clients)
	if command == nil {
		return []row{{what: what, met: "skipped: not built"}}, nil
	}
	return withPeers(ctx, s, func(peers []peer) ([]row, error) {
		return withNode(ctx, s.seqd, func(on servers) (rows []row, err error) {
			redis := peers[0]
			if err := errors.Join(fillNode(ctx, on.node, s.keys), fillRedis(ctx, redis, s.keys)); err != nil {
				return nil, err
			}
			var sides []*side
			for _, name := range append([]string{"seqd"}, l.peers...) {
				server, addr := metered(redis), redis.Addr()
				if name == "seqd" {
					server, addr = on.node, on.node.Addr()
				}
				program, startErr := startClientProgram(ctx, slices.Concat(command, []string{name, addr}))
				if startErr != nil {
					return nil, startErr
				}
				defer func() { err = errors.Join(err, program.stop()) }()
				sides = append(sides, program.side(s, name, server))
			}
			if err := takeTurns(ctx, s.rounds, sides...); err != nil {
				return nil, err
			}
			best := fastest(sides[1:])
			for _, other := range sides[1:] {
				if other != best {
					rows = append(rows, goal{}.row(what+", against a slower setting", sides[0], other, true))
				}
			}
			return append([]row{goal{speedup: 1}.row(what, sides[0], best, s.keys == targetKeys)}, rows...), nil
		})
	})
}

func fillRedis(ctx context.Context, redis peer, keys int) error {
	client, err := target.DialRedis(ctx, redis.URL(), fillCallers)
	if err != nil {
		return err
	}
	defer client.Abort()
	return fill(ctx, client, keys)
}

// A clientProgram lives through all its rounds, so that they run compiled code.
type clientProgram struct {
	// run keeps calls in flight for a while, and returns how many ended, how long that took, and its processor time.
	run  func(keys int, length time.Duration) (calls float64, elapsed, cpu time.Duration, err error)
	stop func() error
}

func startClientProgram(ctx context.Context, argv []string) (clientProgram, error) {
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Stderr = os.Stderr
	input, inputErr := cmd.StdinPipe()
	output, outputErr := cmd.StdoutPipe()
	if err := errors.Join(inputErr, outputErr); err != nil {
		return clientProgram{}, err
	}
	lines := bufio.NewReader(output)
	return clientProgram{
		run: func(keys int, length time.Duration) (calls float64, elapsed, cpu time.Duration, err error) {
			if _, err = fmt.Fprintln(input, clientCallers, keys, max(length.Milliseconds(), 1)); err == nil {
				_, err = fmt.Fscanln(lines, &calls, &elapsed, &cpu)
			}
			return calls, elapsed, cpu, err
		},
		stop: func() error {
			_ = input.Close()
			return cmd.Wait()
		},
	}, cmd.Start()
}

func (p clientProgram) side(s settings, name string, server metered) *side {
	return &side{name: name, trial: func(_ context.Context, round int) (sample, error) {
		warmup := s.warmup
		if round == 0 {
			warmup *= compileWarmups
		}
		if _, _, _, err := p.run(s.keys, warmup); err != nil {
			return sample{}, err
		}
		before := server.ProcessorTime()
		calls, elapsed, cpu, err := p.run(s.keys, s.duration)
		if err == nil && calls == 0 {
			err = errors.New("no call was measured")
		}
		return sample{rate: calls / elapsed.Seconds(), cpu: float64(server.ProcessorTime()-before) / calls, clientCPU: float64(cpu) / calls}, err
	}}
}

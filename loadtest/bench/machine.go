package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/redis/go-redis/v9"
)

// describeMachine names the hardware and the versions, and fails if a program is missing.
func describeMachine(ctx context.Context, s settings) (string, error) {
	seqdVersion, err := output(ctx, s.seqd, "version")
	if err != nil {
		return "", fmt.Errorf("%w; run `make build`, or give the program's path with --seqd", err)
	}
	redisVersion, err := output(ctx, "redis-server", "--version")
	if err != nil {
		return "", fmt.Errorf("%w; install it with `apt install redis-server` or `brew install redis`", err)
	}
	valkey := "no Valkey"
	if s.valkey != "" {
		version, err := output(ctx, s.valkey, "--version")
		if err != nil {
			return "", fmt.Errorf("--valkey: %w", err)
		}
		valkey = "Valkey " + find(`v=(\S+)`, version)
	}
	model, memory := hardware(ctx)
	return fmt.Sprintf("%s, %d cores, %s of memory, %s/%s. The load and all servers share them.\n%s; Redis %s; %s; go-redis %s; %s.",
		model, runtime.GOMAXPROCS(0), humanize.IBytes(memory), runtime.GOOS, runtime.GOARCH,
		seqdVersion, find(`v=(\S+)`, redisVersion), valkey, redis.Version(), runtime.Version()), nil
}

// hardware does its best: a missing name is no reason to measure nothing.
func hardware(ctx context.Context) (model string, memory uint64) {
	if runtime.GOOS == "darwin" {
		model, _ = output(ctx, "sysctl", "-n", "machdep.cpu.brand_string")
		size, _ := output(ctx, "sysctl", "-n", "hw.memsize")
		memory, _ = strconv.ParseUint(size, 10, 64)
		return model, memory
	}
	cpuinfo, _ := os.ReadFile("/proc/cpuinfo")
	meminfo, _ := os.ReadFile("/proc/meminfo")
	kib, _ := strconv.ParseUint(find(`MemTotal:\s*(\d+)`, string(meminfo)), 10, 64)
	return find(`model name\s*: (.+)`, string(cpuinfo)), kib << 10
}

func output(ctx context.Context, name string, args ...string) (string, error) {
	out, err := exec.CommandContext(ctx, name, args...).Output()
	line, _, _ := strings.Cut(string(out), "\n")
	return line, err
}

func find(pattern, text string) string {
	if match := regexp.MustCompile(pattern).FindStringSubmatch(text); match != nil {
		return match[1]
	}
	return "unknown"
}

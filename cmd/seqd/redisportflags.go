package main

import (
	"errors"
	"net"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"github.com/seqd/seqd/internal/daemon"
)

func addRedisPortFlags(flags *pflag.FlagSet, port *daemon.RedisPort) {
	flags.StringVar(&port.RESP, "resp", "127.0.0.1:7402", "`address` to serve Redis clients on, or off")
	flags.BoolVar(&port.RESPCluster, "resp-cluster", false, "describe the nodes to cluster-mode Redis clients")
	flags.Var((*reachableAddress)(&port.RESPAdvertise), "resp-advertise",
		"`host:port` at which cluster-mode Redis clients reach this node (default --resp, with the host of --advertise for a wildcard)")
	flags.BoolVar(&port.RESPIgnoreExpire, "resp-ignore-expire", false, "accept EXPIRE and its kin on the Redis port, and do nothing")
}

// reachableAddress is a flag that takes an address which others can dial, or nothing.
type reachableAddress string

func (a *reachableAddress) Set(text string) error {
	host, port, _ := net.SplitHostPort(text)
	number, err := strconv.ParseUint(port, 10, 16)
	// These would break a line of CLUSTER NODES.
	odd := strings.ContainsFunc(host, func(r rune) bool { return r <= ' ' || r > '~' || r == '@' || r == ',' })
	if text != "" && (err != nil || number == 0 || odd || host == "" || net.ParseIP(host).IsUnspecified()) {
		return errors.New("not a reachable address")
	}
	*a = reachableAddress(text)
	return nil
}

func (a *reachableAddress) String() string { return string(*a) }
func (a *reachableAddress) Type() string   { return "host:port" }

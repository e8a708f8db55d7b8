package main

import (
	"github.com/spf13/pflag"

	"github.com/seqd/seqd/internal/daemon"
)

func addRedisPortFlags(flags *pflag.FlagSet, port *daemon.RedisPort) {
	flags.StringVar(&port.RESP, "resp", "127.0.0.1:7402", "`address` to serve Redis clients on, or off")
}

package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/seqd/seqd/client"
)

const defaultAddr = "127.0.0.1:7400"

// remoteFlags say how a command reaches running nodes.
type remoteFlags struct {
	addrs   []string
	token   string
	timeout time.Duration
	tls     tlsFlags
}

func (r *remoteFlags) add(flags *pflag.FlagSet) {
	flags.StringSliceVar(&r.addrs, "addr", []string{defaultAddr}, "gRPC `addresses` of one or more nodes, separated by commas")
	flags.StringVar(&r.token, "token", "", "access `token`; SEQD_TOKEN keeps it out of ps")
	flags.DurationVar(&r.timeout, "timeout", 5*time.Second, "how long to wait for an answer")
	r.tls.add(flags)
}

func (r *remoteFlags) check() error {
	if r.timeout <= 0 {
		return usagef("--timeout must be above zero, but is %v", r.timeout)
	}
	if len(r.addrs) == 0 {
		return usagef("--addr is empty; give HOST:PORT, such as %s", defaultAddr)
	}
	for i, addr := range r.addrs {
		addr = strings.TrimSpace(addr)
		if _, port, err := net.SplitHostPort(addr); err != nil || port == "" || strings.ContainsAny(addr, "@/") {
			return usagef("--addr takes HOST:PORT with no scheme, such as %s, but got %s", defaultAddr, quoted(addr))
		}
		r.addrs[i] = addr
	}
	return nil
}

// call connects, runs use, and adds advice to the error if no node could answer.
func (r *remoteFlags) call(ctx context.Context, use func(context.Context, *client.Client) error) error {
	if err := r.check(); err != nil {
		return err
	}
	secure, err := r.tls.config()
	if err != nil {
		return err
	}
	addrs := strings.Join(r.addrs, ",")
	c, err := client.New(addrs, client.WithToken(r.token), client.WithTLS(secure), client.WithTimeout(r.timeout))
	if err != nil {
		return err
	}
	defer c.Close()

	err = use(ctx, c)
	if errors.Is(err, client.ErrUnavailable) {
		return fmt.Errorf("%w\nNo answer came from %s within %v. %s\nIf a node is running, \"seqd status\" says what it is waiting for", err, addrs, r.timeout, adviceFor(r.addrs, noNodeAdvice))
	}
	return err
}

func needKeys(_ *cobra.Command, keys []string) error {
	if len(keys) == 0 {
		return errors.New("name at least one key, such as u:42")
	}
	return nil
}

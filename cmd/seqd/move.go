package main

import (
	"cmp"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/seqd/seqd/internal/daemon"
	"github.com/seqd/seqd/internal/host"
)

// toEmbedded stands in place of a URL.
const toEmbedded = "embedded"

func newMoveCommand() *cobra.Command {
	var config host.MoveConfig
	cmd := &cobra.Command{
		Use:   "move",
		Short: "Carry a namespace to another store, or add groups to it",
		Long: `Carry a namespace to another store or namespace, or give it more groups, or
both. Stop every node first, one after another. The target must be empty: do
not run "seqd init" on it.

Ceilings, generators and saved counters go along, so no key that has a counter
jumps. The old namespace is fenced, and nothing can serve from it again. If the
command fails or is killed, run it again.

With more groups, or to the embedded store, it rewrites the counters, and needs
the data folder of each node that saved some.`,
		Example: `  # From the embedded store in ./seqd-data to Redis
  seqd move --to redis://127.0.0.1:6379

  # From Redis to PostgreSQL. SEQD_STORE and SEQD_TO keep passwords out of ps.
  seqd move --store redis://127.0.0.1:6379 --to postgres://seqd@127.0.0.1/chat

  # More groups, in the same store
  seqd move --store redis://127.0.0.1:6379 --users 500000000 --data-dir /var/lib/seqd`,
		Args: noArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := completeMove(cmd, &config); err != nil {
				return err
			}
			moved, err := daemon.Move(cmd.Context(), config)
			if err != nil {
				return err
			}
			result := struct {
				Namespace string `json:"namespace"`
				Groups    int    `json:"groups"`
				Already   bool   `json:"already"`
			}{config.To.Namespace, moved.Groups, moved.Already}
			verb := "moved"
			if moved.Already {
				verb = "nothing to do"
			}
			return printResult(cmd, result, fmt.Sprintf("%s: %s is ready for its nodes, with %d groups\n", verb, moved.Place, moved.Groups))
		},
	}
	flags := cmd.Flags()
	addStoreFlags(flags, &config.From, &config.Users)
	users := flags.Lookup("users")
	users.Usage, users.DefValue = "expected `number` of users, for which to add groups (default the groups as they are)", "0"
	flags.StringVar(&config.To.URL, "to", "", "`URL` of the new store, or "+toEmbedded+" (default the same store)")
	flags.StringVar(&config.To.Namespace, "to-namespace", "", "`name` of the new namespace (default --namespace)")
	flags.StringVar(&config.To.DataDir, "to-data-dir", "", "`folder` for --to "+toEmbedded+" (default --data-dir)")
	flags.BoolVar(&config.To.RedisDurable, "to-redis-durable", false, "--redis-durable for the new store")
	flags.IntVar(&config.To.RedisWait, "to-redis-wait", 0, "--redis-wait for the new store: a `number` of replicas")
	flags.StringSliceVar(&config.CountersDirs, "counters-dir", nil, "data `folder` of a further node that saved counters; may be repeated")
	flags.BoolVar(&config.AllowJumps, "allow-jumps", false, "go on without saved counters that are not at hand, whose keys then jump")
	return cmd
}

// completeMove gives the target whatever of the source's settings its flags leave out.
func completeMove(cmd *cobra.Command, c *host.MoveConfig) error {
	from, to := &c.From, &c.To
	switch usersGiven := cmd.Flags().Changed("users"); {
	case usersGiven && c.Users == 0:
		return usagef("--users must be at least 1")
	case !usersGiven && to.URL == "" && to.Namespace == "":
		return usagef("say what is to change, with --to, --to-namespace or --users")
	case to.DataDir != "" && to.URL != toEmbedded:
		return usagef("--to-data-dir goes with --to %s", toEmbedded)
	case !usersGiven:
		c.Users = 0
	}
	if to.URL = cmp.Or(to.URL, from.URL); to.URL == toEmbedded {
		to.URL = ""
	}
	if to.URL == from.URL {
		to.RedisDurable, to.RedisWait = to.RedisDurable || from.RedisDurable, cmp.Or(to.RedisWait, from.RedisWait)
	}
	to.Namespace, to.DataDir, c.Log = cmp.Or(to.Namespace, from.Namespace), cmp.Or(to.DataDir, from.DataDir), newLogger(cmd)
	return nil
}

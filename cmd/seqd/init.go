package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/seqd/seqd/internal/daemon"
)

func newInitCommand() *cobra.Command {
	var (
		store daemon.StoreConfig
		users int64
	)
	cmd := &cobra.Command{
		Use:   "init",
		Short: "Create a new store",
		Long: `Create a new store, in which every key starts at 1. One that exists is refused.

Use it only where no ID has ever been issued. If a store that was in use is
now empty, run "seqd recover" instead, or old IDs will be issued again. To
bring a namespace from another store, run "seqd move" and no init.`,
		Example: `  seqd init --store redis://127.0.0.1:6379
  seqd init --store postgres://seqd@127.0.0.1/chat
  seqd init --store mysql://seqd:PASSWORD@127.0.0.1/seqd
  seqd init --store etcd://127.0.0.1:2379 --namespace staging --users 1000000`,
		Args: noArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			groups, err := daemon.Init(cmd.Context(), store, users, newLogger(cmd))
			if err != nil {
				return err
			}
			result := struct {
				Namespace string `json:"namespace"`
				Groups    int    `json:"groups"`
			}{store.Namespace, groups}
			return printResult(cmd, result, fmt.Sprintf("created namespace %q with %d groups\n", store.Namespace, groups))
		},
	}
	addStoreFlags(cmd.Flags(), &store, &users)
	return cmd
}

package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/seqd/seqd/internal/daemon"
)

func newRecoverCommand() *cobra.Command {
	var (
		store        daemon.StoreConfig
		users        int64
		nodesStopped bool
	)
	cmd := &cobra.Command{
		Use:   "recover",
		Short: "Resume safely after the store lost data or was restored",
		Long: `Resume above every ID that can have been issued, after the store lost data or
was restored from a backup.

Every key jumps to the floor, which is the Unix time in microseconds (16 digits).
That cannot be undone. The command waits out --ride-out, and at least 5 seconds.
Give it the nodes' value, which a store that was wiped no longer shows. They serve
again about 5 seconds later. --users matters only when the store is empty.`,
		Example: `  seqd recover --store redis://127.0.0.1:6379

  # An embedded store restored from a backup, with its node stopped
  seqd recover --data-dir ./seqd-data`,
		Args: noArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			floor, err := daemon.Recover(cmd.Context(), store, users, nodesStopped, newLogger(cmd))
			if err != nil {
				return err
			}
			result := struct {
				Floor int64 `json:"floor,string"`
			}{floor}
			return printResult(cmd, result, fmt.Sprintf("recovered: every new ID is above %d\n", floor))
		},
	}
	addStoreFlags(cmd.Flags(), &store, &users)
	addRideOutFlag(cmd.Flags(), &store)
	cmd.Flags().BoolVar(&nodesStopped, "nodes-stopped", false, "declare that no node runs, even one that is cut off, and so skip the wait for --ride-out")
	return cmd
}

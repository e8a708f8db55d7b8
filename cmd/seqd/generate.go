package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/seqd/seqd/client"
	"github.com/seqd/seqd/internal/service"
	seqdv1 "github.com/seqd/seqd/proto/seqd/v1"
)

func newGenerateCommand() *cobra.Command {
	var (
		remote       remoteFlags
		count, shard int64
		shardKey     string
	)
	cmd := &cobra.Command{
		Use:   "generate [NAME]",
		Short: "Take IDs that are unique everywhere",
		Long: `Take global IDs from a generator, and print one on each line.

The generator "default" makes snowflakes, and needs no config. Others are
declared in the nodes' --config file; "seqd generator list" shows them.`,
		Example: `  seqd generate
  seqd generate invoices --count 100
  seqd generate payments --shard 7
  seqd generate payments --shard-key u:42 --json`,
		Args: func(_ *cobra.Command, args []string) error {
			switch {
			case len(args) > 1:
				return errors.New("generate takes one name; for more IDs, use --count")
			case len(args) == 1 && args[0] == "":
				// A script's unset variable must not get it the IDs of another generator.
				return errors.New("the generator's name is empty")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			if count < 1 || count > service.MaxCount {
				return usagef("--count must be 1 to %d, but is %d", service.MaxCount, count)
			}
			var name string
			if len(args) == 1 {
				name = args[0]
			}
			var options []client.GenerateOption
			if cmd.Flags().Changed("shard") {
				options = append(options, client.InShard(shard))
			}
			if shardKey != "" {
				options = append(options, client.InShardOf(shardKey))
			}
			return remote.call(cmd.Context(), func(ctx context.Context, c *client.Client) error {
				made, err := c.GenerateBatch(ctx, name, int(count), options...)
				if err != nil {
					return unknownIsFailure(err)
				}
				return printGenerated(cmd, made)
			})
		},
	}
	flags := cmd.Flags()
	remote.add(flags)
	flags.Int64VarP(&count, "count", "n", 1, "`number` of IDs, at most 100000")
	flags.Int64Var(&shard, "shard", 0, "`number` for the layout's shard field")
	flags.StringVar(&shardKey, "shard-key", "", "`key` whose hash picks the shard, in place of --shard")
	return cmd
}

func printGenerated(cmd *cobra.Command, made client.Generated) error {
	if made.Fallback {
		newLogger(cmd).Warn("these are the generator's fallback UUIDs, because of a clock fault or the rate limit")
	}
	var text strings.Builder
	for _, id := range made.IDs {
		fmt.Fprintln(&text, id)
	}
	for _, uuid := range made.UUIDs {
		fmt.Fprintln(&text, uuid)
	}
	return printMessage(cmd, &seqdv1.GenerateResponse{Ids: made.IDs, Uuids: made.UUIDs, Fallback: made.Fallback, Ordered: made.Ordered}, text.String())
}

// unknownIsFailure keeps a generator that the nodes lack from counting as wrong usage.
func unknownIsFailure(err error) error {
	if st := status.Convert(err); st.Code() == codes.NotFound {
		return errors.New(st.Message())
	}
	return err
}

package main

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/seqd/seqd/client"
)

func newSyncCommand() *cobra.Command {
	var (
		remote remoteFlags
		wait   time.Duration
	)
	cmd := &cobra.Command{
		Use:   "sync KEY CURSOR",
		Short: "Compare a reader's cursor with a key's highest ID",
		Long: `Compare a reader's cursor with a key's highest ID, and print the verdict, max
and settled. The reader fetches (cursor, settled] and moves its cursor to settled.

  CURRENT  the reader has everything
  BEHIND   there are newer IDs
  UNKNOWN  the key has jumped, so there may or may not be newer IDs
  AHEAD    the cursor is above max, so it did not come from here`,
		Example: `  seqd sync u:42 7    # BEHIND max=9 settled=9
  seqd sync u:42 9 --wait 30s
  seqd sync u:42 7 --json`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 2 {
				return errors.New("sync takes a key and a cursor, such as: seqd sync u:42 7")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			cursor, err := strconv.ParseInt(args[1], 10, 64)
			if err != nil || cursor < 0 {
				return usagef("the cursor must be an ID, or 0 for a reader that has nothing, but is %s", quoted(args[1]))
			}
			if wait < 0 || wait > time.Minute {
				return usagef("--wait must be 0 to 1m, but is %v", wait)
			}
			return remote.call(cmd.Context(), func(ctx context.Context, c *client.Client) error {
				s, err := c.SyncWait(ctx, args[0], cursor, wait)
				if err != nil {
					return err
				}
				verdict := strings.ToUpper(s.State.String())
				result := struct {
					Key     string `json:"key"`
					State   string `json:"state"`
					Max     int64  `json:"max,string"`
					Settled int64  `json:"settled,string"`
					Exact   bool   `json:"exact"`
				}{args[0], "STATE_" + verdict, s.Max, s.Settled, s.Exact}
				return printResult(cmd, result, fmt.Sprintf("%s max=%d settled=%d\n", verdict, s.Max, s.Settled))
			})
		},
	}
	cmd.Flags().DurationVar(&wait, "wait", 0, "how long to wait while the verdict is CURRENT, at most 1m")
	remote.add(cmd.Flags())
	return cmd
}

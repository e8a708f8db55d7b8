package main

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"
	"google.golang.org/grpc"

	"github.com/seqd/seqd/internal/service"
	seqdv1 "github.com/seqd/seqd/proto/seqd/v1"
)

func newExplainCommand() *cobra.Command {
	var remote remoteFlags
	cmd := &cobra.Command{
		Use:   "explain KEY",
		Short: "Say where a key stands, and why it jumped",
		Long: `Print a key's group, owner, standby and highest ID, and the events that made it jump,
the latest first. It takes no ID.`,
		Example: `  seqd explain u:42`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return fmt.Errorf("name one key, such as u:42, and quote it if it has a space; got %d", len(args))
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			key := args[0]
			hash, err := service.HashKey([]byte(key))
			if err != nil {
				return plainError(err)
			}
			req := &seqdv1.ExplainRequest{Key: key}
			if !utf8.ValidString(key) {
				req = &seqdv1.ExplainRequest{KeyHash: hash}
			}
			reply, err := ask(cmd.Context(), &remote, func(ctx context.Context, conn *grpc.ClientConn) (*seqdv1.ExplainResponse, error) {
				reply, err := seqdv1.NewAdminServiceClient(conn).Explain(ctx, req)
				return reply, needsRecord(err)
			})
			if err != nil {
				return err
			}
			reply.QuotedKey = cmp.Or(reply.GetQuotedKey(), strconv.QuoteToASCII(key))
			return printMessage(cmd, reply, explanation(reply))
		},
	}
	remote.add(cmd.Flags())
	return cmd
}

func explanation(reply *seqdv1.ExplainResponse) string {
	highest, absent := strconv.FormatInt(reply.GetMax(), 10), "none"
	if reply.GetProblem() != "" {
		highest, absent = "unknown: "+reply.GetProblem(), "unknown"
	} else if !reply.GetExact() {
		highest += " (only a bound, until its next ID)"
	}
	var text strings.Builder
	fmt.Fprintf(&text, "key      %s\ngroup    %d\nowner    %s\nstandby  %s\nmax      %s\n\n%s\n",
		reply.GetQuotedKey(), reply.GetGroup(), cmp.Or(reply.GetOwner(), "none"), cmp.Or(reply.GetStandby(), absent), highest, reply.GetSummary())
	for _, c := range reply.GetCauses() {
		e := c.GetEvent()
		fmt.Fprintf(&text, "\n%s  %s\n  %s\n  %s\n", eventTime(e), e.GetKind(), e.GetSummary(), c.GetEffect())
	}
	return text.String() + noteLines(reply.GetNotes())
}

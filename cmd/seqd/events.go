package main

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	seqdv1 "github.com/seqd/seqd/proto/seqd/v1"
)

// maxGroupsShown keeps a takeover of thousands of groups to a line.
const maxGroupsShown = 60

func newEventsCommand() *cobra.Command {
	var remote remoteFlags
	cmd := &cobra.Command{
		Use:   "events",
		Short: "List what the cluster has been through",
		Long: `List what the whole cluster has been through, the oldest first: joins, losses of nodes,
takeovers, outages, repairs, recoveries, evictions and advances. Times are in UTC.

Any node answers, even while the store is away. --json puts the newest first, and
lists every group.`,
		Example: `  seqd events
  seqd events --json | jq '.events[] | select(.jump)'`,
		Args: noArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			reply, err := ask(cmd.Context(), &remote, func(ctx context.Context, conn *grpc.ClientConn) (*seqdv1.EventsResponse, error) {
				reply, err := seqdv1.NewAdminServiceClient(conn).Events(ctx, &seqdv1.EventsRequest{})
				return reply, needsRecord(err)
			})
			if err != nil {
				return err
			}
			var text strings.Builder
			for _, e := range slices.Backward(reply.GetEvents()) {
				fmt.Fprintf(&text, "%s  %-16s  %s%s\n", eventTime(e), e.GetKind(), e.GetSummary(), groupsOf(e))
			}
			return printMessage(cmd, reply, text.String()+noteLines(reply.GetNotes()))
		},
	}
	remote.add(cmd.Flags())
	return cmd
}

// needsRecord explains the refusal of a node of the first release.
func needsRecord(err error) error {
	if status.Code(err) == codes.Unimplemented {
		return status.Error(codes.Unavailable, "this node is of an earlier release, which keeps no record of events")
	}
	return err
}

func eventTime(e *seqdv1.Event) string {
	return time.UnixMilli(e.GetTimeMs()).UTC().Format(time.RFC3339)
}

func groupsOf(e *seqdv1.Event) string {
	groups := e.GetGroups()
	if len(groups) > maxGroupsShown {
		groups = groups[:strings.LastIndex(groups[:maxGroupsShown], ",")+1] + "..."
	}
	if groups == "" {
		return ""
	}
	return " Groups: " + groups
}

func noteLines(notes []string) string {
	if len(notes) == 0 {
		return ""
	}
	return "\nNote: " + strings.Join(notes, "\nNote: ") + "\n"
}

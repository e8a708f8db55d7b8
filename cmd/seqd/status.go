package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"
	"google.golang.org/grpc"

	seqdv1 "github.com/seqd/seqd/proto/seqd/v1"
)

func newStatusCommand() *cobra.Command {
	var remote remoteFlags
	var wait time.Duration
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show nodes, groups, leases and the store's health",
		Long: `Show the cluster as one node sees it: the first in --addr that answers.

Each node's state is its own word, so one that has died is NOT ANSWERING at once.
This works while the store is down. Without --wait-standbys, the exit code says
only whether a node answered; scripts should read "ready" and "problem" from
--json. A node that rides out the store's absence has no problem, and "away_ms"
under "store".`,
		Example: `  seqd status
  seqd status --addr 10.0.0.5:7400 --json
  seqd status --wait-standbys 1m    # between the nodes of a rolling restart`,
		Args: noArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			reply, err := askStatus(cmd.Context(), &remote)
			for deadline := time.Now().Add(wait); wait > 0 && lacksStandbys(reply, err) != nil; reply, err = askStatus(cmd.Context(), &remote) {
				if time.Now().After(deadline) || cmd.Context().Err() != nil {
					return fmt.Errorf("after %v: %w", wait, lacksStandbys(reply, err))
				}
				time.Sleep(100 * time.Millisecond)
			}
			if err != nil {
				return err
			}
			return printMessage(cmd, reply, formatStatus(reply))
		},
	}
	remote.add(cmd.Flags())
	cmd.Flags().DurationVar(&wait, "wait-standbys", 0, "first wait up to this long until every group has a standby, and fail otherwise")
	return cmd
}

func askStatus(ctx context.Context, remote *remoteFlags) (*seqdv1.StatusResponse, error) {
	return ask(ctx, remote, func(ctx context.Context, conn *grpc.ClientConn) (*seqdv1.StatusResponse, error) {
		return seqdv1.NewAdminServiceClient(conn).Status(ctx, &seqdv1.StatusRequest{})
	})
}

func lacksStandbys(s *seqdv1.StatusResponse, err error) error {
	switch {
	case err != nil:
		return err
	case !s.GetReady():
		return errors.New("the node is not ready")
	case !s.GetStandby():
		return errors.New("no node runs with --standby")
	case s.GetUnprotectedGroups() > 0:
		return fmt.Errorf("%d of %d groups have no standby", s.GetUnprotectedGroups(), s.GetGroups())
	}
	return nil
}

func tenths(ms int64) time.Duration {
	return (time.Duration(ms) * time.Millisecond).Round(time.Second / 10)
}

func formatStatus(s *seqdv1.StatusResponse) string {
	var text strings.Builder
	row := func(label, format string, args ...any) {
		fmt.Fprintf(&text, "%-9s %s\n", label, fmt.Sprintf(format, args...))
	}

	row("Node", "%s, seqd %s", s.GetAddress(), s.GetVersion())
	switch {
	case s.GetProblem() != "":
		row("State", "NOT SERVING: %s", s.GetProblem())
	case s.GetStore().GetRideLeftMs() > 0:
		row("State", "RIDING OUT: serving without the store, for up to %v more if every node stays up", tenths(s.GetStore().GetRideLeftMs()))
	case !s.GetReady():
		row("State", "not ready")
	default:
		row("State", "serving")
	}
	if floor := s.GetRecoveryFloor(); floor > 0 {
		when := "once that is put right"
		if left := s.GetRecoveryLeftMs(); left > 0 {
			when = fmt.Sprint("in about ", time.Duration(left+999)/1000*time.Second)
		}
		row("Recovery", "IDs resume %s; none will repeat, but every key and segment jumps to about %d", when, floor)
	}
	switch {
	case s.GetEra() == "":
		row("Era", "none")
	case s.GetFloor() == 0:
		row("Era", "%s, no floor", s.GetEra())
	default:
		row("Era", "%s, floor %d (recovered at %s)", s.GetEra(), s.GetFloor(), time.UnixMicro(s.GetFloor()).UTC().Format(time.RFC3339))
	}
	row("Groups", "%d, of which %d unowned", s.GetGroups(), s.GetUnownedGroups())
	switch copies := humanize.IBytes(uint64(s.GetStandbyBytes())); {
	case !s.GetStandby():
		row("Standbys", "off, so a crash makes IDs jump; see --standby")
	case s.GetUnprotectedGroups() > 0:
		row("Standbys", "MISSING for %s, whose IDs a crash would move; copies take %s on this node", counted(int64(s.GetUnprotectedGroups()), "group"), copies)
	default:
		row("Standbys", "every group has one; copies take %s on this node", copies)
	}
	row("Counters", "%s in %s on this node", humanize.Comma(s.GetKeys()), humanize.IBytes(uint64(s.GetCounterBytes())))
	row("Holds", "%s open on this node", humanize.Comma(s.GetOpenHolds()))
	if slices.ContainsFunc(s.GetNodes(), func(n *seqdv1.NodeStatus) bool { return n.GetSelf() && n.GetBadClock() }) {
		row("Clock", "BAD: far from the others' or stepping back (%+d ms from their median); check NTP", s.GetClockAheadMs())
	}

	store := s.GetStore()
	text.WriteString("\n")
	row("Store", "%s", store.GetLocation())
	if store.GetHealthy() {
		row("Health", "healthy; %s reads and %s writes by this node", humanize.Comma(store.GetReads()), humanize.Comma(store.GetWrites()))
	} else {
		row("Health", "FAILING: %s", store.GetError())
	}
	if store.GetAwayMs() > 0 {
		row("Away", "for %v, with --ride-out %v; the groups below are as last seen", tenths(store.GetAwayMs()), tenths(store.GetRideOutMs()))
	}
	if store.GetRepairs() > 0 {
		row("Repair", "at %s the store had lost writes, and %s wrote back %s; no ID moved (%s in this era)",
			time.UnixMilli(store.GetRepairedAtMs()).UTC().Format(time.RFC3339),
			counted(store.GetRepairedNodes(), "node"), counted(store.GetRepairedRecords(), "record"), counted(store.GetRepairs(), "repair"))
	}
	row("Safety", "%s", store.GetSafety())
	for _, warning := range store.GetWarnings() {
		row("Warning", "%s", warning)
	}
	for _, advice := range store.GetAdvice() {
		row("Advice", "%s", advice)
	}

	if len(s.GetNodes()) == 0 {
		return text.String()
	}
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "\nNODE\tADDRESS\tSTATE\tGROUPS\tLEASE\tSILENT FOR")
	for _, node := range s.GetNodes() {
		id := node.GetId()
		if node.GetSelf() {
			id += " (this node)"
		}
		state := standingOf(node, store)
		if node.GetBadClock() {
			state += ", BAD CLOCK"
		}
		if s.GetStandby() && !node.GetStandby() {
			state += ", no --standby"
		}
		if node.GetZone() != "" {
			state += " in " + node.GetZone()
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%d\t%v\t%v\n", id, node.GetAddress(), state, node.GetGroups(),
			time.Duration(node.GetLeaseMs())*time.Millisecond, time.Duration(node.GetSilentMs())*time.Millisecond)
	}
	table.Flush()
	return text.String()
}

// standingOf puts in capitals what needs attention. An older release reports only what the heartbeats last said.
func standingOf(node *seqdv1.NodeStatus, store *seqdv1.StoreStatus) string {
	switch standing := node.GetStanding(); {
	case standing == node.GetState():
		return standing
	case standing != "":
		return strings.ToUpper(standing)
	case !store.GetHealthy() || node.GetSilentMs() > node.GetLeaseMs()/2:
		return "last seen " + node.GetState()
	}
	return node.GetState()
}

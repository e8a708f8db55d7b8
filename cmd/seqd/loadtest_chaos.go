package main

import (
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/seqd/seqd/loadtest"
	"github.com/seqd/seqd/loadtest/chaos"
)

const (
	// Enough for one fault of each kind.
	chaosDuration = 70 * time.Second
	// Low enough that a key waits because of a fault, and not for a processor.
	chaosRate = 5000
)

func runChaos(cmd *cobra.Command, config loadtest.Config) error {
	flags := cmd.Flags()
	for _, name := range []string{"addr", "store", "peer", "nodes"} {
		if flags.Changed(name) {
			return usagef("--chaos kills and flushes servers, so it uses only three nodes and Redis servers of its own; leave out --%s, also from the environment and the config file", name)
		}
	}
	if !flags.Changed("duration") {
		config.Duration = chaosDuration
	}
	if !flags.Changed("rate") {
		config.Rate = chaosRate
	}
	if err := config.Validate(); err != nil {
		return usageError{err}
	}
	binary, err := os.Executable()
	if err != nil {
		return fmt.Errorf("cannot find this program to start a cluster: %w", err)
	}
	report, err := chaos.Run(cmd.Context(), binary, config)
	if report == nil {
		return err
	}
	return errors.Join(err, printResult(cmd, report, report.String()))
}

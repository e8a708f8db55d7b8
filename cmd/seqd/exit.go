package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/seqd/seqd/client"
	"github.com/seqd/seqd/internal/host"
)

const (
	exitFailure = 1
	exitUsage   = 2
)

// usageError marks a mistake in the command line that a command finds only once it runs.
type usageError struct{ error }

func usagef(format string, args ...any) error {
	return usageError{fmt.Errorf(format, args...)}
}

// execute runs the command that args name, reports its error and returns the exit code.
func execute(ctx context.Context, root *cobra.Command, args []string) int {
	// Whatever fails before the settings are complete is wrong usage.
	configured := false
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		err := applySettings(cmd)
		configured = err == nil
		return err
	}
	root.SetArgs(args)
	cmd, err := root.ExecuteContextC(ctx)
	if errors.Is(err, errVersionAsked) {
		_, err = fmt.Fprintln(cmd.OutOrStdout(), "seqd", version())
	}
	if err == nil {
		return 0
	}

	code := exitFailure
	if !configured || errors.As(err, new(usageError)) ||
		errors.Is(err, host.ErrConfig) || errors.Is(err, client.ErrInvalid) {
		code = exitUsage
	}
	// The client's errors already begin with the name of the program.
	message := strings.TrimPrefix(err.Error(), "seqd: ")
	switch {
	case logsJSON(cmd):
		newLogger(cmd).Error("failed", "command", cmd.Name(), "error", message)
	case code == exitUsage:
		cmd.PrintErrf("seqd: %s\nSee \"%s --help\".\n", message, cmd.CommandPath())
	default:
		cmd.PrintErrf("seqd: %s\n", message)
	}
	return code
}

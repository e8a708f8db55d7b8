package main

import (
	"fmt"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "seqd",
		Short: "Strictly increasing IDs for every key",
		Long: `seqd gives every key (an inbox, a conversation) strictly increasing 64-bit IDs.

Every flag is also a variable and a key in the --config file: --data-dir is
SEQD_DATA_DIR and "data-dir". A flag beats a variable, which beats the file.

Results go to stdout and everything else to stderr. The exit code is 0 on
success, 1 on failure and 2 on wrong usage.`,
		Example: `  seqd serve &      # a node on the embedded store
  seqd next u:42    # prints 1
  seqd next u:42    # prints 2
  seqd generate     # prints an ID that is unique everywhere
  seqd status`,
		SilenceErrors: true,
		SilenceUsage:  true,
		Args:          cobra.MatchAll(stopForVersion, noUnknownCommand),
		RunE:          needCommand,
	}
	root.Flags().BoolP("version", "v", false, "version for seqd")
	root.SetFlagErrorFunc(explainFlagError)

	addGlobalFlags(root.PersistentFlags())

	root.AddCommand(
		newServeCommand(),
		newInitCommand(),
		newRecoverCommand(),
		newMoveCommand(),
		newNextCommand(),
		newMaxCommand(),
		newSyncCommand(),
		newImportCommand(),
		newGenerateCommand(),
		newDecodeCommand(),
		newGeneratorCommand(),
		newStatusCommand(),
		newEventsCommand(),
		newExplainCommand(),
		newLoadtestCommand(),
		newVersionCommand(),
	)
	return root
}

func addGlobalFlags(flags *pflag.FlagSet) {
	flags.String("config", "", "YAML `file` with flag names as keys; one file can serve every command")
	flags.Bool("json", false, "print results as JSON, with 64-bit values as strings")
	addLogFlags(flags)
}

// noUnknownCommand stands in for cobra's own message, which would quote what may be a URL with a password.
func noUnknownCommand(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	var names []string
	for _, sub := range cmd.Commands() {
		names = append(names, sub.Name())
	}
	return fmt.Errorf("unknown command %s%s", quoted(args[0]), suggestion(args[0], "", names))
}

func needCommand(cmd *cobra.Command, _ []string) error {
	cmd.PrintErr(cmd.UsageString(), "\n")
	return usagef("name a command")
}

// noArgs stands in for cobra.NoArgs, which quotes the argument even when it holds a password.
func noArgs(cmd *cobra.Command, args []string) error {
	if len(args) > 0 {
		return fmt.Errorf("%s takes only flags, but got the argument %s", cmd.Name(), quoted(args[0]))
	}
	return nil
}

package main

import (
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/seqd/seqd/internal/daemon"
	"github.com/seqd/seqd/internal/host"
)

var tokenFlags = []string{"read-token", "write-token", "admin-token", "peer-token"}

// reloadOnHangup makes SIGHUP ask for a reload, until stop. cmd has started the node, with this file.
func reloadOnHangup(cmd *cobra.Command, started *configFile) (reloading host.Reloading, stop func()) {
	hangups := make(chan os.Signal, 1)
	signal.Notify(hangups, syscall.SIGHUP)
	read := func() (host.Reread, error) { return reread(cmd, started) }
	return host.Reloading{Asked: hangups, Read: read, File: started.path}, func() { signal.Stop(hangups) }
}

// reread takes the steps of a start on flags of its own.
func reread(cmd *cobra.Command, started *configFile) (read host.Reread, err error) {
	file, err := configFileOf(cmd)
	if err != nil {
		return read, err
	}
	// Most beginnings of a YAML file are valid, and one may end in the first few letters of a token.
	if started.endsLine && !file.endsLine {
		return read, fmt.Errorf("%s is empty or ends in the middle of a line, so it may be half written; end it with a newline", file.path)
	}
	flags := pflag.NewFlagSet(cmd.Name(), pflag.ContinueOnError)
	flags.ParseErrorsAllowlist.UnknownFlags = true // --help=false, which cobra has seen to
	addGlobalFlags(flags)
	settings := newServeSettings(flags)
	if err := flags.Parse(os.Args[1:]); err != nil {
		return read, explainFlagError(cmd, err)
	}
	if err := applyVariables(flags); err != nil {
		return read, err
	}
	read.FixedTokens = slices.DeleteFunc(slices.Clone(tokenFlags), func(name string) bool { return !flags.Changed(name) })
	if err := file.apply(flags); err != nil {
		return read, err
	}
	config, err := settings.complete(file)
	if err != nil {
		return read, err
	}
	read.NeedRestart = needRestart(cmd.Flags(), flags)
	read.Config, err = daemon.HostConfig(config)
	return read, err
}

// needRestart returns only names, since a value may hold a password.
func needRestart(running, wanted *pflag.FlagSet) (names []string) {
	hasTLS := running.Lookup("tls-cert").Value.String() != ""
	for _, flag := range settable(wanted) {
		reloads := slices.Contains(tokenFlags, flag.Name) || hasTLS && strings.HasPrefix(flag.Name, "tls-")
		if !reloads && exactly(flag) != exactly(running.Lookup(flag.Name)) {
			names = append(names, flag.Name)
		}
	}
	return names
}

// exactly returns a flag's value in a form that can be compared. A size's text is rounded.
func exactly(flag *pflag.Flag) any {
	if size, ok := flag.Value.(*byteSize); ok {
		return *size
	}
	return flag.Value.String()
}

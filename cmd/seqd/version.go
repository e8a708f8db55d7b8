package main

import (
	"errors"
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"
)

// release is for builds outside a checkout: -ldflags "-X main.release=v1.2.3".
var release string

func version() string {
	if release != "" {
		return release
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "devel"
}

// errVersionAsked ends a run at --version, before any setting is read.
var errVersionAsked = errors.New("the version was asked for")

// stopForVersion stands in for cobra's own --version, whose wording only a template can change.
// Linking text/template makes the binary half as large again.
func stopForVersion(cmd *cobra.Command, _ []string) error {
	asked, err := cmd.Flags().GetBool("version")
	if asked {
		return errVersionAsked
	}
	return err
}

func newVersionCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "version",
		Short:   "Print the version of this program",
		Example: "  seqd version\n  seqd version --json",
		Args:    noArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			result := struct {
				Version  string `json:"version"`
				Go       string `json:"go"`
				Platform string `json:"platform"`
			}{version(), runtime.Version(), runtime.GOOS + "/" + runtime.GOARCH}
			return printResult(cmd, result, fmt.Sprintf("seqd %s (%s, %s)\n", result.Version, result.Go, result.Platform))
		},
	}
}

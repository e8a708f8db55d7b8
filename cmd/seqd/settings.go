package main

import (
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// applySettings fills the flags that the command line left out: from SEQD_* variables first, then
// from the config file. A flag's default text never changes, so --help cannot show a secret.
func applySettings(cmd *cobra.Command) error {
	if err := applyVariables(cmd.Flags()); err != nil {
		return err
	}
	file, err := configFileOf(cmd)
	if err != nil {
		return err
	}
	return file.apply(cmd.Flags())
}

func applyVariables(flags *pflag.FlagSet) error {
	for _, flag := range settable(flags) {
		name := "SEQD_" + strings.ToUpper(strings.ReplaceAll(flag.Name, "-", "_"))
		if text := os.Getenv(name); text != "" && !flag.Changed {
			if err := setFlag(flags, flag, name, text); err != nil {
				return err
			}
		}
	}
	return nil
}

// configFileOf reads --config. Without that flag the file is an empty one.
func configFileOf(cmd *cobra.Command) (*configFile, error) {
	path := cmd.Flag("config").Value.String()
	if path == "" {
		return &configFile{}, nil
	}
	return readConfigFile(path, append(configKeys(cmd.Root()), generatorsKey))
}

// settable leaves out the flags that are actions rather than settings.
func settable(flags *pflag.FlagSet) []*pflag.Flag {
	var list []*pflag.Flag
	flags.VisitAll(func(flag *pflag.Flag) {
		if flag.Name != "help" && flag.Name != "version" {
			list = append(list, flag)
		}
	})
	return list
}

// configKeys lists the settings of cmd and of every command below it.
func configKeys(cmd *cobra.Command) []string {
	var keys []string
	for _, flag := range settable(cmd.LocalFlags()) {
		if flag.Name != "config" {
			keys = append(keys, flag.Name)
		}
	}
	for _, sub := range cmd.Commands() {
		keys = append(keys, configKeys(sub)...)
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

func setFlag(flags *pflag.FlagSet, flag *pflag.Flag, source, text string) error {
	if flag.Value.Type() == "bool" {
		switch strings.ToLower(text) {
		case "yes", "on":
			text = "true"
		case "no", "off":
			text = "false"
		}
	}
	if flags.Set(flag.Name, text) != nil {
		return badValue(source, flag, text)
	}
	return nil
}

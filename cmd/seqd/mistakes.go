package main

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/agnivade/levenshtein"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// quoted is how a message repeats what the user typed. Anything shaped like a URL or a pair of name
// and value is left out whole: in a malformed one, nobody can tell which part is the password.
func quoted(text string) string {
	if strings.ContainsAny(text, ":@=") {
		return "(not shown: it may hold a password)"
	}
	return strconv.Quote(text)
}

// suggestion names the nearest of names as the tail of a message, or is empty if none is near.
func suggestion(typed, prefix string, names []string) string {
	typed = strings.ToLower(typed)
	best, least := "", max(2, len(typed)/3)+1
	for _, name := range names {
		if distance := levenshtein.ComputeDistance(typed, name); distance < least {
			best, least = name, distance
		}
	}
	if best == "" {
		return ""
	}
	return fmt.Sprintf("; did you mean %q?", prefix+best)
}

// expected says what a flag takes.
func expected(flag *pflag.Flag) string {
	if c, ok := flag.Value.(*choice); ok {
		return "one of " + strings.Join(c.allowed, ", ")
	}
	switch flag.Value.Type() {
	case "bool":
		return "true or false"
	case "duration":
		return "a duration with a unit, such as 3s or 500ms"
	case "int", "int32", "int64", "uint", "uint32", "uint64":
		return "a whole number"
	case "float64":
		return "a number"
	case "size":
		return "a size above zero, such as 512MiB or 2GB"
	case "host:port":
		return "a host:port that clients can dial, and so no wildcard such as 0.0.0.0"
	case "string":
		return "one piece of text"
	case "stringSlice":
		return "a list separated by commas"
	default:
		return "a valid " + flag.Value.Type()
	}
}

// badValue refuses text for a flag. The source is the flag, variable or key that it came from.
func badValue(source string, flag *pflag.Flag, text string) error {
	return fmt.Errorf("%s must be %s, but is %s", source, expected(flag), quoted(text))
}

// explainFlagError rewords pflag's errors, which quote whole arguments and Go's parse functions.
func explainFlagError(cmd *cobra.Command, err error) error {
	if invalid, ok := errors.AsType[*pflag.InvalidValueError](err); ok {
		return badValue("--"+invalid.GetFlag().Name, invalid.GetFlag(), invalid.GetValue())
	}
	if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok {
		name, dashes := unknown.GetSpecifiedName(), "--"
		if short := unknown.GetSpecifiedShortnames(); short != "" {
			name, _, _ = strings.Cut(short, "=")
			dashes = "-"
		}
		var names []string
		cmd.Flags().VisitAll(func(flag *pflag.Flag) { names = append(names, flag.Name) })
		return fmt.Errorf("unknown flag %s%s", quoted(dashes+name), suggestion(name, "--", names))
	}
	if syntax, ok := errors.AsType[*pflag.InvalidSyntaxError](err); ok {
		return fmt.Errorf("malformed flag %s", quoted(syntax.GetSpecifiedFlag()))
	}
	return err
}

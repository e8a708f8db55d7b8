package resp

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	errNotInteger = refusal("ERR value is not an integer or out of range")
	// longest is the limit on a hold and on a wait.
	longest = time.Minute
)

func parseInteger(arg []byte) (int64, error) {
	n, err := strconv.ParseInt(string(arg), 10, 64)
	if err != nil {
		return 0, errNotInteger
	}
	return n, nil
}

func parseID(arg []byte) (int64, error) {
	id, err := parseInteger(arg)
	if err == nil && id < 0 {
		return 0, refusal(fmt.Sprintf("ERR the ID is %d: it must not be negative", id))
	}
	return id, err
}

// options are the pairs of a name and a value that end a command.
type options map[string][]byte

func parseOptions(args [][]byte, names ...string) (options, error) {
	found := options{}
	for ; len(args) > 0; args = args[2:] {
		at := slices.IndexFunc(names, func(name string) bool { return isWord(args[0], name) })
		if at < 0 || len(args) == 1 || found.has(names[at]) {
			return nil, refusal("ERR syntax error: the options are " + strings.Join(names, ", ") + ", each at most once and with a value")
		}
		found[names[at]] = args[1]
	}
	return found, nil
}

func isWord(arg []byte, word string) bool {
	return len(arg) == len(word) && strings.EqualFold(string(arg), word)
}

func (o options) has(name string) bool {
	_, found := o[name]
	return found
}

// number returns least for an option that was left out.
func (o options) number(name string, least, most int64) (int64, error) {
	if !o.has(name) {
		return least, nil
	}
	n, err := parseInteger(o[name])
	if err != nil || n < least || n > most {
		return 0, refusal(fmt.Sprintf("ERR %s must be a whole number from %d to %d", name, least, most))
	}
	return n, nil
}

func (o options) milliseconds(name string) (time.Duration, error) {
	ms, err := o.number(name, 0, longest.Milliseconds())
	return time.Duration(ms) * time.Millisecond, err
}

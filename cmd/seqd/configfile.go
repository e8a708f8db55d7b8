package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/spf13/pflag"
	"go.yaml.in/yaml/v3"
)

const maxConfigBytes = 1 << 20

// configFile is a parsed --config file. Its entries keep their YAML nodes, so a section with a
// structure of its own needs only to be named among the known keys and decoded from its entry.
type configFile struct {
	path    string
	entries []configEntry
	// endsLine says that the last line is complete.
	endsLine bool
}

type configEntry struct {
	key   string
	line  int
	value *yaml.Node
}

func readConfigFile(path string, known []string) (*configFile, error) {
	data, err := readLimited(path)
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read the config file %s: %w", quoted(path), err)
	}
	// In UTF-16 a zero byte may follow.
	file := &configFile{path: path, endsLine: bytes.HasSuffix(bytes.TrimRight(data, "\x00 \t"), []byte("\n"))}

	// The parser itself handles byte order marks, UTF-16 and every kind of line end.
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	for {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return file, nil
		} else if err != nil {
			return nil, fmt.Errorf("%s is not valid YAML: %s", path, explainYAML(err, data))
		}
		if err := file.add(document.Content[0], known); err != nil {
			return nil, err
		}
	}
}

func readLimited(path string) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, maxConfigBytes+1))
	if len(data) > maxConfigBytes {
		return nil, errors.New("it is larger than 1 MiB")
	}
	return data, err
}

func explainYAML(err error, data []byte) string {
	message := strings.TrimPrefix(err.Error(), "yaml: ")
	switch {
	case strings.Contains(message, "unknown anchor"):
		// This is the one message in which the parser repeats a value, and that may be a token.
		return "a value starts with *; put it in quotes"
	case strings.Contains(message, "UTF-") || strings.Contains(message, "control characters"):
		return message + "; save the file as UTF-8"
	case bytes.ContainsRune(data, '\u00a0'):
		return message + "; replace the file's no-break spaces with ordinary ones"
	case bytes.ContainsRune(data, '\t'):
		return message + "; indent with spaces, never tabs"
	default:
		return message + `; write one "key: value" on each line, and put a value with special characters in quotes`
	}
}

func (f *configFile) add(top *yaml.Node, known []string) error {
	if isNull(top) {
		return nil
	}
	if top.Kind != yaml.MappingNode {
		return fmt.Errorf(`%s: expected "key: value" lines, such as "lease: 3s"`, f.at(top.Line))
	}
	for pair := range slices.Chunk(top.Content, 2) {
		entry := configEntry{key: pair[0].Value, line: pair[0].Line, value: pair[1]}
		if entry.value.Kind == yaml.AliasNode {
			entry.value = entry.value.Alias
		}
		// "generator" is a flag of decode, so serve would pass over a section under that name.
		if entry.key == "generator" && entry.value.Kind == yaml.MappingNode {
			return fmt.Errorf("%s: generator takes one name; did you mean %q?", f.at(entry.line), generatorsKey)
		}
		if !slices.Contains(known, entry.key) {
			hint := suggestion(entry.key, "", known)
			switch {
			case entry.value.Kind == yaml.MappingNode && slices.ContainsFunc(entry.value.Content, func(n *yaml.Node) bool { return n.Value == "kind" }):
				hint = `; indent a generator under "generators:"`
			case hint == "" && isNull(entry.value):
				// In braces, the second token of a list is a key.
				return fmt.Errorf("%s: unknown key with no value; keys are the names of flags, and a list in braces needs quotes", f.at(entry.line))
			case hint == "":
				hint = "; keys are the names of flags"
			}
			return fmt.Errorf("%s: unknown key %s%s", f.at(entry.line), quoted(entry.key), hint)
		}
		for _, earlier := range f.entries {
			if earlier.key == entry.key {
				return fmt.Errorf("%s: %s is already set on line %d; remove one of them", f.at(entry.line), entry.key, earlier.line)
			}
		}
		f.entries = append(f.entries, entry)
	}
	return nil
}

// apply sets the flags that nothing stronger has set. Keys of other commands are passed over.
func (f *configFile) apply(flags *pflag.FlagSet) error {
	for _, entry := range f.entries {
		flag := flags.Lookup(entry.key)
		if flag == nil || flag.Changed {
			continue
		}
		source := f.at(entry.line) + ": " + entry.key
		values := []*yaml.Node{entry.value}
		if strings.HasSuffix(flag.Value.Type(), "Slice") && len(entry.value.Content) > 0 && entry.value.Kind == yaml.SequenceNode {
			values = entry.value.Content
		}
		for _, value := range values {
			switch {
			case isNull(value):
				// Taking a blank "store:" for the default would start a second, private source of IDs.
				return fmt.Errorf("%s has no value; give it one or remove the line", source)
			case value.Kind != yaml.ScalarNode:
				return fmt.Errorf("%s must be %s, but is a list or a map; quote text that starts with [ or {", source, expected(flag))
			}
			if err := setFlag(flags, flag, source, strings.TrimRight(value.Value, "\n")); err != nil {
				return err
			}
		}
	}
	return nil
}

func (f *configFile) at(line int) string {
	return fmt.Sprintf("%s, line %d", f.path, line)
}

func isNull(node *yaml.Node) bool {
	return node.Kind == yaml.ScalarNode && node.ShortTag() == "!!null"
}

package main

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/seqd/seqd/internal/generator"
	"github.com/seqd/seqd/internal/host"
)

// generatorsKey is the one key of the config file that is not a flag.
const generatorsKey = "generators"

// allGenerators returns the file's generators, and the default one if it is not among them.
func (f *configFile) allGenerators() (defs []generator.Definition, err error) {
	for _, entry := range f.entries {
		if entry.key == generatorsKey && !isNull(entry.value) {
			if defs, err = f.generators(entry.value); err != nil {
				return nil, err
			}
		}
	}
	return host.WithDefaultGenerator(defs)
}

func (f *configFile) generators(section *yaml.Node) (defs []generator.Definition, err error) {
	if section.Kind != yaml.MappingNode {
		return nil, fmt.Errorf(`%s: list each generator under its name, such as "orders: {kind: snowflake}"`, f.at(section.Line))
	}
	lines, leaf := map[string]int{}, ""
	for pair := range slices.Chunk(section.Content, 2) {
		name, at := pair[0].Value, f.at(pair[0].Line)
		if line := lines[name]; line > 0 {
			return nil, fmt.Errorf("%s: generator %s is already defined on line %d; remove one of them", at, name, line)
		}
		lines[name] = pair[0].Line
		settings, err := generatorSettings(pair[1])
		if err != nil {
			return nil, fmt.Errorf("%s: generator %s: %w", at, quoted(name), err)
		}
		def, err := generator.Define(name, settings, time.Now())
		switch {
		case err != nil:
			return nil, fmt.Errorf("%s: %w", at, err)
		case def.Leaf && leaf != "":
			return nil, fmt.Errorf("%s: generators %s and %s both have leaf: true, and Leaf's snowflake route serves only one", at, leaf, name)
		case def.Leaf:
			leaf = name
		}
		defs = append(defs, def)
	}
	return defs, nil
}

// generatorSettings keeps each value as it was written, so that no number passes through a float.
func generatorSettings(node *yaml.Node) (map[string]string, error) {
	var values map[string]yaml.Node
	if err := node.Decode(&values); err != nil || len(values) == 0 {
		return nil, fmt.Errorf("give it settings, each once, such as {kind: %s}", generator.Snowflake)
	}
	settings := map[string]string{}
	for key, value := range values {
		if value.Kind == yaml.AliasNode {
			value = *value.Alias
		}
		if value.Kind != yaml.ScalarNode || isNull(&value) {
			return nil, fmt.Errorf(`%s needs one value, as in "key: value"; quote one that holds a comma`, quoted(key))
		}
		settings[key] = strings.TrimSpace(value.Value)
	}
	return settings, nil
}

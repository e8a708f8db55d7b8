package main

import (
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"go.yaml.in/yaml/v3"

	"github.com/seqd/seqd/internal/generator"
	"github.com/seqd/seqd/internal/importer"
	"github.com/seqd/seqd/internal/table"
)

func newGeneratorConvertCommand() *cobra.Command {
	var format tableFlags
	var conversion importer.Conversion
	cmd := &cobra.Command{
		Use:   "convert FILE",
		Short: "Turn Leaf's or tinyid's table into generator config",
		Long: `Turn an export of Leaf's leaf_alloc or tinyid's tiny_id_info into the
"generators:" section of a config file. It needs no node. FILE is what mysql,
psql or a spreadsheet wrote, or - for standard input.

Each row becomes a segment generator:

  biz_tag or biz_type   its name: 1 to 128 letters, digits and _.:-
  max_id                start is max_id + headroom + 1
  delta, remainder      stride and offset (tinyid only)
  step                  step, divided by delta; the column may be left out

For another table, such as CosId's, give --name-column and --id-column. A dated
row, such as bills@260131, has no equivalent: it is named and left out.

The old service goes on raising max_id until it stops, and the headroom is all
that keeps the two apart. The default is 100 of its largest ranges: 100,000,000,
or 100 times a step that is above a million. Stop it before any max_id reaches
its generator's start. If it had stopped before the export, --headroom 0 is safe.

If any other row cannot be converted, its line is named and nothing is printed.`,
		Example: `  mysql -B -e 'SELECT * FROM leaf_alloc' leaf | seqd generator convert - > seqd.yaml
  seqd generator convert tiny_id_info.csv --headroom 5000000
  seqd generator convert cosid.tsv --name-column name --id-column last_max_id`,
		Args: oneTable,
		RunE: func(cmd *cobra.Command, args []string) error {
			switch {
			case !cmd.Flag("headroom").Changed:
				conversion.Headroom = -1
			case conversion.Headroom < 0:
				return usagef("--headroom must not be negative, but is %d", conversion.Headroom)
			}
			from := cmd.InOrStdin()
			if args[0] != "-" {
				file, err := os.Open(args[0])
				if err != nil {
					return err
				}
				defer file.Close()
				from = file
			}
			segments, err := readSegments(cmd, from, format.options(), conversion)
			if err != nil {
				return fmt.Errorf("cannot convert %s:\n%w", tableName(args[0]), err)
			}
			return printSegments(cmd, segments)
		},
	}
	cmd.Flags().Int64Var(&conversion.Headroom, "headroom", 0, "leave `N` IDs above each max_id to the old service (default 100000000 or more)")
	cmd.Flags().StringVar(&conversion.NameColumn, "name-column", "", "the `column` of the generators' names: its name, or its number from 1")
	cmd.Flags().StringVar(&conversion.IDColumn, "id-column", "", "the `column` of the highest IDs taken, in place of max_id")
	format.add(cmd.Flags())
	return cmd
}

func readSegments(cmd *cobra.Command, from io.Reader, options table.Options, conversion importer.Conversion) ([]importer.Segment, error) {
	rows, _, err := importer.OpenTable(from, options)
	if err != nil {
		return nil, err
	}
	conversion.Note = func(note string) { cmd.PrintErrln(note) }
	for _, note := range rows.Skipped {
		conversion.Note(note)
	}
	return importer.Segments(rows, conversion)
}

func printSegments(cmd *cobra.Command, segments []importer.Segment) error {
	section, asJSON := &yaml.Node{Kind: yaml.MappingNode}, map[string]map[string]string{}
	for _, s := range segments {
		if s.MaxID <= math.MaxInt32 && s.Start > math.MaxInt32 {
			cmd.PrintErrf("warning: the headroom takes %s past 2^31, so its IDs will need a 64-bit column\n", s.Name)
		}
		if s.Name == generator.DefaultName {
			cmd.PrintErrf("warning: %s replaces the built-in generator of that name, and is refused by a store that has already used that one\n", s.Name)
		}
		entry := &yaml.Node{Kind: yaml.MappingNode, Style: yaml.FlowStyle, LineComment: fmt.Sprintf("max_id was %d", s.MaxID)}
		asJSON[s.Name] = map[string]string{}
		for pair := range slices.Chunk(s.Settings(), 2) {
			entry.Content = append(entry.Content, &yaml.Node{Kind: yaml.ScalarNode, Value: pair[0]}, &yaml.Node{Kind: yaml.ScalarNode, Value: pair[1]})
			asJSON[s.Name][pair[0]] = pair[1]
		}
		// Unquoted, a name such as 007, no or null would not be text to every reader of YAML.
		section.Content = append(section.Content, &yaml.Node{Kind: yaml.ScalarNode, Style: yaml.DoubleQuotedStyle, Value: s.Name}, entry)
	}
	var text strings.Builder
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	if err := encoder.Encode(map[string]any{generatorsKey: section}); err != nil {
		return err
	}
	if err := encoder.Close(); err != nil {
		return err
	}
	return printResult(cmd, map[string]any{generatorsKey: asJSON}, text.String())
}

package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"go.yaml.in/yaml/v3"

	"github.com/seqd/seqd/client"
	"github.com/seqd/seqd/internal/generator"
	"github.com/seqd/seqd/internal/host"
	"github.com/seqd/seqd/internal/service"
	seqdv1 "github.com/seqd/seqd/proto/seqd/v1"
)

type decodeFlags struct {
	remote                            remoteFlags
	name, preset, layout, epoch, unit string
}

func newDecodeCommand() *cobra.Command {
	var f decodeFlags
	cmd := &cobra.Command{
		Use:   "decode ID",
		Short: "Show the fields of a global ID",
		Long: `Show the time, datacenter, worker, shard and sequence in a global ID.

No node is needed with --preset, with --layout and --epoch, or for a --generator
that the --config file declares. Otherwise a node is asked. Only --generator
undoes the permutation of an opaque ID.

An ID does not say which layout made it: the wrong one gives wrong fields.`,
		Example: `  seqd decode 1541815603606036480 --preset twitter
  seqd decode 1541815603606036480 --epoch 1288834974657 \
    --layout 'time:41 datacenter:5 worker:5 sequence:12'
  seqd decode "$(seqd generate)"
  seqd decode "$(seqd generate orders)" --generator orders --config seqd.yaml`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return errors.New("decode takes one ID, such as: seqd decode 1541815603606036480 --preset twitter")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			id, err := parseGlobalID(args[0])
			if err != nil {
				return err
			}
			reply, err := f.decode(cmd, id)
			if err != nil {
				return err
			}
			return printMessage(cmd, reply, formatDecoded(id, reply))
		},
	}
	flags := cmd.Flags()
	f.remote.add(flags)
	flags.StringVar(&f.preset, "preset", "", "well-known `layout`: default, twitter, leaf, discord, instagram, sonyflake or butterfly")
	flags.StringVar(&f.layout, "layout", "", "the ID's `fields` and their bits, high bits first, such as 'time:41 worker:10 sequence:12'")
	flags.StringVar(&f.epoch, "epoch", "", "the `time` at which the layout starts: 2021-01-01, 2021-01-01T00:00:00+08:00 or Unix milliseconds")
	flags.StringVar(&f.unit, "unit", "", "the `duration` of a tick (default the preset's, or 1ms)")
	flags.StringVar(&f.name, "generator", "", "`name` of the generator that made the ID (default \"default\")")
	return cmd
}

func (f *decodeFlags) decode(cmd *cobra.Command, id int64) (*seqdv1.DecodeResponse, error) {
	settings := map[string]string{"preset": strings.ToLower(f.preset), "layout": f.layout, "epoch": f.epoch, "unit": f.unit}
	maps.DeleteFunc(settings, func(_, value string) bool { return value == "" })
	switch {
	case len(settings) == 0:
		return f.decodeByName(cmd, id)
	case f.preset == "" && f.layout == "":
		return nil, usagef("--epoch and --unit go with --layout or --preset")
	case f.name != "":
		return nil, usagef("give --preset or --layout, or else --generator, not both")
	}
	layout, err := generator.LayoutOf(settings)
	if err != nil {
		return nil, usageError{err}
	}
	reply, err := service.DecodeLayout(id, layout)
	return reply, plainError(err)
}

func (f *decodeFlags) decodeByName(cmd *cobra.Command, id int64) (reply *seqdv1.DecodeResponse, err error) {
	// The nodes may have an opaque key that this user may not read.
	switch def, err := declaredGenerator(cmd, cmp.Or(f.name, generator.DefaultName)); {
	case err != nil:
		cmd.PrintErrf("warning: asking a node, since the config file will not do: %v\n", err)
	case def != nil:
		reply, err = service.DecodeDefinition(id, def)
		return reply, plainError(err)
	}
	err = f.remote.call(cmd.Context(), func(ctx context.Context, c *client.Client) error {
		d, err := c.Decode(ctx, f.name, id)
		reply = &seqdv1.DecodeResponse{Datacenter: d.Datacenter, Worker: d.Worker, Shard: d.Shard, Sequence: d.Sequence, PlainId: d.Plain, Layout: d.Layout}
		if !d.Time.IsZero() {
			reply.UnixMs, reply.Time = d.Time.UnixMilli(), d.Time.Format(time.RFC3339Nano)
		}
		return unknownIsFailure(err)
	})
	return reply, err
}

// declaredGenerator returns a generator as a node with the config file would have it, or nil if the file
// has no generators. It reads no other, whose key may not be at hand.
func declaredGenerator(cmd *cobra.Command, name string) (*generator.Definition, error) {
	file, err := configFileOf(cmd)
	if err != nil {
		return nil, err
	}
	i := slices.IndexFunc(file.entries, func(entry configEntry) bool { return entry.key == generatorsKey })
	if i < 0 {
		return nil, nil
	}
	only := yaml.Node{Kind: yaml.MappingNode}
	for pair := range slices.Chunk(file.entries[i].value.Content, 2) {
		if len(pair) == 2 && pair[0].Value == name {
			only.Content = append(only.Content, pair...)
		}
	}
	defs, err := file.generators(&only)
	if err == nil {
		defs, err = host.WithDefaultGenerator(defs)
	}
	if i := slices.IndexFunc(defs, func(def generator.Definition) bool { return def.Name == name }); i >= 0 {
		return &defs[i], nil
	}
	return nil, cmp.Or(err, fmt.Errorf("%s has no generator %s", file.path, quoted(name)))
}

func parseGlobalID(text string) (int64, error) {
	id, err := strconv.ParseInt(strings.TrimSpace(text), 10, 64)
	if err != nil || id < 1 {
		return 0, usagef("the ID must be a positive number below 2^63, in plain digits, but is %s", quoted(text))
	}
	return id, nil
}

// formatDecoded leaves out the fields that the layout lacks.
func formatDecoded(id int64, d *seqdv1.DecodeResponse) string {
	var text strings.Builder
	width, hasDatacenter := len("sequence "), strings.Contains(d.GetLayout(), "datacenter:")
	if hasDatacenter {
		width = len("datacenter ")
	}
	row := func(label string, value any) { fmt.Fprintf(&text, "%-*s %v\n", width, label, value) }
	if d.GetPlainId() != id || d.GetLayout() == "" {
		row("plain_id", d.GetPlainId())
	}
	if d.GetLayout() == "" {
		return text.String()
	}
	row("time", d.GetTime())
	row("unix_ms", d.GetUnixMs())
	if hasDatacenter {
		row("datacenter", d.GetDatacenter())
	}
	if strings.Contains(d.GetLayout(), "worker:") {
		row("worker", d.GetWorker())
	}
	if strings.Contains(d.GetLayout(), "shard:") {
		row("shard", d.GetShard())
	}
	row("sequence", d.GetSequence())
	row("layout", d.GetLayout())
	return text.String()
}

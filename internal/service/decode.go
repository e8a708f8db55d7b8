package service

import (
	"cmp"
	"context"
	"time"

	"github.com/seqd/seqd/internal/generator"
	seqdv1 "github.com/seqd/seqd/proto/seqd/v1"
	"github.com/seqd/seqd/snowflake"
)

// Decode is SequenceService.Decode.
func (s *Service) Decode(_ context.Context, req *seqdv1.DecodeRequest) (*seqdv1.DecodeResponse, error) {
	if req.GetPreset() != "" {
		if req.GetName() != "" {
			return nil, invalid("give a name or a preset, not both")
		}
		layout, err := snowflake.Preset(req.GetPreset())
		if err != nil {
			return nil, invalid("%.300s", err)
		}
		return DecodeLayout(req.GetId(), layout)
	}
	def, err := s.cfg.Node.Generators().Definition(cmp.Or(req.GetName(), generator.DefaultName))
	if err != nil {
		return nil, generatorStatus(err)
	}
	return DecodeDefinition(req.GetId(), def)
}

// DecodeDefinition is Decode for a generator whose settings are at hand, which needs no node.
func DecodeDefinition(id int64, def *generator.Definition) (*seqdv1.DecodeResponse, error) {
	switch {
	case def.Kind == generator.UUID:
		return nil, invalid("generator %s makes UUIDs, which seqd does not decode", def.Name)
	case id < 1:
		return nil, invalid("the ID is %d: a global ID is positive", id)
	case def.Layout == nil:
		return &seqdv1.DecodeResponse{PlainId: def.Reveal(id)}, nil
	}
	return DecodeLayout(def.Reveal(id), def.Layout)
}

// DecodeLayout is Decode for any layout, which needs no node.
func DecodeLayout(id int64, layout *snowflake.Layout) (*seqdv1.DecodeResponse, error) {
	parts, err := layout.Decode(id)
	if err != nil {
		return nil, invalid("%v", err)
	}
	at := layout.Time(parts.Tick)
	return &seqdv1.DecodeResponse{
		UnixMs: at.UnixMilli(), Time: at.Format(time.RFC3339Nano), Worker: parts.Worker, Shard: parts.Shard,
		Sequence: parts.Sequence, PlainId: id, Layout: layout.String(), Datacenter: layout.Datacenter(id),
	}, nil
}

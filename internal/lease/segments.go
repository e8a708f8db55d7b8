package lease

import (
	"context"
	"slices"

	"github.com/seqd/seqd/internal/store"
)

// allSegments in the list says that it lacks none. The first release keeps no list, so only a store that
// this one created, or gave a floor, has it.
const allSegments = "*"

// completeList starts the list afresh, at a time when no segment has a ceiling that matters.
func completeList() store.Change {
	return store.Change{Name: segmentsName, New: encode(allSegments), Blind: true}
}

// ListSegment makes a segment known to the other nodes, which must come before its first range is taken.
// They then keep its ceiling through a repair, whether or not they have that generator.
//
// It reports false if the first release may have used the segment, and a repair has since passed it over.
// Its record then counts only once an operator has advanced it.
func (s *Session) ListSegment(ctx context.Context, generator string, advanced bool) (listed bool, err error) {
	segments, list, err := s.readSegments(ctx)
	if err != nil || slices.Contains(segments, generator) {
		return err == nil, err
	}
	if !advanced && s.opened().repair.Number > 0 && !slices.Contains(segments, allSegments) {
		return false, nil
	}
	if err := s.Read(ctx, []*Record{SegmentRecord(generator)}); err != nil {
		return false, err
	}
	s.mu.Lock()
	s.knowledge.noteSegments(generator)
	s.mu.Unlock()
	err = s.write(ctx, nil, nil, store.Change{Name: list.Name, Old: list.raw, New: encode(append(segments, generator)...)})
	return err == nil, err
}

// readSegments returns the list of segments, and its record.
func (s *Session) readSegments(ctx context.Context) ([]string, *Record, error) {
	list := &Record{Name: segmentsName, kind: opaque}
	if err := s.Read(ctx, []*Record{list}); err != nil {
		return nil, nil, err
	}
	segments, err := parseList(list.Name, list.raw)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.knowledge.noteSegments(segments...)
	return segments, list, err
}

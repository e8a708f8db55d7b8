package lease

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// ErrFenced marks a namespace that a move has closed, or has not yet opened.
var ErrFenced = errors.New("this namespace is fenced")

// A fence stands in place of the era, which every write that IDs rest on compares. Its format is 2
// because a later format is the one thing that the first release neither recovers from nor overwrites.
const fenceFormat = "2"

// The stages of a fence.
const (
	fenceMoving   = "moving"   // a source, whose move can still be made again in another way
	fenceMoved    = "moved"    // a source, whose target may have been opened
	fenceArriving = "arriving" // a target
)

type fence struct {
	stage string
	// attempt names one run of the command. A later run takes over by replacing it.
	attempt string
	// from is the source's era, and next names the new one, should the move need that.
	from, next string
	// A commit counts the counters files that belong in place before the target opens, and the groups at either end.
	files, before, after int64
	// other is the other end of the move, in words. It is empty if the namespace stays where it is.
	other string
	// era is a source's own, or else the one with which this namespace is to open.
	era era
}

func (f fence) encode() string {
	head := strings.TrimPrefix(encode(f.stage, f.attempt, f.from, f.next, decimal(f.files), decimal(f.before), decimal(f.after)), format)
	return fenceFormat + head + "\n" + f.era.encode() + "\n" + f.other
}

// parseFence reports false for anything else, and a fence that cannot be read is then a later format.
func parseFence(raw string) (fence, bool) {
	rest, fenced := strings.CutPrefix(raw, fenceFormat+" ")
	if !fenced {
		return fence{}, false
	}
	lines := strings.SplitN(rest, "\n", 3)
	if len(lines) < 3 {
		return fence{}, false
	}
	f := fields{name: eraName, rest: lines[0]}
	found := fence{stage: f.text(), attempt: f.text(), from: f.text(), next: f.text(), other: lines[2]}
	found.files, found.before, found.after = f.number(), f.number(), f.number()
	var err error
	found.era, err = parseEra(lines[1])
	if f.err != nil || err != nil || !slices.Contains([]string{fenceMoving, fenceMoved, fenceArriving}, found.stage) {
		return fence{}, false
	}
	return found, true
}

func (f fence) refusal() error {
	switch {
	case f.stage == fenceArriving:
		return fmt.Errorf("%w: a move to it from %s has not finished; run that `seqd move` again, and then `seqd recover` if this namespace "+
			"has served before and was restored from a backup. If the source is lost, delete this namespace and run `seqd recover` on it", ErrFenced, f.other)
	case f.other == "":
		return fmt.Errorf("%w: a `seqd move` that adds groups to it has not finished; run that again", ErrFenced)
	case f.stage == fenceMoving:
		return fmt.Errorf("%w: its move to %s has not finished; run that `seqd move` again", ErrFenced, f.other)
	}
	return fmt.Errorf("%w: it has moved to %s; use that, and if it is not open, run the same `seqd move` again", ErrFenced, f.other)
}

// pollUnlessFenced never looks again once it has seen a fence. The old store may well be wiped, and this node
// would take that for a loss to recover from.
func (n *Node) pollUnlessFenced(ctx context.Context) (p *poll, err error) {
	if err = n.fenced; err == nil {
		p, err = n.poll(ctx)
	}
	if errors.Is(err, ErrFenced) {
		n.endSession("")
		n.fenced, n.left = err, n.intends(quit)
	}
	return p, err
}

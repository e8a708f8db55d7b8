package lease

import "cmp"

// The stages of an era.
const (
	eraHalted  = "halted"  // no floor, until an operator begins another era
	eraWaiting = "waiting" // no floor yet
	eraOpen    = "open"
)

// What may follow the fields that the first release knows.
const (
	markRepairable = "repairable"
	markRepaired   = "repaired"
	markMoved      = "moved"
)

type era struct {
	id    string
	stage string
	// floor is the era's own once it is open. Until then it is the previous era's, if that is known.
	floor int64
	// history is the store's history for which the era's records are known to be whole.
	history string
	// repairable says that the era, which is not open, may be opened with the floor of the last.
	repairable bool
	// repair is how it was opened, if so. origin is then the era that set that floor.
	repair Repair
	origin string
	// former is the era whose ceilings a move carried into this one, and movedAfter is later than every
	// reading of a clock in it.
	former     string
	movedAfter int64
}

// Repair is the nodes' writing back of what a store had lost.
type Repair struct {
	// Number counts the repairs since the last floor, and is 0 for no repair. One whose end was sent counts,
	// whether or not that landed.
	Number int64
	// After is later than every reading of a clock before the repair, as a floor would be.
	After int64
	// Records were written from the statements of so many Nodes.
	Records, Nodes int64
}

func (e era) open() bool { return e.stage == eraOpen }

// public is what clients, peers and files know the era by. A repair moves no ID, and so leaves it as it was.
func (e era) public() string { return cmp.Or(e.origin, e.id) }

// floorID is the era that takes the place of a repairable one when its floor is set.
func (e era) floorID() string { return e.id + "f" }

func (e era) encode() string {
	values := []string{e.id, e.stage, decimal(e.floor), e.history}
	if r := e.repair; r.Number > 0 {
		values = append(values, markRepaired, e.origin, decimal(r.Number), decimal(r.After), decimal(r.Records), decimal(r.Nodes))
	} else if e.repairable {
		values = append(values, markRepairable)
	}
	if e.former != "" {
		values = append(values, markMoved, e.former, decimal(e.movedAfter))
	}
	return encode(values...)
}

func parseEra(raw string) (era, error) {
	if found, fenced := parseFence(raw); fenced {
		return era{}, found.refusal()
	}
	f := scan(eraName, raw)
	e := era{id: f.text(), stage: f.text(), floor: f.number(), history: f.text()}
	if e.id == "" || e.stage != eraHalted && e.stage != eraWaiting && e.stage != eraOpen {
		f.fail()
	}
	for known := true; known && f.more(); {
		switch f.text() {
		case markRepairable:
			e.repairable = !e.open()
		case markRepaired:
			e.origin, e.repair = f.text(), Repair{f.number(), f.number(), f.number(), f.number()}
		case markMoved:
			e.former, e.movedAfter = f.text(), f.number()
		default:
			known = false
		}
	}
	return e, f.err
}

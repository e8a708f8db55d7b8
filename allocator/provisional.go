package allocator

import "slices"

// A debt is what one batch has written to one journal.
type debt struct {
	journal Journal
	unsent  []byte
	receipt Receipt
}

func (r *Result) debtTo(j Journal) *debt {
	for i := range r.debts {
		if r.debts[i].journal == j {
			return &r.debts[i]
		}
	}
	r.debts = slices.Grow(r.debts, 1)[:len(r.debts)+1]
	d := &r.debts[len(r.debts)-1]
	d.journal = j
	return d
}

func (r *Result) forgetDebts() {
	for i, d := range r.debts {
		r.debts[i] = debt{unsent: d.unsent}
	}
	r.debts = r.debts[:0]
}

// Provisional reports whether the result has answers that no caller may hear before Conclude.
func (r *Result) Provisional() bool { return len(r.debts) > 0 }

// Undecided returns something to wait for before Conclude, or nil if there is nothing.
func (r *Result) Undecided() <-chan struct{} {
	for _, d := range r.debts {
		select {
		case <-d.receipt.Decided():
		default:
			return d.receipt.Decided()
		}
	}
	return nil
}

// Conclude takes back the answers that another node could contradict, and returns how many there were.
// Their keys may have moved or not.
func (r *Result) Conclude(b *Batch) (withdrawn int) {
	for _, d := range r.debts {
		if d.receipt.Arrived() {
			continue
		}
		// A receipt may change its mind, and the repeats of a key must fare alike to stay in order.
		endangered := map[int]bool{}
		for i, hash := range b.Hashes {
			index, _ := r.table.Locate(hash)
			if _, asked := endangered[index]; !asked {
				endangered[index] = d.receipt.Endangers(index)
			}
			if endangered[index] && r.Outcomes[i].Answered() {
				r.IDs[i], r.Outcomes[i] = 0, NotOpen
				withdrawn++
			}
		}
	}
	r.forgetDebts()
	return withdrawn
}

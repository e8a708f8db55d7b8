package ownership

import "github.com/seqd/seqd/internal/standby"

// Description is what only a group's owner knows of it.
type Description struct {
	Base int64
	// Standby is the address of the node that has a copy or is being sent one, if any.
	Standby string
}

// Describe reports on a group, if it is open here.
func (o *Owner) Describe(group int) (d Description, open bool) {
	h := o.holdings.Load()
	if h == nil || group < 0 || group >= len(h.groups) {
		return d, false
	}
	base, journal, open := h.alloc.Peek(group)
	d.Base = base
	if link, mirrored := journal.(*standby.Link); mirrored {
		heir, _ := o.cfg.View().Peer(link.To)
		d.Standby = heir.Address
	}
	return d, open
}

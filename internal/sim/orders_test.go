package sim

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/seqd/seqd/internal/dispatch"
	"github.com/seqd/seqd/internal/generator"
)

const orderedShards = 2

// orders takes global IDs from every node. None may repeat, and an ordered shard's must increase.
type orders struct {
	w    *world
	defs []generator.Definition
	// highest is per ordered shard, and seen is per other generator.
	highest  [orderedShards]int64
	seen     map[issue]bool
	met      map[need]bool
	answered int
	// advances has an operator advance the segment now and then, to target: a little above a recent ID.
	advances bool
	target   int64
}

type issue struct {
	name string
	id   int64
}

// The layouts are narrow and coarse, so that a few calls use ticks up and two grants that overlap collide.
func (o *orders) start(w *world) {
	o.w, o.seen = w, map[issue]bool{}
	if !w.callers.busy || w.chance(0.5) {
		return
	}
	o.advances = w.chance(0.5)
	unit := pick(w, "10ms", "100ms", "1s")
	o.define("flake", map[string]string{
		"kind": "snowflake", "layout": "time:41 worker:3 sequence:2", "epoch": "2021-01-01", "unit": unit,
		"workers": pick(w, "0-4", "0-7"), "borrow": pick(w, "no", "yes"), "on-clock-fault": pick(w, "logical", "spare", "refuse"),
	})
	o.define("ordered", map[string]string{
		"kind": "snowflake", "layout": "time:41 shard:1 sequence:2", "epoch": "2021-01-01", "unit": unit,
		"on-clock-fault": pick(w, "logical", "refuse"),
	})
	o.define("segment", map[string]string{
		"kind": "segment", "step": pick(w, "1", "50"), "max-step": pick(w, "50", "100000"), "stride": pick(w, "1", "3", "60000"),
	})
}

func (o *orders) define(name string, settings map[string]string) {
	def, err := generator.Define(name, settings, time.UnixMicro(beginning))
	if err != nil {
		panic(err)
	}
	o.defs = append(o.defs, def)
}

// reconfigure removes a process's generators and adds them again after a while.
func (o *orders) reconfigure(p *process, after time.Duration) {
	if p == nil || !p.running() {
		return
	}
	configure := func(defs []generator.Definition) {
		if p.process == p && p.node.Generators().Configure(defs) != nil {
			o.w.broke(service, "%s refused its own generators", p.address)
		}
	}
	configure(nil)
	o.w.after(after, func() { configure(o.defs) })
}

func (o *orders) call() {
	if len(o.defs) == 0 || o.met != nil {
		return
	}
	req := generator.Request{Name: pick(o.w, o.defs...).Name}
	if req.Name == "ordered" {
		req.Shard = o.w.rand.Int64N(orderedShards)
	}
	running := o.w.processes()
	o.w.rand.Shuffle(len(running), func(i, j int) { running[i], running[j] = running[j], running[i] })
	for _, p := range running {
		req.Here = o.w.chance(0.5)
		o.try(p, req, pick(o.w, 1, 1, 3, 40))
	}
	if len(running) > 0 && o.w.chance(0.03) {
		o.callPatiently(running[0], req)
	}
	if len(running) > 0 && o.advances && o.w.chance(0.05) && running[0].running() {
		o.advance(running[0], o.target)
	}
}

// advance tells one node only, as a call does that fails part way. It reports whether that node has promised.
func (o *orders) advance(p *process, id int64) bool {
	stall, err := p.node.Generators().Advance("segment", id)
	if err != nil || stall.Reason != "" {
		return false
	}
	p.advanced = max(p.advanced, id)
	return true
}

// callPatiently has a node wait and forward.
func (o *orders) callPatiently(p *process, req generator.Request) {
	def, err := p.node.Generators().Definition(req.Name)
	if err != nil {
		return
	}
	before := o.highest[req.Shard]
	req.Here = false
	p.serve(func() {
		ids, _ := p.dispatch.Fill(context.Background(), dispatch.Trip{Wait: 300 * time.Millisecond}, dispatch.Order{Request: req, Definition: def, Count: 6})
		for _, id := range ids {
			if req.Name == "ordered" && id <= before || req.Name != "ordered" && !o.seen[issue{req.Name, id}] {
				o.w.broke(order, "generator %s: a caller got %d, which was not issued for it", req.Name, id)
			}
			before = id
		}
	}, func(bool) {})
}

func (o *orders) callAll(p *process) {
	for _, def := range o.defs {
		o.try(p, generator.Request{Name: def.Name, Here: true}, 3)
	}
}

// A need is one generator on one node, or one ordered shard on any.
type need struct {
	generator.Request
	on *process
}

// allServed reports whether every need has been met since the last time that all were. The layouts are
// too narrow to meet them all at once, or beside other callers.
func (o *orders) allServed() bool {
	if len(o.defs) == 0 {
		return true
	}
	if o.met == nil {
		o.met = map[need]bool{}
	}
	var needs []need
	for shard := range int64(orderedShards) {
		needs = append(needs, need{Request: generator.Request{Name: "ordered", Shard: shard}})
	}
	for _, p := range o.w.processes() {
		// Not Here: a node whose clock is far ahead raises no ceiling, and rightly sends its callers on.
		needs = append(needs, need{generator.Request{Name: "flake"}, p}, need{generator.Request{Name: "segment"}, p})
	}
	needs = slices.DeleteFunc(needs, func(n need) bool {
		if !slices.ContainsFunc(o.defs, func(def generator.Definition) bool { return def.Name == n.Name }) {
			return true
		}
		o.met[n] = o.met[n] || o.try(cmp.Or(n.on, pick(o.w, o.w.processes()...)), n.Request, 1)
		return o.met[n]
	})
	if len(needs) == 0 {
		o.met = nil
	}
	return len(needs) == 0
}

func (o *orders) try(p *process, req generator.Request, count int) (answered bool) {
	if !p.running() {
		return false
	}
	n, stall, _ := checkedGenerators{p.node.Generators(), p}.Generate(make([]int64, count), req)
	if other := o.w.listener(stall.Via.Address); other != nil && !req.Here {
		req.Here = true
		return o.try(other, req, count-n)
	}
	return n > 0
}

// checkedGenerators have every ID checked at the instant at which it is made.
type checkedGenerators struct {
	*generator.Set
	p *process
}

func (g checkedGenerators) Generate(ids []int64, req generator.Request) (int, generator.Stall, error) {
	w := g.p.w
	n, stall, err := g.Set.Generate(ids, req)
	if w.trace != nil {
		w.logf("%s %s %d gives %v %s %v", g.p.address, req.Name, req.Shard, ids[:n], stall.Reason, err)
	}
	for _, id := range ids[:n] {
		w.orders.answered++
		if err := w.orders.issued(req, id); err != nil {
			w.broke(order, "%s, generator %s: %v", g.p.address, req.Name, err)
		}
		if req.Name == "segment" && id <= g.p.advanced {
			w.broke(order, "%s issued %d after an advance to %d", g.p.address, id, g.p.advanced)
		}
		if req.Name == "segment" && w.orders.answered%512 == 0 {
			w.orders.target = id + 20
		}
	}
	return n, stall, err
}

func (o *orders) issued(req generator.Request, id int64) error {
	if req.Name == "ordered" {
		if id <= o.highest[req.Shard] {
			return fmt.Errorf("issued %d after %d", id, o.highest[req.Shard])
		}
		o.highest[req.Shard] = id
		return nil
	}
	if o.seen[issue{req.Name, id}] {
		return fmt.Errorf("issued %d twice", id)
	}
	o.seen[issue{req.Name, id}] = true
	return nil
}

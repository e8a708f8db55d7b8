package generator

import (
	"strings"
	"testing"
)

func TestEveryIDHasTheDatacenter(t *testing.T) {
	for _, layout := range []string{"time:41 datacenter:5 worker:5 sequence:12", "time:41 worker:5 sequence:12 datacenter:5", "datacenter:5 time:41 sequence:12"} {
		r := newRig(t, "epoch=2021-01-01; datacenter=21; layout="+layout)
		n := r.start()
		n.next()
		// Single IDs in one tick take a path of their own.
		ids := n.now(3)
		for range 20 {
			ids = append(ids, n.now(1)...)
		}
		for i, id := range ids {
			if got := r.def.Layout.Datacenter(id); got != 21 || r.parts(id).Sequence != r.parts(ids[0]).Sequence+int64(i) {
				t.Fatalf("%s: ID %d is %+v in datacenter %d", layout, i, r.parts(id), got)
			}
		}
	}
}

func TestADatacenterIsNeverAssumed(t *testing.T) {
	const layout = "epoch=2021-01-01; layout=time:41 datacenter:5 worker:5 sequence:12"
	for settings, want := range map[string]string{
		layout: "needs a datacenter from 0 to 31", layout + "; datacenter=32": "from 0 to 31", "preset=twitter; datacenter=0": "no datacenter field",
	} {
		if _, err := define(settings); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", settings, err, want)
		}
	}
}

func TestOnlyAnOrderedGeneratorPinsItsDatacenter(t *testing.T) {
	for layout, pinned := range map[string]bool{"datacenter:5 time:41 sequence:12": true, "time:41 datacenter:5 worker:5 sequence:12": false} {
		one, _ := define("epoch=2021-01-01; datacenter=1; layout=" + layout)
		two, _ := define("epoch=2021-01-01; datacenter=2; layout=" + layout)
		if differ := one.pin() != two.pin(); differ != pinned {
			t.Errorf("the pins are %q and %q", one.pin(), two.pin())
		}
	}
}

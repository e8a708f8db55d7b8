package lease

import (
	"errors"
	"testing"
)

func FuzzAFenceIsNeverAnEra(f *testing.F) {
	for _, stage := range []string{fenceMoving, fenceMoved, fenceArriving} {
		f.Add(fence{stage, "a", "e1", "e2", 1, 10, 20, "namespace seqd in redis://host", era{id: "e1", stage: eraOpen, former: "e0"}}.encode()[2:])
	}
	f.Fuzz(func(t *testing.T, rest string) {
		raw := fenceFormat + " " + rest
		found, fenced := parseFence(raw)
		if _, err := parseEra(raw); !errors.Is(err, map[bool]error{true: ErrFenced, false: ErrFormat}[fenced]) {
			t.Fatalf("%q gives %v", raw, err)
		}
		if again, _ := parseFence(found.encode()); fenced && (again.stage != found.stage || again.attempt != found.attempt || again.other != found.other) {
			t.Fatalf("%+v comes back as %+v", found, again)
		}
	})
}

package host

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/seqd/seqd/internal/lease"
)

// withRig runs a test on a clock that skips every wait.
func withRig(t *testing.T, name string, test func(r *moveRig)) {
	t.Helper()
	t.Run(name, func(t *testing.T) { synctest.Test(t, func(t *testing.T) { test(newMoveRig(t)) }) })
}

func TestAMoveThatDiesAtAnyWriteIsFinishedByTheNext(t *testing.T) {
	for _, plan := range []struct {
		to     string
		groups int
	}{{"b", 4}, {"b", 70}, {"a", 6}, {"", 4}} {
		for death, done := 0, false; !done && !t.Failed(); death++ {
			withRig(t, fmt.Sprint(plan, death), func(r *moveRig) {
				r.around(death/2, func(swap func() error) error {
					if death%2 == 1 {
						r.must(swap())
					}
					return errKilled
				})
				err := r.move("a", plan.to, int64(plan.groups))
				if done, r.onSwap = r.onSwap != nil, nil; err != nil && !errors.Is(err, errKilled) || done && death < 4 {
					r.Fatal("the first run:", err)
				}
				if serving := r.serving(); serving == "a" && plan.to != "a" {
					r.requireWhole("a", 4)
				} else if len(serving) > 1 {
					r.Fatal("these serve together:", serving)
				}
				r.must(r.move("a", plan.to, int64(plan.groups)))
				r.requireWhole(plan.to, plan.groups)
			})
		}
	}
}

func TestAMoveThatDiesBetweenTwoFilesIsFinishedByTheNext(t *testing.T) {
	for _, obstacle := range []string{stagedPrefix + "x", "store.partial"} {
		for folder := range 2 {
			withRig(t, fmt.Sprint(obstacle, folder), func(r *moveRig) {
				path := filepath.Join(r.dirs[folder], obstacle)
				r.must(os.MkdirAll(filepath.Join(path, "full"), 0o700))
				r.refused(r.move("a", "b", 6), obstacle)
				if serving := r.serving(); serving != "" {
					r.Fatal("half way, this serves:", serving)
				}
				r.must(os.RemoveAll(path))
				r.must(r.move("a", "b", 6))
				r.requireWhole("b", 6)
			})
		}
	}
}

// The second run has other folders, as on another machine, and comes in before each write of the first in turn.
func TestOfTwoMovesAtOnceOneTakesEffect(t *testing.T) {
	for _, other := range []string{"a", "b", "c"} {
		for nth, reached := 0, true; reached && !t.Failed(); nth++ {
			withRig(t, fmt.Sprint(other, nth), func(r *moveRig) {
				reached = false
				var secondErr error
				r.around(nth, func(swap func() error) error {
					second := r.config("a", other, 0)
					second.From.DataDir, second.CountersDirs = r.TempDir(), nil
					reached, secondErr = true, r.run(second)
					return swap()
				})
				switch err := r.move("a", "b", 6); {
				case !reached:
				case err == nil && secondErr == nil && (other != "a" || nth > 1):
					r.Fatal("both succeeded")
				case err == nil:
					r.requireWhole("b", 6)
				default:
					r.must(secondErr)
					for _, path := range r.dirs {
						r.must((&dataDir{path: path}).dropStaged())
					}
					r.requireWhole(other, 4)
				}
			})
		}
	}
}

func TestAnUnfinishedMoveCanBeChanged(t *testing.T) {
	for _, first := range []string{"a", "b"} {
		for _, second := range []struct {
			to     string
			groups int
		}{{"a", 4}, {"a", 5}, {"b", 5}, {"c", 4}} {
			withRig(t, fmt.Sprint(first, second), func(r *moveRig) {
				r.onSwap = func(swap func() error) error {
					if r.get(first, "g/8") != "" {
						return errKilled
					}
					return swap()
				}
				r.refused(r.move("a", first, 9), "killed")
				r.onSwap = nil
				r.must(r.move("a", second.to, int64(second.groups)))
				r.requireWhole(second.to, second.groups)
			})
		}
	}
}

func TestANamespaceMovesOnAndBack(t *testing.T) {
	withRig(t, "", func(r *moveRig) {
		from := "a"
		for i, to := range []string{"b", "c", "a", "", "b", "b"} {
			r.must(r.move(from, to, int64(4+i/2)))
			r.requireWhole(to, 4+i/2)
			if moved, err := Move(r.Context(), r.config(from, to, 0)); err != nil || !moved.Already {
				r.Fatalf("the same again: %+v, %v", moved, err)
			}
			from = to
		}
	})
}

func TestTheOldCeilingsAreNeverUsedTwice(t *testing.T) {
	withRig(t, "to another target, or a wiped one", func(r *moveRig) {
		r.must(r.move("a", "b", 0))
		r.refused(r.move("a", "c", 0), "already moved to namespace seqd in b")
		r.refused(r.move("a", "a", 9), "moved to namespace seqd in b")
		r.stores["b"].Flush()
		r.refused(r.move("a", "b", 0), "already moved")
		if serving := r.serving(); serving != "" {
			r.Fatal("this serves:", serving)
		}
	})
	withRig(t, "after the target has lost its opening", func(r *moveRig) {
		r.killWhen("a", "2 moved")
		r.refused(r.move("a", "b", 0), "killed")
		r.stores["b"].SetHistory("second")
		r.must(r.move("a", "b", 0))
		if era := r.get("b", "era"); !strings.HasSuffix(era, " first-b") {
			r.Fatal("the nodes would not notice a loss from this era:", era)
		}
	})
	withRig(t, "after the source has lost the commit", func(r *moveRig) {
		r.killWhen("a", "2 moving")
		r.refused(r.move("a", "b", 0), "killed")
		r.stores["a"].SetHistory("second")
		r.refused(r.move("a", "c", 0), "call the move off")
		r.must(r.move("a", "a", 0))
		if era := r.get("a", "era"); !strings.HasSuffix(era, " first-a") {
			r.Fatal("the nodes would not notice a loss from this era:", era)
		}
	})
}

func TestAStoreThatItsFolderHasLeftIsNotMoved(t *testing.T) {
	for _, committed := range []bool{false, true} {
		withRig(t, fmt.Sprint("committed ", committed), func(r *moveRig) {
			r.must(r.move("a", "", 0))
			if committed {
				// The target's last write is the one that opens it.
				r.onSwap = func(swap func() error) error {
					if note, _ := (&dataDir{path: r.dirs[0]}).lastUse(); note.place == placeOf("seqd", "b") {
						return errKilled
					}
					return swap()
				}
				r.refused(r.move("", "b", 0), "killed")
			}
			d := &dataDir{path: r.dirs[0]}
			r.must(d.recordUse("recovered", placeOf("seqd", "c")))
			r.onSwap = func(func() error) error { return errors.New("it wrote") }
			r.refused(r.move("", "b", 0), "served from another namespace (namespace seqd in c)")
			if note, _ := d.lastUse(); note.era != "recovered" {
				r.Fatal("the folder's note is now", note)
			}
		})
	}
	withRig(t, "unless it has been recovered since", func(r *moveRig) {
		r.must((&dataDir{path: r.dirs[0]}).recordUse("e0", "elsewhere"))
		r.put("a", "era", "1 e1 open 9000000000000000 first-a")
		r.must(r.move("a", "b", 0))
	})
}

func TestASourceThatHasLostItsFence(t *testing.T) {
	for _, history := range []string{"first-a", "second"} {
		withRig(t, "is refused and left as it is in "+history, func(r *moveRig) {
			open := r.get("a", "era")
			r.must(r.move("a", "b", 6))
			r.put("a", "era", open)
			r.stores["a"].SetHistory(history)
			for range 2 {
				r.refused(r.move("a", "b", 6), "never start or recover it")
			}
			if got := r.get("a", "era"); got != open {
				r.Errorf("the source, which may be live beside a rehearsal, has the era %q", got)
			}
			r.put("a", "era", "")
			r.requireWhole("b", 6)
		})
	}
	withRig(t, "is not taken for the target of the one that it left for", func(r *moveRig) {
		r.must(r.move("a", "b", 0))
		open := r.get("b", "era")
		r.must(r.move("b", "a", 0))
		r.put("b", "era", open)
		r.refused(r.move("a", "b", 0), "not empty")
		r.refused(r.move("b", "a", 0), "has lost its fence")
		r.put("b", "era", "")
		r.requireWhole("a", 4)
	})
}

func TestAMoveSyncsEachFolderBeforeTheWriteThatReliesOnIt(t *testing.T) {
	withRig(t, "", func(r *moveRig) {
		synced := map[string]string{}
		defer func(was func(string) error) { syncFolder = was }(syncFolder)
		syncFolder = func(path string) error {
			staged, err := filepath.Glob(filepath.Join(path, stagedPrefix+"*"))
			synced[path] += fmt.Sprintf("%d staged, %s, %s; ", len(staged), strings.Fields(r.get("a", "era"))[1], strings.Fields(r.get("b", "era"))[1])
			return err
		}
		r.must(r.move("a", "b", 6))
		for _, path := range r.dirs {
			if synced[path] != "1 staged, moving, arriving; 0 staged, moved, arriving; " {
				r.Errorf("a folder was synced at %q", synced[path])
			}
		}
	})
}

func TestAMoveNamesTheWayOut(t *testing.T) {
	withRig(t, "of a target whose source is lost", func(r *moveRig) {
		r.killWhen("a", "2 moved")
		r.refused(r.move("a", "b", 0), "killed")
		r.stores["a"].Flush()
		r.refused(r.move("a", "b", 0), "delete the target's namespace")
		recoverTarget := func() error {
			_, err := Recover(r.Context(), r.at("b"), 4*usersPerGroup, true, slog.New(slog.DiscardHandler))
			return err
		}
		r.refused(recoverTarget(), "delete this namespace")
		r.stores["b"].Flush()
		r.must(recoverTarget())
	})
	withRig(t, "of a target that may have been restored", func(r *moveRig) {
		r.killWhen("a", "2 moved")
		r.refused(r.move("a", "b", 0), "killed")
		_, err := r.open("b").inspect(r.Context())
		r.refused(err, "and then `seqd recover`")
		var log strings.Builder
		cfg := r.config("a", "b", 0)
		cfg.Log = slog.New(slog.NewTextHandler(&log, nil))
		r.must(r.run(cfg))
		r.refused(errors.New(log.String()), "run `seqd recover` on it before any node starts")
	})
	withRig(t, "of a target that has lost its lineage", func(r *moveRig) {
		idle := &dataDir{path: r.TempDir()}
		r.must(idle.recordUse("e1", placeOf("seqd", "a")))
		r.must(r.move("a", "b", 6))
		r.put("b", "lineage", "")
		r.refused(r.move("a", "b", 6), "nothing left to do")
		r.refused(r.open("b").admit(r.Context(), idle), "a move has already brought them here")
	})
}

func TestANodeOfTheFirstReleaseIsNotExpelledByGrowthInPlace(t *testing.T) {
	withRig(t, "", func(r *moveRig) {
		r.startLease(0)
		names, err := r.stores["a"].List(r.Context())
		r.must(err)
		for _, name := range names {
			if beat := strings.Fields(r.get("a", name)); slices.Contains(beat, "node9:7400") {
				r.put("a", name, strings.Join(beat[:9], " "))
			}
		}
		r.onSwap = func(func() error) error { return errors.New("it wrote") }
		r.refused(r.move("a", "a", 6), "node9:7400 is of the first release")
		r.onSwap = nil
		r.must(r.move("a", "b", 6))
	})
}

func TestARefusedMoveChangesNothing(t *testing.T) {
	for name, test := range map[string]struct {
		spoil  func(r *moveRig, cfg *MoveConfig)
		phrase string
	}{
		"fewer groups":     {func(_ *moveRig, cfg *MoveConfig) { cfg.Users = 1 }, "can only add groups"},
		"empty source":     {func(r *moveRig, _ *MoveConfig) { r.stores["a"].Flush() }, "empty"},
		"damaged group":    {func(r *moveRig, _ *MoveConfig) { r.put("a", "g/3", "1 x") }, "damaged"},
		"damaged table":    {func(r *moveRig, _ *MoveConfig) { r.put("a", "slots", "x") }, "damaged"},
		"later format":     {func(r *moveRig, _ *MoveConfig) { r.put("a", "era", "2 x") }, "later release"},
		"recovering":       {func(r *moveRig, _ *MoveConfig) { r.put("a", "era", "1 e2 waiting 0 first-a") }, "not yet recovered"},
		"failed over":      {func(r *moveRig, _ *MoveConfig) { r.stores["a"].SetHistory("second") }, "may have lost writes"},
		"target in use":    {func(r *moveRig, _ *MoveConfig) { r.put("b", "era", "1 e9 open 0 first-b") }, "not empty"},
		"target with junk": {func(r *moveRig, _ *MoveConfig) { r.put("b", "g/0", "1 n 1 5") }, "not empty"},
		"foreign fence":    {func(r *moveRig, _ *MoveConfig) { r.put("b", "era", "2 moved x e9 y 0 0 0\n1 e9 open 0 h\nelsewhere") }, "another move"},
		"foreign arrival": {func(r *moveRig, _ *MoveConfig) {
			r.put("b", "era", "2 arriving x e9 y 0 0 0\n1 e9 open 0 h\nelsewhere")
		}, "another move"},
		"another name":     {func(r *moveRig, cfg *MoveConfig) { cfg.To = r.at("a-again") }, "under another name"},
		"absent counters":  {func(_ *moveRig, cfg *MoveConfig) { cfg.CountersDirs = nil }, "1 groups were saved by the node at node1:7400"},
		"damaged counters": {func(r *moveRig, _ *MoveConfig) { r.must(os.Truncate(filepath.Join(r.dirs[1], CountersFile), 40)) }, "not at hand"},
		"stale counters":   {func(r *moveRig, _ *MoveConfig) { r.put("a", "g/1", "1 n1 2 30000 t9 - node1:7400") }, "not at hand"},
		"foreign folder": {func(r *moveRig, cfg *MoveConfig) {
			cfg.To = r.at("")
			cfg.To.DataDir = r.TempDir()
			r.must((&dataDir{path: cfg.To.DataDir}).recordUse("e9", "elsewhere"))
		}, "another namespace"},
	} {
		withRig(t, name, func(r *moveRig) {
			cfg := r.config("a", "b", 6)
			test.spoil(r, &cfg)
			r.onSwap = func(func() error) error { return errors.New("it wrote") }
			r.refused(r.run(cfg), test.phrase)
		})
	}
}

func TestCountersThatAreNotAtHand(t *testing.T) {
	withRig(t, "stay good in the same groups", func(r *moveRig) {
		var log strings.Builder
		cfg := r.config("a", "b", 0)
		cfg.CountersDirs, cfg.Log = nil, slog.New(slog.NewTextHandler(&log, nil))
		r.must(r.run(cfg))
		r.requireWhole("b", 4)
		r.refused(errors.New(log.String()), "node1:7400")
	})
	withRig(t, "jump when that is allowed", func(r *moveRig) {
		cfg := r.config("a", "b", 9)
		cfg.CountersDirs, cfg.AllowJumps = nil, true
		r.must(r.run(cfg))
		for hash := range r.counters {
			if index, _ := fourGroups.Locate(hash); index == 1 {
				delete(r.counters, hash)
				r.bounds[uint16(hash)] = 20_100
			}
		}
		r.requireWhole("b", 9)
	})
	withRig(t, "are missed by the run that finishes", func(r *moveRig) {
		r.killWhen("a", "2 moved")
		r.refused(r.move("a", "b", 9), "killed")
		cfg := r.config("a", "b", 9)
		cfg.CountersDirs = nil
		r.refused(r.run(cfg), "1 data folders that are not at hand")
		r.must(r.move("a", "b", 9))
		r.requireWhole("b", 9)
	})
}

// startLease runs a node's lease on store "a" until it is valid. The test calls Beat from then on.
func (r *moveRig) startLease(rideOut time.Duration) *lease.Node {
	cfg := r.open("a").leaseConfig()
	cfg.Store, cfg.Address, cfg.Lease, cfg.RideOut, cfg.Wake = r.stores["a"], "node9:7400", time.Second, rideOut, func() {}
	n := lease.New(cfg)
	r.beatUntil(n, (*lease.View).Leased)
	return n
}

func (r *moveRig) beatUntil(n *lease.Node, done func(*lease.View) bool) {
	r.Helper()
	for range 100 {
		if n.Beat(r.Context()); done(n.View()) {
			n.Beat(r.Context())
			return
		}
		if s := n.View().Session; s != nil {
			_ = s.CatchUp(r.Context()) // the next round tries again
		}
	}
	r.Fatalf("the node is stuck: %+v", n.View())
}

func TestNodesAndTheFence(t *testing.T) {
	withRig(t, "one that renews is not moved", func(r *moveRig) {
		n := r.startLease(time.Minute)
		time.AfterFunc(50*time.Second, func() { n.Beat(r.Context()) })
		r.refused(r.move("a", "b", 0), "node9:7400")
		r.requireWhole("a", 4)
	})
	withRig(t, "one that joins at the last moment is not moved", func(r *moveRig) {
		r.around(1, func(swap func() error) error { r.startLease(0); return swap() })
		r.refused(r.move("a", "b", 0), "a node started")
		if era := r.get("b", "era"); era != "" {
			r.Fatal("the target is still reserved:", era)
		}
		r.requireWhole("a", 4)
	})
	withRig(t, "one that renews at the last moment is not moved", func(r *moveRig) {
		n := r.startLease(0)
		r.around(0, func(swap func() error) error { n.Beat(r.Context()); return swap() })
		r.refused(r.move("a", "b", 0), "a node started")
	})
	withRig(t, "one that rides is waited for, and never comes back", func(r *moveRig) {
		n, began := r.startLease(time.Minute), time.Now()
		r.around(0, func(swap func() error) error {
			if waited := time.Since(began); waited < time.Minute {
				r.Errorf("the move wrote after %v", waited)
			}
			return swap()
		})
		r.must(r.move("a", "b", 0))
		r.beatUntil(n, func(v *lease.View) bool { return errors.Is(v.Err, lease.ErrFenced) && v.Session == nil })
		r.requireWhole("b", 4)
		r.stores["a"].Flush()
		if n.Beat(r.Context()); r.get("a", "era") != "" {
			r.Fatal("the node began to recover the wiped store")
		}
	})
	withRig(t, "one that sleeps through a move in place follows it", func(r *moveRig) {
		n := r.startLease(0)
		r.must(r.move("a", "a", 6))
		r.beatUntil(n, func(v *lease.View) bool { return v.Leased() && v.Session.Table.Groups() == 6 })
		r.requireWhole("a", 6)
	})
}

func TestAMoveKeepsTheFloorAndTheLastRepair(t *testing.T) {
	withRig(t, "", func(r *moveRig) {
		r.put("a", "era", "1 e2 open 5000 first-a repaired e1 1 6000 3 2")
		r.must(r.move("a", "b", 6))
		r.stores["a"] = r.stores["b"]
		if s := r.startLease(0).View().Session; s.Floor() != 5000 || s.TimeFloor() != 6000 || s.Era() == "e1" {
			r.Fatalf("the era %s has the floors %d and %d", s.Era(), s.Floor(), s.TimeFloor())
		}
	})
}

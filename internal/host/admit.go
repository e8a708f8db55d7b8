package host

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/seqd/seqd/internal/lease"
)

// admit refuses a store that knows nothing of the IDs that were issued from this folder. A store knows
// of them if it is in the same era or the same place, or was moved from that era, and is above them if it has been recovered since.
func (s *openedStore) admit(ctx context.Context, dir *dataDir) error {
	era, floor, err := lease.ReadEra(ctx, s)
	if err != nil {
		return fmt.Errorf("cannot use the store: %w", err)
	}
	if era == "" {
		return nil // the store is being recovered or repaired, and there is nothing to compare yet
	}
	lineage, err := lease.Lineage(ctx, s)
	if err != nil {
		return fmt.Errorf("cannot use the store: %w", err)
	}
	for _, past := range s.pastUses(dir, era) {
		if !s.covers(past, append(lineage, era), floor) {
			return s.refuse(past)
		}
	}
	_ = dir.recordUse(era, s.place()) // trackUse tries again, and reports a failure
	return nil
}

func (s *openedStore) covers(past use, eras []string, floor int64) bool {
	return slices.Contains(eras, past.era) || past.place == s.place() || floor > past.until.UnixMicro()
}

func (s *openedStore) refuse(past use) error {
	return fmt.Errorf("%s shows that this data folder served from another store (%s), and this one (%s) could issue those IDs again. "+
		"Check --store and --namespace. If the same keys are to go on here, bring them to an empty namespace with `seqd move`; "+
		"if the other store is lost, run `seqd recover` on this one, which resumes above every earlier ID. "+
		"If they are other keys, or a move has already brought them here, give this node another --data-dir", past.file, cmp.Or(past.place, "era "+past.era), s.place())
}

var credentials = regexp.MustCompile(`//[^/]*@`)

// place names the store in one line with no credentials. A folder can move, so its path is no part of it.
func (s *openedStore) place() string {
	where := credentials.ReplaceAllString(s.location, "//")
	if placed, ok := s.Store.(interface{ Place() string }); ok {
		where = strings.Join(strings.Fields(placed.Place()), " ")
	}
	if s.cfg.embedded() {
		where = embeddedPlace
	}
	return placeOf(s.cfg.Namespace, where)
}

const embeddedPlace = "the embedded store"

func placeOf(namespace, where string) string { return "namespace " + namespace + " in " + where }

// pastUses returns what the folder shows. One that has no record of its last use is judged by its other files.
func (s *openedStore) pastUses(dir *dataDir, era string) (uses []use) {
	if last, ok := dir.lastUse(); ok {
		return []use{last}
	}
	file := filepath.Join(dir.path, embeddedFile)
	written := modified(file)
	if saved := dir.load(); saved != nil {
		stopped := use{era: saved.Era, until: modified(dir.counters()), file: dir.counters()}
		uses = append(uses, stopped)
		if stopped.era == era && stopped.until.After(written) {
			return uses // the node has served from this store since it last wrote to the embedded one
		}
	}
	if written.IsZero() {
		return uses
	}
	namespaces, err := s.servedNamespaces(dir)
	if err != nil {
		return append(uses, use{place: "an embedded store that cannot be read", until: written, file: file})
	}
	if s.cfg.embedded() && slices.Contains(namespaces, s.cfg.Namespace) {
		return uses
	}
	for _, namespace := range namespaces {
		uses = append(uses, use{place: placeOf(namespace, embeddedPlace), until: written, file: file})
	}
	return uses
}

// servedNamespaces leaves out those of the folder's embedded store that were only created. A lone node
// claims every group, and so the first.
func (s *openedStore) servedNamespaces(dir *dataDir) ([]string, error) {
	file, ok := s.Store.(embeddedStore)
	if !ok {
		if s.cfg.Drivers.Embedded == nil {
			return nil, errors.New("this program does not link the embedded store")
		}
		var err error
		if file, err = s.cfg.Drivers.Embedded.open(dir.path, s.cfg.Namespace); err != nil {
			return nil, err
		}
		defer file.Close()
	}
	return file.NamespacesWith(lease.GroupRecord(0).Name), nil
}

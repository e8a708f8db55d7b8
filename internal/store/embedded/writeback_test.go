package embedded

import (
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/seqd/seqd/internal/store"
)

func safetyOf(t *testing.T, s *Store) store.Safety {
	t.Helper()
	safety, err := s.Safety(t.Context())
	check(t, err)
	return safety
}

func TestLostFileIsWrittenBack(t *testing.T) {
	for name, lose := range map[string]func(path string, backup []byte) error{
		"file deleted":   func(path string, _ []byte) error { return os.Remove(path) },
		"folder deleted": func(path string, _ []byte) error { return os.RemoveAll(filepath.Dir(path)) },
		"folder moved":   func(path string, _ []byte) error { return os.Rename(filepath.Dir(path), filepath.Dir(path)+".old") },
		"copied over":    func(path string, backup []byte) error { return os.WriteFile(path, backup, 0o600) },
		"emptied":        func(path string, _ []byte) error { return os.Truncate(path, 0) },
		"cut short":      func(path string, _ []byte) error { return os.Truncate(path, 4*pageSize) },
		"moved over": func(path string, backup []byte) error {
			check(t, os.WriteFile(path+".backup", backup, 0o600))
			return os.Rename(path+".backup", path)
		},
	} {
		t.Run(name, func(t *testing.T) {
			dir, random, want := filepath.Join(t.TempDir(), "data"), rand.New(rand.NewPCG(5, 5)), map[string]string{}
			path := filepath.Join(dir, FileName)
			other := open(t, dir, "other")
			put(t, other, map[string]string{"x": "kept"})
			check(t, other.Close())
			s := open(t, dir, "test")
			backup, err := os.ReadFile(path)
			check(t, err)
			churn(t, s, random, want, 5)
			if warnings := safetyOf(t, s).Warnings; len(warnings) > 0 {
				t.Fatalf("a sound file has the warnings %q", warnings)
			}

			check(t, lose(path, backup))
			churn(t, s, random, want, 5)
			if warnings := safetyOf(t, s).Warnings; len(warnings) != 1 || !strings.Contains(warnings[0], "wrote it back") {
				t.Errorf("got the warnings %q", warnings)
			}
			if _, err := SetAside(dir); err == nil {
				t.Fatal("the folder is no longer locked")
			}
			// No write follows this loss, so only Close can notice it.
			check(t, os.Remove(path))
			check(t, s.Close())

			s = open(t, dir, "test")
			if !maps.Equal(s.records, want) || s.others["other"]["x"] != "kept" {
				t.Error("records were lost")
			}
		})
	}
}

func TestNoWriteIsAcknowledgedWithoutAFile(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "data")
	s := open(t, dir, "test")
	requireRefusal := func(phrase string) {
		t.Helper()
		err := s.Swap(t.Context(), "", []store.Change{{Name: "x", New: "refused", Blind: true}})
		if err == nil || !strings.Contains(err.Error(), phrase) || !strings.Contains(safetyOf(t, s).Fault, phrase) {
			t.Fatalf("got %v and %+v, want %q", err, safetyOf(t, s), phrase)
		}
	}
	check(t, os.RemoveAll(dir))
	check(t, os.WriteFile(dir, nil, 0o600))
	requireRefusal("cannot be written back")
	check(t, os.Remove(dir))
	put(t, s, map[string]string{"x": "1"})

	check(t, os.RemoveAll(dir))
	second := open(t, dir, "test")
	requireRefusal("another process")
	check(t, second.Close())
	requireRefusal("another process")
}

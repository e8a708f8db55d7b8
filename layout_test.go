package seqd_test

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/seqd/seqd/"

// layers reads the table of folders in the docs, so that the docs are the rule.
func layers(t *testing.T) (folders []string) {
	t.Helper()
	page, err := os.ReadFile("docs/how-it-works.md")
	if err != nil {
		t.Fatal(err)
	}
	_, table, _ := strings.Cut(string(page), "## The code")
	for _, row := range regexp.MustCompile("(?m)^\\| `([^`]+)`").FindAllStringSubmatch(table, -1) {
		folders = append(folders, row[1])
	}
	return folders
}

func goList(t *testing.T, args ...string) []string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "go", append([]string{"list"}, args...)...)
	cmd.Stderr = t.Output()
	out, err := cmd.Output()
	if err != nil {
		t.Fatal(err)
	}
	return strings.Split(strings.TrimSpace(string(out)), "\n")
}

func TestImportsPointDown(t *testing.T) {
	folders := layers(t)
	layer := func(pkg string) int {
		return slices.IndexFunc(folders, func(folder string) bool {
			return strings.HasPrefix(pkg+"/", module+folder+"/") || folder == "." && pkg+"/" == module
		})
	}
	// These stand beside the layers: they may import any, and none imports them.
	beside := regexp.MustCompile(`/seqd/(e2e|examples|internal/sim|internal/testenv)\b`)
	for _, line := range goList(t, "-f", `{{.ImportPath}} {{join .Imports " "}}`, "work") {
		fields := strings.Fields(line)
		pkg := fields[0]
		if beside.MatchString(pkg) {
			continue
		}
		if layer(pkg) < 0 {
			t.Errorf("%s is not in the docs' table of folders", pkg)
		}
		for _, imported := range fields[1:] {
			if strings.HasPrefix(imported+"/", module) && layer(imported) < layer(pkg) {
				t.Errorf("%s imports %s, which is not below it", pkg, imported)
			}
		}
	}
}

// A module that go.work leaves out would be neither tested nor linted.
func TestEveryModuleIsInTheWorkspace(t *testing.T) {
	used := goList(t, "-m")
	err := filepath.WalkDir(".", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && slices.Contains([]string{".git", "bin", "dist", "node_modules", "testdata"}, entry.Name()):
			return fs.SkipDir
		case entry.Name() == "go.mod" && !slices.Contains(used, filepath.ToSlash(filepath.Join(module, filepath.Dir(path)))):
			t.Errorf("go.work does not use %s, or the module is not named after its folder", path)
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}

// The workspace lends every module the requirements of the others, which a program that imports seqd lacks.
func TestTheRootModuleStandsAlone(t *testing.T) {
	t.Setenv("GOWORK", "off")
	goList(t, "-deps", "-test", "./...")
	requirements, err := os.ReadFile("go.mod")
	if err != nil {
		t.Fatal(err)
	}
	if found := regexp.MustCompile(`opentelemetry|toxiproxy|porcupine|chromedp|sqlite|rueidis|replace `).FindAll(requirements, -1); found != nil {
		t.Errorf("go.mod has %q, which belong in the modules of the tests, examples and benchmarks", found)
	}
}

func TestAProgramLinksOnlyTheStoreThatItAsksFor(t *testing.T) {
	libraries := map[string]string{"embedded": "go.etcd.io/bbolt", "redis": "redis/go-redis", "postgres": "jackc/pgx", "mysql": "go-sql-driver/mysql", "etcd": "go.etcd.io/etcd"}
	never := regexp.MustCompile(`prometheus|spf13|yaml|automemlimit|kin-openapi|net/http/pprof|expvar|^os/signal$|` +
		`/internal/(daemon|metrics|local|testenv|server|server/page|server/resp)$`)
	programs := map[string]string{".": "", "./seqdtest": "embedded"}
	for _, name := range goList(t, "-f", "{{.Name}}", "./store/...") {
		programs["./store/"+name] = name
	}
	for program, asked := range programs {
		deps := goList(t, "-deps", program)
		if asked != "" && libraries[asked] == "" {
			t.Errorf("name the library of %s in this test", program)
		}
		for store, library := range libraries {
			if linked := slices.ContainsFunc(deps, func(pkg string) bool { return strings.Contains(pkg, library) }); linked != (store == asked) {
				t.Errorf("%s links %s: %v", program, library, linked)
			}
		}
		for _, pkg := range deps {
			if never.MatchString(pkg) {
				t.Errorf("%s links %s", program, pkg)
			}
		}
	}
}

func TestTheClientAndTheHotPathKnowNoStore(t *testing.T) {
	for _, pkg := range goList(t, "-deps", "./client", "./allocator") {
		if strings.HasPrefix(pkg, module+"internal/") || strings.Contains(pkg, "redis") || strings.Contains(pkg, "bbolt") {
			t.Errorf("they depend on %s", pkg)
		}
	}
}

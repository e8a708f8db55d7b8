package seqd_test

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func readFile(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	check(t, err)
	return string(text)
}

func TestTheManualsCodeIsThatOfTests(t *testing.T) {
	words := func(code string) string { return strings.Join(strings.Fields(code), " ") }
	tests := words(readFile(t, "example_test.go") + readFile(t, "client/example_test.go") + readFile(t, "seqdtest/seqdtest_test.go") + readFile(t, "e2e/otel_test.go"))
	blocks := regexp.MustCompile("(?ms)^```go\n(.*?)^```").FindAllStringSubmatch(readFile(t, "docs/go.md"), -1)
	if len(blocks) == 0 {
		t.Fatal("docs/go.md has no code")
	}
	for _, block := range blocks {
		if !strings.Contains(tests, words(block[1])) {
			t.Errorf("no test has this code:\n%s", block[1])
		}
	}
}

// Tests run the commands of the English README alone.
func TestBothReadmesHaveTheSameCommands(t *testing.T) {
	commands := func(path string) []string {
		blocks := regexp.MustCompile("(?ms)^```(?:sh|console|go)\n.*?^```").FindAllString(readFile(t, path), -1)
		for i, block := range blocks {
			blocks[i] = regexp.MustCompile(` +(#|//) .*`).ReplaceAllString(block, "")
		}
		return blocks
	}
	if english, chinese := commands("README.md"), commands("README.zh-CN.md"); len(english) == 0 || !slices.Equal(english, chinese) {
		t.Errorf("README.md has %q, and README.zh-CN.md has %q", english, chinese)
	}
}

func TestTheManualListsEveryPage(t *testing.T) {
	pages, err := filepath.Glob("docs/*.md")
	check(t, err)
	contents := readFile(t, "docs/README.md")
	for _, page := range pages {
		if name := filepath.Base(page); name != "README.md" && !strings.Contains(contents, "]("+name+")") {
			t.Errorf("docs/README.md does not list %s", name)
		}
	}
}

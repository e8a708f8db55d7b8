package seqd_test

import (
	"os"
	"regexp"
	"strings"
	"testing"
)

func TestTheManualsCodeIsThatOfTests(t *testing.T) {
	read := func(path string) string {
		text, err := os.ReadFile(path)
		check(t, err)
		return string(text)
	}
	words := func(code string) string { return strings.Join(strings.Fields(code), " ") }
	tests := words(read("example_test.go") + read("client/example_test.go") + read("seqdtest/seqdtest_test.go") + read("e2e/otel_test.go"))
	blocks := regexp.MustCompile("(?ms)^```go\n(.*?)^```").FindAllStringSubmatch(read("docs/go.md"), -1)
	if len(blocks) == 0 {
		t.Fatal("docs/go.md has no code")
	}
	for _, block := range blocks {
		if !strings.Contains(tests, words(block[1])) {
			t.Errorf("no test has this code:\n%s", block[1])
		}
	}
}

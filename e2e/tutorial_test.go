package e2e

import (
	"bufio"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/seqd/seqd/internal/testenv"
)

// The backends in Java and TypeScript follow the tutorial in the tests that install their packages.
const tutorialCode = "../examples/tutorial/"

// tutorialBlocks returns the page's blocks of code in the languages that match, in order.
func tutorialBlocks(t *testing.T, languages string) (blocks []string) {
	t.Helper()
	for _, block := range regexp.MustCompile("(?ms)^```(?:"+languages+")\n(.*?)^```").FindAllStringSubmatch(shippedFile(t, "docs/tutorial.md"), -1) {
		blocks = append(blocks, block[1])
	}
	if len(blocks) == 0 {
		t.Fatalf("the tutorial has no block of %s", languages)
	}
	return blocks
}

func TestTutorialsBlocksAddUpToItsFiles(t *testing.T) {
	for language, path := range map[string]string{
		"go":   "go/main.go",
		"java": "java/src/main/java/app/Main.java",
		"xml":  "java/pom.xml",
		"ts":   "typescript/main.ts",
		"json": "typescript/tsconfig.json",
	} {
		file, err := os.ReadFile(tutorialCode + path)
		must(t, err)
		if strings.Join(tutorialBlocks(t, language), "\n") != string(file) {
			t.Errorf("the %s blocks of docs/tutorial.md, with an empty line between them, differ from %s", language, tutorialCode+path)
		}
	}
}

func TestTutorialInGo(t *testing.T) {
	t.Parallel()
	program := filepath.Join(t.TempDir(), "backend")
	// With the tests' own setting of -race, the client is compiled already.
	build := exec.CommandContext(t.Context(), "go", "build", "-buildvcs=false", fmt.Sprint("-race=", raceEnabled), "-o", program, tutorialCode+"go")
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	followTutorial(t, exec.CommandContext(t.Context(), program))
}

// followTutorial starts a node and the backend, makes the page's requests, and compares the answers with the page's.
func followTutorial(t *testing.T, backend *exec.Cmd) {
	t.Helper()
	n, nodeHTTP := startHTTPNode(t)
	addr := testenv.FreeAddr(t)
	_, port, err := net.SplitHostPort(addr)
	must(t, err)
	backend.Args = append(backend.Args, n.Addr(), port)
	backend.Env = append(os.Environ(), "no_grpc_proxy=127.0.0.1", "GORACE=halt_on_error=1")
	backend.Stderr = t.Output()
	testenv.DieWithTest(backend)
	must(t, backend.Start())
	t.Cleanup(func() { _ = backend.Wait() }) // The test's context has killed it.
	awaitListener(t, addr)

	moved := strings.NewReplacer("localhost:8080", addr, "localhost:7401", nodeHTTP.addr)
	var pushes <-chan string
	for _, block := range tutorialBlocks(t, "console|text") {
		// What comes before a block's first command is printed by the stream that was left open.
		steps := strings.Split("\n"+block, "\n$ ")
		requireLines(t, "the open stream", pushes, steps[0])
		for _, step := range steps[1:] {
			command, want, _ := strings.Cut(step, "\n")
			if len(pushes) > 0 {
				t.Fatalf("before %s, the open stream printed %q", command, <-pushes)
			}
			lines := curl(t, moved.Replace(command))
			requireLines(t, command, lines, want)
			if strings.Contains(command, " -N ") {
				pushes = lines
			} else if extra, more := <-lines; more {
				t.Fatalf("%s also printed %q", command, extra)
			}
		}
	}
}

func awaitListener(t *testing.T, addr string) {
	t.Helper()
	for ctx := patient(t); ; time.Sleep(20 * time.Millisecond) {
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", addr)
		if err == nil {
			must(t, conn.Close())
			return
		}
		if ctx.Err() != nil {
			t.Fatalf("the backend does not listen: %v", err)
		}
	}
}

// curl makes the request of a command, and gives the lines of the answer that are not empty. The program itself is
// not run, so that the tutorial is tested with Go alone.
func curl(t *testing.T, command string) <-chan string {
	t.Helper()
	parts := regexp.MustCompile(`^curl (?:-N )?(\S+)(?: -d '([^']*)')?$`).FindStringSubmatch(command)
	if parts == nil {
		t.Fatalf("this test cannot run %s", command)
	}
	method := http.MethodGet
	if parts[2] != "" {
		method = http.MethodPost
	}
	request, err := http.NewRequestWithContext(patient(t), method, "http://"+parts[1], strings.NewReader(parts[2]))
	must(t, err)
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
	must(t, err)
	t.Cleanup(func() { _ = response.Body.Close() })
	lines := make(chan string, 16)
	go func() {
		defer close(lines)
		for body := bufio.NewScanner(response.Body); body.Scan(); {
			if body.Text() != "" {
				lines <- body.Text()
			}
		}
	}()
	return lines
}

func requireLines(t *testing.T, source string, lines <-chan string, want string) {
	t.Helper()
	for line := range strings.Lines(strings.TrimSpace(want)) {
		if got := <-lines; got != strings.TrimSpace(line) {
			t.Fatalf("%s printed:\n%s\nThe tutorial says:\n%s", source, got, line)
		}
	}
}

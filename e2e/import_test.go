package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/seqd/seqd/internal/testenv"
)

func tableFile(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "table")
	must(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

// seqdAt runs commands against a node. The variable keeps the race detector from idling for a second at each exit.
func seqdAt(t *testing.T, n *node) func(args ...string) outcome {
	return func(args ...string) outcome {
		t.Helper()
		return seqdWithEnv(t, []string{"SEQD_ADDR=" + n.Addr(), "SEQD_TIMEOUT=" + patience.String()}, args...)
	}
}

func TestImportOfAFileRaisesEveryRowAndNeverLowers(t *testing.T) {
	t.Parallel()
	n := startNode(t)
	run := seqdAt(t, n)
	const rows = 30_000 // more than a batch
	var text strings.Builder
	for i := 1; i <= rows; i++ {
		fmt.Fprintf(&text, "u:%d,%d\n", i, 7*i)
	}
	file := tableFile(t, "key,id\n"+text.String())
	requirePhrases(t, run("import", file, "--headroom", "100").succeeds(), "imported 30,000 rows")
	keys := numberedKeys("u", 1, rows)
	results, err := newCaller(t, nil, n.Addr()).client.SyncBatch(t.Context(), keys, nil)
	must(t, err)
	for i, result := range results {
		if result.Max != int64(7*(i+1)+100) {
			t.Fatalf("%s is at %d", keys[i], result.Max)
		}
	}

	piped := exec.CommandContext(patient(t), binary, "import", "-", "--addr", n.Addr(), "--key-column", "user_id", "--key-prefix", "u:", "--json")
	piped.Stdin = strings.NewReader(" user_id | max \n---------+-----\n       1 |   3\n       2 | 500\n(2 rows)\n")
	output, err := piped.Output()
	must(t, err)
	var report struct {
		OK         bool
		Rows, Done int
	}
	if must(t, json.Unmarshal(output, &report)); !report.OK || report.Rows != 2 || report.Done != 2 {
		t.Errorf("got %s", output)
	}
	run("next", "u:1", "u:2", "U:1").prints("108\n501\n1\n")
}

func TestImportSaysWhetherAnythingChanged(t *testing.T) {
	t.Parallel()
	run := seqdAt(t, startNode(t, "--max-advance=1000"))
	good, bad := tableFile(t, "a,5\nb,6\n"), tableFile(t, "a,5\nb,1.23E+15\nc,7\n")

	run("import", bad).fails(1, "line 2", "spreadsheet", "Nothing was changed")
	run("import", tableFile(t, "a,5\nb,1001\n")).fails(1, "line 2", "--max-advance", "Nothing was changed")
	run("import", good, "--dry-run").prints("\"a\"\t5\n\"b\"\t6\nwould import 2 rows; the highest ID is 6, of \"b\"\n")
	run("import", good, "--verify").fails(1, `"b" is at 0, and must reach 6`, "2 of 2 keys")
	run("import", "-").fails(1, "no rows")
	run("import", good, "--match", "u:*").fails(2, "--from-redis")
	run("max", "a", "b", "c").prints("0\n0\n0\n")

	requirePhrases(t, run("import", bad, "--skip-bad").succeeds(), "imported 2 rows", "skipped 1 bad row")
	run("max", "a", "b", "c").prints("5\n0\n7\n")
	run("import", good, "--verify").fails(1, "1 of 2 keys")
}

func TestImportFromRedisNamesWhatIsNoCounter(t *testing.T) {
	t.Parallel()
	run := seqdAt(t, startNode(t))
	old := testenv.StartRedis(t, "--requirepass", "hunter2")
	old.Do("MSET", "u:1", 5, "u:\xff", 6, "u:session", "hunter3", "u:debt", -4, "other", 9)
	old.Do("HSET", "u:profile", "name", "Ann")
	from := "--from-redis=redis://:hunter2@" + old.Addr

	partly := run("import", from, "--match", "u:*")
	partly.fails(1, `"u:session" holds text`, `"u:debt" holds "-4"`, `"u:profile" is not a counter`, "3 bad rows", "2 good rows went in")
	run("max", "u:1", "u:\xff", "other").prints("5\n6\n0\n")
	run("import", from, "--match", "u:*", "--verify", "--skip-bad").succeeds()
	run("import", from, "--match", "v:*", "--verify").fails(1, "no key")

	denied := run("import", "--from-redis=redis://:hunter4@"+old.Addr, "--match", "u:*")
	denied.fails(1, "WRONGPASS")
	malformed := run("import", "--from-redis=redis://:hunter5/@"+old.Addr, "--match", "u:*")
	malformed.fails(2, "%2F")
	if all := partly.stderr + denied.stderr + malformed.stderr; strings.Contains(all, "hunter") {
		t.Errorf("a secret is shown:\n%s", all)
	}
}

func TestConvertedGeneratorsIssueOnlyAboveTheOldMaxID(t *testing.T) {
	t.Parallel()
	leaf := seqd(t, "generator", "convert", tableFile(t, "biz_tag\tmax_id\tstep\tdescription\nnull\t2001\t2000\tNULL\n007\t1\t10\ta, b\n")).succeeds()
	tinyid := seqd(t, "generator", "convert", "--headroom=0", tableFile(t, "biz_type,max_id,step,delta,remainder\norder:odd,300001,1000,2,1\n")).succeeds()
	run := seqdAt(t, startNode(t, "--config="+tableFile(t, leaf+strings.TrimPrefix(tinyid, "generators:\n"))))
	for name, want := range map[string][2]int{"null": {100_002_002, 100_002_003}, "007": {100_000_002, 100_000_003}, "order:odd": {300_003, 300_005}} {
		run("generate", name, "--count=2").prints(strconv.Itoa(want[0]) + "\n" + strconv.Itoa(want[1]) + "\n")
	}
	run("generator", "convert", tableFile(t, "biz_tag,max_id\nfine,1\nmy tag,1\n")).fails(1, "line 3", `"my tag"`, "rename")
}

func TestImportOfComposedKeysAndOfMax(t *testing.T) {
	t.Parallel()
	run, other := seqdAt(t, startNode(t)), seqdAt(t, startNode(t))
	rooms := tableFile(t, "app,room,seq\n4,lobby,70\n5,lobby,8\n")
	run("import", rooms, "--key-template", "r:{room}:{app}", "--id-column", "seq").succeeds()
	run("import", rooms, "--key-template", "r:{room").fails(2, "--key-template", "not closed")
	run("import", rooms, "--hash-field", "seq").fails(2, "--from-redis")
	run("import", tableFile(t, "r:1,2000000000000000001\n")).fails(1, "horizon", "ordered generator", "Nothing was changed")

	other("import", tableFile(t, run("max", "r:lobby:4", "r:lobby:5", "unused", "--json").succeeds())).succeeds()
	other("next", "r:lobby:4", "r:lobby:5", "unused").prints("71\n9\n1\n")
}

package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/seqd/seqd/internal/testenv"
)

const typeScriptClient = "../clients/typescript"

func needTypeScript(t *testing.T) (nodeJS, driver string) {
	t.Helper()
	nodeJS = testenv.Need(t, "node", "install Node.js and npm, then run `make typescript`")
	driver = filepath.Join(typeScriptClient, "build/test/driver.js")
	if _, err := os.Stat(driver); err != nil {
		testenv.Missing(t, "the build of clients/typescript", "make typescript")
	}
	return nodeJS, driver
}

func TestTypeScriptClientScenarios(t *testing.T) {
	t.Parallel()
	nodeJS, driver := needTypeScript(t)
	runScenarios(t, startDriver(t, nodeJS, driver))
}

func TestTypeScriptClientsOwnTests(t *testing.T) {
	t.Parallel()
	nodeJS, _ := needTypeScript(t)
	config := filepath.Join(t.TempDir(), "seqd.yaml")
	must(t, os.WriteFile(config, []byte(`generators:
  sharded: {kind: snowflake, layout: "time:41 shard:10 sequence:12", epoch: 2021-01-01}
  traces: {kind: uuid}
`), 0o600))
	cmd := exec.CommandContext(patient(t), nodeJS, "--test", "build/test/lane.test.js", "build/test/client.test.js")
	cmd.Dir = typeScriptClient
	cmd.Env = append(os.Environ(), "no_grpc_proxy=127.0.0.1",
		"SEQD_ADDR="+startNode(t, "--config="+config).Addr(), "DEAD_ADDR="+testenv.FreeAddr(t))
	testenv.DieWithTest(cmd)
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, out)
	}
}

// The program is copied, so that it finds no package but the one that was installed beside it.
func TestTypeScriptPackageWorksInAnEmptyProject(t *testing.T) {
	t.Parallel()
	nodeJS, _ := needTypeScript(t)
	npm := testenv.Need(t, "npm", "install Node.js and npm")
	source, err := filepath.Abs(typeScriptClient)
	must(t, err)
	project := t.TempDir()
	must(t, os.CopyFS(project, os.DirFS("testdata/typescript")))
	run := func(program string, args ...string) string {
		t.Helper()
		cmd := exec.CommandContext(patient(t), program, args...)
		cmd.Dir, cmd.Env, cmd.Stderr = project, append(os.Environ(), "no_grpc_proxy=127.0.0.1"), t.Output()
		testenv.DieWithTest(cmd)
		out, err := cmd.Output()
		if err != nil {
			t.Fatalf("%s: %v\n%s", cmd, err, out)
		}
		return string(out)
	}
	run(npm, "pack", "--silent", "--ignore-scripts", source)
	tarballs, err := filepath.Glob(filepath.Join(project, "*.tgz"))
	must(t, err)
	run(npm, append([]string{"install", "--prefer-offline", "--ignore-scripts", "--no-audit", "--no-fund"}, tarballs...)...)
	run(filepath.Join(source, "node_modules/.bin/tsc"))

	n := startNode(t)
	const want = "1 2 [ 5, 1 ]\nstored 1\n{ key: 'room:7', settled: 1, state: 'BEHIND' }\n" +
		"{ state: 'BEHIND', max: 1, settled: 1, exact: true }\nbigint true\nINVALID_ARGUMENT\n"
	requireReply(t, run(nodeJS, "main.js", n.Addr()), nil, want)
	requireReply(t, run(nodeJS, "required.cjs", n.Addr()), nil, "6\n")

	// Only the tutorial gets the types of Node.js, which the package's own must not need.
	must(t, os.CopyFS(filepath.Join(project, "tutorial"), os.DirFS(tutorialCode+"typescript")))
	run(filepath.Join(source, "node_modules/.bin/tsc"), "-p", "tutorial", "--typeRoots", filepath.Join(source, "node_modules/@types"))
	followTutorial(t, exec.CommandContext(t.Context(), nodeJS, filepath.Join(project, "tutorial/main.js")))
}

package testenv

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// SmallDisk returns a folder on a file system of its own, which a test can fill. It is mounted in a
// namespace that needs no privilege and ends with the test.
func SmallDisk(t testing.TB, bytes int) string {
	t.Helper()
	const how = "run on Linux, with user namespaces allowed"
	unshare, dir := Need(t, "unshare", how), t.TempDir()
	if exec.Command(unshare, "-Urm", "mount", "-t", "tmpfs", "small", dir).Run() != nil {
		Missing(t, "a small disk", how)
	}
	cmd := exec.Command(unshare, "-Urm", "sh", "-c", `mount -t tmpfs -o size="$1" small "$2" && echo mounted && exec sleep 3600`, "sh", fmt.Sprint(bytes), dir)
	DieWithTest(cmd)
	holder := startProcess(t, cmd, filepath.Join(t.TempDir(), "mount.log"))
	t.Cleanup(func() { holder.end(os.Kill) })
	holder.awaitLog("mounted\n")
	return fmt.Sprintf("/proc/%d/root%s", cmd.Process.Pid, dir)
}

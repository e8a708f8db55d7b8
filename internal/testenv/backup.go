package testenv

import (
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
)

func (r *Redis) backupCommand(path string) *exec.Cmd {
	r.t.Helper()
	cli := Need(r.t, "redis-cli", "apt install redis-tools, or brew install redis")
	cmd := exec.Command(cli, "-h", "127.0.0.1", "-p", strconv.Itoa(r.Port), "--rdb", path)
	DieWithTest(cmd)
	return cmd
}

// Backup runs `redis-cli --rdb`, which attaches to the server as a replica does.
func (r *Redis) Backup(path string) {
	r.t.Helper()
	if output, err := r.backupCommand(path).CombinedOutput(); err != nil {
		r.t.Fatalf("redis-cli --rdb: %v\n%s", err, output)
	}
}

// StartEndlessBackup returns once a backup has attached that will outlast the test.
func (r *Redis) StartEndlessBackup() {
	r.t.Helper()
	r.Do("CONFIG", "SET", "repl-diskless-sync-delay", 3600)
	dir := r.t.TempDir()
	backup := startProcess(r.t, r.backupCommand(filepath.Join(dir, "dump.rdb")), filepath.Join(dir, "backup.log"))
	r.t.Cleanup(func() { backup.end(os.Kill) })
	Eventually(r.t, "the backup to attach", func() bool { return r.Info("connected_slaves") == "1" })
}

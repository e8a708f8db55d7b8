//go:build unix

package testenv

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"
	"testing"
)

const (
	// PostgresPassword is that of the role seqd, which may create tables and has no other privilege.
	PostgresPassword = "pg-s3cret"
	// nobody runs the servers of a test that runs as root, which PostgreSQL refuses.
	nobody = 65534
)

// Postgres is a server that ends with the test.
type Postgres struct {
	Addr string

	t        testing.TB
	bin, dir string
	port     string
	settings []string
	process  *process
}

// StartPostgres starts a new database cluster. Those of one process share a system identifier. Settings
// are written as "fsync=off".
func StartPostgres(t testing.TB, settings ...string) *Postgres {
	t.Helper()
	p := newPostgres(t, settings)
	p.initdb()
	p.Start()
	p.Do("CREATE ROLE seqd LOGIN PASSWORD '" + PostgresPassword + "'; GRANT CREATE ON SCHEMA public TO seqd")
	return p
}

func (p *Postgres) initdb() {
	p.t.Helper()
	initOnce(p.t, p.bin, p.dir, p.give, func() {
		mustRun(p.t, p.command("initdb", "-D", "data", "-U", "postgres", "--no-sync", "--no-locale", "-E", "UTF8", "--wal-segsize=1",
			"--auth-local=trust", "--auth-host=scram-sha-256"))
	})
}

func newPostgres(t testing.TB, settings []string) *Postgres {
	t.Helper()
	// Debian keeps the server's programs off the PATH.
	debian, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb")
	slices.Reverse(debian)
	initdb := Need(t, cmp.Or(append(debian, "initdb")...), "apt install postgresql, or brew install postgresql")
	// The folders of t.TempDir are closed to other users, and too long for a socket.
	dir, err := os.MkdirTemp("", "seqd-pg-")
	must(t, err)
	port := FreePort(t)
	p := &Postgres{Addr: loopback(port), t: t, bin: filepath.Dir(initdb), dir: dir, port: strconv.Itoa(port), settings: settings}
	t.Cleanup(func() {
		p.Kill()
		must(t, os.RemoveAll(dir))
	})
	p.give(dir)
	return p
}

func (p *Postgres) give(path string) {
	p.t.Helper()
	if os.Geteuid() == 0 {
		must(p.t, os.Chown(path, nobody, nobody))
	}
}

func (p *Postgres) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(p.bin, program), args...)
	cmd.Dir, cmd.Env = p.dir, []string{"LC_ALL=C", "PGHOST=" + p.dir, "PGPORT=" + p.port, "PGUSER=postgres"}
	cmd.SysProcAttr = &syscall.SysProcAttr{}
	DieWithTest(cmd)
	if os.Geteuid() == 0 {
		cmd.SysProcAttr.Credential = &syscall.Credential{Uid: nobody, Gid: nobody}
	}
	return cmd
}

// URL logs in as seqd.
func (p *Postgres) URL() string { return PostgresURL(p.Addr) }

// PostgresURL is URL for other addresses, such as a proxy's, separated by commas.
func PostgresURL(addrs string) string {
	return fmt.Sprintf("postgres://seqd:%s@%s/postgres", PostgresPassword, addrs)
}

// Do runs SQL as the superuser, and returns the rows as text.
func (p *Postgres) Do(sql string) string {
	p.t.Helper()
	return mustRun(p.t, p.command("psql", "-XqAt", "-c", sql))
}

// Start runs a stopped server again, with further settings for this run.
func (p *Postgres) Start(settings ...string) {
	p.t.Helper()
	args := []string{"-D", "data", "-h", "127.0.0.1", "-p", p.port, "-k", p.dir, "-c", "shared_buffers=8MB"}
	for _, setting := range slices.Concat(p.settings, settings) {
		args = append(args, "-c", setting)
	}
	p.process = startProcess(p.t, p.command("postgres", args...), filepath.Join(p.dir, "server.log"))
	p.process.awaitLog("database system is ready to accept")
}

// Kill ends the server as a crash does, so that the next Start replays its log.
func (p *Postgres) Kill() { p.process.end(syscall.SIGQUIT) }

// Backup takes a base backup, and returns a function that kills the server and starts it from that.
func (p *Postgres) Backup() (restore func()) {
	p.t.Helper()
	mustRun(p.t, p.command("pg_basebackup", "-D", "backup", "--checkpoint=fast", "--no-sync"))
	return func() {
		p.t.Helper()
		p.Kill()
		must(p.t, os.RemoveAll(filepath.Join(p.dir, "data")))
		must(p.t, os.Rename(filepath.Join(p.dir, "backup"), filepath.Join(p.dir, "data")))
		p.Start()
	}
}

// StartStandby starts a streaming standby, and waits until it is connected.
func (p *Postgres) StartStandby() *Postgres {
	p.t.Helper()
	standby := newPostgres(p.t, p.settings)
	mustRun(p.t, p.command("pg_basebackup", "-D", filepath.Join(standby.dir, "data"), "--checkpoint=fast", "--no-sync", "--write-recovery-conf"))
	standby.Start()
	Eventually(p.t, "the standby to stream", func() bool { return standby.Do("SELECT status FROM pg_stat_wal_receiver") == "streaming" })
	return standby
}

// Promote makes a standby a primary.
func (p *Postgres) Promote() {
	p.t.Helper()
	if p.Do("SELECT pg_promote()") != "t" {
		p.t.Fatal("the standby was not promoted")
	}
}

// RequireTLS restarts the server so that it takes only TLS connections with a client certificate.
func (p *Postgres) RequireTLS(c Certs) {
	p.t.Helper()
	write := func(name string, content []byte) {
		path := filepath.Join(p.dir, "data", name)
		must(p.t, os.WriteFile(path, content, 0o600))
		p.give(path)
	}
	for name, from := range map[string]string{"ca.crt": c.CAFile, "server.crt": c.CertFile, "server.key": c.KeyFile} {
		content, err := os.ReadFile(from)
		must(p.t, err)
		write(name, content)
	}
	write("pg_hba.conf", []byte("local all all trust\nhostssl all all 127.0.0.1/32 scram-sha-256 clientcert=verify-ca\n"))
	p.Kill()
	p.settings = append(p.settings, "ssl=on", "ssl_ca_file=ca.crt")
	p.Start()
}

package testenv

import (
	"database/sql"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/go-sql-driver/mysql"
)

// MySQLPassword is that of the user seqd, which has only the privileges that the docs list.
const MySQLPassword = "my-s3cret"

// MySQLBuild is the path of a server binary: MariaDB's mariadbd, or MySQL's mysqld.
type MySQLBuild string

// MariaDB tells the two apart.
func (b MySQLBuild) MariaDB() bool { return filepath.Base(string(b)) == "mariadbd" }

// DefaultMySQL is the installed MariaDB. It skips the test when there is none.
func DefaultMySQL(t testing.TB) MySQLBuild {
	t.Helper()
	program := "/usr/sbin/mariadbd" // off the PATH of Debian's users
	if _, err := os.Stat(program); err != nil {
		program = "mariadbd"
	}
	return MySQLBuild(Need(t, program, "apt install mariadb-server-core, or brew install mariadb"))
}

// ExtraMySQLs returns the builds listed in SEQD_TEST_MYSQL_SERVERS, or skips the test.
func ExtraMySQLs(t testing.TB) (builds []MySQLBuild) {
	t.Helper()
	for _, program := range listed(t, "SEQD_TEST_MYSQL_SERVERS", "other MySQL builds", "MySQL") {
		builds = append(builds, MySQLBuild(program))
	}
	return builds
}

// OnEachMySQL runs a test on the default build and the extra ones, in parallel.
func OnEachMySQL(t *testing.T, test func(*testing.T, MySQLBuild)) {
	t.Helper()
	t.Run("MariaDB", func(t *testing.T) { t.Parallel(); test(t, DefaultMySQL(t)) })
	t.Run("others", func(t *testing.T) {
		t.Parallel()
		for i, build := range ExtraMySQLs(t) {
			t.Run(strconv.Itoa(i), func(t *testing.T) { t.Parallel(); test(t, build) })
		}
	})
}

// MySQL is a MySQL or MariaDB server that ends with the test.
type MySQL struct {
	Addr string

	t        testing.TB
	build    MySQLBuild
	dir      string
	port     int
	settings []string
	root     *sql.DB
	process  *process
}

// StartMySQL starts the default build.
func StartMySQL(t testing.TB, settings ...string) *MySQL {
	t.Helper()
	return DefaultMySQL(t).Start(t, settings...)
}

// Start starts a server with a synced binary log and an empty database named seqd. Settings are
// written as "sync_binlog=0".
func (b MySQLBuild) Start(t testing.TB, settings ...string) *MySQL {
	t.Helper()
	dir, err := os.MkdirTemp("", "seqd-my-") // those of t.TempDir are too long for a socket
	must(t, err)
	config := mysql.NewConfig()
	config.User, config.Net, config.Addr, config.MultiStatements = "root", "unix", filepath.Join(dir, "socket"), true
	connector, err := mysql.NewConnector(config)
	must(t, err)
	port := FreePort(t)
	m := &MySQL{Addr: loopback(port), t: t, build: b, dir: dir, port: port, settings: settings, root: sql.OpenDB(connector)}
	m.root.SetMaxIdleConns(0)
	t.Cleanup(func() {
		m.Kill()
		must(t, m.root.Close())
		must(t, os.RemoveAll(dir))
	})
	initOnce(t, string(b), dir, func(string) {}, m.initialize)
	m.Start()
	m.Do(`SET sql_log_bin = 0; CREATE DATABASE seqd; CREATE USER seqd IDENTIFIED BY '` + MySQLPassword + `';
		GRANT SELECT, INSERT, UPDATE, DELETE, EXECUTE, CREATE, CREATE ROUTINE ON seqd.* TO seqd`)
	if !b.MariaDB() {
		m.Do("SET sql_log_bin = 0; GRANT REPLICATION CLIENT ON *.* TO seqd")
	}
	return m
}

func (m *MySQL) initialize() {
	m.t.Helper()
	if m.build.MariaDB() {
		install := Need(m.t, "mariadb-install-db", "it comes with MariaDB's server")
		mustRun(m.t, m.command(install, "--auth-root-authentication-method=normal", "--skip-test-db", "--skip-name-resolve"))
		return
	}
	mustRun(m.t, m.command(string(m.build), "--initialize-insecure", "--skip-log-bin"))
	must(m.t, os.Remove(filepath.Join(m.dir, "data", "auto.cnf"))) // each copy makes a server_uuid of its own
}

func (m *MySQL) command(program string, args ...string) *exec.Cmd {
	common := []string{
		"--no-defaults", "--datadir=" + filepath.Join(m.dir, "data"), "--tmpdir=" + m.dir, "--performance-schema=OFF",
		"--innodb-buffer-pool-size=16M", "--innodb-log-buffer-size=2M", "--innodb-doublewrite=0", "--innodb-use-native-aio=0",
	}
	if m.build.MariaDB() {
		common = append(common, "--innodb-log-file-size=8M", "--aria-pagecache-buffer-size=2M", "--key-buffer-size=1M")
	} else {
		common = append(common, "--loose-innodb-redo-log-capacity=8M", "--loose-mysqlx=OFF")
	}
	if os.Geteuid() == 0 {
		common = append(common, "--user=root")
	}
	cmd := exec.Command(program, slices.Concat(common, args)...)
	cmd.Dir = m.dir
	DieWithTest(cmd)
	return cmd
}

// Start runs a stopped server again, with further settings for this run.
func (m *MySQL) Start(settings ...string) {
	m.t.Helper()
	port := strconv.Itoa(m.port)
	args := []string{
		"--bind-address=127.0.0.1", "--port=" + port, "--server-id=" + port, "--socket=" + filepath.Join(m.dir, "socket"),
		"--log-bin=binlog", "--relay-log=relay", "--sync-binlog=1",
	}
	if !m.build.MariaDB() {
		args = append(args, "--gtid-mode=ON", "--enforce-gtid-consistency=ON")
	}
	for _, setting := range slices.Concat(m.settings, settings) {
		args = append(args, "--"+setting)
	}
	m.process = startProcess(m.t, m.command(string(m.build), args...), filepath.Join(m.dir, "server.log"))
	m.process.awaitLog("ready for connections")
}

// Kill ends the server as a crash does.
func (m *MySQL) Kill() { m.process.end(os.Kill) }

// Log is what the server has written since its last start.
func (m *MySQL) Log() string {
	m.t.Helper()
	text, err := os.ReadFile(m.process.logPath)
	must(m.t, err)
	return string(text)
}

// URL logs in as seqd.
func (m *MySQL) URL() string { return MySQLURL(m.Addr) }

// MySQLURL is URL for other addresses, such as a proxy's, separated by commas.
func MySQLURL(addrs string) string { return "mysql://seqd:" + MySQLPassword + "@" + addrs + "/seqd" }

// Do runs SQL as root in a session of its own. It returns the first column of the first result, a line for each row.
func (m *MySQL) Do(statements string) string {
	m.t.Helper()
	rows, err := m.root.Query(statements)
	must(m.t, err)
	defer rows.Close()
	var lines []string
	for rows.Next() {
		var line sql.NullString
		must(m.t, rows.Scan(&line))
		lines = append(lines, line.String)
	}
	must(m.t, rows.Err())
	must(m.t, rows.Close())
	return strings.Join(lines, "\n")
}

// Backup copies the records, and returns a function that puts them back into the same table.
func (m *MySQL) Backup() (restore func()) {
	m.t.Helper()
	m.Do("CREATE TABLE seqd.backup LIKE seqd.seqd_records; LOCK TABLES seqd.backup WRITE, seqd.seqd_records READ; INSERT INTO seqd.backup SELECT * FROM seqd.seqd_records")
	return func() {
		m.t.Helper()
		m.Do("LOCK TABLES seqd.backup READ, seqd.seqd_records WRITE; DELETE FROM seqd.seqd_records; INSERT INTO seqd.seqd_records SELECT * FROM seqd.backup")
	}
}

// LoadBackup makes the table anew from what Backup copied, as loading a dump does.
func (m *MySQL) LoadBackup() {
	m.t.Helper()
	// A table's time of creation is in whole seconds, and a file's may lag a little.
	Eventually(m.t, "the table to be a second old", func() bool {
		return m.Do("SELECT NOW(3) > create_time + INTERVAL 1.05 SECOND FROM information_schema.tables WHERE table_schema = 'seqd' AND table_name = 'seqd_records'") == "1"
	})
	m.Do(`CREATE TABLE seqd.loaded LIKE seqd.backup; INSERT INTO seqd.loaded SELECT * FROM seqd.backup;
		RENAME TABLE seqd.seqd_records TO seqd.replaced, seqd.loaded TO seqd.seqd_records; DROP TABLE seqd.replaced`)
}

// StartReplica starts a read-only replica, and waits until it has caught up.
func (m *MySQL) StartReplica() *MySQL {
	m.t.Helper()
	replica := m.build.Start(m.t, m.settings...)
	replica.Follow(m)
	return replica
}

// Follow makes the server a read-only replica, and waits until it has caught up.
func (m *MySQL) Follow(primary *MySQL) {
	m.t.Helper()
	change := "CHANGE REPLICATION SOURCE TO SOURCE_HOST = '127.0.0.1', SOURCE_PORT = %d, SOURCE_USER = 'root', SOURCE_AUTO_POSITION = 1"
	if m.build.MariaDB() {
		change = "CHANGE MASTER TO MASTER_HOST = '127.0.0.1', MASTER_PORT = %d, MASTER_USER = 'root', MASTER_USE_GTID = current_pos"
	}
	m.Do("SET GLOBAL read_only = 1; " + fmt.Sprintf(change, primary.port) + "; START REPLICA")
	Eventually(m.t, "the replica to connect", func() bool {
		return primary.Do("SELECT COUNT(*) FROM information_schema.processlist WHERE command LIKE 'Binlog Dump%'") != "0"
	})
	m.CatchUp(primary)
}

// CatchUp waits until a replica has applied all that its primary has written so far.
func (m *MySQL) CatchUp(primary *MySQL) {
	m.t.Helper()
	position, wait := "SELECT @@global.gtid_executed", "SELECT WAIT_FOR_EXECUTED_GTID_SET('%s', 60)"
	if m.build.MariaDB() {
		position, wait = "SELECT @@gtid_binlog_pos", "SELECT MASTER_GTID_WAIT('%s', 60)"
	}
	if m.Do(fmt.Sprintf(wait, primary.Do(position))) != "0" {
		m.t.Fatal("the replica did not catch up")
	}
}

// Promote makes a replica a primary.
func (m *MySQL) Promote() {
	m.t.Helper()
	m.Do("STOP REPLICA; RESET REPLICA ALL; SET GLOBAL read_only = 0")
}

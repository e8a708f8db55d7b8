package mysql

import (
	"strings"
	"testing"

	"github.com/seqd/seqd/internal/store"
	"github.com/seqd/seqd/internal/store/storetest"
	"github.com/seqd/seqd/internal/testenv"
)

var open = storetest.Opener(Open)

// hostileDefaults are settings on which no promise may depend.
var hostileDefaults = []string{
	"transaction-isolation=READ-UNCOMMITTED", "autocommit=0", "completion-type=RELEASE", "sql-mode=ANSI,NO_BACKSLASH_ESCAPES",
	"character-set-server=latin1", "default-storage-engine=MyISAM", "default-time-zone=+08:00", "loose-innodb-snapshot-isolation=ON",
	"init-connect=SET sql_select_limit = 1, sql_safe_updates = 1",
}

func TestContract(t *testing.T) {
	t.Parallel()
	testenv.OnEachMySQL(t, func(t *testing.T, build testenv.MySQLBuild) {
		server, count := build.Start(t, hostileDefaults...), 0
		storetest.Run(t, func(t *testing.T) store.Store {
			count++
			s, err := Open(server.URL(), `'"\;`+strings.Repeat(" ", count))
			storetest.Must(t, err)
			return s
		})
	})
}

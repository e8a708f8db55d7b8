package mysql

import (
	"context"
	"database/sql/driver"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-sql-driver/mysql"

	"github.com/seqd/seqd/internal/store"
	"github.com/seqd/seqd/internal/store/sqldb"
)

// servers connects to the one of a URL's hosts that takes writes.
type servers struct {
	hosts   []host
	timeout time.Duration
	// first is the host to try first. It stays with a primary, so that an old one which comes back
	// draws no writes, and a silent host delays only the first connection.
	first atomic.Int64
}

type host struct {
	addr string
	driver.Connector
}

func (s *servers) Driver() driver.Driver { return mysql.MySQLDriver{} }

func (s *servers) Connect(ctx context.Context) (driver.Conn, error) {
	var failures error
	count, first := int64(len(s.hosts)), s.first.Load()
	for i := range count {
		at := (first + i) % count
		conn, err := s.hosts[at].connect(ctx, s.timeout)
		if err == nil {
			s.first.Store(at)
			return conn, nil
		}
		if count > 1 {
			err = fmt.Errorf("%s: %w", s.hosts[at].addr, err)
		}
		if failures != nil {
			err = fmt.Errorf("%w; %w", failures, err)
		}
		if failures = err; ctx.Err() != nil {
			break
		}
	}
	return nil, failures
}

func (h host) connect(ctx context.Context, timeout time.Duration) (driver.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	conn, err := h.Connect(ctx)
	if err != nil {
		return nil, err
	}
	if err := (session{conn.(driver.QueryerContext)}).begin(ctx); err != nil {
		_ = conn.Close()
		return nil, err
	}
	return conn, nil
}

// checkOnePrimary catches an old primary that came back without read_only, as one does by default.
// Hosts that do not answer in time count for nothing, and nor do two addresses of one server.
func (s *servers) checkOnePrimary(ctx context.Context) error {
	if len(s.hosts) == 1 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, sqldb.ConnectTimeout)
	defer cancel()
	identities := make([]string, len(s.hosts))
	var probes sync.WaitGroup
	for i, h := range s.hosts {
		probes.Go(func() {
			conn, err := h.connect(ctx, s.timeout)
			if err != nil {
				return
			}
			defer conn.Close()
			row, _ := session{conn.(driver.QueryerContext)}.row(ctx, "SELECT @@global.server_id, @@global.hostname, @@global.port")
			identities[i] = strings.Join(row, " ")
		})
	}
	probes.Wait()
	primaries := map[string]string{}
	for i, identity := range identities {
		if identity != "" {
			primaries[identity] = s.hosts[i].addr
		}
	}
	if len(primaries) > 1 {
		return fmt.Errorf("%w: %s each take writes, so nodes that choose differently would repeat IDs; set read_only=ON on all but the primary",
			store.ErrUnsafe, strings.Join(slices.Sorted(maps.Values(primaries)), " and "))
	}
	return nil
}

package postgres

import (
	"cmp"
	"errors"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/seqd/seqd/internal/store/sqldb"
	"github.com/seqd/seqd/internal/store/storeurl"
)

// parameters are listed because pgx sends any other to the server, whose error would repeat it, and
// it may be the tail of a password.
var parameters = []string{
	"sslmode", "sslrootcert", "sslcert", "sslkey", "sslpassword", "sslsni", "sslnegotiation", "channel_binding", "require_auth",
	"host", "port", "dbname", "user", "password", "passfile", "connect_timeout", "target_session_attrs",
	"search_path", "application_name", "options",
}

// parseURL also returns a form of the URL that is safe to log.
func parseURL(rawURL string) (config *pgxpool.Config, name string, err error) {
	u, err := storeurl.Parse(rawURL, "5432", parameters)
	if err != nil {
		return nil, "", err
	}
	if u.Scheme != "postgres" && u.Scheme != "postgresql" {
		return nil, "", errors.New("it must start with postgres:// or postgresql://")
	}
	if attrs := u.Parameters["target_session_attrs"]; strings.Contains(attrs, "standby") || attrs == "read-only" {
		return nil, "", errors.New("seqd uses only the primary; remove target_session_attrs")
	}
	_, rest, _ := strings.Cut(rawURL, "://")
	if config, err = pgxpool.ParseConfig(u.Scheme + "://" + rest); err != nil {
		if parse, ok := errors.AsType[*pgconn.ParseConfigError](err); ok {
			parse.ConnString = u.String() // pgx does not promise to mask every password
		}
		return nil, "", err
	}
	config.MaxConns = sqldb.MaxConnections
	conn := config.ConnConfig
	conn.ConnectTimeout = cmp.Or(conn.ConnectTimeout, sqldb.ConnectTimeout)
	conn.ValidateConnect = pgconn.ValidateConnectTargetSessionAttrsReadWrite
	// One round trip, with the arguments apart from the SQL, and no named statement for a pooler to lose.
	conn.DefaultQueryExecMode = pgx.QueryExecModeExec
	conn.RuntimeParams["application_name"] = cmp.Or(conn.RuntimeParams["application_name"], "seqd")
	return config, u.String(), nil
}

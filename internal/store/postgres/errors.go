package postgres

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/seqd/seqd/internal/store/sqldb"
)

// The SQLSTATE codes that seqd tells apart.
const (
	codeReadOnly    = "25006"
	codeNotAdmitted = "28000"
	codeBadPassword = "28P01"
	codeNoDatabase  = "3D000"
	codeNoSchema    = "3F000"
	codeDenied      = "42501"
	codeNoColumn    = "42703"
	codeNoProcedure = "42883"
	codeNoTable     = "42P01"
	codeDiskFull    = "53100"
	codeWrongState  = "55000" // a standby's answer to historySQL, among much else
)

var errUnconfirmed = errors.New("a write was committed, but no standby confirmed it")

const standbyRemedy = "this server is a standby or read-only, so " + sqldb.UsePrimary

// isStandby reports whether err came from a server that takes no writes. The code that a standby
// gives has other causes, and its text is translated, so the server is asked.
func (s *Store) isStandby(ctx context.Context, err error) bool {
	if !hasCode(err, codeWrongState) {
		return hasCode(err, codeReadOnly) || errors.Is(err, pgconn.ErrReadOnlyConnection)
	}
	var recovering bool
	err = s.pool.QueryRow(ctx, `SELECT pg_is_in_recovery()`).Scan(&recovering)
	return recovering || errors.Is(err, pgconn.ErrReadOnlyConnection)
}

func hasCode(err error, codes ...string) bool {
	reply, ok := errors.AsType[*pgconn.PgError](err)
	return ok && slices.Contains(codes, reply.Code)
}

// oneLineError joins the lines that pgx writes for each attempt to connect.
type oneLineError struct{ error }

func (e oneLineError) Error() string {
	lines := strings.Split(e.error.Error(), "\n\t")
	return strings.Join(slices.Compact(lines), " ")
}

func (e oneLineError) Unwrap() error { return e.error }

func remedy(err error) string {
	_, badCertificate := errors.AsType[*tls.CertificateVerificationError](err)
	_, network := errors.AsType[net.Error](err)
	switch {
	case hasCode(err, codeBadPassword):
		return sqldb.CheckLogin
	case hasCode(err, codeNotAdmitted):
		return "check the user name and TLS settings in the URL against pg_hba.conf"
	case hasCode(err, codeNoDatabase):
		return sqldb.NoDatabase
	case hasCode(err, codeDenied, codeNoSchema):
		return "the role needs USAGE and CREATE on the first schema of its search_path, and SELECT, INSERT, UPDATE and DELETE on seqd_records"
	case hasCode(err, codeNoColumn):
		return "seqd did not make this seqd_records, so name another schema in search_path"
	case hasCode(err, codeDiskFull):
		return "PostgreSQL's disk is full, so make room on it"
	case hasCode(err, codeWrongState):
		reply, _ := errors.AsType[*pgconn.PgError](err)
		return strings.Join(strings.Fields(reply.Detail+" "+reply.Hint), " ")
	case strings.Contains(err.Error(), "unsupported startup parameter"):
		return "a pooler such as PgBouncer passes on neither search_path nor options, so take them out of the URL and use ALTER ROLE ... SET"
	case errors.Is(err, errUnconfirmed):
		return "check the servers in synchronous_standby_names"
	case badCertificate:
		return "check sslrootcert and the host name in the URL"
	case errors.Is(err, context.DeadlineExceeded):
		return "PostgreSQL is unreachable or slow, or is waiting for a synchronous standby"
	case network || errors.Is(err, io.ErrUnexpectedEOF):
		return "PostgreSQL" + sqldb.Unreachable
	}
	return ""
}

package mysql

import (
	"context"
	"crypto/tls"
	"database/sql/driver"
	"errors"
	"net"
	"slices"

	"github.com/go-sql-driver/mysql"

	"github.com/seqd/seqd/internal/store/sqldb"
)

// The error numbers that seqd tells apart, which both servers share.
const (
	codeDiskFull        = 1021
	codeTooManyClients  = 1040
	codeDatabaseDenied  = 1044
	codeBadLogin        = 1045
	codeNoDatabase      = 1049
	codeTableExists     = 1050
	codeNoColumn        = 1054
	codeTableFull       = 1114
	codeTableDenied     = 1142
	codeNoTable         = 1146
	codeTooLarge        = 1153
	codeLockTimeout     = 1205
	codeNeedsPrivilege  = 1227
	codeReadOnly        = 1290
	codeProcedureExists = 1304
	codeNoProcedure     = 1305
	codeProcedureDenied = 1370
	codeNeedsTLS        = 3159
)

var (
	errReplica   = errors.New("this server is a replica or read-only")
	errNoHistory = errors.New("the server does not show its identity and when seqd_records was made")
)

func hasCode(err error, codes ...uint16) bool {
	return slices.ContainsFunc(codes, func(code uint16) bool { return errors.Is(err, &mysql.MySQLError{Number: code}) })
}

func remedy(err error) string {
	_, badCertificate := errors.AsType[*tls.CertificateVerificationError](err)
	_, network := errors.AsType[net.Error](err)
	switch {
	case hasCode(err, codeBadLogin):
		return sqldb.CheckLogin + ", the hosts that the user may come from, and whether it needs TLS or a client certificate"
	case hasCode(err, codeNoDatabase):
		return sqldb.NoDatabase
	case hasCode(err, codeDatabaseDenied, codeTableDenied, codeProcedureDenied):
		return "the database must exist, and the user needs SELECT, INSERT, UPDATE, DELETE and EXECUTE on it, and at first CREATE and CREATE ROUTINE"
	case hasCode(err, codeNoColumn):
		return "seqd did not make this seqd_records, so name another database"
	case hasCode(err, codeDiskFull, codeTableFull):
		return "the server's disk is full, so make room on it"
	case hasCode(err, codeTooManyClients):
		return "raise max_connections"
	case hasCode(err, codeTooLarge):
		return "raise max_allowed_packet"
	case hasCode(err, codeLockTimeout):
		return "another session holds a lock on seqd_records, such as a dump without --single-transaction"
	case hasCode(err, codeNeedsTLS) || errors.Is(err, mysql.ErrNoTLS):
		return "the server and the URL must agree on TLS"
	case badCertificate:
		return "check tls_ca_file and the host name in the URL"
	case errors.Is(err, errReplica) || hasCode(err, codeReadOnly):
		return sqldb.UsePrimary
	case errors.Is(err, errNoHistory):
		return "connect to MySQL or MariaDB itself, or through a proxy that keeps each session on one server"
	case errors.Is(err, context.DeadlineExceeded):
		return "the server is unreachable or slow, or is waiting for a lock, for room on its disk or for a semi-synchronous replica"
	case network || errors.Is(err, mysql.ErrInvalidConn) || errors.Is(err, driver.ErrBadConn):
		return "the server" + sqldb.Unreachable
	}
	return ""
}

package redis

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"strings"

	goredis "github.com/redis/go-redis/v9"

	"github.com/seqd/seqd/internal/store"
)

// aclCommands is all that a standalone Redis must allow. Other setups add to it.
const aclCommands = "+eval +info +time +hmget +hset +hdel"

// isReply tells what Redis said from a failure to hear it.
func isReply(err error) bool {
	var reply goredis.Error
	return errors.As(err, &reply)
}

// hasCode reports whether err is a Redis error that starts with one of these words.
func hasCode(err error, codes ...string) bool {
	var reply goredis.Error
	if !errors.As(err, &reply) {
		return false
	}
	code, _, _ := strings.Cut(reply.Error(), " ")
	return slices.Contains(codes, code)
}

// isMisrouted reports whether the server is, for now, not the one that serves the key.
func isMisrouted(err error) bool {
	return hasCode(err, "MOVED", "ASK", "TRYAGAIN", "CLUSTERDOWN", "READONLY", "MASTERDOWN", "LOADING", "UNBLOCKED")
}

// withoutEcho drops the arguments that Redis repeats when it does not know a command. For AUTH
// they are the password.
func withoutEcho(text string) string {
	text, _, _ = strings.Cut(text, ", with args beginning with")
	return text
}

// quietError is an error whose text has passed through withoutEcho.
type quietError struct{ cause error }

func (e quietError) Error() string { return withoutEcho(e.cause.Error()) }
func (e quietError) Unwrap() error { return e.cause }

// explain names the store, and adds what to do.
func (s *Store) explain(err error) error {
	if err == nil {
		return nil
	}
	if conflict, ok := errors.AsType[*store.ConflictError](err); ok {
		return conflict
	}
	remedy := s.remedy(err)
	err = quietError{err}
	if errors.Is(err, os.ErrDeadlineExceeded) && !errors.Is(err, context.DeadlineExceeded) {
		err = fmt.Errorf("%w: %w", context.DeadlineExceeded, err)
	}
	if remedy == "" {
		return fmt.Errorf("%s: %w", s.name, err)
	}
	return fmt.Errorf("%s: %w; %s", s.name, err, remedy)
}

func (s *Store) remedy(err error) string {
	_, badCertificate := errors.AsType[*tls.CertificateVerificationError](err)
	_, network := errors.AsType[net.Error](err)
	// Redis gives several of these no code but ERR, so only their text tells them apart.
	says := func(text string) bool { return isReply(err) && strings.Contains(err.Error(), text) }
	switch {
	case errors.Is(err, store.ErrUnsafe):
		return ""
	case hasCode(err, "WRONGPASS", "NOAUTH") || says("without any password configured"):
		return "check the user name and password in the URL"
	case hasCode(err, "NOPERM") || says("can't run this command") || says("ACL failure"):
		return fmt.Sprintf("grant the Redis user ~%s %s, and any other command named here", s.primary.key, aclCommands)
	case hasCode(err, "WRONGTYPE"):
		return fmt.Sprintf("the key %s holds something that seqd did not write, so use another namespace or database", s.primary.key)
	case hasCode(err, "OOM"):
		return "free some memory in Redis, or raise its maxmemory"
	case hasCode(err, "MISCONF"):
		return "Redis takes no writes while it cannot save, so check that its disk is not full and its folder is writable"
	case hasCode(err, "CLUSTERDOWN"):
		return "a shard has no primary, or most primaries are down; with " + fullCoverage + " yes, that can be any shard"
	case hasCode(err, "MOVED", "ASK") && s.primary.target.topology != cluster:
		return "this server is part of a cluster, so use redis+cluster://"
	case says("cluster support disabled"):
		return "this server is not part of a cluster, so use redis://"
	case hasCode(err, "READONLY", "MASTERDOWN") && s.primary.target.topology == standalone:
		return "point the URL at the primary, or use redis+sentinel:// to follow failovers"
	case isMisrouted(err):
		return "Redis is starting, failing over or moving the key, so try again"
	case says("Error compiling script"):
		return "seqd needs Redis 7.0 or later, or Valkey"
	case says("unknown command"):
		return "check that the URL's scheme suits this server, and that the command is not disabled"
	case badCertificate:
		return "check tls_ca_file and tls_server_name in the URL"
	case network || errors.Is(err, io.EOF):
		return "Redis is unreachable, so check that it is running, and that the URL has the right host, port and TLS settings"
	}
	return ""
}

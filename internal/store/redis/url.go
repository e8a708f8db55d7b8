package redis

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/seqd/seqd/internal/store/storeurl"
)

type topology int

const (
	standalone topology = iota
	sentinel
	cluster
)

var (
	topologies = map[string]topology{
		"redis": standalone, "redis+sentinel": sentinel, "redis+cluster": cluster,
		"rediss": standalone, "rediss+sentinel": sentinel, "rediss+cluster": cluster,
	}
	sentinelParameters = []string{"master_name", "sentinel_username", "sentinel_password"}
)

// target is a parsed URL.
type target struct {
	scheme             string
	topology           topology
	hosts              []string
	username, password string
	db                 int
	parameters         map[string]string
}

// Redact returns a form of the URL that is safe to log. Of a string that is not a valid Redis URL
// it shows at most the scheme, since any other part may be a misplaced password.
func Redact(rawURL string) string {
	t, err := parseURL(rawURL)
	if err != nil {
		if t.scheme == "" {
			return "(invalid URL)"
		}
		return t.scheme + "://(invalid URL)"
	}
	shown := t.scheme + "://"
	if t.username != "" || t.password != "" {
		shown += url.UserPassword(t.username, "xxxxx").String() + "@"
	}
	shown += strings.Join(t.hosts, ",")
	if t.db != 0 {
		shown += "/" + strconv.Itoa(t.db)
	}
	if t.topology == sentinel {
		shown += "?master_name=" + url.QueryEscape(t.parameters["master_name"])
	}
	return shown
}

// parseURL quotes no text in an error that could be part of a password.
func parseURL(rawURL string) (t target, err error) {
	scheme, _, found := strings.Cut(rawURL, "://")
	scheme = strings.ToLower(scheme)
	kind, known := topologies[scheme]
	if !found || !known {
		return t, errors.New("it must start with redis://, redis+sentinel:// or redis+cluster://, with rediss in place of redis for TLS")
	}
	t.scheme, t.topology = scheme, kind

	defaultPort := "6379"
	if kind == sentinel {
		defaultPort = "26379"
	}
	u, err := storeurl.Parse(rawURL, defaultPort, slices.Concat(sentinelParameters, storeurl.TLSParameters))
	if err != nil {
		return t, err
	}
	t.hosts, t.username, t.password, t.parameters = u.Hosts, u.User, u.Password, u.Parameters
	t.db, err = strconv.Atoi(cmp.Or(u.Path, "0"))
	switch {
	case t.username != "" && t.password == "" && !strings.Contains(rawURL, ":@"):
		// Some clients take a lone word for the password, and here it would be logged as a user.
		return t, errors.New("write its credentials as user:password@, or as :password@ for the default user")
	case len(t.hosts) == 0:
		return t, errors.New("it names no host")
	case len(t.hosts) > 1 && kind == standalone:
		return t, errors.New("several hosts need redis+sentinel:// or redis+cluster://")
	case err != nil || t.db < 0:
		return t, errors.New("its path must be a database number, such as /0")
	case t.db != 0 && kind == cluster:
		return t, errors.New("a cluster is used with database 0 only; remove the path")
	}
	return t, t.checkParameters()
}

func (t *target) checkParameters() error {
	for name := range t.parameters {
		switch {
		case slices.Contains(sentinelParameters, name) && t.topology != sentinel:
			return fmt.Errorf("%s needs redis+sentinel:// or rediss+sentinel://", name)
		case slices.Contains(storeurl.TLSParameters, name) && !t.usesTLS():
			return fmt.Errorf("%s needs a scheme that starts with rediss", name)
		}
	}
	if t.topology == sentinel && t.parameters["master_name"] == "" {
		return errors.New("add ?master_name=NAME, the name under which the sentinels monitor the primary")
	}
	return storeurl.CheckKeyPair(t.parameters)
}

func (t *target) usesTLS() bool { return strings.HasPrefix(t.scheme, "rediss") }

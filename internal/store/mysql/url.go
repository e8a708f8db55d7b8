package mysql

import (
	"cmp"
	"errors"
	"slices"
	"strconv"
	"time"

	"github.com/go-sql-driver/mysql"

	"github.com/seqd/seqd/internal/store/sqldb"
	"github.com/seqd/seqd/internal/store/storeurl"
)

var parameters = slices.Concat([]string{"tls", "connect_timeout"}, storeurl.TLSParameters)

// parseURL also returns a form of the URL that is safe to log.
func parseURL(rawURL string) (all *servers, name string, err error) {
	u, err := storeurl.Parse(rawURL, "3306", parameters)
	switch {
	case err != nil:
		return nil, "", err
	case u.Scheme != "mysql" && u.Scheme != "mariadb":
		return nil, "", errors.New("it must start with mysql:// or mariadb://")
	case len(u.Hosts) == 0 || u.User == "" || u.Path == "":
		return nil, "", errors.New("it needs a user, a host and a database, as in mysql://seqd:PASSWORD@host/seqd")
	}
	all = &servers{timeout: sqldb.ConnectTimeout}
	if text := u.Parameters["connect_timeout"]; text != "" {
		seconds, err := strconv.ParseUint(text, 10, 16)
		if err != nil || seconds == 0 {
			return nil, "", errors.New("connect_timeout must be a whole number of seconds, above 0")
		}
		all.timeout = time.Duration(seconds) * time.Second
	}
	config := mysql.NewConfig()
	config.User, config.Passwd, config.DBName, config.Net = u.User, u.Password, u.Path, "tcp"
	config.Logger = &mysql.NopLogger{}
	// One round trip, and the server alone judges a statement's size.
	config.InterpolateParams, config.MaxAllowedPacket = true, 1<<30
	if err := setTLS(config, u.Parameters); err != nil {
		return nil, "", err
	}
	for _, config.Addr = range u.Hosts {
		connector, err := mysql.NewConnector(config) // its copy expects this host's name in the certificate
		if err != nil {
			return nil, "", err
		}
		all.hosts = append(all.hosts, host{config.Addr, connector})
	}
	return all, u.String(), nil
}

// setTLS takes the driver's own words for the modes.
func setTLS(config *mysql.Config, given map[string]string) (err error) {
	mode := given["tls"]
	detailed := slices.ContainsFunc(storeurl.TLSParameters, func(name string) bool { return given[name] != "" })
	switch {
	case !slices.Contains([]string{"", "true", "skip-verify", "preferred", "false"}, mode):
		return errors.New("tls must be true, skip-verify, preferred or false")
	case !detailed:
		config.TLSConfig = cmp.Or(mode, "preferred")
		return nil
	case mode != "" && mode != "true":
		return errors.New("parameters that begin with tls_ go only with tls=true")
	}
	if err := storeurl.CheckKeyPair(given); err != nil {
		return err
	}
	config.TLS, err = storeurl.LoadTLS(given)
	return err
}

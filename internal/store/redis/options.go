package redis

import (
	"fmt"
	"log/slog"

	goredis "github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/maintnotifications"

	"github.com/seqd/seqd/internal/store/storeurl"
)

// ClientOptions reads a URL as Open does, for an ordinary client of the same servers.
func ClientOptions(rawURL string) (*goredis.UniversalOptions, error) {
	t, err := parseURL(rawURL)
	o := &goredis.UniversalOptions{
		Addrs: t.hosts, Username: t.username, Password: t.password, DB: t.db, IsClusterMode: t.topology == cluster,
		MasterName:       t.parameters["master_name"],
		SentinelUsername: t.parameters["sentinel_username"], SentinelPassword: t.parameters["sentinel_password"],
		Protocol: 2, DisableIdentity: true, ContextTimeoutEnabled: true,
		MaintNotificationsConfig: &maintnotifications.Config{Mode: maintnotifications.ModeDisabled},
	}
	if err == nil && t.usesTLS() {
		o.TLSConfig, err = storeurl.LoadTLS(t.parameters)
	}
	if err != nil {
		return nil, fmt.Errorf("invalid Redis URL: %w", err)
	}
	// The driver would otherwise write to stderr what its errors say anyway.
	goredis.SetLogger(driverLog{slog.New(slog.DiscardHandler)})
	return o, nil
}

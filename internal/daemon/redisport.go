package daemon

import (
	"net"

	"github.com/seqd/seqd/internal/server/resp"
	"github.com/seqd/seqd/internal/service"
)

// RedisPort holds the settings of the door for Redis clients.
type RedisPort struct {
	// RESP is off if empty.
	RESP string
	// RESPAdvertise is a host:port, or empty for one that follows from RESP. It counts only with RESPCluster.
	RESPAdvertise                 string
	RESPCluster, RESPIgnoreExpire bool
}

func (d *doors) openRESP(svc *service.Service) {
	cfg := resp.Config{Gate: d.host.Gate, Version: d.cfg.Version, IgnoreExpire: d.cfg.RESPIgnoreExpire, TLS: d.host.HasTLS()}
	if d.cfg.RESPCluster {
		cfg.ClusterAddress = d.clusterAddress()
		d.cfg.Log.Info("describing this node to cluster-mode Redis clients", "address", cfg.ClusterAddress)
	}
	d.resp = resp.New(svc, cfg)
	d.serving.Go(func() { d.resp.Serve(d.host.Secure(d.respPort)) })
}

// clusterAddress gives a wildcard the host by which peers know this node, which its certificate has to name anyway.
func (d *doors) clusterAddress() string {
	if d.cfg.RESPAdvertise != "" {
		return d.cfg.RESPAdvertise
	}
	host, port, _ := net.SplitHostPort(d.respPort.Addr().String())
	if net.ParseIP(host).IsUnspecified() {
		host, _, _ = net.SplitHostPort(d.cfg.Advertise)
	}
	return net.JoinHostPort(host, port)
}

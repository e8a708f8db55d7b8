package daemon

import (
	"github.com/seqd/seqd/internal/server/resp"
	"github.com/seqd/seqd/internal/service"
)

// RedisPort holds the settings of the door for Redis clients.
type RedisPort struct {
	// RESP is off if empty.
	RESP string
}

func (d *doors) openRESP(svc *service.Service) {
	d.resp = resp.New(svc, resp.Config{Gate: d.gate, Version: d.cfg.Version})
	d.serving.Go(func() { d.resp.Serve(d.secure(d.respPort)) })
}

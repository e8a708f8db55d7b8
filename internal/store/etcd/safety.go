package etcd

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/seqd/seqd/internal/store"
)

// manyRevisions of renewals fill under a tenth of the default quota, and are more than 50 nodes write
// in an hour.
const manyRevisions = 500_000

// Safety implements store.Store.
func (s *Store) Safety(ctx context.Context) (safety store.Safety, err error) {
	err = s.call(ctx, func(ctx context.Context, l *link) error {
		members, err := l.MemberList(ctx)
		if err != nil {
			return err
		}
		voters := 0
		for _, m := range members.Members {
			if !m.IsLearner {
				voters++
			}
		}
		safety.Summary, safety.Replicated = summary(voters), voters > 1
		if voters > 1 && len(s.url.Hosts) == 1 {
			safety.Summary += " The URL names one address, so the store is also away while that is down."
		}
		safety.Warnings, err = s.spaceWarnings(ctx, l)
		return err
	})
	return safety, s.explain(err)
}

func (s *Store) spaceWarnings(ctx context.Context, l *link) (warnings []string, err error) {
	now, err := l.Get(ctx, s.prefix)
	if err != nil {
		return nil, err
	}
	// etcd does not tell its compaction settings, but a read of an old revision shows their effect.
	if old := now.Header.Revision - s.manyRevisions; old > 0 {
		if _, err := l.Get(ctx, s.prefix, clientv3.WithRev(old)); err == nil {
			warnings = append(warnings, fmt.Sprintf("etcd keeps over %d old revisions, and every renewal adds one. When they fill its space quota, service stops. Run etcd with --auto-compaction-retention=1h.", s.manyRevisions))
		} else if !errors.Is(err, rpctypes.ErrCompacted) {
			return nil, err
		}
	}
	// The client's own Status would dial again.
	status, err := etcdserverpb.NewMaintenanceClient(l.ActiveConnection()).Status(ctx, &etcdserverpb.StatusRequest{})
	if err != nil && !errors.Is(rpctypes.Error(err), rpctypes.ErrPermissionDenied) {
		return nil, err
	}
	if problems := status.GetErrors(); len(problems) > 0 {
		warnings = append(warnings, fmt.Sprintf("etcd reports %q, and takes no write while an alarm stands. See `etcdctl alarm list`.", strings.Join(problems, ", ")))
	}
	return warnings, nil
}

func summary(voters int) string {
	text := "A single etcd member. If it fails, the store is away until it is back."
	if voters > 1 {
		text = fmt.Sprintf("An etcd cluster of %d members. While fewer than %d are up, the store is away.", voters, voters/2+1)
	}
	return text + " " + store.RidingOut + " A restart or a new leader moves no ID. " + store.Repairing +
		" After restoring a snapshot, run `seqd recover`. etcd must compact its history, or renewals fill it."
}

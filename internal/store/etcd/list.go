package etcd

import (
	"context"
	"strings"

	clientv3 "go.etcd.io/etcd/client/v3"
)

// List implements store.Lister.
func (s *Store) List(ctx context.Context) (names []string, err error) {
	err = s.call(ctx, func(ctx context.Context, l *link) error {
		reply, err := l.commit(l.Txn(ctx).Then(clientv3.OpGet(s.prefix, clientv3.WithPrefix(), clientv3.WithKeysOnly())))
		if err != nil {
			return err
		}
		for _, kv := range reply.Responses[0].GetResponseRange().GetKvs() {
			names = append(names, strings.TrimPrefix(string(kv.Key), s.prefix))
		}
		return nil
	})
	return names, s.explain(err)
}

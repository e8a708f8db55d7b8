package node

import (
	"context"
	"sync"
	"time"
)

func (n *Node) useAlarms() {
	for task := range n.alarms {
		n.alarms[task] = make(chan struct{}, 1)
	}
	n.cfg.Wake = func(task Task) {
		select {
		case n.alarms[task] <- struct{}{}:
		default:
		}
	}
}

// Run steps every task until the context ends.
func (n *Node) Run(ctx context.Context) {
	var tasks sync.WaitGroup
	for task := range Tasks {
		tasks.Go(func() {
			timer := time.NewTimer(0)
			defer timer.Stop()
			for ctx.Err() == nil {
				timer.Reset(n.Step(ctx, task))
				select {
				case <-timer.C:
				case <-n.alarms[task]:
				case <-ctx.Done():
				}
			}
		})
	}
	tasks.Wait()
}

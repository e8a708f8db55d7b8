package main

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/coder/websocket"

	"github.com/seqd/seqd/client"
)

const (
	// maxDevices is far below the number of keys that a node lets its clients watch.
	maxDevices = 10_000
	// beatEvery is how often a quiet socket shows that it is alive. web/push.js counts on it.
	beatEvery = 20 * time.Second
)

var errTooManyDevices = errors.New("too many devices are connected; try again later")

// waker wakes this backend's devices when their inbox's settled ID rises. A send wakes nobody: it
// cannot know when the holds below its ID will end, nor which backend has the device.
type waker struct {
	watcher *client.Watcher

	mu sync.Mutex
	// room is how many more devices may connect.
	room int
	// bells has, for each watched key, a channel for each device. Rings that a device has yet to
	// take merge into one, so a slow device delays nobody.
	bells map[string]map[chan struct{}]bool
}

func newWaker(watcher *client.Watcher) *waker {
	return &waker{watcher: watcher, room: maxDevices, bells: map[string]map[chan struct{}]bool{}}
}

// run rings bells until the context ends. The watcher rides out any outage of seqd.
func (w *waker) run(ctx context.Context) error {
	for {
		changes, err := w.watcher.Next(ctx)
		if err != nil {
			return err
		}
		w.mu.Lock()
		for _, change := range changes {
			for bell := range w.bells[change.Key] {
				select {
				case bell <- struct{}{}:
				default:
				}
			}
		}
		w.mu.Unlock()
	}
}

// connect returns a device's bell, for disconnect to take back. It has rung already, for whatever
// settled while the device was away.
func (w *waker) connect(key string) (chan struct{}, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.room == 0 {
		return nil, errTooManyDevices
	}
	if w.bells[key] == nil {
		// The key has one cursor, and its devices have one each. From 0, no rise goes unreported.
		if err := w.watcher.Add(key, 0); err != nil {
			return nil, err
		}
		w.bells[key] = map[chan struct{}]bool{}
	}
	bell := make(chan struct{}, 1)
	bell <- struct{}{}
	w.bells[key][bell] = true
	w.room--
	return bell, nil
}

func (w *waker) disconnect(key string, bell chan struct{}) {
	w.mu.Lock()
	defer w.mu.Unlock()
	delete(w.bells[key], bell)
	if len(w.bells[key]) == 0 {
		delete(w.bells, key)
		w.watcher.Remove(key)
	}
	w.room++
}

// relay tells a device to sync whenever its bell rings, until it leaves. Messages travel only by
// sync, so a broken socket loses none.
func relay(ctx context.Context, bell <-chan struct{}, socket *websocket.Conn) {
	ctx = socket.CloseRead(ctx)
	for err := error(nil); err == nil; {
		word := "sync"
		select {
		case <-bell:
		case <-time.After(beatEvery):
			word = "beat"
		case <-ctx.Done():
			return
		}
		writing, cancel := context.WithTimeout(ctx, beatEvery)
		err = socket.Write(writing, websocket.MessageText, []byte(word))
		cancel()
	}
}

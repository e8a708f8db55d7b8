// The tutorial's backend sends, syncs and pushes messages.
package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"slices"
	"strconv"
	"sync"

	"github.com/seqd/seqd/client"
)

type message struct {
	ID   int64  `json:"id"`
	UID  string `json:"uid"`
	Text string `json:"text"`
}

type backend struct {
	seqd    *client.Client
	watcher *client.Watcher

	mu      sync.Mutex
	inboxes map[string]map[string]message // by key, then by UID
	devices map[string]map[chan struct{}]bool
}

func (b *backend) store(key string, m message) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.inboxes[key] == nil {
		b.inboxes[key] = map[string]message{}
	}
	if m.ID > b.inboxes[key][m.UID].ID {
		b.inboxes[key][m.UID] = m
	}
}

func (b *backend) fetch(key string, after, upTo int64) []message {
	b.mu.Lock()
	defer b.mu.Unlock()
	found := []message{}
	for _, m := range b.inboxes[key] {
		if after < m.ID && m.ID <= upTo {
			found = append(found, m)
		}
	}
	slices.SortFunc(found, func(x, y message) int { return cmp.Compare(x.ID, y.ID) })
	return found
}

func (b *backend) send(ctx context.Context, key, uid, text string) (int64, error) {
	return b.seqd.Write(ctx, key, func(_ context.Context, id int64) error {
		b.store(key, message{id, uid, text})
		return nil
	})
}

type page struct {
	State    string    `json:"state"`
	Cursor   int64     `json:"cursor"`
	Messages []message `json:"messages"`
}

func (b *backend) sync(ctx context.Context, key string, cursor int64) (page, error) {
	r, err := b.seqd.Sync(ctx, key, cursor)
	if err != nil {
		return page{}, err
	}
	return page{r.State.String(), max(cursor, r.Settled), b.fetch(key, cursor, r.Settled)}, nil
}

func (b *backend) wakeDevices() error {
	for {
		changes, err := b.watcher.Next(context.Background())
		if err != nil {
			return err
		}
		b.mu.Lock()
		for _, change := range changes {
			for device := range b.devices[change.Key] {
				select {
				case device <- struct{}{}:
				default: // It has a wake-up waiting.
				}
			}
		}
		b.mu.Unlock()
	}
}

func (b *backend) join(key string, device chan struct{}) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if err := b.watcher.Add(key, 0); err != nil {
		return err
	}
	if b.devices[key] == nil {
		b.devices[key] = map[chan struct{}]bool{}
	}
	b.devices[key][device] = true
	return nil
}

func (b *backend) leave(key string, device chan struct{}) {
	b.mu.Lock()
	defer b.mu.Unlock()
	delete(b.devices[key], device)
	if len(b.devices[key]) == 0 {
		delete(b.devices, key)
		b.watcher.Remove(key)
	}
}

func (b *backend) push(w http.ResponseWriter, r *http.Request) {
	key, device := r.PathValue("key"), make(chan struct{}, 1)
	if err := b.join(key, device); err != nil {
		reply(w, nil, err)
		return
	}
	defer b.leave(key, device)
	w.Header().Set("Content-Type", "text/event-stream")
	for http.NewResponseController(w).Flush() == nil {
		select {
		case <-device:
			fmt.Fprint(w, "data: sync\n\n")
		case <-r.Context().Done():
			return
		}
	}
}

func reply(w http.ResponseWriter, value any, err error) {
	switch {
	case errors.Is(err, client.ErrInvalid):
		http.Error(w, err.Error(), http.StatusBadRequest)
	case err != nil:
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
	default:
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(value) // A device that has left asks again.
	}
}

func main() {
	seqd, err := client.New(os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	b := &backend{
		seqd: seqd, watcher: seqd.Watch(),
		inboxes: map[string]map[string]message{}, devices: map[string]map[chan struct{}]bool{},
	}
	go func() { log.Fatal(b.wakeDevices()) }()

	http.HandleFunc("POST /send/{key}/{uid}", func(w http.ResponseWriter, r *http.Request) {
		text, err := io.ReadAll(r.Body)
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		id, err := b.send(r.Context(), r.PathValue("key"), r.PathValue("uid"), string(text))
		reply(w, id, err)
	})
	http.HandleFunc("GET /sync/{key}/{cursor}", func(w http.ResponseWriter, r *http.Request) {
		cursor, err := strconv.ParseInt(r.PathValue("cursor"), 10, 64)
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		found, err := b.sync(r.Context(), r.PathValue("key"), cursor)
		reply(w, found, err)
	})
	http.HandleFunc("GET /push/{key}", b.push)
	log.Fatal(http.ListenAndServe("127.0.0.1:"+os.Args[2], nil))
}

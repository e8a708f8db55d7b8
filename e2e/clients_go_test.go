package e2e

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/seqd/seqd/client"
	"github.com/seqd/seqd/internal/access"
)

func TestGoClientScenarios(t *testing.T) {
	t.Parallel()
	requests, input := io.Pipe()
	output, replies := io.Pipe()
	go func() {
		(&goDriver{output: replies}).serve(requests)
		_ = replies.Close()
	}()
	d := newDriver(t, input, output)
	t.Cleanup(func() {
		_ = input.Close()
		<-d.ended
	})
	runScenarios(t, d)
}

var errStoreFailed = errors.New("the store failed")

// goDriver is the Go client's driver. It runs in the test's process, so that the race detector sees it.
type goDriver struct {
	output io.Writer
	// named has clients and watchers by name, and verdicts the channel of each waiting store by tag.
	named, verdicts sync.Map
}

func (g *goDriver) serve(input io.Reader) {
	var calls sync.WaitGroup
	defer calls.Wait()
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	lines := bufio.NewScanner(input)
	lines.Buffer(nil, maxDriverLine)
	for lines.Scan() {
		words := strings.Split(lines.Text(), " ")
		tag, verb, name := words[0], words[1], words[2]
		if verb == "stored" {
			verdict, _ := g.verdicts.LoadAndDelete(tag)
			verdict.(chan string) <- name
			continue
		}
		calls.Go(func() {
			reply, err := g.do(ctx, tag, verb, name, words[3:])
			if err != nil {
				fmt.Fprintln(g.output, tag, "error", goErrorKind(err), err)
				return
			}
			fmt.Fprintln(g.output, append([]any{tag, "ok"}, reply...)...)
		})
	}
}

func (g *goDriver) do(ctx context.Context, tag, verb, name string, args []string) ([]any, error) {
	switch subject, _ := g.named.Load(name); subject := subject.(type) {
	case *client.Client:
		return g.call(ctx, tag, subject, verb, args)
	case *client.Watcher:
		return driveWatcher(ctx, subject, verb, args)
	}
	c, err := openGoClient(args[0], args[1:])
	g.named.Store(name, c)
	return nil, err
}

func openGoClient(addrs string, settings []string) (*client.Client, error) {
	set := map[string]string{}
	for _, setting := range settings {
		name, value, _ := strings.Cut(setting, "=")
		set[name] = value
	}
	ms := numbers([]string{set["hold"], set["timeout"]})
	options := []client.Option{
		client.WithToken(set["token"]),
		client.WithHold(time.Duration(ms[0]) * time.Millisecond), client.WithTimeout(time.Duration(ms[1]) * time.Millisecond),
	}
	if set["ca"] != "" {
		config, err := access.TLSFiles{CA: set["ca"], Cert: set["cert"], Key: set["key"]}.Client()
		if err != nil {
			return nil, err
		}
		options = append(options, client.WithTLS(config))
	}
	return client.New(addrs, options...)
}

func (g *goDriver) call(ctx context.Context, tag string, c *client.Client, verb string, args []string) ([]any, error) {
	n := numbers(args)
	store := func(ctx context.Context, keys []string, ids []int64) error { return g.store(ctx, tag, keys, ids) }
	switch verb {
	case "close":
		return nil, c.Close()
	case "next":
		return oneID(c.Next(ctx, args[0]))
	case "nextn":
		return oneID(c.NextN(ctx, args[0], int(n[1])))
	case "batch":
		return eachID(c.NextBatch(ctx, args))
	case "write":
		return oneID(c.Write(ctx, args[0], func(ctx context.Context, id int64) error { return store(ctx, args, []int64{id}) }))
	case "writebatch":
		return eachID(c.WriteBatch(ctx, args, store))
	case "sync":
		if n[2] > 0 {
			return syncWords(c.SyncWait(ctx, args[0], n[1], time.Duration(n[2])*time.Millisecond))
		}
		return syncWords(c.Sync(ctx, args[0], n[1]))
	case "generate":
		made, err := c.GenerateBatch(ctx, args[0], int(n[1]))
		words, err := eachID(made.IDs, err)
		return append(words, asWords(made.UUIDs)...), err
	case "decode":
		fields, err := c.Decode(ctx, args[0], n[1])
		return []any{fields.Time.UnixMilli(), fields.Datacenter, fields.Worker, fields.Shard, fields.Sequence}, err
	case "watch":
		g.named.Store(args[0], c.Watch())
		return nil, nil
	}
	return nil, fmt.Errorf("a client cannot %s", verb)
}

func (g *goDriver) store(ctx context.Context, tag string, keys []string, ids []int64) error {
	verdict := make(chan string, 1)
	g.verdicts.Store(tag, verdict)
	words := []any{tag, "store"}
	for i, key := range keys {
		words = append(words, key, ids[i])
	}
	fmt.Fprintln(g.output, words...)
	select {
	case word := <-verdict:
		return map[string]error{"fail": errStoreFailed}[word]
	case <-ctx.Done():
		return ctx.Err()
	}
}

func driveWatcher(ctx context.Context, w *client.Watcher, verb string, args []string) (words []any, err error) {
	switch verb {
	case "close":
		w.Close()
	case "add":
		err = w.Add(args[0], numbers(args)[1])
	case "remove":
		w.Remove(args[0])
	case "changes":
		var changes []client.Change
		changes, err = w.Next(ctx)
		for _, change := range changes {
			words = append(words, change.Key, change.Settled, change.State)
		}
	default:
		err = fmt.Errorf("a watcher cannot %s", verb)
	}
	return words, err
}

func oneID(id int64, err error) ([]any, error) { return []any{id}, err }

func syncWords(r client.SyncResult, err error) ([]any, error) {
	return []any{r.State, r.Max, r.Settled, r.Exact}, err
}

func eachID(ids []int64, err error) ([]any, error) {
	words := make([]any, len(ids))
	for i, id := range ids {
		words[i] = id
	}
	partial, ok := errors.AsType[*client.BatchError](err)
	if !ok {
		return words, err
	}
	for _, failure := range partial.Failures {
		words[failure.Index] = "!" + goErrorKind(failure.Err)
	}
	return words, nil
}

func goErrorKind(err error) string {
	for kind, cause := range map[string]error{
		"invalid": client.ErrInvalid, "limit": client.ErrLimit, "denied": client.ErrDenied,
		"unavailable": client.ErrUnavailable, "closed": client.ErrClosed, "store": errStoreFailed,
	} {
		if errors.Is(err, cause) {
			return kind
		}
	}
	return "other"
}

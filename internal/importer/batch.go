package importer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"time"

	"github.com/seqd/seqd/client"
	"github.com/seqd/seqd/router"
)

type batch []Row

// batchWording is the start of a refusal, which names a place in a request that the user never saw.
var batchWording = regexp.MustCompile(`^.*ids\[\d+\] is \d+: `)

func (b batch) columns() (keys []string, ids []int64) {
	keys, ids = make([]string, len(b)), make([]int64, len(b))
	for i, row := range b {
		keys[i], ids[i] = row.Key, row.ID
	}
	return keys, ids
}

// settle raises or compares the keys of a batch.
func (j *Job) settle(ctx context.Context, b batch, total int64) (err error) {
	if j.Back != nil {
		highest, err := j.highest(ctx, b)
		if err != nil {
			return err
		}
		for i := range b {
			b[i].ID = max(b[i].ID, highest[i]+j.Headroom)
		}
	}
	stage, at, problems := "raising", []int64(nil), map[int]error(nil)
	switch {
	case j.Back != nil && j.Verify:
		at, problems, err = j.Back.read(ctx, b)
	case j.Back != nil:
		problems, err = j.Back.raise(ctx, b)
	case j.Verify:
		at, err = j.highest(ctx, b)
	default:
		err = j.advance(ctx, b)
	}
	if err != nil {
		return err
	}
	for _, problem := range problems {
		j.reject(problem)
	}

	j.mu.Lock()
	defer j.mu.Unlock()
	r := &j.report
	for i, id := range at {
		if stage = "verifying"; id < b[i].ID && problems[i] == nil {
			if r.Behind++; r.Behind <= maxListed {
				r.Lags = append(r.Lags, Lag{b[i], id})
			}
		}
	}
	r.Done += int64(len(b) - len(problems))
	j.Progress(stage, r.Done, total)
	return nil
}

func (j *Job) highest(ctx context.Context, b batch) ([]int64, error) {
	keys, ids := b.columns()
	results, err := j.Seqd.SyncBatch(ctx, keys, nil)
	for errors.Is(err, client.ErrLimit) && ctx.Err() == nil { // the token's rate, which only slows the job
		time.Sleep(200 * time.Millisecond)
		results, err = j.Seqd.SyncBatch(ctx, keys, nil)
	}
	for i, result := range results {
		ids[i] = result.Max
	}
	return ids, firstFailure(err)
}

func (j *Job) advance(ctx context.Context, b batch) error {
	keys, ids := b.columns()
	err := firstFailure(j.Seqd.Advance(ctx, keys, ids))
	if errors.Is(err, client.ErrInvalid) {
		// Keys and signs have been checked, so it is the size of an ID.
		top := slices.MaxFunc(b, func(x, y Row) int { return cmp.Compare(x.ID, y.ID) })
		return top.problem("cannot be raised to %d: %s%s", top.ID, batchWording.ReplaceAllString(err.Error(), ""), top.Advice())
	}
	return err
}

// Advice is a further line for a message about a row whose ID no key can reach, and is otherwise empty.
func (r Row) Advice() string {
	if r.ID <= time.Now().UnixMicro() {
		return ""
	}
	return "\nAn ID this large is probably a snowflake, which no key can continue. An ordered generator can: give it the old epoch, and " +
		`a layout with the same time field and no worker, such as "time:41 shard:10 sequence:12"; see "From snowflake cursors" in docs/migrating.md`
}

// firstFailure drops the place in a batch, which means nothing to the user.
func firstFailure(err error) error {
	if failed, ok := errors.AsType[*client.BatchError](err); ok {
		return failed.Failures[0].Err
	}
	return err
}

// peaks holds the row with the highest ID in each slot.
//
// Raising those first takes each group's ceiling to where the whole file needs it. Otherwise a file in
// ascending order makes every batch wait while the store raises every ceiling again.
type peaks []Row

func (p *peaks) add(row Row) {
	if *p == nil {
		*p = make(peaks, router.Slots)
	}
	if top := &(*p)[router.Hash(row.Key)%router.Slots]; row.ID > top.ID {
		*top = row
	}
}

func (j *Job) raisePeaks(ctx context.Context, p *peaks) error {
	// A node that takes the highest ID of all takes the rest. If it refuses, nothing has changed.
	err := j.advance(ctx, batch{j.report.Highest})
	if j.report.Began = err == nil || errors.Is(err, client.ErrUnavailable) || ctx.Err() != nil; err != nil {
		return err
	}
	tops := batch(slices.DeleteFunc(*p, func(row Row) bool { return row.Key == "" }))
	if err := j.advance(ctx, tops); err != nil {
		return fmt.Errorf("raising the ceilings: %w", err)
	}
	return nil
}

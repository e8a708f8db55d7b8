// Package importer carries IDs over from the system that seqd replaces, and back.
//
// It only ever raises a key, so a job that stopped part way is finished by running it again.
package importer

import (
	"context"
	"errors"
	"fmt"
	"math"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/seqd/seqd/client"
	"github.com/seqd/seqd/internal/table"
	"github.com/seqd/seqd/limit"
)

const (
	// Memory is bounded by the batches in flight. Several hide the wait for a raise of the ceilings.
	batchRows = 25_000
	inFlight  = 4

	// maxListed bounds how many bad rows, and how many keys that are behind, are named.
	maxListed   = 20
	previewRows = 5
)

// ErrBadRows stops a job on a file before it has done anything.
var ErrBadRows = errors.New("some rows are bad")

// Row is a key, and the ID that it must reach.
type Row struct {
	Key string `json:"key"`
	ID  int64  `json:"id,string"`
	// line is 0 for a row from Redis.
	line int
}

func (r Row) problem(format string, args ...any) error {
	cause := "the key " + table.Quote(r.Key) + " " + fmt.Sprintf(format, args...)
	if r.line == 0 {
		return errors.New(cause)
	}
	return &table.Error{Line: r.line, Cause: cause}
}

// Source is a [File] or a [Scan].
type Source interface {
	// each passes on every row, or what is wrong with it.
	each(ctx context.Context, visit func(Row, error)) error
}

// Job is one pass over a source.
type Job struct {
	Source   Source
	Headroom int64
	// DryRun only reads the source. Verify compares where the job would otherwise raise.
	DryRun, Verify bool
	// SkipBad goes on with the good rows of a file that has bad ones.
	SkipBad bool
	Seqd    *client.Client
	// Back, if set, is raised in place of seqd, to the higher of each row's ID and seqd's.
	Back *Redis
	// Progress gets the rows that a stage has finished, and their total or -1. Calls do not overlap.
	Progress func(stage string, done, total int64)

	mu     sync.Mutex // guards report and Progress
	report Report
}

// Report says what a job found and did. Every ID in it includes the headroom.
type Report struct {
	// Rows counts the good rows that were read, and Done those known to be raised or compared.
	Rows int64 `json:"rows"`
	Done int64 `json:"done"`
	// Bad counts the rows that were left out. Problems names the first of them.
	Bad      int64    `json:"bad"`
	Problems []string `json:"problems"`
	// Behind counts the keys that Verify found too low. Lags names some of them.
	Behind  int64 `json:"behind"`
	Lags    []Lag `json:"lags"`
	First   []Row `json:"first"`
	Highest Row   `json:"highest"`
	// Began is false if the job is known to have changed nothing.
	Began bool `json:"-"`
}

// Lag is a key that stands below the ID it must reach.
type Lag struct {
	Row
	At int64 `json:"at,string"`
}

// Run does the job. The report is good with an error too.
func (j *Job) Run(ctx context.Context) (Report, error) {
	j.report = Report{Problems: []string{}, Lags: []Lag{}, First: []Row{}}
	err := j.run(ctx)
	return j.report, err
}

func (j *Job) run(ctx context.Context) error {
	// A raise cannot be undone, so a file is read to its end before any of it is used.
	_, isFile := j.Source.(*File)
	if !isFile && !j.DryRun {
		return j.send(ctx, -1, j.count)
	}
	var tops peaks
	err := j.read(ctx, func(row Row, problem error) {
		if problem == nil {
			tops.add(row)
		}
		if j.count(row, problem); problem == nil && j.report.Rows%batchRows == 0 {
			j.Progress("checking", j.report.Rows, -1)
		}
	})
	switch {
	case err != nil || j.DryRun:
		return err
	case j.report.Bad > 0 && !j.SkipBad:
		return ErrBadRows
	case j.report.Rows == 0:
		return nil
	case !j.Verify && j.Back == nil:
		if err := j.raisePeaks(ctx, &tops); err != nil {
			return err
		}
	}
	var again int64
	checked := j.report.Rows + j.report.Bad
	if err = j.send(ctx, j.report.Rows, func(Row, error) { again++ }); err == nil && again != checked {
		return fmt.Errorf("the file changed while it was read: it had %d rows, and then %d", checked, again)
	}
	return err
}

// read adds the headroom, and the checks that all sources share.
func (j *Job) read(ctx context.Context, visit func(Row, error)) error {
	return j.Source.each(ctx, func(row Row, problem error) {
		switch {
		case problem != nil:
		case len(row.Key) == 0 || len(row.Key) > limit.KeyBytes:
			problem = row.problem("has %d bytes; a key has 1 to %d", len(row.Key), limit.KeyBytes)
		case row.ID > math.MaxInt64-j.Headroom:
			problem = row.problem("has the ID %d, which with the headroom does not fit in 63 bits", row.ID)
		}
		row.ID += j.Headroom
		visit(row, problem)
	})
}

// count is called by the one goroutine that reads, which alone writes Rows, First and Highest.
func (j *Job) count(row Row, problem error) {
	if problem != nil {
		j.reject(problem)
		return
	}
	r := &j.report
	if r.Rows++; r.Rows <= previewRows {
		r.First = append(r.First, row)
	}
	if r.Rows == 1 || row.ID > r.Highest.ID {
		r.Highest = row
	}
}

func (j *Job) reject(problem error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.report.Bad++; j.report.Bad <= maxListed {
		j.report.Problems = append(j.report.Problems, problem.Error())
	}
}

// send reads the source while earlier batches are answered.
func (j *Job) send(ctx context.Context, total int64, seen func(Row, error)) error {
	calls, ctx := errgroup.WithContext(ctx)
	calls.SetLimit(inFlight)
	var filling batch
	flush := func() {
		full := filling
		filling = make(batch, 0, batchRows)
		j.report.Began = !j.Verify
		calls.Go(func() error { return j.settle(ctx, full, total) })
	}
	readErr := j.read(ctx, func(row Row, problem error) {
		if seen(row, problem); problem == nil {
			if filling = append(filling, row); len(filling) == batchRows {
				flush()
			}
		}
	})
	if readErr == nil && len(filling) > 0 {
		flush()
	}
	// A call that fails cancels the read, so its error is the cause.
	if err := calls.Wait(); err != nil {
		return err
	}
	return readErr
}

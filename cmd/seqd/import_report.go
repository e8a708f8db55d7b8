package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/seqd/seqd/internal/importer"
	"github.com/seqd/seqd/internal/table"
)

// importOutcome tells the user what an import did. With any failure it says what has changed.
type importOutcome struct {
	importer.Report
	OK      bool    `json:"ok"`
	Seconds float64 `json:"seconds"`

	cmd    *cobra.Command
	job    *importer.Job
	source string
}

func counted(n int64, noun string) string {
	return humanize.Comma(n) + " " + english.PluralWord(int(min(n, 2)), noun, "")
}

func (o *importOutcome) print(runErr error) error {
	for _, problem := range o.Problems {
		o.cmd.PrintErrln(problem)
	}
	o.andMore(o.Bad, len(o.Problems))
	for _, lag := range o.Lags {
		o.cmd.PrintErrf("the key %s is at %d, and must reach %d\n", table.Quote(lag.Key), lag.At, lag.ID)
	}
	o.andMore(o.Behind, len(o.Lags))

	if advice := o.Highest.Advice(); advice != "" && o.job.DryRun && o.job.Back == nil {
		o.cmd.PrintErrf("warning: a node will refuse the ID %d%s\n", o.Highest.ID, advice)
	}

	err, text := o.verdict(runErr), ""
	if o.OK = err == nil; o.OK {
		text = o.summary()
	}
	return errors.Join(err, printResult(o.cmd, o, text))
}

func (o *importOutcome) andMore(all int64, listed int) {
	if more := all - int64(listed); more > 0 {
		o.cmd.PrintErrf("and %s more\n", humanize.Comma(more))
	}
}

func (o *importOutcome) verdict(err error) error {
	const unchanged = "Nothing was changed"
	switch {
	case err != nil && !errors.Is(err, importer.ErrBadRows) && o.Began:
		return fmt.Errorf("importing %s: %w\nIt stopped after %s, and may have raised some others. Running it again is safe", o.source, err, counted(o.Done, "row"))
	case err != nil && !errors.Is(err, importer.ErrBadRows):
		return fmt.Errorf("importing %s: %w\n%s", o.source, err, unchanged)
	case o.Behind > 0:
		return fmt.Errorf("%s of %s would repeat IDs, so do not switch yet. Run this again without --verify, and then verify again",
			humanize.Comma(o.Behind), counted(o.Done, "key"))
	case o.Bad > 0 && (!o.job.SkipBad || o.Rows == 0):
		changed := unchanged
		if o.Began {
			changed = "Only the " + counted(o.Done, "good row") + " went in"
		}
		return fmt.Errorf("%s has %s. %s. Correct the cause, or give --skip-bad to do without them", o.source, counted(o.Bad, "bad row"), changed)
	case o.Rows == 0:
		return fmt.Errorf("no key in %s matches; check --match, and the database number in the URL", o.source)
	}
	return nil
}

func (o *importOutcome) summary() string {
	var text strings.Builder
	where := "seqd"
	if o.job.Back != nil {
		where = o.job.Back.Name
	}
	switch {
	case o.job.DryRun:
		for _, row := range o.First {
			fmt.Fprintf(&text, "%s\t%d\n", table.Quote(row.Key), row.ID)
		}
		fmt.Fprintf(&text, "would import %s; the highest ID is %d, of %s", counted(o.Rows, "row"), o.Highest.ID, table.Quote(o.Highest.Key))
	case o.job.Verify:
		fmt.Fprintf(&text, "verified %s: no key in %s is behind", counted(o.Done, "row"), where)
	default:
		fmt.Fprintf(&text, "imported %s into %s in %.1fs (%s a second)", counted(o.Done, "row"), where, o.Seconds, humanize.Comma(int64(float64(o.Done)/o.Seconds)))
	}
	if o.Bad > 0 {
		fmt.Fprintf(&text, "; skipped %s", counted(o.Bad, "bad row"))
	}
	return text.String() + "\n"
}

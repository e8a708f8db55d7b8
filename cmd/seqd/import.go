package main

import (
	"context"
	"errors"
	"os"

	"github.com/spf13/cobra"

	"github.com/seqd/seqd/client"
	"github.com/seqd/seqd/internal/importer"
)

// maxHeadroom keeps a slip of the finger from overflowing an ID.
const maxHeadroom = 1 << 50

type importFlags struct {
	remote                    remoteFlags
	table                     tableFlags
	fromRedis, match, toRedis string
	hashField, keyTemplate    string
	oddKeys                   *choice
	file                      importer.File
	job                       importer.Job
}

func newImportCommand() *cobra.Command {
	f := &importFlags{oddKeys: newChoice(importer.RefuseOdd, importer.RefuseOdd, importer.TrimOdd, importer.KeepOdd)}
	cmd := &cobra.Command{
		Use:   "import {FILE | - | --from-redis URL --match PATTERN}",
		Short: "Raise keys to the IDs that they had in another system",
		Long: `Raise keys to the IDs that they had in another system, so that each key's next
ID is above its last. It never lowers a key, so it is safe to run twice.

FILE is a table of keys and IDs from psql, mysql, redis-cli or a spreadsheet, JSON
Lines as from mongoexport, or the output of "seqd max --json"; - is standard input.
All of it is checked first, and if any row is bad nothing is raised. Redis is read
once: its counters are raised, and other keys that match are named. In both cases
a bad row makes the exit code 1.

--verify changes nothing, and fails if any key is below its ID. Run it after the
old system has stopped issuing IDs, and before seqd issues its first.

--to-redis is the way back: it raises each key in that Redis to seqd's highest ID.
seqd keeps no list of keys, so they still come from FILE or --from-redis.`,
		Example: `  seqd import ids.csv --dry-run
  psql -c 'SELECT user_id, max(seq) FROM inbox GROUP BY 1' |
    seqd import - --key-column user_id --key-prefix u:
  seqd import rooms.csv --key-template 'room:{app}:{room_id}' --id-column seq
  seqd import --from-redis redis://old:6379 --match 'seq:*' --hash-field last
  seqd import --from-redis redis://old:6379 --match 'u:*' --headroom 1000
  seqd import --from-redis redis://old:6379 --match 'u:*' --verify`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := f.check(cmd, args); err != nil {
				return err
			}
			return f.run(cmd, args)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&f.fromRedis, "from-redis", "", "read the counters of the Redis at this `URL`; SEQD_FROM_REDIS keeps it out of ps")
	flags.StringVar(&f.match, "match", "", "the `pattern` of the keys to read from Redis, such as 'u:*'")
	flags.StringVar(&f.hashField, "hash-field", "", "the keys in Redis are hashes, and this `field` of each is its counter")
	flags.StringVar(&f.toRedis, "to-redis", "", "raise the keys in the Redis at this `URL`, and leave seqd as it is")
	flags.Int64Var(&f.job.Headroom, "headroom", 0, "add `N` to every ID, for those issued since it was read")
	flags.BoolVar(&f.job.DryRun, "dry-run", false, "read and check the rows, and show the first; needs no node")
	flags.BoolVar(&f.job.Verify, "verify", false, "change nothing, and fail if any key still needs raising")
	flags.BoolVar(&f.job.SkipBad, "skip-bad", false, "name the bad rows, but go on and succeed without them")
	flags.StringVar(&f.file.KeyColumn, "key-column", "", "the `column` of the keys: its name, or its number from 1")
	flags.StringVar(&f.keyTemplate, "key-template", "", "make each key of columns by this `template`, such as 'u:{app}:{user}'; {{ and }} are braces")
	flags.StringVar(&f.file.IDColumn, "id-column", "", "the `column` of the IDs: its name, or its number from 1")
	flags.StringVar(&f.file.KeyPrefix, "key-prefix", "", "put this `text` before each key of the file, such as u:")
	flags.Var(f.oddKeys, "odd-keys", "`action` on a key with space around it, or one like NULL or 1.2E+15: refuse, trim or keep")
	f.table.add(flags)
	f.remote.add(flags)
	return cmd
}

func (f *importFlags) check(cmd *cobra.Command, args []string) (err error) {
	switch {
	case f.job.Headroom < 0 || f.job.Headroom > maxHeadroom:
		return usagef("--headroom must be from 0 to 2^50, but is %d", f.job.Headroom)
	case f.job.DryRun && f.job.Verify:
		return usagef("give --dry-run or --verify, not both; neither changes anything")
	case f.fromRedis == "" && f.match != "":
		return usagef("--match chooses keys of --from-redis; a file is imported whole")
	case f.fromRedis == "" && f.hashField != "":
		return usagef("--hash-field is for --from-redis; in a file, name the IDs' column with --id-column")
	case f.hashField != "" && f.toRedis != "":
		return usagef("--to-redis raises only plain counters: with one field of a hash raised, its others could still repeat IDs")
	case f.keyTemplate != "" && f.file.KeyColumn != "":
		return usagef("give --key-column or --key-template, not both")
	case f.fromRedis == "":
		if err := oneTable(cmd, args); err != nil {
			return usagef("%w; or read a Redis with --from-redis URL --match PATTERN", err)
		}
	case len(args) > 0:
		return usagef("give a file or --from-redis, not both; quote the pattern of --match, or the shell expands it")
	case f.match == "":
		return usagef("--from-redis needs --match, such as 'u:*', or '*' for every key")
	case f.file.KeyPrefix != "":
		return usagef("--key-prefix is for files; a key from Redis keeps its name")
	case f.keyTemplate != "":
		return usagef("--key-template is for files; a key from Redis keeps its name")
	}
	if cmd.Flag("key-template").Changed {
		if f.file.KeyTemplate, err = importer.ParseTemplate(f.keyTemplate); err != nil {
			return usagef("--key-template: %w", err)
		}
	}
	return f.remote.check()
}

func (f *importFlags) run(cmd *cobra.Command, args []string) (err error) {
	ctx, job := cmd.Context(), &f.job
	outcome := importOutcome{cmd: cmd, job: job}
	if f.fromRedis != "" {
		from, err := openOldRedis(ctx, "--from-redis", f.fromRedis)
		if err != nil {
			return err
		}
		defer from.Close()
		job.Source, outcome.source = &importer.Scan{Redis: from, Match: f.match, Field: f.hashField}, from.Name
	} else {
		data, err := openTwice(args[0])
		if err != nil {
			return err
		}
		defer data.Close()
		f.file.Data, f.file.Options, f.file.OddKeys = data, f.table.options(), f.oddKeys.value
		f.file.Note = func(note string) { cmd.PrintErrln(note) }
		job.Source, outcome.source = &f.file, tableName(args[0])
	}
	if f.toRedis != "" {
		if job.Back, err = openOldRedis(ctx, "--to-redis", f.toRedis); err != nil {
			return err
		}
		defer job.Back.Close()
	}

	progress := newImportProgress(cmd.ErrOrStderr())
	job.Progress = progress.show
	run := func(ctx context.Context, c *client.Client) (err error) {
		job.Seqd = c
		outcome.Report, err = job.Run(ctx)
		return err
	}
	if job.DryRun {
		err = run(ctx, nil)
	} else {
		err = f.remote.call(ctx, run)
	}
	progress.end()
	outcome.Seconds = progress.elapsed().Seconds()
	return outcome.print(err)
}

func openOldRedis(ctx context.Context, flag, url string) (*importer.Redis, error) {
	r, err := importer.OpenRedis(ctx, url)
	if errors.Is(err, importer.ErrURL) {
		return nil, usagef("%s: %w", flag, err)
	}
	return r, err
}

func openTwice(path string) (file *os.File, err error) {
	if file = os.Stdin; path != "-" {
		if file, err = os.Open(path); err != nil {
			return nil, err
		}
	}
	return importer.Rewindable(file)
}

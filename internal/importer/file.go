package importer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/seqd/seqd/internal/table"
)

// What to do with a key that looks like an accident of its export.
const (
	RefuseOdd = "refuse"
	KeepOdd   = "keep"
	TrimOdd   = "trim"
)

// File is a table of keys and IDs.
type File struct {
	// Data is read twice.
	Data    io.ReadSeeker
	Options table.Options
	// KeyColumn and IDColumn are names or numbers, or empty if the table must make it plain.
	KeyColumn, IDColumn string
	// KeyTemplate, if set, stands in for KeyColumn.
	KeyTemplate        *Template
	KeyPrefix, OddKeys string
	// Note is told of each line that was passed over.
	Note func(string)

	noted bool
}

// Rewindable returns from if it is a whole regular file, and otherwise a copy that lasts until it is closed.
func Rewindable(from *os.File) (*os.File, error) {
	if info, err := from.Stat(); err == nil && info.Mode().IsRegular() {
		if at, err := from.Seek(0, io.SeekCurrent); err == nil && at == 0 {
			return from, nil
		}
	}
	defer from.Close()
	spool, err := os.CreateTemp("", "seqd-import-")
	if err != nil {
		return nil, fmt.Errorf("cannot keep a copy to check first; name a folder with room in TMPDIR: %w", err)
	}
	if err = os.Remove(spool.Name()); err == nil {
		_, err = io.Copy(spool, from)
	}
	if err != nil {
		return nil, errors.Join(err, spool.Close())
	}
	return spool, nil
}

func (f *File) each(ctx context.Context, visit func(Row, error)) error {
	if _, err := f.Data.Seek(0, io.SeekStart); err != nil {
		return err
	}
	r, fromMax, err := OpenTable(f.Data, f.Options)
	if err != nil {
		return err
	}
	if !f.noted {
		for _, note := range r.Skipped {
			f.Note(note)
		}
		f.noted = true
	}
	if len(r.Sample) == 0 {
		return whyNoRows(r)
	}
	keyColumn, idColumn := f.KeyColumn, f.IDColumn
	if fromMax {
		keyColumn, idColumn = cmp.Or(keyColumn, "key"), cmp.Or(idColumn, "max")
	}
	var c rowColumns
	if f.KeyTemplate != nil {
		c, err = templateColumns(r, f.KeyTemplate, idColumn)
	} else {
		c = rowColumns{template: wholeCell, keys: make([]int, 1)}
		c.keys[0], c.id, err = twoColumns(r, keyColumn, idColumn)
	}
	if err != nil {
		return err
	}
	c.parts = make([]string, len(c.keys))
	for ctx.Err() == nil {
		cells, err := r.Next()
		if err == nil {
			visit(f.row(r, cells, &c))
		} else if errors.Is(err, io.EOF) {
			return nil
		} else if _, oneRow := errors.AsType[*table.Error](err); oneRow {
			visit(Row{}, err)
		} else {
			return err
		}
	}
	return ctx.Err()
}

func (f *File) row(r *table.Reader, cells table.Row, c *rowColumns) (row Row, err error) {
	row.line = cells.Line
	for i, column := range c.keys {
		if c.parts[i], err = f.keyCell(r, cells, column); err != nil {
			return row, err
		}
	}
	row.Key = f.KeyPrefix + c.template.fill(c.parts)
	row.ID, err = r.Number(cells, c.id, "ID")
	return row, err
}

func (f *File) keyCell(r *table.Reader, cells table.Row, column int) (string, error) {
	noun := "key"
	if f.KeyTemplate != nil {
		noun = "key's part"
	}
	cell, err := r.Name(cells, column, noun)
	if err != nil {
		return "", err
	}
	if f.OddKeys == TrimOdd {
		cell = table.Trim(cell)
	}
	if why := table.Oddity(cell); why != "" && f.OddKeys != KeepOdd {
		advice := "correct it"
		if table.Trim(cell) != cell {
			advice = "give --odd-keys trim"
		}
		cause := fmt.Sprintf("the %s %s %s; %s, or give --odd-keys keep if that is the key", noun, table.Quote(cell), why, advice)
		return "", &table.Error{Line: cells.Line, Cause: cause}
	}
	return cell, nil
}

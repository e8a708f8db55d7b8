package importer

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/seqd/seqd/internal/generator"
	"github.com/seqd/seqd/internal/table"
)

// The default headroom is this many ranges. Leaf grows a busy tag's range up to leafMaxStep,
// whatever the table says.
const (
	headroomRanges = 100
	leafMaxStep    = 1_000_000
)

// Segment is the generator that continues one row of Leaf's leaf_alloc, tinyid's tiny_id_info or the like.
//
// Leaf issues IDs below max_id. tinyid issues them up to and including it, and only those for which
// id % delta == remainder.
type Segment struct {
	Name                               string
	MaxID, Start, Step, Stride, Offset int64
}

// Settings returns the generator's entry in the config file, as names and values in turn.
func (s Segment) Settings() []string {
	list := []string{"kind", string(generator.Segment), "start", strconv.FormatInt(s.Start, 10)}
	if s.Stride != 1 || s.Offset != 0 {
		list = append(list, "stride", strconv.FormatInt(s.Stride, 10), "offset", strconv.FormatInt(s.Offset, 10))
	}
	if s.Step > 0 {
		list = append(list, "step", strconv.FormatInt(s.Step, 10))
	}
	return list
}

// segmentColumns holds indexes, or -1 for a column that the table lacks.
type segmentColumns struct{ name, maxID, step, delta, remainder int }

// Conversion says how to read a table of segments.
type Conversion struct {
	// NameColumn and IDColumn are names or numbers, or empty for those of Leaf and tinyid.
	NameColumn, IDColumn string
	// Headroom is negative for the default.
	Headroom int64
	// Note is told of the rows that are left out.
	Note func(string)
}

// datedName is how CosId names the row of a counter that starts again in each day, month or year.
var datedName = regexp.MustCompile(`^[^@]+@\d[\d-]*$`)

func (v Conversion) columns(r *table.Reader) (c segmentColumns, err error) {
	if r.Header == nil && v.NameColumn == "" && v.IDColumn == "" {
		// SELECT * is known by its width, and by update_time, which is no number.
		switch width := len(r.Sample[0].Cells); {
		case width == 5 && !r.Numeric(4):
			return segmentColumns{0, 1, 2, -1, -1}, nil
		case width == 10 && !r.Numeric(8):
			return segmentColumns{1, 3, 4, 5, 6}, nil
		}
		return c, errors.New("it has no header, and not the columns of SELECT * on leaf_alloc or tiny_id_info; export it with the names of its columns, or give --name-column and --id-column")
	}
	find := func(name string) int {
		column, missing := r.Column(name)
		if err == nil {
			err = missing
		}
		return column
	}
	c.step, _ = r.Column("step")
	name := "biz_tag"
	c.delta, c.remainder = -1, -1
	// Whatever the other columns are called, a table that has a delta is wrong without it.
	if has := func(name string) bool { i, _ := r.Column(name); return i >= 0 }; has("biz_type") && v.NameColumn == "" || has("delta") {
		c.delta, c.remainder = find("delta"), find("remainder")
		if has("biz_type") {
			name = "biz_type"
		}
	}
	c.name, c.maxID = find(cmp.Or(v.NameColumn, name)), find(cmp.Or(v.IDColumn, "max_id"))
	switch {
	case err != nil:
		return c, fmt.Errorf("%w\nExport biz_tag and max_id from leaf_alloc, or biz_type, max_id, delta and remainder from tiny_id_info. "+
			"For another table, give --name-column and --id-column", err)
	case c.name == c.maxID:
		return c, errors.New("--name-column and --id-column name the same column")
	}
	return c, nil
}

// Segments converts every row that is not dated, or none.
func Segments(r *table.Reader, v Conversion) (segments []Segment, err error) {
	if len(r.Sample) == 0 {
		return nil, whyNoRows(r)
	}
	columns, err := v.columns(r)
	if err != nil {
		return nil, err
	}
	var bad []error
	var dated int
	lines := map[string]int{}
	for len(bad) < maxListed {
		row, err := r.Next()
		if errors.Is(err, io.EOF) {
			if dated > maxListed {
				v.Note(fmt.Sprintf("and %d more dated rows", dated-maxListed))
			}
			if segments == nil && bad == nil {
				return nil, errors.New("every row is dated")
			}
			return segments, errors.Join(bad...)
		}
		if err == nil && datedName.MatchString(table.Trim(row.Cells[columns.name])) {
			if dated++; dated <= maxListed {
				v.Note(fmt.Sprintf("warning: line %d: %s is left out: a dated row has no equivalent, since a segment never starts again; "+
					"use a key with the date in its name, and seqd import", row.Line, table.Quote(row.Cells[columns.name])))
			}
			continue
		}
		var s Segment
		if err == nil {
			s, err = columns.segment(r, row, v.Headroom)
		}
		if earlier := lines[s.Name]; err == nil && earlier > 0 {
			err = &table.Error{Line: row.Line, Cause: fmt.Sprintf("%s is also on line %d; if the rows are from several databases, keep the one with the highest max_id", s.Name, earlier)}
		}
		if err == nil {
			segments, lines[s.Name] = append(segments, s), row.Line
			continue
		}
		if bad = append(bad, err); !errors.As(err, new(*table.Error)) {
			break
		}
	}
	return nil, errors.Join(append(bad, errors.New("the rest was not read"))...)
}

func (c segmentColumns) segment(r *table.Reader, row table.Row, headroom int64) (s Segment, err error) {
	number := func(column int, noun string, absent int64) (n int64) {
		if column < 0 || err != nil {
			return absent
		}
		n, err = r.Number(row, column, noun)
		return n
	}
	// A valid name has no space, so trimming cannot turn it into another.
	s.Name = table.Trim(row.Cells[c.name])
	s.MaxID, s.Stride, s.Offset = number(c.maxID, "max_id", 0), number(c.delta, "delta", 1), number(c.remainder, "remainder", 0)
	var span int64
	if c.step >= 0 && !table.IsNull(row.Cells[c.step]) {
		span = min(number(c.step, "step", 0), math.MaxInt32)
	}
	if err != nil {
		return s, err
	}
	if s.Offset >= s.Stride {
		return s, &table.Error{Line: row.Line, Cause: fmt.Sprintf("no ID has the remainder %d when divided by the delta %d; correct the row", s.Offset, s.Stride)}
	}
	if headroom < 0 {
		headroom = headroomRanges * max(span, leafMaxStep)
	}
	s.Start = s.MaxID + min(headroom, math.MaxInt64-1-s.MaxID) + 1
	// tinyid's step is a distance, and seqd's is a number of IDs.
	s.Step = (span + s.Stride - 1) / s.Stride

	settings, list := map[string]string{}, s.Settings()
	for i := 0; i < len(list); i += 2 {
		settings[list[i]] = list[i+1]
	}
	if _, err := generator.Define(s.Name, settings, time.Now()); err != nil {
		cause := err.Error()
		if strings.HasPrefix(cause, "generator name") {
			cause += "; rename it here and in its callers, or remove the row"
		}
		return s, &table.Error{Line: row.Line, Cause: cause}
	}
	return s, nil
}

// whyNoRows explains a table in whose first lines no row could be read.
func whyNoRows(r *table.Reader) error {
	if _, err := r.Next(); err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	return table.ErrEmpty
}

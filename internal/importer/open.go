package importer

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/seqd/seqd/internal/table"
)

// peekBytes has room for the settings and comments that a dump has before its first statement.
const peekBytes = 64 << 10

var (
	// A name may be quoted in any dialect's way, and follow its schema's.
	sqlName       = "[`\"\\[]?(?:[\\w-]+[`\"\\]]?\\.[`\"\\[]?)?(\\w+)[`\"\\]]?"
	dumpStatement = regexp.MustCompile(`(?im)(?:^|\r)[ \t]*(?:(?:INSERT(?: IGNORE)?|REPLACE)\s+INTO\s+` + sqlName + `\s*(?:\(|VALUES\b)|` +
		`CREATE\s+TABLE\s+(?:IF NOT EXISTS\s+)?` + sqlName + `\s*\(|COPY\s+` + sqlName + ` \([^\n]*\) FROM stdin;)`)
	maxOutput = regexp.MustCompile(`^\s*\{\s*"results"\s*:\s*\[`)
)

// OpenTable is table.NewReader for a file that may be a SQL dump, which it refuses, or what `seqd max --json` printed.
func OpenTable(from io.Reader, options table.Options) (r *table.Reader, fromMax bool, err error) {
	text := bufio.NewReaderSize(transform.NewReader(from, unicode.BOMOverride(transform.Nop)), peekBytes)
	head, err := text.Peek(peekBytes)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, false, err
	}
	// Lines that are to be skipped may hold anything.
	if name := dumpedTable(head); name != "" && options.SkipLines == 0 {
		return nil, false, refuseDump(name)
	}
	from = text
	if fromMax = maxOutput.Match(head); fromMax {
		from = &maxResults{documents: json.NewDecoder(text)}
	}
	r, err = table.NewReader(from, options)
	return r, fromMax, err
}

// dumpedTable returns the table of Leaf or tinyid if a dump names one, and otherwise its first.
func dumpedTable(head []byte) (first string) {
	for _, match := range dumpStatement.FindAllSubmatch(head, -1) {
		name := string(bytes.Join(match[1:], nil))
		if holdsSegments(name) {
			return name
		}
		if first == "" {
			first = name
		}
	}
	return first
}

func holdsSegments(name string) bool { return name == "leaf_alloc" || name == "tiny_id_info" }

func refuseDump(name string) error {
	then := "> table.txt"
	if holdsSegments(name) {
		then = "| seqd generator convert -"
	}
	return fmt.Errorf("it is a SQL dump, and seqd reads only a table's rows; export those from the database:\n"+
		"  mysql -B -e 'SELECT * FROM %[1]s' DATABASE %[2]s\n"+
		"  psql -c 'SELECT * FROM %[1]s' DATABASE %[2]s", name, then)
}

// maxResults turns the outputs of any number of runs of `seqd max --json` into JSON Lines, one for each key.
// A command line bounds the size of each output.
type maxResults struct {
	documents *json.Decoder
	lines     bytes.Buffer
}

func (m *maxResults) Read(p []byte) (int, error) {
	for m.lines.Len() == 0 {
		var document struct{ Results []json.RawMessage }
		switch err := m.documents.Decode(&document); {
		case errors.Is(err, io.EOF):
			return 0, io.EOF
		case err != nil:
			return 0, fmt.Errorf("it begins as the output of `seqd max --json`, but is cut short or damaged: %w", err)
		case document.Results == nil:
			return 0, errors.New("it begins as the output of `seqd max --json`, but a later object has no results")
		}
		for _, result := range document.Results {
			if err := json.Compact(&m.lines, result); err != nil {
				return 0, err
			}
			m.lines.WriteByte('\n')
		}
	}
	return m.lines.Read(p)
}

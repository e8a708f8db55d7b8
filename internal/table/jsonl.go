package table

import (
	"encoding/json"
	"errors"
	"regexp"
	"slices"
	"strings"
)

// A Redis key may start with a brace too, as {42}:inbox does.
var jsonStart = regexp.MustCompile(`^\s*(\{\s*"|\[\s*("|\d+\s*,))`)

// openJSON reads an object or an array on each line. The first object's fields are the columns.
func openJSON(text *lines, r *Reader) func() (Row, error) {
	return func() (Row, error) {
		next, err := text.nextFilled()
		if err != nil {
			return Row{}, err
		}
		row := Row{Line: next.number}
		names, values, err := parseJSON(next.text)
		if err != nil {
			return row, errorf(row.Line, "%s is not one JSON object or array: %v", Quote(next.text), err)
		}
		if r.Header == nil {
			r.Header = names
		}
		if row.Cells = values; names == nil || slices.Equal(names, r.Header) {
			return row, nil
		}
		row.Cells = make([]string, len(r.Header))
		for i, name := range names {
			if column := slices.Index(r.Header, name); column >= 0 {
				row.Cells[column] = values[i]
			}
		}
		if blank(row.Cells) {
			return row, errorf(row.Line, "%s has none of the fields of the first row", Quote(next.text))
		}
		return row, nil
	}
}

// parseJSON keeps the order of the fields, and numbers as they were written. encoding/json checks the
// line, but its Decoder takes several times as long as the rest of an import to cut it up.
func parseJSON(line string) (names, values []string, err error) {
	if !json.Valid([]byte(line)) {
		return nil, nil, json.Unmarshal([]byte(line), new(any))
	}
	line = strings.TrimSpace(line)
	if line[0] != '{' && line[0] != '[' {
		return nil, nil, errors.New("it is a single value")
	}
	start, depth, inString := 1, 0, false
	for i := 1; i < len(line); i++ {
		switch c := line[i]; {
		case c == '\\':
			i++
		case c == '"' || inString:
			inString = inString != (c == '"')
		case c == '{' || c == '[':
			depth++
		case depth > 0 && (c == '}' || c == ']'):
			depth--
		case depth == 0 && c == ':':
			name := jsonText(line[start:i])
			if slices.Contains(names, name) {
				return nil, nil, errors.New("it repeats the field " + Quote(name))
			}
			names, start = append(names, name), i+1
		case depth == 0 && (c == ',' || i == len(line)-1):
			values, start = append(values, jsonText(line[start:i])), i+1
		}
	}
	return names, values, nil
}

// extendedJSON is how MongoDB's tools write a number or an object ID.
var extendedJSON = regexp.MustCompile(`^\{\s*"\$(?:number(?:Int|Long|Double|Decimal)|oid)"\s*:\s*("[^"]*")\s*\}$`)

// jsonText returns the contents of a valid string, and any other value as it is.
func jsonText(value string) (text string) {
	value = strings.TrimSpace(value)
	if strings.HasPrefix(value, "{") {
		value = extendedJSON.ReplaceAllString(value, "$1")
	}
	switch {
	case !strings.HasPrefix(value, `"`):
		return value
	case !strings.Contains(value, `\`):
		return value[1 : len(value)-1]
	}
	_ = json.Unmarshal([]byte(value), &text) // The line has been checked.
	return text
}

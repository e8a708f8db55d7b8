package importer

import (
	"errors"
	"fmt"
	"strings"

	"github.com/seqd/seqd/internal/table"
)

// Template makes a key of a row's cells.
type Template struct {
	// A key is the first text, the first column's cell, and so on. There is one more text than columns.
	texts, columns []string
}

// ParseTemplate reads a template such as u:{user}:{device}, in which {{ and }} stand for braces.
func ParseTemplate(template string) (*Template, error) {
	t := &Template{}
	var text strings.Builder
	for rest := template; rest != ""; {
		switch {
		case strings.HasPrefix(rest, "{{") || strings.HasPrefix(rest, "}}"):
			text.WriteByte(rest[0])
			rest = rest[2:]
		case rest[0] == '}':
			return nil, errors.New("a } has no { before it; write }} for the character")
		case rest[0] == '{':
			column, after, closed := strings.Cut(rest[1:], "}")
			if !closed || strings.Contains(column, "{") {
				return nil, errors.New("a { is not closed; write {{ for the character")
			}
			if strings.TrimSpace(column) == "" {
				return nil, errors.New("{} needs a column's name, or its number from 1")
			}
			t.texts, t.columns, rest = append(t.texts, text.String()), append(t.columns, column), after
			text.Reset()
		default:
			text.WriteByte(rest[0])
			rest = rest[1:]
		}
	}
	if t.columns == nil {
		return nil, fmt.Errorf("%s names no column, so every row would have the same key; write one such as 'u:{user_id}', in single quotes", table.Quote(template))
	}
	t.texts = append(t.texts, text.String())
	return t, nil
}

// wholeCell is the template of a key that is one column.
var wholeCell = &Template{texts: []string{"", ""}}

func (t *Template) fill(cells []string) string {
	if t == wholeCell {
		return cells[0]
	}
	var key strings.Builder
	for i, cell := range cells {
		key.WriteString(t.texts[i])
		key.WriteString(cell)
	}
	key.WriteString(t.texts[len(cells)])
	return key.String()
}

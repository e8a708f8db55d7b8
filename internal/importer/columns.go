package importer

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/seqd/seqd/internal/table"
)

// rowColumns says where a file's rows have their keys and IDs.
type rowColumns struct {
	template *Template
	keys     []int
	id       int
	// parts is room for one row's cells of the key.
	parts []string
}

func templateColumns(r *table.Reader, t *Template, idColumn string) (c rowColumns, err error) {
	c = rowColumns{template: t, keys: make([]int, len(t.columns))}
	for i, name := range t.columns {
		if c.keys[i], err = r.Column(name); err != nil {
			return c, fmt.Errorf("--key-template: %w", err)
		}
	}
	if idColumn == "" {
		rest := slices.DeleteFunc(r.Columns(), func(i int) bool { return slices.Contains(c.keys, i) })
		if len(rest) != 1 {
			return c, fmt.Errorf("say which column holds the IDs with --id-column: %s", r.Describe())
		}
		c.id = rest[0]
	} else if c.id, err = r.Column(idColumn); err != nil {
		return c, fmt.Errorf("--id-column: %w", err)
	}
	if slices.Contains(c.keys, c.id) {
		return c, errors.New("--key-template and --id-column name the same column")
	}
	return c, nil
}

// twoColumns never guesses: with key and ID swapped, an import would succeed and protect no key.
func twoColumns(r *table.Reader, keyColumn, idColumn string) (key, id int, err error) {
	key, id = -1, -1
	if keyColumn != "" {
		if key, err = r.Column(keyColumn); err != nil {
			return 0, 0, fmt.Errorf("--key-column: %w", err)
		}
	}
	if idColumn != "" {
		if id, err = r.Column(idColumn); err != nil {
			return 0, 0, fmt.Errorf("--id-column: %w", err)
		}
	}
	used := r.Columns()
	rest := slices.DeleteFunc(slices.Clone(used), func(i int) bool { return i == key || i == id })
	switch {
	case key >= 0 && key == id:
		return 0, 0, errors.New("--key-column and --id-column name the same column")
	case key >= 0 && id >= 0:
		return key, id, nil
	case len(used) < 2:
		return 0, 0, fmt.Errorf("it needs a column of keys and one of IDs, but has only %s", r.Describe())
	case len(rest) == 1 && key >= 0:
		return key, rest[0], nil
	case len(rest) == 1:
		return rest[0], id, nil
	case len(used) > 2 || key >= 0 || id >= 0:
		return 0, 0, fmt.Errorf("it has more than two columns; choose with --key-column and --id-column from %s. For a key that is made of several, give --key-template", r.Describe())
	}
	key, id = used[0], used[1]
	switch first, second := r.Numeric(key), r.Numeric(id); {
	case !first:
		return key, id, nil
	case !second:
		return id, key, nil
	case r.Header != nil && strings.EqualFold(r.Header[key], "key"):
		return key, id, nil
	case r.Header != nil && strings.EqualFold(r.Header[id], "key"):
		return id, key, nil
	}
	return 0, 0, fmt.Errorf("both of its columns are numbers; say which holds the keys with --key-column: %s. With --key-prefix u: the number 42 becomes the key u:42", r.Describe())
}

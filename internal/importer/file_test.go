package importer

import (
	"fmt"
	"strings"
	"testing"
)

func TestColumnsAndKeysAreNeverGuessed(t *testing.T) {
	for _, c := range []struct {
		text string
		file File
		want string
	}{
		{"u:1,5\n", File{}, "u:1=5"},
		{"5,u:1\n", File{}, "u:1=5"},
		{",u:1,,5\n", File{}, "u:1=5"},
		{"id,key\n5,1\n", File{}, "1=5"},
		{"user_id,max\n1,5\n", File{}, "both of its columns are numbers"},
		{"1,NULL\n2,NULL\n3,5\n", File{}, "both of its columns are numbers"},
		{"max,User ID\n5,007\n", File{KeyColumn: "user_id", KeyPrefix: "u:"}, "u:007=5"},
		{"5,1\n", File{IDColumn: "1"}, "1=5"},
		{"id,key,seq\n9,u:1,5\n", File{}, `more than two columns; choose with --key-column and --id-column from 1 "id", 2 "key", 3 "seq"`},
		{"id,key,seq\n9,u:1,5\n", File{KeyColumn: "key"}, "more than two columns"},
		{"id,key,seq\n9,u:1,5\n", File{KeyColumn: "key", IDColumn: "3"}, "u:1=5"},
		{"key,id\nu:1,5\n", File{KeyColumn: "user"}, `no column "user"`},
		{"key,id,ID\nu:1,5,6\n", File{KeyColumn: "key", IDColumn: "id"}, "both named"},
		{"u:1,5\n", File{KeyColumn: "2", IDColumn: "2"}, "the same column"},
		{"u:1 ,5\n", File{}, `line 1: the key "u:1 " has space around it`},
		{"u:1 ,5\n", File{OddKeys: TrimOdd}, "u:1=5"},
		{"u:1 ,5\n", File{OddKeys: KeepOdd}, "u:1 =5"},
		{"1.23E+15,5\n", File{KeyColumn: "1", KeyPrefix: "u:"}, "a spreadsheet has rounded"},
		{strings.Repeat("k", 511) + ",5\n", File{KeyPrefix: "u:"}, "has 513 bytes"},
		{"key,id\n", File{}, "no rows"},
	} {
		requirePhrases(t, dryRunOn(t, c.text, c.file), c.want)
	}
}

// dryRun returns the error, the problems and the first rows as one text.
func dryRun(t *testing.T, source Source) string {
	t.Helper()
	report, err := (&Job{Source: source, DryRun: true, Progress: func(string, int64, int64) {}}).Run(t.Context())
	got := fmt.Sprint(err, report.Problems)
	for _, row := range report.First {
		got += fmt.Sprint(" ", row.Key, "=", row.ID)
	}
	return got
}

func dryRunOn(t *testing.T, text string, file File) string {
	t.Helper()
	file.Data, file.Note = strings.NewReader(text), func(string) {}
	return dryRun(t, &file)
}

func requirePhrases(t *testing.T, got string, phrases ...string) {
	t.Helper()
	for _, want := range phrases {
		if !strings.Contains(got, want) {
			t.Errorf("got %.600q, want %q", got, want)
		}
	}
}

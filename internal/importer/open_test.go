package importer

import (
	"fmt"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/seqd/seqd/internal/table"
)

func TestASQLDumpIsRefusedWithItsQuery(t *testing.T) {
	const insert = "INSERT INTO `leaf_alloc` VALUES ('a',1,2,NULL,NULL)"
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("-- saved\r\n" + insert)
	if err != nil {
		t.Fatal(err)
	}
	for text, want := range map[string]string{
		wide: "FROM leaf_alloc' DATABASE | seqd generator convert -",
		insert + strings.Repeat(",('b',1,2,NULL,NULL)", 60_000):                         "FROM leaf_alloc'",
		"CREATE TABLE tiny_id_token (id int);\ninsert into db.tiny_id_info\nvalues (1)": "FROM tiny_id_info'",
		"SET x = 1;\nCOPY public.inbox (owner, seq) FROM stdin;\nu:1\t5\n\\.\n":         "FROM inbox' DATABASE > ",
		"CREATE TABLE IF NOT EXISTS \"chat\".\"inbox\" (\n  seq bigint\n);":             "FROM inbox'",
	} {
		requirePhrases(t, dryRunOn(t, text, File{}), "SQL dump", want)
	}
	requirePhrases(t, dryRunOn(t, "insert into inbox,5\n", File{}), "insert into inbox=5")
	requirePhrases(t, dryRunOn(t, insert+"\nu:1,5\n", File{Options: table.Options{SkipLines: 1}}), " u:1=5")
}

func TestTheOutputOfMaxIsATable(t *testing.T) {
	result := func(key string, id int) string { return fmt.Sprintf(`{"key":%q,"max":"%d","exact":true}`, key, id) }
	run := func(results ...string) string { return `{"results":[` + strings.Join(results, ",") + "]}\n" }
	first := run(result("7", 3), result(`a"]}`, 0))
	for text, want := range map[string]string{
		first + run(result("c", 9)): `<nil> [] 7=3 a"]}=0 c=9`,
		"{\n  \"results\": [\n    {\n      \"key\": \"c\",\n      \"max\": \"9\"\n    }\n  ]\n}\n": "<nil> [] c=9",
		run(strings.Repeat(result("c", 9)+",", 40_000) + result("d", 1)):                           "<nil> [] c=9",
		first + first[:30]:     "cut short",
		first + result("c", 9): "has no results",
		run():                  "no rows",
	} {
		requirePhrases(t, dryRunOn(t, text, File{}), want)
	}
}

func TestMongoDBsNumbersAndObjectIDsAreUnwrapped(t *testing.T) {
	const text = `{"_id":{"$oid":"ab12"},"n":{"$numberLong":"9007199254740993"}}
{ "_id" : { "$oid" : "cd34" }, "n" : { "$numberInt" : "7" } }
{"_id":{"$numberLong":"5"},"n":{"$numberDouble":"8.0"}}
{"_id":"e","n":6}
{"_id":"f","n":{"$numberDouble":"1.5E+18"}}
{"_id":"g","n":{"$date":"12"}}
`
	requirePhrases(t, dryRunOn(t, text, File{KeyColumn: "_id"}), " ab12=9007199254740993 cd34=7 5=8 e=6", "line 5: ", "line 6: ")
}

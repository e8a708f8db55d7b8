package importer

import (
	"fmt"
	"strings"
	"testing"

	"github.com/seqd/seqd/internal/table"
)

func TestSegments(t *testing.T) {
	const tinyid = "biz_type,max_id,step,delta,remainder\n"
	for _, c := range []struct {
		text     string
		headroom int64
		want     string
	}{
		{"biz_tag,max_id\na,2001\n", 0, "a[kind segment start 2002]"},
		{"Max ID,bizTag,step\n2001,a,NULL\n", -1, "a[kind segment start 100002002]"},
		{"a\t1\t3000000\tOrders, all\t2024-01-01 00:00:00\n", -1, "a[kind segment start 300000002 step 3000000]"},
		{tinyid + "a,100,1000,2,1\n", 10, "a[kind segment start 111 stride 2 offset 1 step 500]"},
		{"7,a,1,100,1000,3,2,2018-07-21 23:52:58,2018-07-21 23:52:58,4\n", 0, "a[kind segment start 101 stride 3 offset 2 step 334]"},
		{"a,100,1000,2,1\n", 0, "it has no header"},
		{"biz_type,max_id\na,100\n", 0, `no column "delta"`},
		{tinyid + "a,100,1000,2,2\n", 0, "line 2: no ID has the remainder 2"},
		{tinyid + "a,100,1000,0,0\n", 0, "line 2: no ID has the remainder 0"},
		{tinyid + "a,100,1000,2,0\na,300,1000,2,1\n", 0, "line 3: a is also on line 2"},
		{"biz_tag,max_id\nok,1\n订单,1\n", 0, `line 3: generator name "订单": use 1 to 128 letters`},
		{"biz_tag,max_id\na,9223372036854775807\n", -1, "horizon"},
	} {
		rows, err := table.NewReader(strings.NewReader(c.text), table.Options{})
		if err != nil {
			t.Fatal(err)
		}
		segments, err := Segments(rows, Conversion{Headroom: c.headroom})
		got := fmt.Sprint(err)
		if err == nil {
			got = segments[0].Name + fmt.Sprint(segments[0].Settings())
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("%q: got %q, want %q", c.text, got, c.want)
		}
	}
}

func TestAnotherTableConvertsByItsColumns(t *testing.T) {
	const header, dated = "name,top,fetched\n", "bills@2026-01,40,7\n"
	named := Conversion{NameColumn: "name", IDColumn: "top"}
	for _, c := range []struct {
		text       string
		conversion Conversion
		want       []string
	}{
		{header + dated + "app.orders,900,7\n", named, []string{"[{app.orders 900 901 0 1 0}] <nil>", `line 2: "bills@2026-01" is left out`, "no equivalent"}},
		{header + strings.Repeat(dated, 23), named, []string{"every row is dated", "and 3 more"}},
		{header + "me@home,1,7\n", named, []string{"line 2: generator name"}},
		{header + "a,900,7\n", Conversion{}, []string{"give --name-column and --id-column"}},
		{header + "a,900,7\n", Conversion{NameColumn: "top", IDColumn: "2"}, []string{"the same column"}},
		{"7,900,a\n", Conversion{NameColumn: "3", IDColumn: "2"}, []string{"[{a 900 901 0 1 0}]"}},
		{"name,top,delta,remainder\na,900,2,1\n", named, []string{"[{a 900 901 0 2 1}]"}},
	} {
		rows, err := table.NewReader(strings.NewReader(c.text), table.Options{})
		if err != nil {
			t.Fatal(err)
		}
		var notes []string
		c.conversion.Note = func(note string) { notes = append(notes, note) }
		segments, err := Segments(rows, c.conversion)
		requirePhrases(t, fmt.Sprint(segments, err, notes), c.want...)
	}
}

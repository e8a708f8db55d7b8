package importer

import (
	"strings"
	"testing"
)

func TestKeysFromATemplate(t *testing.T) {
	const rooms = "app,room,seq\n4,lobby,70\n"
	for _, c := range []struct{ template, id, text, want string }{
		{"r:{room}:{app}", "seq", rooms, " r:lobby:4=70"},
		{"{1}{Room}/{app}", "", rooms, " 4lobby/4=70"},
		{"{{{room}}}:in", "seq", rooms, " {lobby}:in=70"},
		{"{2}.{1}", "", "4,5,70\n", " 5.4=70"},
		{"{room}", "", rooms, "with --id-column"},
		{"{room}:{seq}", "3", rooms, "the same column"},
		{"{rom}", "seq", rooms, `--key-template: there is no column "rom"`},
		{"{room}:{app}", "seq", rooms + ",hall,3\n", `line 3: the key's part "" is empty`},
		{"{room}:{app}", "seq", rooms + "NULL,hall,3\n", "stands for a missing value"},
		{"{room}:{app}", "seq", rooms + "4,hall ,3\n", "has space around it"},
		{strings.Repeat("k", 510) + "{room}", "seq", rooms, "has 515 bytes"},
		{"{room", "", "", "not closed"},
		{"{a{b}", "", "", "not closed"},
		{"{room}}", "", "", "has no {"},
		{"u:{}", "", "", "needs a column"},
		{"u:{{room}}", "", "", "names no column"},
	} {
		template, err := ParseTemplate(c.template)
		if err != nil {
			requirePhrases(t, err.Error(), c.want)
			continue
		}
		requirePhrases(t, dryRunOn(t, c.text, File{KeyTemplate: template, IDColumn: c.id}), c.want)
	}
}

// A template that is accepted can be written out again from its parts, so none of it was dropped or added.
func FuzzTemplateKeepsEveryByte(f *testing.F) {
	for _, seed := range []string{"u:{a}:{b}", "{{{a}}}", "{", "}{", "{a}}}\xff"} {
		f.Add(seed)
	}
	escape := strings.NewReplacer("{", "{{", "}", "}}")
	f.Fuzz(func(t *testing.T, text string) {
		parsed, err := ParseTemplate(text)
		if err != nil {
			return
		}
		var again Template
		for _, literal := range parsed.texts {
			again.texts = append(again.texts, escape.Replace(literal))
		}
		var cells []string
		for _, column := range parsed.columns {
			cells = append(cells, "{"+column+"}")
		}
		if got := again.fill(cells); got != text {
			t.Errorf("%q came back as %q", text, got)
		}
	})
}

package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const twittersFields = "time:41 datacenter:5 worker:5 sequence:12"

func TestDecodeOfAnyLayoutNeedsNoNode(t *testing.T) {
	t.Parallel()
	const id = "1541815603606036480"
	seqd(t, "decode", id, "--layout", twittersFields, "--epoch=1288834974657").prints(`time        2022-06-28T16:07:40.105Z
unix_ms     1656432460105
datacenter  11
worker      26
sequence    0
layout      ` + twittersFields + "\n")
	// No generator could have this one, which ended long ago.
	requirePhrases(t, seqd(t, "decode", "23", "--layout=time:8,sequence:2", "--epoch=2001-01-01", "--unit=1s").succeeds(), "2001-01-01T00:00:05Z", "sequence  3")
	requirePhrases(t, seqd(t, "decode", "1", "--preset=leaf", "--epoch=2020-02-02").succeeds(), "2020-02-02T00:00:00Z")
	seqd(t, "decode", id, "--layout", twittersFields).fails(2, "needs an epoch")
	seqd(t, "decode", id, "--epoch=2020-02-02").fails(2, "--layout")
	seqd(t, "decode", id, "--layout=time:8,sequence:2", "--epoch=0").fails(2, "not an ID of the layout")
}

func TestDecodeByAConfigFileAgreesWithTheNode(t *testing.T) {
	t.Parallel()
	keyFile := filepath.Join(t.TempDir(), "key")
	must(t, os.WriteFile(keyFile, []byte(strings.Repeat("5c", 16)), 0o600))
	config := newConfig(t,
		`posts: {kind: snowflake, layout: "`+twittersFields+`", epoch: 2021-01-01, datacenter: 19, workers: 7, leaf: true}`,
		`coupons: {kind: segment, start: 50, opaque-key-file: "`+keyFile+`"}`)
	n, h := startHTTPNode(t, config.flag())
	ids, asked := map[string]string{}, map[string]string{}
	for _, name := range []string{"posts", "coupons", "default"} {
		ids[name] = strings.TrimSpace(n.command("generate", name).succeeds())
		asked[name] = h.post("/v1/decode", `{"id":"`+ids[name]+`","name":"`+name+`"}`).body + "\n"
		n.command("decode", ids[name], "--generator", name, "--json").prints(asked[name])
	}
	requirePhrases(t, asked["posts"], `"datacenter":"19"`, `"worker":"7"`)
	h.get("/decodeSnowflakeId?snowflakeId="+ids["posts"]).has(200, `"workerId":"7","datacenterId":"19"`)

	must(t, os.Rename(keyFile, keyFile+".away"))
	n.command("decode", ids["coupons"], "--generator=coupons", config.flag()).prints("plain_id  50\n")
	must(t, os.Rename(keyFile+".away", keyFile))

	n.stop()
	for name, id := range ids {
		n.command("decode", id, "--generator", name, "--json", config.flag()).prints(asked[name])
	}
}

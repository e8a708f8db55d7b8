package resp

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
)

// redisSlots are Redis Cluster's, and have nothing to do with seqd's. Any node answers any key, so no client is ever
// redirected, and one with a stale map is still served.
const redisSlots = 16384

var clusterCommands = commands{
	{name: "cluster", least: 2, most: 16, outside: true, prepare: withWords((*session).cluster)},
	{name: "readonly", most: 1, prepare: always(func(s *session) { s.out.ok() })},
	{name: "readwrite", most: 1, prepare: always(func(s *session) { s.out.ok() })},
	{name: "asking", most: 1, prepare: always(func(s *session) { s.out.ok() })},
}

// A primary is a node as clients see it, with its range of slots.
type primary struct {
	id, host          string
	port, first, last int64
}

// newPrimary takes the ID from the address, so that it outlives a restart as clients expect.
func newPrimary(address string) primary {
	host, port, _ := net.SplitHostPort(address)
	number, _ := strconv.ParseInt(port, 10, 64)
	digest := sha256.Sum256([]byte(address))
	return primary{id: hex.EncodeToString(digest[:20]), host: host, port: number}
}

// primaries shares the slots out evenly. A node that knows of nobody who wants clients takes them all.
func (s *session) primaries() []primary {
	addresses := s.door.service.RedisPorts(s.door.life)
	if len(addresses) == 0 {
		addresses = []string{s.door.cfg.ClusterAddress}
	}
	all := make([]primary, len(addresses))
	for i, address := range addresses {
		all[i] = newPrimary(address)
		all[i].first, all[i].last = int64(i*redisSlots/len(all)), int64((i+1)*redisSlots/len(all)-1)
	}
	return all
}

func (s *session) cluster(words []string) error {
	self := newPrimary(s.door.cfg.ClusterAddress)
	switch sub := strings.ToLower(words[0]); {
	case sub == "slots":
		s.out.clusterSlots(s.primaries())
	case sub == "shards":
		s.out.clusterShards(s.primaries(), s.door.cfg.TLS)
	case sub == "nodes":
		s.out.text(clusterNodes(s.primaries(), self))
	case sub == "info":
		s.out.text(clusterInfo(len(s.primaries())))
	case sub == "myid", sub == "myshardid":
		s.out.text(self.id)
	case sub == "keyslot" && len(words) == 2:
		s.out.number(':', keySlot(words[1]))
	case sub == "replicas", sub == "slaves":
		s.out.array(0)
	default:
		return refusal(fmt.Sprintf("ERR unknown subcommand %.64q: seqd has CLUSTER SLOTS, SHARDS, NODES, INFO, MYID and KEYSLOT key", sub))
	}
	return nil
}

func (r *replies) clusterSlots(all []primary) {
	r.array(len(all))
	for _, p := range all {
		r.array(3)
		r.number(':', p.first)
		r.number(':', p.last)
		r.array(4)
		r.text(p.host)
		r.number(':', p.port)
		r.text(p.id)
		r.pairs(0)
	}
}

func (r *replies) clusterShards(all []primary, secure bool) {
	portField := "port"
	if secure {
		portField = "tls-port"
	}
	r.array(len(all))
	for _, p := range all {
		r.pairs(2)
		r.text("slots")
		r.array(2)
		r.number(':', p.first)
		r.number(':', p.last)
		r.text("nodes")
		r.array(1)
		r.pairs(7)
		r.texts("id", p.id, portField)
		r.number(':', p.port)
		r.texts("ip", p.host, "endpoint", p.host, "role", "master", "replication-offset")
		r.number(':', 0)
		r.texts("health", "online")
	}
}

// clusterNodes lists a node that is not among the primaries with no slots, since clients look for "myself".
func clusterNodes(all []primary, self primary) string {
	var text strings.Builder
	for _, p := range all {
		flags := "master"
		if p.id == self.id {
			flags = "myself,master"
		}
		fmt.Fprintf(&text, "%s %d-%d\n", p.line(flags), p.first, p.last)
	}
	if !slices.ContainsFunc(all, func(p primary) bool { return p.id == self.id }) {
		fmt.Fprintln(&text, self.line("myself,master"))
	}
	return text.String()
}

// line has no brackets around an IPv6 address, as in Redis. There is no bus, so its port is the node's own.
func (p primary) line(flags string) string {
	return fmt.Sprintf("%s %s:%d@%d %s - 0 0 1 connected", p.id, p.host, p.port, p.port, flags)
}

func clusterInfo(nodes int) string {
	return fmt.Sprintf("cluster_state:ok\r\ncluster_slots_assigned:%[1]d\r\ncluster_slots_ok:%[1]d\r\ncluster_slots_pfail:0\r\ncluster_slots_fail:0\r\n"+
		"cluster_known_nodes:%[2]d\r\ncluster_size:%[2]d\r\ncluster_current_epoch:1\r\ncluster_my_epoch:1\r\n", redisSlots, nodes)
}

// keySlot is the CRC-16/XMODEM of a key, or of its hash tag.
func keySlot(key string) int64 {
	_, rest, _ := strings.Cut(key, "{")
	if tag, _, closed := strings.Cut(rest, "}"); closed && tag != "" {
		key = tag
	}
	var crc uint16
	for _, c := range []byte(key) {
		crc ^= uint16(c) << 8
		for range 8 {
			crc = crc<<1 ^ 0x1021*(crc>>15)
		}
	}
	return int64(crc % redisSlots)
}

package resp

import (
	"cmp"
	"fmt"
	"strings"
)

// redisVersion is what clients are told, since some choose their commands by it.
const redisVersion = "7.0.0"

const (
	errSyntax    = refusal("ERR syntax error")
	maxNameBytes = 256
)

func (s *session) ping(words []string) error {
	if len(words) == 0 {
		s.out.line("+PONG")
	} else {
		s.out.text(words[0])
	}
	return nil
}

// auth takes the password for a token, and ignores a user name.
func (s *session) auth(words []string) error {
	if err := s.logIn(words[len(words)-1]); err != nil {
		return err
	}
	s.out.ok()
	return nil
}

func (s *session) logIn(token string) error {
	if s.admit(token) != nil {
		return refusal("WRONGPASS this node does not know the access token")
	}
	return nil
}

func (s *session) hello(words []string) error {
	resp3 := s.out.resp3
	if len(words) > 0 {
		if resp3 = words[0] == "3"; !resp3 && words[0] != "2" {
			return refusal("NOPROTO unsupported protocol version")
		}
		if err := s.helloOptions(words[1:]); err != nil {
			return err
		}
	}
	if !s.admitted {
		return refusal("NOAUTH HELLO must be called with the client already authenticated, or with AUTH <user> <token>")
	}
	s.out.resp3 = resp3
	s.out.pairs(7)
	s.out.texts("server", "redis", "version", redisVersion, "proto")
	if resp3 {
		s.out.number(':', 3)
	} else {
		s.out.number(':', 2)
	}
	s.out.text("id")
	s.out.number(':', s.id)
	mode, _ := s.door.mode()
	s.out.texts("mode", mode, "role", "master", "modules")
	s.out.array(0)
	return nil
}

func (s *session) helloOptions(words []string) (err error) {
	for len(words) > 0 && err == nil {
		switch option := strings.ToLower(words[0]); {
		case option == "auth" && len(words) >= 3:
			err, words = s.logIn(words[2]), words[3:]
		case option == "setname" && len(words) >= 2:
			err, words = s.setName(words[1]), words[2:]
		default:
			err = errSyntax
		}
	}
	return err
}

func (s *session) setName(name string) error {
	if len(name) > maxNameBytes {
		return refusal(fmt.Sprintf("ERR a client's name has at most %d bytes", maxNameBytes))
	}
	s.name = name
	return nil
}

func (s *session) selectDB(words []string) error {
	if words[0] != "0" {
		return refusal("ERR DB index is out of range: seqd has only database 0; prefix the keys instead")
	}
	s.out.ok()
	return nil
}

func (s *session) client(words []string) error {
	switch sub := strings.ToLower(words[0]); {
	case sub == "setname" && len(words) == 2:
		if err := s.setName(words[1]); err != nil {
			return err
		}
		s.out.ok()
	case sub == "getname" && s.name == "":
		s.out.null()
	case sub == "getname":
		s.out.text(s.name)
	case sub == "id":
		s.out.number(':', s.id)
	case sub == "setinfo", sub == "no-evict", sub == "no-touch":
		s.out.ok()
	default:
		// Among these is TRACKING: a client that was told yes would cache GET for ever.
		return refusal(fmt.Sprintf("ERR unknown subcommand %.64q: seqd has CLIENT SETNAME, GETNAME, ID and SETINFO", sub))
	}
	return nil
}

// settings are those that redis-benchmark complains of not getting.
var settings = map[string]string{"save": "", "appendonly": "no", "databases": "1"}

func (s *session) config(words []string) error {
	if !strings.EqualFold(words[0], "get") {
		return refusal("ERR seqd has only CONFIG GET; its settings are flags of `seqd serve`")
	}
	var found []string
	for _, name := range words[1:] {
		if value, ok := settings[strings.ToLower(name)]; ok {
			found = append(found, strings.ToLower(name), value)
		}
	}
	s.out.pairs(len(found) / 2)
	s.out.texts(found...)
	return nil
}

func (d *Door) mode() (name, clusterEnabled string) {
	if d.cfg.ClusterAddress != "" {
		return "cluster", "1"
	}
	return "standalone", "0"
}

func (s *session) info() {
	mode, clusterEnabled := s.door.mode()
	s.out.text(strings.Join([]string{
		"# Server", "redis_version:" + redisVersion, "redis_mode:" + mode, "seqd_version:" + cmp.Or(s.door.cfg.Version, "unknown"), "",
		"# Persistence", "loading:0", "", "# Replication", "role:master", "", "# Cluster", "cluster_enabled:" + clusterEnabled, "",
	}, "\r\n"))
}

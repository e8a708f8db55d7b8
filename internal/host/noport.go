package host

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/cespare/xxhash/v2"

	"github.com/seqd/seqd/internal/lease"
	"github.com/seqd/seqd/internal/node"
)

// noAddress stands in for the address of a node with no port. Dialling it fails before any lookup. Nodes tell
// themselves from others by address, so it differs between folders, and is the same after a restart.
func noAddress(dataDir string) string {
	machine, _ := os.Hostname()
	folder, _ := filepath.Abs(dataDir)
	return fmt.Sprintf("no-port-%x", xxhash.Sum64String(machine+" "+folder))
}

// unreachable are the peers of a node with no port. Its greetings fail, so it takes no group while another node
// serves. Left to the network they would pass with the first release, which does not call back.
type unreachable struct{ node.Peers }

func (unreachable) Greet(_ context.Context, _ string, to []lease.Peer) []node.Greeting {
	greetings := make([]node.Greeting, len(to))
	for i := range greetings {
		greetings[i].Err = errors.New("this node runs inside a program and has no port")
	}
	return greetings
}

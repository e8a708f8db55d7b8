// Package sqldb holds what the adapters of SQL databases have in common: their limits, and what they tell an operator.
package sqldb

import (
	"fmt"
	"time"

	"github.com/seqd/seqd/internal/store"
)

const (
	// CallTimeout bounds a call whose context has no earlier deadline.
	CallTimeout = 30 * time.Second
	// ConnectTimeout is for each host, so a silent one delays the next only this long.
	ConnectTimeout = 2 * time.Second
	// MaxConnections is well above the calls that a node makes at once, so a renewal waits for none.
	MaxConnections = 16
)

// These are advice for Explain. Unreachable follows the database's name.
const (
	UsePrimary  = "point the URL at the primary, or list every server in it"
	CheckLogin  = "check the user name and password in the URL"
	NoDatabase  = "create the database, or name another in the URL"
	Unreachable = " is unreachable, so check that it is running, and that the URL has the right host, port and TLS settings"
)

// PromotionRisk is part of each warning about asynchronous replicas.
const PromotionRisk = "Promoting one can lose writes, which makes IDs jump unless every seqd node is up to write them back, " +
	"and promoting one while the old primary still runs can put IDs out of order."

// Explain puts the store's name before an error, and the advice, if any, after it.
func Explain(name string, err error, advice string) error {
	if advice != "" {
		return fmt.Errorf("%s: %w; %s", name, err, advice)
	}
	return fmt.Errorf("%s: %w", name, err)
}

// Setup is what a primary shows of itself.
type Setup struct {
	Product    string
	Replicated bool
	// Replication is whole sentences about the replicas.
	Replication string
	// Lossy, unless it is empty, names the settings with which a crash can lose commits.
	Lossy    string
	warnings []string
}

// Warn adds a warning if it applies.
func (s *Setup) Warn(applies bool, text string) {
	if applies {
		s.warnings = append(s.warnings, text)
	}
}

// Safety puts the setup into words.
func (s *Setup) Safety() store.Safety {
	text := fmt.Sprintf("A single %s server. If it fails, the store is away until it is back. %s", s.Product, store.RidingOut)
	if s.Replicated {
		text = fmt.Sprintf("A %s primary. If it fails, the store is away until the URL leads to a primary again. %s"+
			" A promotion that loses nothing moves no ID, provided that every seqd node is up to vouch for it.", s.Product, store.RidingOut)
	}
	if s.Replication != "" {
		text += " " + s.Replication
	}
	if s.Lossy == "" {
		text += " A restart or crash moves no ID."
	} else {
		text += " With " + s.Lossy + ", a restart may lose writes, and counts as a loss unless every seqd node is up to vouch for it."
	}
	text += " " + store.Repairing + " After restoring a backup, run `seqd recover`."
	return store.Safety{Summary: text, Warnings: s.warnings, Replicated: s.Replicated}
}

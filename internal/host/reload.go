package host

import (
	"cmp"
	"context"
	"os"
	"strings"
)

// Reloading is how a running node gets new generators, tokens and TLS files. The zero value never reloads.
type Reloading struct {
	Asked <-chan os.Signal
	// Read returns the settings that a start would have now.
	Read func() (Reread, error)
	// File names the config file in the log.
	File string
}

// Reread is the result of Reloading.Read.
type Reread struct {
	Config Config
	// NeedRestart names the settings that have changed and that no reload applies.
	NeedRestart []string
	// FixedTokens names the lists of tokens that do not come from the file.
	FixedTokens []string
}

func (h *Host) reloadWhenAsked(ctx context.Context) {
	for {
		select {
		case <-h.cfg.Reloading.Asked:
			if err := h.reload(); err != nil {
				h.cfg.Log.Error("reload refused, so the generators, tokens and authorities are as they were", "config", h.cfg.Reloading.File, "error", err)
			}
		case <-ctx.Done():
			return
		}
	}
}

// reload applies everything or nothing: the generators are the last that can be refused, and the first to change.
func (h *Host) reload() error {
	read, err := h.cfg.Reloading.Read()
	if err != nil {
		return err
	}
	next := read.Config
	next.Limits = next.withDefaults()
	// The tokens must also suit the store that the node runs on, whichever the file now names.
	running := *h.cfg
	running.Access = next.Access
	if err := cmp.Or(next.check(), running.checkPeerToken()); err != nil {
		return err
	}
	applyTokens, err := h.Gate.Prepare(next.Access)
	if err != nil {
		return err
	}
	applyTLS, err := h.trust.Prepare(next.TLS)
	if err != nil {
		return err
	}
	if err := h.node.Generators().Configure(next.Generators); err != nil {
		return err
	}
	tokens := applyTokens()
	presents := h.identity.Present(next.Access.OwnToken())
	closed := applyTLS()

	log := h.cfg.Log
	if len(read.NeedRestart) > 0 {
		log.Warn("these settings have changed, and need a restart", "settings", strings.Join(read.NeedRestart, ","))
	}
	if len(read.FixedTokens) > 0 {
		log.Warn("these tokens come from a flag or a variable, so only a restart changes them", "settings", strings.Join(read.FixedTokens, ","))
	}
	log.Info("reloaded the generators, tokens and authorities", "generators", len(next.Generators),
		"tokens_added", tokens.Added, "tokens_removed", tokens.Removed, "roles_changed", tokens.NewRole,
		"presents_new_peer_token", presents, "connections_closed", closed)
	return nil
}

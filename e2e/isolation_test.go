package e2e

import (
	"context"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/seqd/seqd/internal/access"
	"github.com/seqd/seqd/internal/local"
	"github.com/seqd/seqd/internal/testenv"
)

var causes = regexp.MustCompile(`error=.*`)

// The newcomer first runs with the right settings, since the usual start waits until a node is ready.
func TestANodeThatCannotExchangeCallsTakesNoGroupAndBothSidesSayWhy(t *testing.T) {
	t.Parallel()
	certs, others := testenv.NewCerts(t), testenv.NewCerts(t)
	right := []string{"--lease=2s", "--admin-token=admin", "--tls-ca=" + certs.CAFile, "--tls-cert=" + certs.CertFile, "--tls-key=" + certs.KeyFile}
	secure, err := access.TLSFiles{CA: certs.CAFile}.Client()
	must(t, err)
	for name, c := range map[string]struct {
		wrong func(t *testing.T, first *node) []string
		cause string
	}{
		"an address that leads nowhere": {func(t *testing.T, _ *node) []string { return []string{"--advertise=" + testenv.FreeAddr(t)} }, "connection refused"},
		"another node's address":        {func(_ *testing.T, first *node) []string { return []string{"--advertise=" + first.Addr()} }, "the node at this address is not"},
		"another token":                 {func(*testing.T, *node) []string { return []string{"--peer-token=other"} }, "token"},
		"an untrusted certificate": {func(*testing.T, *node) []string {
			return []string{"--tls-cert=" + others.CertFile, "--tls-key=" + others.KeyFile}
		}, "certificate"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			config := local.Config{ServeArgs: append(slices.Clone(right), startRedis(t).flag()), Token: "admin", TLS: secure}
			first, newcomer := startNodeWith(t, config), startNodeWith(t, config)
			newcomer.stop()
			newcomer.AddArgs(c.wrong(t, first)...)
			ctx, giveUp := context.WithCancel(t.Context())
			var starting sync.WaitGroup
			defer starting.Wait()
			defer giveUp()
			starting.Go(func() { _ = newcomer.Start(ctx) })

			const complaint = "cannot call each other"
			testenv.Eventually(t, "both sides complain, and the newcomer is isolated", func() bool {
				listed := first.status().GetNodes()
				return strings.Contains(first.log(), complaint) && strings.Contains(newcomer.log(), complaint) &&
					len(listed) == 2 && listed[1].GetState() == "isolated"
			})
			requirePhrases(t, strings.Join(causes.FindAllString(first.log()+newcomer.log(), -1), "\n"), c.cause)
			if status := first.status(); status.GetNodes()[0].GetGroups() != status.GetGroups() || strings.Count(newcomer.log(), "msg=ready") != 1 {
				t.Errorf("the newcomer has groups, or is ready: %v", status)
			}
			first.stop() // it saves its counters at once, and waits for no isolated node
		})
	}
}

func TestANodeThatIsCutOffFromTheStoreForwardsToTheNewOwner(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 2, "--lease=2s")
	cut := c.owner(0)
	c.requireNoJump()
	cut.link.blackHole()
	c.settle(c.without(cut)...)
	id, err := cut.raw.next(patient(t), c.quiet[0], 1)
	must(t, err)
	requirePhrases(t, c.without(cut)[0].log(), `msg="keys jump" groups=0`, `from="counters up to 10000 on node `, "to=10000", "without handing them over")
	if id != 10_001 {
		t.Errorf("got %d", id)
	}
}

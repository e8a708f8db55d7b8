package client

import (
	"slices"
	"time"

	seqdv1 "github.com/seqd/seqd/proto/seqd/v1"
)

// A node that is cut off from the store keeps giving the routes that it last knew, in which it still
// owns its keys. Only another node can tell who has taken them over.

// opinionRest is the least time between a probe of a node and one that a refusal causes. A hot key at its
// ceiling is refused often, and that says nothing about the routes.
const opinionRest = 100 * time.Millisecond

// anyRefused reports whether a node has said that it cannot serve some key now.
func anyRefused(failures ...*seqdv1.Failure) bool {
	return slices.ContainsFunc(failures, func(f *seqdv1.Failure) bool { return f.GetCode() == "UNAVAILABLE" })
}

// askAnother renews the routes from a node other than n, and reports whether there is one to ask. One
// that the routes do not list is likelier to be the stale one, so it is asked only if n has had time to
// forward the keys or wait for them.
func (n *node) askAnother(waited bool) bool {
	other := n.client.healthiest(n)
	if other == nil || !other.isUp() || other.gone.Load() && !waited {
		return false
	}
	if time.Since(*other.probedAt.Load()) > opinionRest {
		other.probe()
	}
	return true
}

// refused follows up a unary call that n could not serve.
func (n *node) refused() {
	asked := n.askAnother(true)
	if !asked {
		n.probe()
	}
}

// reviewRoutes follows up a reply on a stream. A node that refuses keys or is not listed may have the
// older routes, so its own are fetched only for want of another's.
func (n *node) reviewRoutes(version uint64, refused, waited bool) {
	differ := version != n.client.routes.Load().version && !n.routeless.Load()
	if refused || differ && n.gone.Load() {
		asked := n.askAnother(refused && waited)
		differ = differ && !asked
	}
	if differ {
		n.probe()
	}
}

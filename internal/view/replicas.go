package view

import (
	"maps"
	"slices"

	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/store"
)

// Replicas returns the daemons that are alive.
func Replicas(tx *store.Tx) []*record.Replica {
	return store.PeekAll(tx, store.Replica, tx.LiveReplicas())
}

// OutdatedHosts names the hosts of the replicas that run an earlier stored format. A Cancel that goes to one may be lost.
func OutdatedHosts(replicas []*record.Replica) []string {
	var hosts []string
	for _, replica := range replicas {
		if replica.Outdated() {
			hosts = append(hosts, replica.Host)
		}
	}
	slices.Sort(hosts)
	return hosts
}

// DifferingFiles names the agents whose file is not the same on every replica.
func DifferingFiles(replicas []*record.Replica) []string {
	differing := map[string]bool{}
	for _, replica := range replicas {
		for name, digest := range replica.Files {
			if slices.ContainsFunc(replicas, func(other *record.Replica) bool { return other.Files[name] != digest }) {
				differing[name] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(differing))
}

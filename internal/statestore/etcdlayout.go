package statestore

import (
	"fmt"
)

// etcdFormat is the version of the layout in etcd, which docs/formats.md describes.
const etcdFormat = 1

// head says which entries of the log are the state. Its JSON is a stored format.
type head struct {
	Format int    `json:"format"`
	Owner  string `json:"owner"`
	lineage
	// First is the entry that holds the whole state, and Last the newest. Both are 0 until there is a state.
	First uint64 `json:"first"`
	Last  uint64 `json:"last"`
	// Write is random, so that a writer that got no answer can tell whether this head is its own.
	Write string `json:"write"`
	// MovingFrom and MovedTo name a state file. While either is set, the state here is not the one in use.
	MovingFrom string `json:"movingFrom,omitempty"`
	MovedTo    string `json:"movedTo,omitempty"`
}

func (h head) inUse() bool { return h.Last > 0 && h.MovingFrom == "" && h.MovedTo == "" }

// The head sorts before the log, so a reader meets it first.
func (l *etcdLog) headKey() string   { return l.prefix + "head" }
func (l *etcdLog) logPrefix() string { return l.prefix + "log/" }

// entryPrefix is that of the keys of an entry's parts.
func (l *etcdLog) entryPrefix(number uint64) string {
	return fmt.Sprintf("%s%012d/", l.logPrefix(), number)
}

func (l *etcdLog) partKey(number uint64, part int) string {
	return fmt.Sprintf("%s%04d", l.entryPrefix(number), part)
}

// weight is what it takes to read the log.
type weight struct {
	// whole is the size of the first entry, and later that of the others.
	whole, later int
	// patched is the size of all the values that patches make.
	patched int
}

// The log starts anew at these limits. They weigh the time to read it against the history that each new start leaves in etcd.
const (
	maxEntries = 4096
	maxPatched = 1 << 30
	minLater   = 1 << 20
)

func (w *weight) add(e entry, changes content, size int) {
	w.later += size
	for name := range e.Patches {
		w.patched += len(changes.values[name])
	}
}

func (l *etcdLog) tooLong() bool {
	return l.head.Last-l.head.First >= maxEntries || l.weight.patched > maxPatched || l.weight.later > max(2*l.weight.whole, minLater)
}

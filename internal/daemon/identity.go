package daemon

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"strconv"

	"github.com/osgitops/osgitops/internal/resource"
)

// maxName bounds an ID or a host name.
const maxName = 64

var notInName = regexp.MustCompile(`[^\w.-]`)

// identity tells one daemon from another with the same owner.
type identity struct {
	ID   string `json:"id"`
	Host string `json:"host"`
	// Cluster is the ID of the etcd that keeps its state, if one does.
	Cluster string `json:"cluster,omitempty"`
}

// Home is where a state is kept: in the etcd with this cluster ID or, if that is 0, in the file at Path on this host.
type Home struct {
	Cluster uint64
	Path    string
}

// identity makes the ID from the state's random seed and its home, so that a copied state is another daemon. All daemons that
// share a state in etcd are one, since its election lets only one of them write.
func (h Home) identity(seed string) identity {
	if h.Cluster != 0 {
		cluster := strconv.FormatUint(h.Cluster, 16)
		return identity{ID: resource.Digest(12, seed, cluster), Host: "etcd", Cluster: cluster}
	}
	host, _ := os.Hostname() // the seed is enough without it
	path, _ := filepath.Abs(h.Path)
	return identity{ID: resource.Digest(12, seed, host, path), Host: host}.sanitized()
}

func (t *term) identity(statePath string) identity {
	return Home{Cluster: t.cluster, Path: statePath}.identity(t.seed)
}

func (i identity) String() string {
	if i.Cluster != "" {
		return "the daemon " + i.ID + " of the etcd cluster " + i.Cluster
	}
	return "the daemon " + i.ID + " on " + cmp.Or(i.Host, "an unnamed host")
}

// etcdAdvice says how this daemon and another may have come to differ, and what to do. It is empty unless one of them has etcd.
func (i identity) etcdAdvice(other identity) string {
	switch {
	case i.Cluster == "" && other.Cluster == "":
		return ""
	case i.Cluster == "":
		return "that one keeps its state in etcd and this one in a file, so the likely cause is that --etcd is missing on this host; " +
			"if so, stop this daemon or give it --etcd, and then run osgitops resume on the leader's host"
	case other.Cluster == "":
		return "this one keeps its state in etcd and that one in a file, so the likely cause is that --etcd is missing on that host; " +
			"if so, stop that daemon or give it --etcd, and then run osgitops resume here"
	}
	return "that one keeps its state in another etcd than this one, whose cluster is " + i.Cluster +
		", so the likely cause is a wrong --etcd on this host or on that one; put it right, and then run osgitops resume on the leader's host"
}

// sanitized leaves only what an ID or a host name can have, as anyone who can push may have written it.
func (i identity) sanitized() identity {
	clean := func(text string) string {
		text = notInName.ReplaceAllString(text, "?")
		return text[:min(len(text), maxName)]
	}
	return identity{ID: clean(i.ID), Host: clean(i.Host), Cluster: clean(i.Cluster)}
}

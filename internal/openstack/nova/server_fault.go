package nova

import (
	"context"
	"maps"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/osgitops/osgitops/internal/openstack/rest"
)

// maxFaultReads is how many servers are asked for their faults at once.
const maxFaultReads = 8

// faultKey is the ID of a server whose fault is remembered.
type faultKey string

// lacksFault reports whether a listing has left out why a server is in ERROR. Nova looks for the faults of a listing in one database
// only, and a server that no host took is in another. A read by ID looks in the right one.
func lacksFault(a rest.Attributes) bool { return a.Text("status") == "ERROR" && faultOf(a) == "" }

// faultOf returns the message of a server's fault, on one line. The traceback is in its details, which are never shown, but
// a message that quotes another service's error can hold one too.
func faultOf(a rest.Attributes) string {
	message, _, cut := strings.Cut(rest.Get[rest.Attributes](a, "fault").Text("message"), "Traceback (most recent call last)")
	if cut {
		message = strings.TrimRight(strings.TrimSuffix(message, "[u'"), " \t\r\n['\":")
	}
	return strings.Join(strings.Fields(message), " ")
}

// withFaults returns listed servers with the faults that the listing lacks.
func withFaults(ctx context.Context, s *rest.Session, listed []rest.Attributes) []rest.Attributes {
	servers := slices.Clone(listed)
	var group errgroup.Group
	group.SetLimit(maxFaultReads)
	for i, a := range listed {
		if !lacksFault(a) {
			continue
		}
		group.Go(func() error {
			servers[i] = maps.Clone(a)
			servers[i]["fault"] = readFault(ctx, s, a)["fault"]
			return nil
		})
	}
	_ = group.Wait()
	return servers
}

// readFault returns the fault of a listed server, with the time of the server's last change. It is read once for each change.
// If a read fails, the last one stands: a fault only explains, so it must neither fail a listing nor come and go in the status.
func readFault(ctx context.Context, s *rest.Session, listed rest.Attributes) rest.Attributes {
	key := faultKey(listed.Text("id"))
	value, _ := s.Remembered.Load(key)
	known, _ := value.(rest.Attributes)
	if known != nil && known.Text("updated") == listed.Text("updated") {
		return known
	}
	// Nova stores the fault a moment after the state, so its absence is not remembered.
	read, err := getServer(ctx, s, string(key))
	if err != nil || faultOf(read) == "" {
		return known
	}
	known = rest.Attributes{"fault": read["fault"], "updated": listed["updated"]}
	s.Remembered.Store(key, known)
	return known
}

// forgetFaults drops the faults of the servers that a whole listing no longer has in ERROR.
func forgetFaults(s *rest.Session, listed []rest.Attributes) {
	failed := map[faultKey]bool{}
	for _, a := range listed {
		if lacksFault(a) {
			failed[faultKey(a.Text("id"))] = true
		}
	}
	s.Remembered.Range(func(key, _ any) bool {
		if id, isFault := key.(faultKey); isFault && !failed[id] {
			s.Remembered.Delete(key)
		}
		return true
	})
}

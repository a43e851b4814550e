package rest

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/resource"
)

// CarryoverProject starts the key of an entry that stands for a project's access to an object.
const CarryoverProject = "project/"

// NamesUnder returns, in order, the rest of each key that starts with the prefix.
func NamesUnder(entries map[string]string, prefix string) []string {
	var names []string
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		name, found := strings.CutPrefix(key, prefix)
		if found {
			names = append(names, name)
		}
	}
	return names
}

// ReadProjects adds to entries each project that a listing names in one attribute.
func ReadProjects(ctx context.Context, s *Session, r client.Request, key, name string, entries map[string]string) error {
	listed, err := s.Entries(ctx, r, key)
	if err != nil {
		return err
	}
	for _, a := range listed {
		if a.Text(name) == "" {
			return resource.Errorf(resource.Transient, "an entry in the listing of %s names no project", key)
		}
		entries[CarryoverProject+a.Text(name)] = ""
	}
	return nil
}

// SendGrant sends a request that gives a project access. That it has it already is no error.
func SendGrant(ctx context.Context, s *Session, r client.Request) error {
	err := s.Do(ctx, r, nil)
	if AlreadyExists(err) {
		return nil
	}
	return err
}

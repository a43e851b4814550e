// Package dump writes the contents of a simulated cloud as JSON, and loads them into another.
package dump

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/osgitops/osgitops/internal/openstack/simulator"
	"github.com/osgitops/osgitops/internal/openstack/simulator/attr"
	"github.com/osgitops/osgitops/internal/openstack/simulator/core"
)

// dumpedProject keeps the IDs that objects refer to. Passwords, tokens and quotas are not part of a dump.
type dumpedProject struct {
	Name   string `json:"name"`
	ID     string `json:"id"`
	UserID string `json:"userID"`
}

// dumpedObject is a record in the form that test/released keeps for every release, so Load must go on reading it.
type dumpedObject struct {
	Collection string `json:"collection"`
	Project    string `json:"project"`
	// Fields have the API's names.
	Fields map[string]any `json:"fields"`
	// Hidden is what a service knows and shows only in other calls, such as a server's volume attachments.
	Hidden map[string]any `json:"hidden,omitempty"`
	// Balancer is the ID of the load balancer that an object of Octavia's belongs to.
	Balancer string `json:"balancer,omitempty"`
}

type dump struct {
	// Serial is the last number that was given out. New MAC addresses are made from later ones.
	Serial   int             `json:"serial"`
	Projects []dumpedProject `json:"projects"`
	Objects  []dumpedObject  `json:"objects"`
}

// Of returns every project and object as JSON, oldest first and one to a line. It leaves out changes that are still
// under way, so call it on a cloud at rest.
func Of(sim *simulator.Cloud) []byte {
	cloud := sim.State()
	defer cloud.Lock()()
	var projects [][]byte
	for _, name := range slices.Sorted(maps.Keys(cloud.Projects)) {
		p := cloud.Projects[name]
		projects = append(projects, attr.Encode(dumpedProject{Name: p.Name, ID: p.ID, UserID: p.UserID}))
	}

	collections := map[*core.Record]string{}
	tables := cloud.Tables()
	for name := range tables {
		for _, r := range tables.All(name) {
			collections[r] = name
		}
	}
	var records [][]byte
	for _, r := range slices.SortedFunc(maps.Keys(collections), core.OldestFirst) {
		records = append(records, attr.Encode(dumpRecord(collections[r], r)))
	}

	between := []byte(",\n")
	return fmt.Appendf(nil, "{\"serial\": %d,\n\"projects\": [\n%s\n],\n\"objects\": [\n%s\n]}\n",
		cloud.Serial, bytes.Join(projects, between), bytes.Join(records, between))
}

func dumpRecord(collection string, r *core.Record) dumpedObject {
	dumped := dumpedObject{Collection: collection, Project: r.Project, Fields: r.Fields, Hidden: r.Hidden}
	if r.Root != nil {
		dumped.Balancer = r.Root.ID
	}
	return dumped
}

// Load replaces every object, the cloud's own images and flavors too, with those of a dump. After an error the cloud is
// of no use.
func Load(sim *simulator.Cloud, data []byte) error {
	var loaded dump
	err := json.Unmarshal(data, &loaded)
	if err != nil {
		return fmt.Errorf("this is not a dump of the simulator: %w", err)
	}

	cloud := sim.State()
	defer cloud.Lock()()
	tables := cloud.Tables()
	for name := range tables {
		for _, r := range tables.All(name) {
			r.Remove()
		}
	}
	for _, dumped := range loaded.Projects {
		p := cloud.Project(dumped.Name)
		delete(cloud.ProjectsByID, p.ID)
		p.ID = dumped.ID
		p.UserID = dumped.UserID
		cloud.ProjectsByID[p.ID] = p
	}
	cloud.Serial = 0
	for _, dumped := range loaded.Objects {
		err := loadRecord(tables, dumped)
		if err != nil {
			return fmt.Errorf("cannot load %s %v: %w", dumped.Collection, dumped.Fields["id"], err)
		}
	}
	cloud.Serial = max(cloud.Serial, loaded.Serial)
	return nil
}

func loadRecord(tables core.Store, dumped dumpedObject) error {
	if tables[dumped.Collection] == nil {
		return fmt.Errorf("the collections are %v; if it was renamed, translate the old name here", slices.Sorted(maps.Keys(tables)))
	}
	r := tables.Draft(dumped.Collection, dumped.Project, dumped.Fields)
	maps.Copy(r.Hidden, dumped.Hidden)
	if dumped.Balancer == r.ID {
		r.Root = r
	} else if dumped.Balancer != "" {
		r.Root = tables.Get("loadbalancers", dumped.Balancer)
		if r.Root == nil {
			return fmt.Errorf("its load balancer %s must come before it", dumped.Balancer)
		}
	}
	r.Save()
	return nil
}

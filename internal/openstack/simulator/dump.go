package simulator

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"net/netip"
	"slices"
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
	Fields object `json:"fields"`
	// Hidden is what a service knows and shows only in other calls, such as a server's volume attachments.
	Hidden object `json:"hidden,omitempty"`
	// Balancer is the ID of the load balancer that an object of Octavia's belongs to.
	Balancer string `json:"balancer,omitempty"`
}

type dump struct {
	// Serial is the last number that was given out. New MAC addresses are made from later ones.
	Serial   int             `json:"serial"`
	Projects []dumpedProject `json:"projects"`
	Objects  []dumpedObject  `json:"objects"`
}

// Dump returns every project and object as JSON, oldest first and one to a line. It leaves out changes that are still
// under way, so call it on a cloud at rest.
func (c *Cloud) Dump() []byte {
	defer c.lock()()
	var projects [][]byte
	for _, name := range slices.Sorted(maps.Keys(c.projects)) {
		p := c.projects[name]
		projects = append(projects, encode(dumpedProject{Name: p.name, ID: p.id, UserID: p.userID}))
	}

	collections := map[*record]string{}
	for name, t := range c.tables {
		for _, r := range t.rows {
			collections[r] = name
		}
	}
	var records [][]byte
	for _, r := range slices.SortedFunc(maps.Keys(collections), byAge) {
		records = append(records, encode(dumpRecord(collections[r], r)))
	}

	between := []byte(",\n")
	return fmt.Appendf(nil, "{\"serial\": %d,\n\"projects\": [\n%s\n],\n\"objects\": [\n%s\n]}\n",
		c.serial, bytes.Join(projects, between), bytes.Join(records, between))
}

func dumpRecord(collection string, r *record) dumpedObject {
	dumped := dumpedObject{Collection: collection, Project: r.project, Fields: r.f, Hidden: maps.Clone(r.private)}
	balancer := balancerOf(r)
	if balancer != nil {
		dumped.Balancer = balancer.id
		delete(dumped.Hidden, "balancer")
	}
	return dumped
}

// Load replaces every object, the cloud's own images and flavors too, with those of a dump. After an error the cloud is
// of no use.
func (c *Cloud) Load(data []byte) error {
	var loaded dump
	err := json.Unmarshal(data, &loaded)
	if err != nil {
		return fmt.Errorf("simulator: this is not what Dump writes: %w", err)
	}

	defer c.lock()()
	for _, t := range c.tables {
		for _, r := range t.rows {
			r.remove()
		}
	}
	for _, dumped := range loaded.Projects {
		p := c.project(dumped.Name)
		delete(c.byID, p.id)
		p.id = dumped.ID
		p.userID = dumped.UserID
		c.byID[p.id] = p
	}
	c.serial = 0
	for _, dumped := range loaded.Objects {
		err := c.loadRecord(dumped)
		if err != nil {
			return fmt.Errorf("simulator: cannot load %s %v: %w", dumped.Collection, dumped.Fields["id"], err)
		}
	}
	c.serial = max(c.serial, loaded.Serial)
	return nil
}

func (c *Cloud) loadRecord(dumped dumpedObject) error {
	if c.tables[dumped.Collection] == nil {
		return fmt.Errorf("the collections are %v; if it was renamed, translate the old name here", slices.Sorted(maps.Keys(c.tables)))
	}
	r := c.draft(dumped.Collection, dumped.Project, dumped.Fields)
	maps.Copy(r.private, dumped.Hidden)

	// A subnet's next free address has become a text on its way through JSON.
	cursor, err := netip.ParseAddr(str(r.private["cursor"]))
	if err == nil {
		r.private["cursor"] = cursor
	}
	if dumped.Balancer == r.id {
		r.private["balancer"] = r
	} else if dumped.Balancer != "" {
		balancer := c.get("loadbalancers", dumped.Balancer)
		if balancer == nil {
			return fmt.Errorf("its load balancer %s must come before it", dumped.Balancer)
		}
		r.private["balancer"] = balancer
	}
	r.save()
	return nil
}

package core

import (
	"fmt"
	"iter"
	"maps"
	"slices"

	"github.com/osgitops/osgitops/internal/openstack/simulator/attr"
)

// Record is one stored object.
type Record struct {
	ID      string
	Project string
	Serial  int    // the order of creation
	Fields  object // the fields that the API shows
	Hidden  object // and those that it does not
	Table   *Table
	Root    *Record // of the tree that it is part of, such as a listener's load balancer; most have none
	keys    []Key
	gone    bool
}

// Str reads a text field.
func (r *Record) Str(name string) string { return attr.Str(r.Fields[name]) }

// IDOf is the record's ID, for use with attr.Each.
func IDOf(r *Record) string { return r.ID }

// Key is an entry in an index, such as {"network_id", ID}. Every record has the key "project".
type Key struct{ Name, Value string }

// Table is a collection with indexes, so that no request scans more than it concerns.
type Table struct {
	Keys        func(*Record) []Key       // index keys besides the indexed fields, if any
	View        func(*Record) object      // as an administrator sees a record
	Touch       func(*Record)             // notes a change, if the service does
	Visible     func(*Call, *Record) bool // to a caller who does not own it; nil is never
	MarkerField string                    // what a page's marker holds; "id" by default

	cloud   *Cloud
	census  Census
	rows    map[string]*Record
	index   map[Key]map[*Record]bool
	indexed []string // fields with text values
}

// Records are all of the table's, in any order.
func (t *Table) Records() iter.Seq[*Record] { return maps.Values(t.rows) }

// Store is a set of collections, by name. A service's holds only its own, so it reaches another's through that service.
type Store map[string]*Table

// NewTable adds a collection to the service. It panics unless census says how a leak of its objects would be seen.
func (s *Service) NewTable(name string, census Census, indexed ...string) *Table {
	census.Service, census.Collection = s.Name, name
	census.complete()
	if s.tables[name] != nil {
		panic(fmt.Sprintf("simulator: there is already a collection %q; put the service's name in front", name))
	}
	t := &Table{MarkerField: "id", census: census, cloud: s.Cloud, rows: map[string]*Record{}, index: map[Key]map[*Record]bool{}, indexed: indexed}
	t.View = func(r *Record) object { return maps.Clone(r.Fields) }
	s.Store[name], s.tables[name] = t, t
	return t
}

// Draft is a record that is not stored until it is saved.
func (s Store) Draft(collection, project string, fields object) *Record {
	c := s[collection].cloud
	c.Serial++
	if attr.Str(fields["id"]) == "" {
		id := attr.NewID()
		if c.Options.OrderedIDs {
			id = fmt.Sprintf("%08x%s", c.Serial, id[8:])
		}
		fields["id"] = id
	}
	return &Record{ID: attr.Str(fields["id"]), Project: project, Serial: c.Serial, Fields: fields, Hidden: object{}, Table: s[collection]}
}

// Save stores the record, and brings the indexes up to date.
func (r *Record) Save() *Record {
	t := r.Table
	r.unindex()
	r.keys = []Key{{"project", r.Project}}
	for _, name := range t.indexed {
		if value := r.Str(name); value != "" {
			r.keys = append(r.keys, Key{name, value})
		}
	}
	if t.Keys != nil {
		r.keys = append(r.keys, t.Keys(r)...)
	}
	for _, key := range r.keys {
		if t.index[key] == nil {
			t.index[key] = map[*Record]bool{}
		}
		t.index[key][r] = true
	}
	t.rows[r.ID] = r
	return r
}

// Set changes fields of a stored record.
func (r *Record) Set(fields object) {
	maps.Copy(r.Fields, fields)
	if r.Table.Touch != nil {
		r.Table.Touch(r)
	}
	r.Save()
}

// Remove deletes the record.
func (r *Record) Remove() {
	r.unindex()
	delete(r.Table.rows, r.ID)
	r.gone = true
}

func (r *Record) unindex() {
	for _, key := range r.keys {
		delete(r.Table.index[key], r)
		if len(r.Table.index[key]) == 0 {
			delete(r.Table.index, key)
		}
	}
}

// Get gives a record, or nil.
func (s Store) Get(collection string, id any) *Record { return s[collection].rows[attr.Str(id)] }

// Find is Get, but refuses a record that is missing or that the caller does not see. The message takes the ID.
func (s Store) Find(q *Call, collection string, id any, status int, message string) *Record {
	r := s.Get(collection, id)
	if !q.Sees(r) {
		Reject(status, message, id)
	}
	return r
}

// Count is the number of records with an index key.
func (s Store) Count(collection, name, value string) int {
	return len(s[collection].index[Key{name, value}])
}

// Unsorted is Where in any order, which is cheaper.
func (s Store) Unsorted(collection, name, value string) iter.Seq[*Record] {
	return maps.Keys(s[collection].index[Key{name, value}])
}

// Where gives the records with an index key, oldest first.
func (s Store) Where(collection, name, value string) []*Record {
	return slices.SortedFunc(s.Unsorted(collection, name, value), OldestFirst)
}

// First gives the oldest record with an index key, or nil.
func (s Store) First(collection, name, value string) *Record {
	if found := s.Where(collection, name, value); len(found) > 0 {
		return found[0]
	}
	return nil
}

// All gives every project's records, oldest first.
func (s Store) All(collection string) []*Record {
	return slices.SortedFunc(s[collection].Records(), OldestFirst)
}

// Grantees are the projects that a flavor, a volume type or an image has been opened to.
func Grantees(r *Record) []any { return attr.List(r.Hidden["grantees"]) }

// Grant adds a grantee.
func Grant(r *Record, project any) {
	if slices.Contains(Grantees(r), project) {
		Reject(409, "Project %v already has access to %s.", project, r.ID)
	}
	r.Hidden["grantees"] = append(slices.Clone(Grantees(r)), project)
}

// Revoke removes a grantee.
func Revoke(r *Record, project string) {
	if !slices.Contains(Grantees(r), any(project)) {
		Reject(404, "Project %s has no access to %s.", project, r.ID)
	}
	r.Hidden["grantees"] = slices.DeleteFunc(slices.Clone(Grantees(r)), func(other any) bool { return other == project })
}

// Census says how the leak check of the tests finds a project's objects of one collection, over plain HTTP, on the
// simulator and on a real cloud alike. It has a Path and a Key, or AtRoot, or an Exemption.
type Census struct {
	Service, Collection string // filled in by NewTable

	Path string // below the API's version, as in "ports?project_id={project}"
	Key  string // of the list in the reply
	// AtRoot says that the listing is Swift's: a bare list, at the endpoint itself.
	AtRoot bool
	// Name reads the field "name" by default. It gives false for an object that every project has.
	Name func(listed map[string]any) (name string, counted bool)

	// Exemption says why no object can leak unseen, as in "a rule is deleted with its group".
	Exemption string
}

// complete checks the census, and fills in its default.
func (c *Census) complete() {
	listed := c.Path != "" && c.Key != "" || c.AtRoot
	if listed == (c.Exemption != "") {
		panic(fmt.Sprintf("simulator: the census of %s needs either a Path and a Key, or an Exemption", c.Collection))
	}
	if c.Name == nil {
		c.Name = func(listed object) (string, bool) { return attr.Str(listed["name"]), true }
	}
}

// Census is what the collection was registered with.
func (t *Table) Census() Census { return t.census }

package simulator

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// record is one stored object.
type record struct {
	id      string
	project string
	serial  int    // the order of creation
	f       object // the fields that the API shows
	private object // and those that it does not
	table   *table
	keys    []indexKey
	gone    bool
}

func (r *record) str(name string) string { return str(r.f[name]) }

func idOf(r *record) string { return r.id }

type indexKey struct{ name, value string }

// table is a collection with indexes, so that no request scans more than it concerns.
type table struct {
	rows    map[string]*record
	index   map[indexKey]map[*record]bool
	indexed []string                 // fields with text values
	derive  func(*record) []indexKey // further keys, if any
	view    func(*record) object     // as an administrator sees a record
	touch   func(*record)            // notes a change, if the service does
}

func (c *Cloud) newTable(name string, indexed ...string) *table {
	t := &table{rows: map[string]*record{}, index: map[indexKey]map[*record]bool{}, indexed: indexed}
	t.view = func(r *record) object { return maps.Clone(r.f) }
	c.tables[name] = t
	return t
}

// draft is a record that is not stored until it is saved.
func (c *Cloud) draft(collection, project string, fields object) *record {
	c.serial++
	if str(fields["id"]) == "" {
		id := newID()
		if c.options.OrderedIDs {
			id = fmt.Sprintf("%08x%s", c.serial, id[8:])
		}
		fields["id"] = id
	}
	return &record{id: str(fields["id"]), project: project, serial: c.serial, f: fields, private: object{}, table: c.tables[collection]}
}

// save stores the record, and brings the indexes up to date.
func (r *record) save() *record {
	t := r.table
	r.unindex()
	r.keys = []indexKey{{"project", r.project}}
	for _, name := range t.indexed {
		if value := r.str(name); value != "" {
			r.keys = append(r.keys, indexKey{name, value})
		}
	}
	if t.derive != nil {
		r.keys = append(r.keys, t.derive(r)...)
	}
	for _, key := range r.keys {
		if t.index[key] == nil {
			t.index[key] = map[*record]bool{}
		}
		t.index[key][r] = true
	}
	t.rows[r.id] = r
	return r
}

// set changes fields of a stored record.
func (r *record) set(fields object) {
	maps.Copy(r.f, fields)
	if r.table.touch != nil {
		r.table.touch(r)
	}
	r.save()
}

func (r *record) remove() {
	r.unindex()
	delete(r.table.rows, r.id)
	r.gone = true
}

func (r *record) unindex() {
	for _, key := range r.keys {
		delete(r.table.index[key], r)
		if len(r.table.index[key]) == 0 {
			delete(r.table.index, key)
		}
	}
}

func (c *Cloud) get(collection string, id any) *record { return c.tables[collection].rows[str(id)] }

func (c *Cloud) count(collection, name, value string) int {
	return len(c.tables[collection].index[indexKey{name, value}])
}

// where gives the records with an index key, oldest first.
func (c *Cloud) where(collection, name, value string) []*record {
	return slices.SortedFunc(maps.Keys(c.tables[collection].index[indexKey{name, value}]), byAge)
}

func (c *Cloud) first(collection, name, value string) *record {
	if found := c.where(collection, name, value); len(found) > 0 {
		return found[0]
	}
	return nil
}

func (c *Cloud) all(collection string) []*record {
	return slices.SortedFunc(maps.Values(c.tables[collection].rows), byAge)
}

func byAge(a, b *record) int { return cmp.Compare(a.serial, b.serial) }

func keep(records []*record, wanted func(*record) bool) []*record {
	return slices.DeleteFunc(records, func(r *record) bool { return !wanted(r) })
}

// filterBy keeps the records whose named fields have one of the values that the query gives for them.
func filterBy(q *call, records []*record, names ...string) []*record {
	for _, name := range names {
		if wanted := q.Query[name]; len(wanted) > 0 {
			records = keep(records, func(r *record) bool {
				return slices.ContainsFunc(wanted, func(text string) bool { return spells(text, r.f[name]) })
			})
		}
	}
	return records
}

func spells(text string, v any) bool {
	switch v := v.(type) {
	case string:
		return text == v
	case bool:
		return strings.EqualFold(text, strconv.FormatBool(v))
	default:
		return v != nil && text == fmt.Sprint(v)
	}
}

// filterByTags applies the four tag filters that Neutron, Nova and Octavia share.
func filterByTags(q *call, records []*record) []*record {
	for _, filter := range []string{"tags", "tags-any", "not-tags", "not-tags-any"} {
		if !q.Query.Has(filter) {
			continue
		}
		wanted := strings.Split(strings.Join(q.Query[filter], ","), ",")
		records = keep(records, func(r *record) bool {
			found := 0
			for _, tag := range wanted {
				if slices.Contains(list(r.f["tags"]), any(tag)) {
					found++
				}
			}
			hit := found == len(wanted) || found > 0 && strings.HasSuffix(filter, "-any")
			return hit != strings.HasPrefix(filter, "not-")
		})
	}
	return records
}

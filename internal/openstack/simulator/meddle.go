package simulator

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

// table finds a collection for a test, which may spell it as in a path or as in a body.
func (c *Cloud) table(collection string) (name string) {
	name = strings.ReplaceAll(strings.TrimPrefix(collection, "os-"), "-", "_")
	if c.tables[name] == nil {
		panic(fmt.Sprintf("simulator: no collection %q; there are %v", collection, slices.Sorted(maps.Keys(c.tables))))
	}
	return name
}

// Objects gives deep copies of a project's objects, oldest first, as an administrator sees them; for the project "",
// everyone's. The collections are networks, subnets, routers, ports, security_groups, security_group_rules,
// floatingips, trunks, servers, flavors, keypairs, server_groups, volumes, snapshots, volume_types, images,
// loadbalancers, listeners, pools, members, healthmonitors and lb_flavors. It panics on any other.
func (c *Cloud) Objects(project, collection string) []map[string]any {
	defer c.lock()()
	var records []*record
	if project == "" {
		records = c.all(c.table(collection))
	} else {
		records = c.where(c.table(collection), "project", c.project(project).id)
	}
	out := make([]object, len(records))
	for i, r := range records {
		out[i] = detached(r.table.view(r))
	}
	return out
}

// Patch overwrites fields of an object, with no validation and no side effect. It panics if there is no such object.
func (c *Cloud) Patch(collection, id string, fields map[string]any) {
	defer c.lock()()
	r := c.get(c.table(collection), id)
	if r == nil {
		panic(fmt.Sprintf("simulator: %s has no %q", collection, id))
	}
	fields = detached(fields)
	r.set(fields)
	maps.Copy(r.f, fields) // in case they include the time of the last change
}

// Do makes a call as the project's user would by hand, unseen by the hook and the log; the project "admin" is the
// administrator. The path may have a query, and may leave out the version: "/networks". The body is nil, bytes, or a
// value to send as JSON. The microversion is the highest.
func (c *Cloud) Do(project, service, method, path string, body any) (status int, reply map[string]any) {
	defer c.lock()()
	p := c.project(project)
	r := &Request{Service: service, Method: method, Header: http.Header{}}
	path, query, _ := strings.Cut(path, "?")
	r.Path = "/" + strings.TrimPrefix(path, "/")
	r.Query, _ = url.ParseQuery(query) // as in a server, what does not parse is left out
	if s := c.services[service]; s != nil && !strings.HasPrefix(r.Path, "/v2") && !strings.HasPrefix(r.Path, "/v3") {
		r.Path = p.expand(s.prefix) + r.Path
	}
	r.Header.Set("OpenStack-API-Version", service+" latest")
	r.Header.Set("Content-Type", "application/json")
	if method == http.MethodPatch {
		r.Header.Set("Content-Type", "application/openstack-images-v2.1-json-patch")
	} else if strings.HasSuffix(r.Path, "/file") {
		r.Header.Set("Content-Type", "application/octet-stream")
	}
	if raw, ok := body.([]byte); ok {
		r.Body = raw
	} else if body != nil {
		r.Body = encode(body)
	}
	answer := c.answer(r, p)
	if json.Unmarshal(answer.Body, &reply) != nil && len(answer.Body) > 0 {
		reply = object{"message": string(answer.Body)}
	}
	return answer.Status, reply
}

// ProjectID makes the project if it is new, and gives its ID.
func (c *Cloud) ProjectID(project string) string {
	defer c.lock()()
	return c.project(project).id
}

// ApplicationCredential gives a credential of the project's user.
func (c *Cloud) ApplicationCredential(project string) (id, secret string) {
	defer c.lock()()
	return c.project(project).credentialID, c.project(project).credentialSecret
}

// SetPassword changes the password of the project's user, which revokes that user's tokens.
func (c *Cloud) SetPassword(project, password string) {
	defer c.lock()()
	p := c.project(project)
	p.password = password
	maps.DeleteFunc(c.tokens, func(_ string, t *token) bool { return t.project == p })
}

// ExpireTokens ends every token that has been issued.
func (c *Cloud) ExpireTokens() {
	defer c.lock()()
	clear(c.tokens)
}

// SetQuota limits a project; -1, the default, is no limit. The names are the services' own: network, subnet, port,
// router, floatingip, security_group, security_group_rule, trunk; instances, cores, ram, key_pairs, server_groups,
// server_group_members; volumes, gigabytes, snapshots; image_count_total; load_balancer, listener, pool, member,
// health_monitor.
func (c *Cloud) SetQuota(project, name string, limit int) {
	defer c.lock()()
	c.project(project).quotas[name] = limit
}

// mishaps are the things that a test has arranged to go wrong with servers, by their names.
type mishaps struct {
	builds   map[string]string
	resizes  map[string]bool
	cellDown map[string]bool
}

// FailServer makes new servers of that name end in ERROR with this fault. An empty fault lets them boot again.
func (c *Cloud) FailServer(name, fault string) {
	defer c.lock()()
	if c.mishaps.builds == nil {
		c.mishaps.builds = map[string]string{}
	}
	c.mishaps.builds[name] = fault
}

// FailResizes makes resizes of the servers with these names, and no others, fall back to the old flavor.
func (c *Cloud) FailResizes(names ...string) {
	defer c.lock()()
	c.mishaps.resizes = setFrom(names)
}

// SetCellDown puts the servers with these names, and no others, in a cell that does not answer. Listings leave them out,
// or from microversion 2.69, when there is no filter and no paging, show stubs.
func (c *Cloud) SetCellDown(names ...string) {
	defer c.lock()()
	c.mishaps.cellDown = setFrom(names)
}

func setFrom(names []string) map[string]bool {
	set := map[string]bool{}
	for _, name := range names {
		set[name] = true
	}
	return set
}

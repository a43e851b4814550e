package simulator

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/osgitops/osgitops/internal/openstack/simulator/attr"
	"github.com/osgitops/osgitops/internal/openstack/simulator/core"
)

// State is what the services keep. Hold its lock while you use it.
func (c *Cloud) State() *core.Cloud { return c.state }

// table finds a collection for a test, which may spell it as in a path or as in a body.
func (c *Cloud) table(collection string) (name string) {
	name = strings.ReplaceAll(strings.TrimPrefix(collection, "os-"), "-", "_")
	if c.state.Tables()[name] == nil {
		panic(fmt.Sprintf("simulator: no collection %q; there are %v", collection, slices.Sorted(maps.Keys(c.state.Tables()))))
	}
	return name
}

// Objects gives deep copies of a project's objects, oldest first, as an administrator sees them; for the project "",
// everyone's. It panics on a collection that is not among Collections.
func (c *Cloud) Objects(project, collection string) []map[string]any {
	defer c.state.Lock()()
	var records []*core.Record
	if project == "" {
		records = c.state.Tables().All(c.table(collection))
	} else {
		records = c.state.Tables().Where(c.table(collection), "project", c.state.Project(project).ID)
	}
	out := make([]object, len(records))
	for i, r := range records {
		out[i] = attr.DeepCopy(r.Table.View(r))
	}
	return out
}

// Patch overwrites fields of an object, with no validation and no side effect. It panics if there is no such object.
func (c *Cloud) Patch(collection, id string, fields map[string]any) {
	defer c.state.Lock()()
	r := c.state.Tables().Get(c.table(collection), id)
	if r == nil {
		panic(fmt.Sprintf("simulator: %s has no %q", collection, id))
	}
	fields = attr.DeepCopy(fields)
	r.Set(fields)
	maps.Copy(r.Fields, fields) // in case they include the time of the last change
}

// Do makes a call as the project's user would by hand, unseen by the hook and the log; the project "admin" is the
// administrator. The path may have a query, and may leave out the version: "/networks". The body is nil, bytes, or a
// value to send as JSON. The microversion is the highest.
func (c *Cloud) Do(project, service, method, path string, body any) (status int, reply map[string]any) {
	defer c.state.Lock()()
	p := c.state.Project(project)
	r := &Request{Service: service, Method: method, Header: http.Header{}}
	path, query, _ := strings.Cut(path, "?")
	r.Path = "/" + strings.TrimPrefix(path, "/")
	r.Query, _ = url.ParseQuery(query) // as in a server, what does not parse is left out
	if s := c.state.Services[service]; s != nil && !strings.HasPrefix(r.Path, "/v2") && !strings.HasPrefix(r.Path, "/v3") {
		r.Path = p.Expand(s.Prefix) + r.Path
	}
	r.Header.Set("OpenStack-API-Version", service+" latest")
	r.Header.Set("Content-Type", "application/json")
	if method == http.MethodPatch {
		r.Header.Set("Content-Type", "application/openstack-images-v2.1-json-patch")
	} else if strings.HasSuffix(r.Path, "/file") || strings.HasSuffix(r.Path, "/stage") {
		r.Header.Set("Content-Type", "application/octet-stream")
	}
	if raw, ok := body.([]byte); ok {
		r.Body = raw
	} else if body != nil {
		r.Body = attr.Encode(body)
	}
	answer := c.state.Answer(r, p)
	if json.Unmarshal(answer.Body, &reply) != nil && len(answer.Body) > 0 {
		reply = object{"message": string(answer.Body)}
	}
	return answer.Status, reply
}

// ProjectID makes the project if it is new, and gives its ID.
func (c *Cloud) ProjectID(project string) string {
	defer c.state.Lock()()
	return c.state.Project(project).ID
}

// SetPassword changes the password of the project's user, which revokes that user's tokens.
func (c *Cloud) SetPassword(project, password string) {
	defer c.state.Lock()()
	p := c.state.Project(project)
	p.Password = password
	maps.DeleteFunc(c.state.Tokens, func(_ string, t *core.Token) bool { return t.Project == p })
}

// SetAccess limits what the project's user may do over HTTP, and revokes that user's tokens.
func (c *Cloud) SetAccess(project string, access core.Access) {
	defer c.state.Lock()()
	p := c.state.Project(project)
	p.Access = access
	maps.DeleteFunc(c.state.Tokens, func(_ string, t *core.Token) bool { return t.Project == p })
}

// ExpireTokens ends every token that has been issued.
func (c *Cloud) ExpireTokens() {
	defer c.state.Lock()()
	clear(c.state.Tokens)
}

// SetQuota limits a project; -1, the default, is no limit. The names are the services' own: network, subnet, port,
// router, floatingip, security_group, security_group_rule, trunk; instances, cores, ram, key_pairs, server_groups,
// server_group_members; volumes, gigabytes, snapshots; image_count_total; load_balancer, listener, pool, member,
// health_monitor.
func (c *Cloud) SetQuota(project, name string, limit int) {
	defer c.state.Lock()()
	c.state.Project(project).Quotas[name] = limit
}

// SetHabits replaces the habits of a running cloud, as an operator's change of its configuration would.
func (c *Cloud) SetHabits(habits ...Habit) {
	defer c.state.Lock()()
	c.state.Options.Habits = habits
}

package octavia

import (
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/osgitops/osgitops/internal/resource"
)

// Route is an entry of a listener's routes. A request matches it if it meets all of its conditions.
type Route struct {
	Name string `json:"name" spec:"fromgit" doc:"A name by which the route keeps its pool when its conditions change. Default: the conditions identify it."`
	Conditions
	Redirect     *Redirect `json:"redirect" doc:"Where the client is sent instead."`
	Reject       bool      `json:"reject" doc:"Whether the request is answered with 403."`
	AdminStateUp *bool     `json:"adminStateUp" doc:"Whether the route applies. One that is switched off keeps its pool. Default: true."`
	Backend
}

// Conditions say which requests a route takes.
type Conditions struct {
	Host       string            `json:"host" max:"255" spec:"fromgit" emptied:"give the condition or remove the route; to match whatever it is, leave the key out" doc:"The Host header, in any case. *.example.org matches every name under example.org."`
	Path       string            `json:"path" max:"255" spec:"fromgit" emptied:"give the condition or remove the route; to match whatever it is, leave the key out" doc:"The whole path, without the query."`
	PathPrefix string            `json:"pathPrefix" max:"255" spec:"fromgit" emptied:"give the condition or remove the route; to match whatever it is, leave the key out" doc:"How the path begins. /api also matches /apiary."`
	PathRegex  string            `json:"pathRegex" max:"255" spec:"fromgit" emptied:"give the condition or remove the route; to match whatever it is, leave the key out" doc:"A regular expression that is found in the path."`
	Headers    map[string]string `json:"headers" spec:"fromgit" emptied:"give the condition or remove the route; to match whatever it is, leave the key out" doc:"Headers, with the values that they must have."`
	Cookies    map[string]string `json:"cookies" spec:"fromgit" emptied:"give the condition or remove the route; to match whatever it is, leave the key out" doc:"Cookies, with the values that they must have."`
	Rules      []L7Rule          `json:"rules" spec:"set" emptied:"give the condition or remove the route; to match whatever it is, leave the key out" doc:"Any other conditions, as Octavia's L7 rules."`
}

// Redirect says where a client is sent.
type Redirect struct {
	URL      string `json:"url" spec:"required,short" max:"255" doc:"An http or https URL."`
	Code     int    `json:"code" doc:"The status: 301, 302, 303, 307 or 308. Default: 302, which browsers do not remember."`
	KeepPath *bool  `json:"keepPath" doc:"Whether the request's path and query are appended to the URL. Default: true."`
}

const usualRedirectCode = 302

var _ resource.Validator = (*Redirect)(nil)
var _ resource.Validator = (*Route)(nil)

var urlText = regexp.MustCompile(`^https?://[!-~]+$`)

// Validate implements resource.Validator.
func (r *Redirect) Validate(errs *resource.FieldErrors) {
	if !slices.Contains([]int{0, 301, 302, 303, 307, 308}, r.Code) {
		errs.Add("code", "a redirect cannot have the code %d; use 301, 302, 303, 307 or 308", r.Code)
	}
	if resource.IsPlaceholder(r.URL) {
		return
	}
	parsed, err := url.Parse(r.URL)
	switch {
	case err != nil || !urlText.MatchString(r.URL) || parsed.Hostname() == "":
		errs.Add("url", "redirect %q is not a URL such as https://example.org", r.URL)
	case r.keepsPath() && (strings.HasSuffix(r.URL, "/") || strings.ContainsAny(r.URL, "?#")):
		errs.Add("url", "the request's path is appended to %q, so it cannot end in /, a query or a fragment; "+
			"take that off, or write {url: ..., keepPath: false}", r.URL)
	}
}

func (r *Redirect) keepsPath() bool { return r.KeepPath == nil || *r.KeepPath }

// Validate implements resource.Validator.
func (r *Route) Validate(errs *resource.FieldErrors) {
	if r.Name != "" && !resource.IsName(r.Name) {
		errs.Add("name", "%q cannot be a route's name; %s", r.Name, resource.NameRule)
	}
	actions := slices.DeleteFunc([]bool{r.HasMembers(), r.Redirect != nil, r.Reject}, func(given bool) bool { return !given })
	if len(actions) != 1 {
		errs.Add("", "a route needs exactly one of members, redirect and reject")
	} else if setting := r.firstSetting(); setting != "" && !r.HasMembers() {
		errs.Add(setting, "%s is for a route with members; remove it", setting)
	}
	r.check(errs)
}

func (c *Conditions) check(errs *resource.FieldErrors) {
	if strings.ContainsAny(strings.TrimPrefix(c.Host, "*."), "*/") {
		errs.Add("host", "host %q is not a name such as shop.example.org or *.example.org", c.Host)
	}
	for _, path := range [][2]string{{"path", c.Path}, {"pathPrefix", c.PathPrefix}} {
		if field, value := path[0], path[1]; value != "" && (value[0] != '/' || strings.ContainsAny(value, "?#*")) {
			errs.Add(field, "%s %q is not a path such as /api; it begins with /, and has no query and no wildcard", field, value)
		}
	}
	if c.Headers != nil && len(c.Headers) == 0 {
		errs.Add("headers", "headers is empty, which can widen access; list some, or leave the key out")
	}
	if c.Cookies != nil && len(c.Cookies) == 0 {
		errs.Add("cookies", "cookies is empty, which can widen access; list some, or leave the key out")
	}
	for _, named := range c.namedRules() {
		if fault := named.fault(); fault != "" {
			errs.Add(named.field, "%s: %s", named.field, fault)
		}
	}
	rules := c.allRules()
	if len(rules) == 0 {
		errs.Add("", "a route needs a condition such as pathPrefix or host; what no route takes goes to the listener's own members or redirect")
	}
	for i, rule := range rules {
		if slices.ContainsFunc(rules[:i], rule.excludes) {
			errs.Add("", "no request can meet all of this route's conditions; give each of them a route of its own")
			return
		}
	}
}

// namedRule is the rule that one of the fields of Conditions stands for.
type namedRule struct {
	field string
	L7Rule
}

func (c *Conditions) namedRules() (rules []namedRule) {
	host := L7Rule{Type: hostRule, Compare: equalTo, Value: c.Host}
	if strings.HasPrefix(c.Host, "*.") {
		host.Compare, host.Value = endsWith, c.Host[1:]
	}
	rules = slices.DeleteFunc([]namedRule{
		{"host", host},
		{"path", L7Rule{Type: pathRule, Compare: equalTo, Value: c.Path}},
		{"pathPrefix", L7Rule{Type: pathRule, Compare: startsWith, Value: c.PathPrefix}},
		{"pathRegex", L7Rule{Type: pathRule, Compare: matchesRegex, Value: c.PathRegex}},
	}, func(named namedRule) bool { return named.Value == "" })
	for _, key := range slices.Sorted(maps.Keys(c.Headers)) {
		rules = append(rules, namedRule{"headers", L7Rule{Type: headerRule, Key: key, Compare: equalTo, Value: c.Headers[key]}})
	}
	for _, key := range slices.Sorted(maps.Keys(c.Cookies)) {
		rules = append(rules, namedRule{"cookies", L7Rule{Type: cookieRule, Key: key, Compare: equalTo, Value: c.Cookies[key]}})
	}
	return rules
}

// allRules returns the conditions as rules, in an order that does not depend on how they were written.
func (c *Conditions) allRules() []L7Rule {
	rules := slices.Clone(c.Rules)
	for _, named := range c.namedRules() {
		rules = append(rules, named.L7Rule)
	}
	return sortedRules(rules)
}

// maxLabel leaves room in the name of a member for its balancer's and its machine's.
const maxLabel = 80

// Label tells a route from the others of its listener, wherever it stands among them. It is part of its pool's key.
func (r *Route) Label() string {
	if r.Name != "" {
		return r.Name
	}
	c := conditionsOf(r.allRules())
	if label := c.Host + c.PathPrefix; len(label) <= maxLabel && resource.Written(c) == resource.Written(Conditions{Host: c.Host, PathPrefix: c.PathPrefix}) {
		return label
	}
	return "route-" + resource.ShortHash(resource.Written(r.allRules()))
}

// checkRoutes finds what is wrong with a listener's routes as a whole.
func (l *Listener) checkRoutes(errs *resource.FieldErrors) {
	if l.StatesRoutes() && !l.readsHTTP() {
		errs.Add("protocol", "routes and redirect need the protocol HTTP or TERMINATED_HTTPS, since a %s listener does not read requests", l.Protocol)
	}
	if l.Redirect != nil && l.HasMembers() {
		errs.Add("redirect", "a listener with a redirect sends no request to its members; remove one of the two, or move the members to a route")
	} else if setting := l.firstSetting(); setting != "" && !l.HasPool() {
		errs.Add(setting, "%s is for the listener's own members, and it has none; a route has settings of its own", setting)
	}
	if _, fault := l.policies(func(*Route) *resource.Ref { return nil }); fault != nil {
		*errs = append(*errs, *fault)
		return
	}
	first := map[string]int{}
	for i, route := range l.Routes {
		at := resource.EntryPath("routes", i)
		if j, taken := first[route.Label()]; taken {
			errs.Add(at, "routes[%d] is already known as %q; give one of the two another name", j, route.Label())
		}
		first[route.Label()] = i
		route.checkProtocol(l.Protocol, at+".", errs)
	}
}

func (l *Listener) readsHTTP() bool { return l.Protocol == "HTTP" || l.Protocol == "TERMINATED_HTTPS" }

// StatesRoutes reports whether the manifest has the say over the listener's L7 policies.
func (l *Listener) StatesRoutes() bool { return len(l.Routes) > 0 || l.Redirect != nil }

// HasPool reports whether the listener has a pool of its own, for the requests that no route takes.
func (l *Listener) HasPool() bool { return l.HasMembers() || !l.StatesRoutes() }

// Rejects reports whether a route of the listener's turns requests away.
func (l *Listener) Rejects() bool {
	return slices.ContainsFunc(l.Routes, func(r Route) bool { return r.Reject })
}

// RouteID returns what identifies the pool of one of the listener's routes among those of its balancer.
func (l *Listener) RouteID(r *Route) string { return fmt.Sprintf("%d %s", l.Port, r.Label()) }

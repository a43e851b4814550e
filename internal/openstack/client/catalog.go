package client

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/gophercloud/gophercloud/v2/openstack/identity/v3/tokens"
)

// ErrNoService is wrapped by the error of a call to a service that the catalog lacks.
var ErrNoService = errors.New("the cloud's catalog has no such service")

type api struct {
	title   string
	version string   // the URL's segment
	types   []string // in the catalog, best first
}

func (s Service) api() api {
	switch s {
	case Identity:
		return api{"Keystone", "v3", []string{"identity"}}
	case Compute:
		return api{"Nova", "v2.1", []string{"compute"}}
	case Network:
		return api{"Neutron", "v2.0", []string{"network"}}
	case Volume:
		return api{"Cinder", "v3", []string{"volumev3", "block-storage", "block-store", "volume"}}
	case Image:
		return api{"Glance", "v2", []string{"image"}}
	case LoadBalancer:
		return api{"Octavia", "v2", []string{"load-balancer"}}
	}
	return api{}
}

// settingPrefixes start the keys of clouds.yaml that are for this service alone.
func (s Service) settingPrefixes() []string {
	var prefixes []string
	for _, t := range s.api().types {
		prefixes = append(prefixes, strings.ReplaceAll(t, "-", "_")+"_")
	}
	return prefixes
}

// endpoint is where a service is, or why that is not known. Its URLs end in a slash.
type endpoint struct {
	root      string // lists the versions
	versioned string
	region    string
	err       error
}

var versionedPath = regexp.MustCompile(`^(.*)/v\d+(?:\.\d+)?(/.*|)$`)

// newEndpoint works out the versioned URL without asking the service: each has had one version for a decade.
func newEndpoint(s Service, address, project string) (endpoint, error) {
	u, err := parseURL(strings.NewReplacer("%(project_id)s", project, "%(tenant_id)s", project,
		"$(project_id)s", project, "$(tenant_id)s", project, "{project_id}", project).Replace(address))
	if err != nil {
		return endpoint{}, err
	}
	path, suffix := strings.TrimRight(u.EscapedPath(), "/"), ""
	if m := versionedPath.FindStringSubmatch(path); m != nil {
		path, suffix = m[1], m[2]
	} else if s == Volume {
		suffix = "/" + project
	}
	root := u.Scheme + "://" + u.Host + path + "/"
	return endpoint{root: root, versioned: root + s.api().version + suffix + "/"}, nil
}

// setting gives the key and the value of a service's own setting.
func (c *credentials) setting(s Service, name string) (key, value string) {
	for _, prefix := range s.settingPrefixes() {
		if value := c.settings[prefix+name]; value != "" {
			return prefix + name, value
		}
	}
	return "", ""
}

// endpoints places every service, and names the region that they are in.
func (c *credentials) endpoints(catalog []tokens.CatalogEntry, project string) (map[Service]endpoint, string, error) {
	all, region, some := map[Service]endpoint{Identity: c.keystone}, c.settings["region_name"], false
	for _, s := range Services() {
		if s == Identity {
			continue
		}
		e, err := c.endpoint(s, catalog, project)
		e.err = err
		all[s], region, some = e, cmp.Or(region, e.region), some || !errors.Is(err, ErrNoService)
	}
	if some {
		return all, region, nil
	}
	// Taken at its word, such a catalog would make the whole estate look absent.
	regions := map[string]bool{}
	for _, entry := range catalog {
		for _, e := range entry.Endpoints {
			regions[cmp.Or(e.RegionID, e.Region)] = true
		}
	}
	if region != "" && len(regions) > 0 {
		return nil, "", fmt.Errorf("the catalog has no services in region %q; set %s to one of: %s",
			region, c.spell("region_name"), strings.Join(slices.Sorted(maps.Keys(regions)), ", "))
	}
	return nil, "", errors.New("the catalog has none of Nova, Neutron, Cinder, Glance and Octavia; ask the cloud's operator")
}

func (c *credentials) endpoint(s Service, catalog []tokens.CatalogEntry, project string) (endpoint, error) {
	if key, _ := c.setting(s, "endpoint_override"); key != "" {
		e, err := newEndpoint(s, c.url(key), project)
		if err != nil {
			return e, fmt.Errorf("%s: %s %w", c, c.spell(key), err)
		}
		return e, nil
	}
	own := func(name string) string {
		_, value := c.setting(s, name)
		return cmp.Or(value, c.settings[name])
	}
	region, facing := own("region_name"), strings.TrimSuffix(strings.ToLower(cmp.Or(own("interface"), "public")), "url")
	types := s.api().types
	if _, custom := c.setting(s, "service_type"); custom != "" {
		types = append([]string{custom}, types...)
	}
	var others []string
	for _, t := range types {
		var matches []tokens.Endpoint
		for _, entry := range catalog {
			for _, e := range entry.Endpoints {
				switch {
				case entry.Type != t, region != "" && e.Region != region && e.RegionID != region:
				case e.Interface == facing:
					matches = append(matches, e)
				case !slices.Contains(others, e.Interface):
					others = append(others, e.Interface)
				}
			}
		}
		if len(matches) > 0 {
			return c.choose(s, matches, project)
		}
	}
	if len(others) > 0 {
		return endpoint{}, fmt.Errorf("%s: %s has no %s endpoint; set %s to one of: %s", c, s.Title(), facing, c.spell("interface"), strings.Join(others, ", "))
	}
	return endpoint{}, fmt.Errorf("%s is needed: %w", s.Title(), ErrNoService)
}

// choose does not guess between regions: the catalog's order may change, and in another region all is absent.
func (c *credentials) choose(s Service, matches []tokens.Endpoint, project string) (endpoint, error) {
	var regions []string
	elsewhere := false
	for _, m := range matches {
		regions = append(regions, cmp.Or(m.RegionID, m.Region))
		elsewhere = elsewhere || m.URL != matches[0].URL
	}
	slices.Sort(regions)
	if regions = slices.Compact(regions); elsewhere && len(regions) > 1 {
		return endpoint{}, fmt.Errorf("%s: %s is in several regions; set %s to one of: %s", c, s.Title(), c.spell("region_name"), strings.Join(regions, ", "))
	}
	e, err := newEndpoint(s, matches[0].URL, project)
	if err != nil {
		return e, fmt.Errorf("%s's address in the catalog %w; set %sendpoint_override", s.Title(), err, s.settingPrefixes()[0])
	}
	e.region = regions[0]
	return e, nil
}

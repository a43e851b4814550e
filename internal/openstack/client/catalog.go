package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack"
	"github.com/gophercloud/gophercloud/v2/openstack/identity/v3/tokens"
)

// ErrNoService is wrapped by the error of a call to a service that the catalog lacks.
var ErrNoService = errors.New("the cloud's catalog has no such service")

type api struct {
	title   string
	version string   // the URL's segment
	types   []string // in the catalog, best first
	// further says that the service is no sign of the right region: clouds often run one DNS or object store for all, or apart.
	further bool
}

var apis = map[Service]api{
	Identity:      {title: "Keystone", version: "v3", types: []string{"identity"}},
	Compute:       {title: "Nova", version: "v2.1", types: []string{"compute"}},
	Network:       {title: "Neutron", version: "v2.0", types: []string{"network"}},
	Volume:        {title: "Cinder", version: "v3", types: []string{"volumev3", "block-storage", "block-store", "volume"}},
	Image:         {title: "Glance", version: "v2", types: []string{"image"}},
	LoadBalancer:  {title: "Octavia", version: "v2", types: []string{"load-balancer"}},
	KeyManager:    {title: "Barbican", version: "v1", types: []string{"key-manager"}, further: true},
	DNS:           {title: "Designate", version: "v2", types: []string{"dns"}, further: true},
	Share:         {title: "Manila", version: "v2", types: []string{"sharev2", "shared-file-system"}, further: true},
	ObjectStore:   {title: "Swift", version: "v1", types: []string{"object-store"}, further: true},
	Orchestration: {title: "Heat", version: "v1", types: []string{"orchestration"}, further: true},
}

// settingPrefixes start the keys of clouds.yaml that are for this service alone.
func (s Service) settingPrefixes() []string {
	var prefixes []string
	for _, t := range apis[s].types {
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
// Gophercloud's discovery would cost a request for each service, and its BaseEndpoint cuts a path such as /dev1/compute at "v1".
func newEndpoint(s Service, address, project string) (endpoint, error) {
	u, err := parseURL(strings.NewReplacer("%(project_id)s", project, "%(tenant_id)s", project,
		"$(project_id)s", project, "$(tenant_id)s", project, "{project_id}", project).Replace(address))
	if err != nil {
		return endpoint{}, err
	}
	path, suffix := strings.TrimRight(u.EscapedPath(), "/"), ""
	if m := versionedPath.FindStringSubmatch(path); m != nil {
		path, suffix = m[1], m[2]
	} else if s == Volume || s == Orchestration {
		suffix = "/" + project
	}
	root := u.Scheme + "://" + u.Host + path + "/"
	return endpoint{root: root, versioned: root + apis[s].version + suffix + "/"}, nil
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

// catalog is Keystone's list of services.
type catalog []tokens.CatalogEntry

// find returns the URL of the first endpoint that matches, or "". An empty region matches all.
func (c catalog) find(serviceType, iface, region string) string {
	opts := gophercloud.EndpointOpts{Type: serviceType, Availability: gophercloud.Availability(iface), Region: region}
	// With no Version in opts it makes no request, and its only errors mean that nothing matches.
	address, _ := openstack.V3Endpoint(context.Background(), nil, &tokens.ServiceCatalog{Entries: c}, opts)
	return address
}

// regions returns the names of all regions, sorted.
func (c catalog) regions() (names []string) {
	for _, entry := range c {
		for _, e := range entry.Endpoints {
			names = append(names, cmp.Or(e.RegionID, e.Region))
		}
	}
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return name == "" })
}

// endpoints places every service, and names the region that they are in.
func (c *credentials) endpoints(catalog catalog, project string) (map[Service]endpoint, string, error) {
	all := map[Service]endpoint{Identity: c.keystone}
	region := c.settings["region_name"]
	found, turnedOff := false, false
	for _, s := range Services() {
		if s == Identity {
			continue
		}
		e, err := c.endpoint(s, catalog, project)
		e.err = err
		all[s] = e
		if apis[s].further {
			continue
		}
		region = cmp.Or(region, e.region)
		found = found || !errors.Is(err, ErrNoService) && !IsRestricted(err)
		turnedOff = turnedOff || IsRestricted(err)
	}
	if found {
		return all, region, nil
	}
	// Taken at its word, such a catalog would make the whole estate look absent.
	if turnedOff && (region == "" || slices.Contains(catalog.regions(), region)) {
		return nil, "", fmt.Errorf("every service is turned off by a setting such as %s, or is not in the catalog", c.keyName("has_network"))
	}
	if region != "" && len(catalog.regions()) > 0 {
		return nil, "", fmt.Errorf("the catalog has no services in region %q; set %s to one of: %s",
			region, c.keyName("region_name"), strings.Join(catalog.regions(), ", "))
	}
	return nil, "", errors.New("the catalog has none of Nova, Neutron, Cinder, Glance and Octavia; ask the cloud's operator")
}

func (c *credentials) endpoint(s Service, catalog catalog, project string) (endpoint, error) {
	if err := c.checkTurnedOn(s); err != nil {
		return endpoint{}, err
	}
	if key, _ := c.setting(s, "endpoint_override"); key != "" {
		e, err := newEndpoint(s, c.url(key), project)
		if err != nil {
			return e, fmt.Errorf("%s: %s %w", c, c.keyName(key), err)
		}
		return e, nil
	}
	address, region, err := c.locate(s, catalog)
	if err != nil {
		return endpoint{}, err
	}
	e, err := newEndpoint(s, address, project)
	if err != nil {
		return e, fmt.Errorf("%s's address in the catalog %w; set %sendpoint_override", s.Title(), err, s.settingPrefixes()[0])
	}
	e.region = region
	return e, nil
}

// locate finds a service in the catalog. It tells a service that is absent from one that the settings fail to select.
func (c *credentials) locate(s Service, catalog catalog) (address, region string, err error) {
	own := func(name string) string {
		_, value := c.setting(s, name)
		return cmp.Or(value, c.settings[name])
	}
	region = own("region_name")
	iface := strings.TrimSuffix(strings.ToLower(cmp.Or(own("interface"), "public")), "url")
	types := apis[s].types
	if _, custom := c.setting(s, "service_type"); custom != "" {
		types = append([]string{custom}, types...)
	}
	for _, t := range types {
		address = catalog.find(t, iface, region)
		switch {
		case address != "" && region != "":
			return address, region, nil
		case address != "":
			region, err = c.onlyRegion(s, catalog, t, iface)
			return address, region, err
		}
	}
	var others []string
	for _, other := range []string{"public", "internal", "admin"} {
		if slices.ContainsFunc(types, func(t string) bool { return catalog.find(t, other, region) != "" }) {
			others = append(others, other)
		}
	}
	if len(others) > 0 {
		return "", "", fmt.Errorf("%s: %s has no %s endpoint; set %s to one of: %s", c, s.Title(), iface, c.keyName("interface"), strings.Join(others, ", "))
	}
	return "", "", fmt.Errorf("%s is needed: %w", s.Title(), ErrNoService)
}

// onlyRegion names a service's region when the settings do not. Gophercloud would take the first of several, but the
// catalog's order may change, and in another region everything looks absent. Regions that share one URL count as one.
func (c *credentials) onlyRegion(s Service, catalog catalog, serviceType, iface string) (string, error) {
	regions := slices.DeleteFunc(catalog.regions(), func(region string) bool { return catalog.find(serviceType, iface, region) == "" })
	for _, region := range regions {
		if catalog.find(serviceType, iface, region) != catalog.find(serviceType, iface, "") {
			return "", fmt.Errorf("%s: %s is in several regions; set %s to one of: %s", c, s.Title(), c.keyName("region_name"), strings.Join(regions, ", "))
		}
	}
	return cmp.Or(regions...), nil
}

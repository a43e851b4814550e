package client

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// environmentName is what the openstack command calls the cloud that the OS_* variables describe.
const environmentName = "envvars"

// settings are a cloud's keys, in clouds.yaml's spelling, wherever they came from.
type settings map[string]string

type entry struct {
	name     string
	file     string // empty for the environment
	settings settings
	regions  []region
}

type region struct {
	name   string
	doc    *document
	values *yaml.Node
}

func isSecret(key string) bool {
	return key == "password" || key == "token" || key == "application_credential_secret"
}

// canonical drops empty values, and gives old spellings of keys their present one.
func canonical(values map[string]string) settings {
	older := strings.NewReplacer("tenant_", "project_", "endpoint_type", "interface", "auth_token", "token",
		"auth_plugin", "auth_type", "user_name", "username")
	s := settings{}
	for key, value := range values {
		name := older.Replace(key)
		if value != "" && (name == key || values[name] == "") {
			s[name] = value
		}
	}
	return s
}

func (e entry) String() string {
	if e.file == "" {
		return "the OS_* variables"
	}
	return fmt.Sprintf("cloud %q in %s", e.name, e.file)
}

// keyName gives a key as its user writes it: auth_url in a file, OS_AUTH_URL in the environment.
func (e entry) keyName(key string) string {
	if e.file == "" {
		return "OS_" + strings.ToUpper(key)
	}
	return key
}

func findEntry(opts Options) (entry, error) {
	name := cmp.Or(opts.Name, opts.Getenv("OS_CLOUD"))
	if (name == "" || name == environmentName) && opts.File == "" && opts.Getenv("OS_AUTH_URL") != "" {
		return entry{name: environmentName, settings: environment(opts.Getenv)}, nil
	}
	folders := searchPath(opts.Getenv)
	clouds := findDocument(cmp.Or(opts.File, opts.Getenv("OS_CLIENT_CONFIG_FILE")), "clouds", folders)
	if clouds.path == "" {
		return entry{}, fmt.Errorf("no OpenStack credentials: there is no clouds.yaml in %s; put one there, "+
			"name one in OS_CLIENT_CONFIG_FILE, or source an openrc file and name no cloud", strings.Join(folders, ", "))
	}
	if opts.File != "" {
		folders = nil
	}
	e, err := readEntry(name, clouds, append([]string{filepath.Dir(clouds.path)}, folders...), opts.Getenv)
	if err != nil {
		return e, err
	}
	// The environment only fills gaps: a variable left over from another openrc must not change the project.
	env := environment(opts.Getenv)
	fill := []string{"region_name", "cacert", "cert", "key"}
	if !slices.ContainsFunc(slices.Collect(maps.Keys(e.settings)), isSecret) {
		fill = append(fill, "password", "application_credential_secret", "token")
	}
	for _, key := range fill {
		e.settings[key] = cmp.Or(e.settings[key], env[key])
	}
	return e, e.chooseRegion()
}

func environment(getenv func(string) string) settings {
	keys := strings.Fields(`auth_url auth_type auth_plugin username user_id password token auth_token trust_id
		project_id project_name tenant_id tenant_name domain_id domain_name default_domain default_domain_id default_domain_name
		user_domain_id user_domain_name project_domain_id project_domain_name
		application_credential_id application_credential_name application_credential_secret
		region_name interface endpoint_type cacert cert key insecure verify`)
	for _, service := range Services() {
		keys = append(keys, service.switchKeys()...)
		for _, prefix := range service.settingPrefixes() {
			keys = append(keys, prefix+"endpoint_override", prefix+"interface", prefix+"region_name", prefix+"service_type")
		}
	}
	values := map[string]string{}
	for _, key := range keys {
		values[key] = getenv("OS_" + strings.ToUpper(key))
	}
	return canonical(values)
}

func searchPath(getenv func(string) string) []string {
	var folders []string
	add := func(base string, rest ...string) {
		folder := filepath.Join(base, filepath.Join(rest...))
		if base != "" && !slices.Contains(folders, folder) {
			folders = append(folders, folder)
		}
	}
	add(getenv("CREDENTIALS_DIRECTORY"))
	add(".")
	add(getenv("XDG_CONFIG_HOME"), "openstack")
	add(cmp.Or(getenv("HOME"), getenv("USERPROFILE")), ".config", "openstack")
	for _, base := range filepath.SplitList(cmp.Or(getenv("XDG_CONFIG_DIRS"), "/etc/xdg")) {
		add(base, "openstack")
	}
	add("/etc/openstack")
	return folders
}

// readEntry lays secure.yaml over clouds.yaml, and both over the profile.
func readEntry(name string, clouds *document, folders []string, getenv func(string) string) (entry, error) {
	secure := findDocument(getenv("OS_CLIENT_SECURE_FILE"), "secure", folders)
	entries, secrets := clouds.section("clouds"), secure.section("clouds")
	names := slices.Sorted(maps.Keys(entries))
	e := entry{name: name, file: clouds.path, settings: settings{}}
	if name == "" && len(names) == 1 {
		e.name = names[0]
	}
	e.inherit(secure.entry(secrets[e.name]))
	e.inherit(clouds.entry(entries[e.name]))
	switch {
	case clouds.err != nil, secure.err != nil:
		return e, cmp.Or(clouds.err, secure.err)
	case entries[e.name] != nil, secrets[e.name] != nil:
		return e.withProfile(folders)
	case len(names) == 0:
		return e, fmt.Errorf(`%s has no entries under "clouds:"`, clouds.path)
	case name == "":
		return e, fmt.Errorf("%s has several clouds; choose one with --cloud or OS_CLOUD: %s", clouds.path, strings.Join(names, ", "))
	}
	return e, fmt.Errorf("%s has no cloud %q; it has: %s", clouds.path, name, strings.Join(names, ", "))
}

// inherit fills e's gaps from an entry of lower precedence.
func (e *entry) inherit(base entry) {
	maps.Copy(base.settings, e.settings)
	e.settings = base.settings
	if e.regions == nil {
		e.regions = base.regions
	}
}

func (e entry) withProfile(folders []string) (entry, error) {
	profile := cmp.Or(e.settings["profile"], e.settings["cloud"])
	if profile == "" {
		return e, nil
	}
	public := findDocument("", "clouds-public", folders)
	base := public.section("public-clouds")[profile]
	if public.err == nil && base == nil && e.settings["auth_url"] == "" {
		return e, fmt.Errorf("%s: profile %q is in no clouds-public.yaml; add it there, or give the entry its auth_url", e, profile)
	}
	e.inherit(public.entry(base))
	return e, public.err
}

// chooseRegion takes the named region of the entry's list, or else its first, with that region's own values.
func (e *entry) chooseRegion() error {
	var names []string
	for _, r := range e.regions {
		names = append(names, r.name)
		if r.name == cmp.Or(e.settings["region_name"], r.name) {
			e.settings["region_name"] = r.name
			maps.Copy(e.settings, r.doc.entry(r.values).settings)
			return r.doc.err
		}
	}
	if len(names) > 0 {
		return fmt.Errorf("%s: region %q is not one of its regions: %s", e, e.settings["region_name"], strings.Join(names, ", "))
	}
	return nil
}

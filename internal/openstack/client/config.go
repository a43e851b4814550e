package client

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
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
	clouds, err := findDocument(cmp.Or(opts.File, opts.Getenv("OS_CLIENT_CONFIG_FILE")), "clouds", folders)
	if err != nil {
		return entry{}, err
	}
	if clouds == nil {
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

// findDocument reads the named file, or else the first of that stem in the folders. It gives nil if there is none.
func findDocument(named, stem string, folders []string) (*document, error) {
	if named != "" {
		d, err := readDocument(named)
		if errors.Is(err, fs.ErrNotExist) {
			return nil, fmt.Errorf("there is no file %s, which was given as the %s.yaml; correct the path: %w", named, stem, fs.ErrNotExist)
		}
		return d, err
	}
	for _, folder := range folders {
		for _, ext := range []string{".yaml", ".yml", ".json"} {
			path := filepath.Join(folder, stem+ext)
			// A folder that cannot be entered is passed over, but a file that is there must be readable.
			if _, err := os.Stat(path); err != nil {
				continue
			}
			if d, err := readDocument(path); !errors.Is(err, fs.ErrNotExist) {
				return d, err
			}
		}
	}
	return nil, nil
}

// readEntry lays secure.yaml over clouds.yaml, and both over the profile.
func readEntry(name string, clouds *document, folders []string, getenv func(string) string) (entry, error) {
	e := entry{name: name, file: clouds.path, settings: settings{}}
	secure, err := findDocument(getenv("OS_CLIENT_SECURE_FILE"), "secure", folders)
	if err != nil {
		return e, err
	}
	entries, err := clouds.section("clouds")
	if err != nil {
		return e, err
	}
	names := slices.Sorted(maps.Keys(entries))
	if name == "" && len(names) == 1 {
		e.name = names[0]
	}
	found := false
	for _, d := range []*document{clouds, secure} {
		ok, err := e.overlay(d, "clouds", e.name)
		if err != nil {
			return e, err
		}
		found = found || ok
	}
	switch {
	case found:
		return e.withProfile(folders)
	case len(names) == 0:
		return e, fmt.Errorf(`%s has no entries under "clouds:"`, clouds.path)
	case name == "":
		return e, fmt.Errorf("%s has several clouds; choose one with --cloud or OS_CLOUD: %s", clouds.path, strings.Join(names, ", "))
	}
	return e, fmt.Errorf("%s has no cloud %q; it has: %s", clouds.path, name, strings.Join(names, ", "))
}

// overlay lays a document's entry of that name over e, and reports whether it has one.
func (e *entry) overlay(d *document, section, name string) (bool, error) {
	entries, err := d.section(section)
	if err != nil || entries[name] == nil {
		return false, err
	}
	top, err := d.entry(entries[name])
	e.merge(top)
	return true, err
}

func (e *entry) merge(top entry) {
	maps.Copy(e.settings, top.settings)
	if top.regions != nil {
		e.regions = top.regions
	}
}

func (e entry) withProfile(folders []string) (entry, error) {
	profile := cmp.Or(e.settings["profile"], e.settings["cloud"])
	if profile == "" {
		return e, nil
	}
	public, err := findDocument("", "clouds-public", folders)
	if err != nil {
		return e, err
	}
	base := entry{name: e.name, file: e.file, settings: settings{}}
	found, err := base.overlay(public, "public-clouds", profile)
	if err == nil && !found && e.settings["auth_url"] == "" {
		err = fmt.Errorf("%s: profile %q is in no clouds-public.yaml; add it there, or give the entry its auth_url", e, profile)
	}
	base.merge(e)
	return base, err
}

// chooseRegion takes the named region of the entry's list, or else its first, with that region's own values.
func (e *entry) chooseRegion() error {
	var names []string
	for _, r := range e.regions {
		names = append(names, r.name)
		if r.name != cmp.Or(e.settings["region_name"], r.name) {
			continue
		}
		e.settings["region_name"] = r.name
		if r.values == nil {
			return nil
		}
		values, err := r.doc.entry(r.values)
		maps.Copy(e.settings, values.settings)
		return err
	}
	if len(names) > 0 {
		return fmt.Errorf("%s: region %q is not one of its regions: %s", e, e.settings["region_name"], strings.Join(names, ", "))
	}
	return nil
}

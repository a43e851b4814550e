package config

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/osgitops/osgitops/internal/resource"
	"github.com/osgitops/osgitops/internal/textfile"
)

// Where a package's instances keep their files.
const (
	ConfigRoot = "/etc/osgitops"
	StateRoot  = "/var/lib/osgitops"
)

// Loader gathers settings from flags, the environment and the settings file, in that order of precedence.
type Loader struct {
	Getenv                func(string) string
	ConfigRoot, StateRoot string

	flags map[string]string
}

// NewLoader returns a loader for this host.
func NewLoader(getenv func(string) string) *Loader {
	trimmed := func(name string) string { return textfile.TrimValue(getenv(name)) }
	return &Loader{Getenv: trimmed, ConfigRoot: ConfigRoot, StateRoot: StateRoot, flags: map[string]string{}}
}

// AddFlags gives a command the flags of some groups.
func (l *Loader) AddFlags(flags *pflag.FlagSet, groups Group) {
	for _, row := range Defaults().table() {
		if row.group&groups == 0 {
			continue
		}
		usage := row.usage
		if row.otherwise != "" {
			usage += " (default: " + row.otherwise + ")"
		}
		// What was typed is only noted, so that every Load lays it over the file as that then is.
		note := func(text string) error {
			if _, repeats := row.to.(*[]string); repeats {
				text = l.flags[row.name] + "," + text
			}
			l.flags[row.name] = text
			return nil
		}
		if _, isSwitch := row.to.(*bool); isSwitch {
			flags.BoolFunc(row.name, usage, note)
		} else {
			flags.Func(row.name, usage, note)
		}
		flags.Lookup(row.name).DefValue = row.initial
	}
}

// entry is a setting's text, with the place that gave it and the folder that its paths are relative to.
type entry struct{ text, where, folder string }

// Variable is the name of a setting in the environment.
func Variable(name string) string {
	return "OSGITOPS_" + strings.ToUpper(strings.ReplaceAll(name, "-", "_"))
}

// Misspelt returns a warning for each variable of environ that nearly names a setting, since a guard may be off for that.
// It is no error, and other OSGITOPS_ variables pass, because scripts have their own.
func Misspelt(environ []string) (warnings []string) {
	const shortest = 4 // anything is near to a shorter name
	var known []string
	for _, row := range Defaults().table() {
		known = append(known, row.name)
	}
	for _, entry := range environ {
		variable, _, _ := strings.Cut(entry, "=")
		name, ours := strings.CutPrefix(variable, Variable(""))
		if !ours || len(name) < shortest {
			continue
		}
		if meant := resource.Closest(strings.ReplaceAll(name, "_", "-"), slices.Values(known)); meant != "" && Variable(meant) != variable {
			warnings = append(warnings, fmt.Sprintf("%s is not a setting, and is ignored; did you mean %s?", variable, Variable(meant)))
		}
	}
	return warnings
}

// Load reads the settings as they are now.
func (l *Loader) Load() (*Settings, error) { return l.load("") }

func (l *Loader) load(instance string) (*Settings, error) {
	s := Defaults()
	s.Instance, s.AgeKeyFile = instance, l.Getenv("SOPS_AGE_KEY_FILE")
	given := map[string]entry{}
	for _, row := range s.table() {
		if text, ok := l.flags[row.name]; ok {
			given[row.name] = entry{text: text, where: "--" + row.name}
		} else if text := l.Getenv(Variable(row.name)); text != "" {
			given[row.name] = entry{text: text, where: Variable(row.name)}
		}
	}
	if err := l.set(s, given); err != nil {
		return nil, err
	}
	if s.Config == "" && s.Instance != "" {
		s.Config = filepath.Join(l.ConfigRoot, s.Instance+".yaml")
	}
	if s.Config != "" {
		fromFile, err := readFile(s.Config, s.table())
		if err != nil {
			return nil, err
		}
		// A source that was typed replaces the file's, of either sort.
		if given["repo"].text != "" || given["dir"].text != "" {
			delete(fromFile, "repo")
			delete(fromFile, "dir")
		}
		for name := range given {
			delete(fromFile, name)
		}
		if err := l.set(s, fromFile); err != nil {
			return nil, err
		}
	}
	if clouds := filepath.Join(l.credentials(s), "clouds.yaml"); s.Instance != "" && s.CloudsFile == "" && mayExist(clouds) {
		s.CloudsFile = clouds
	}
	if folder := l.stateFolder(s.Instance); s.State == "" && s.Owner != "" && folder != "" {
		s.State = filepath.Join(folder, s.Owner+".db")
	}
	return s, nil
}

func (l *Loader) set(s *Settings, entries map[string]entry) error {
	for _, row := range s.table() {
		e, ok := entries[row.name]
		if !ok {
			continue
		}
		if err := row.set(locate(row, e, l.credentials(s))); err != nil {
			return fmt.Errorf("%s: %w", e.where, err)
		}
		if row.to == &s.Owner {
			s.OwnerSource = strings.TrimSuffix(e.where, ": "+row.name)
		}
	}
	return nil
}

// locate returns an entry's text, and for a relative path the file that it means.
func locate(row setting, e entry, credentials string) string {
	if row.place == notPath || e.text == "" || filepath.IsAbs(e.text) {
		return e.text
	}
	if credentials != "" && row.place == credential && mayExist(filepath.Join(credentials, e.text)) {
		return filepath.Join(credentials, e.text)
	}
	return filepath.Join(e.folder, e.text)
}

// credentials is the folder of secrets: systemd's copy, or for a command that a person gives, the one that the unit copies from.
func (l *Loader) credentials(s *Settings) string {
	if folder := l.Getenv("CREDENTIALS_DIRECTORY"); folder != "" || s.Instance == "" {
		return folder
	}
	return filepath.Join(l.ConfigRoot, s.Instance)
}

func (l *Loader) stateFolder(instance string) string {
	service, _, _ := strings.Cut(l.Getenv("STATE_DIRECTORY"), ":")
	switch {
	case service != "":
		return service
	case instance != "":
		return filepath.Join(l.StateRoot, instance)
	case l.Getenv("XDG_STATE_HOME") != "":
		return filepath.Join(l.Getenv("XDG_STATE_HOME"), "osgitops")
	case l.Getenv("HOME") != "":
		return filepath.Join(l.Getenv("HOME"), ".local", "state", "osgitops")
	}
	return ""
}

package config

import (
	"errors"
	"fmt"
	"net"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/osgitops/osgitops/internal/resource"
)

// value reads a setting from its text, which is the same in a flag, a variable and the file.
type value interface{ Set(string) error }

type text struct{ to *string }

func (v text) Set(s string) error { *v.to = s; return nil }

type checked struct {
	value
	check func(string) error
}

func (v checked) Set(s string) error {
	if err := v.check(s); err != nil {
		return err
	}
	return v.value.Set(s)
}

func oneOf(to *string, choices ...string) value {
	return checked{text{to}, func(s string) error {
		if !slices.Contains(choices, s) {
			return fmt.Errorf("%q is not one of %s", s, strings.Join(choices, ", "))
		}
		return nil
	}}
}

// list takes names with commas between them.
type list struct{ to *[]string }

func (v list) Set(s string) error {
	*v.to = nil
	for item := range strings.SplitSeq(s, ",") {
		if item = strings.TrimSpace(item); item != "" && !slices.Contains(*v.to, item) {
			*v.to = append(*v.to, item)
		}
	}
	return nil
}

type number struct {
	to      *int
	minimum int
}

func (v number) Set(s string) (err error) {
	if *v.to, err = strconv.Atoi(s); err != nil || *v.to < v.minimum {
		return fmt.Errorf("%q is not a whole number of at least %d", s, v.minimum)
	}
	return nil
}

type duration struct{ to *time.Duration }

func (v duration) Set(s string) (err error) {
	if *v.to, err = time.ParseDuration(s); err != nil || *v.to <= 0 {
		return fmt.Errorf("%q is not a duration above zero, such as 30s, 5m or 1h", s)
	}
	return nil
}

type toggle struct{ to *bool }

func (v toggle) Set(s string) (err error) {
	if *v.to, err = strconv.ParseBool(s); err != nil {
		return fmt.Errorf("%q is neither true nor false", s)
	}
	return nil
}

func checkInstance(name string) error {
	if name != filepath.Base(name) || strings.HasPrefix(name, ".") {
		return fmt.Errorf("%q is not an instance's name; give a file with --config", name)
	}
	return nil
}

func checkInside(path string) error {
	if !filepath.IsLocal(path) {
		return fmt.Errorf("%q is not a folder inside the repository; give it relative to the top, or use . for the top", path)
	}
	return nil
}

func checkListen(address string) error {
	if _, _, err := net.SplitHostPort(address); err != nil && address != None {
		return fmt.Errorf("%q is not an address such as 127.0.0.1:9797 or :9797, or none", address)
	}
	return nil
}

// CheckOwner reports whether the settings name an owner, and so a state file.
func (s *Settings) CheckOwner() error {
	switch {
	case s.Owner == "":
		return errors.New("no owner is set; give this installation a name with --owner, OSGITOPS_OWNER or the settings file")
	case s.State == "":
		return errors.New("there is no home folder to keep the state in; name a file with --state")
	}
	return resource.CheckOwner(s.Owner)
}

// CheckSource reports whether the settings name one source of manifests, and nothing that it cannot honour.
func (s *Settings) CheckSource() error {
	switch {
	case s.Repo == "" && s.Dir == "":
		return errors.New("there is nothing to watch; give a repository with --repo, or a folder with --dir")
	case s.Repo != "" && s.Dir != "":
		return errors.New("both --repo and --dir are set; choose one")
	case s.Dir != "" && (s.AllowedSigners != "" || s.Approvers != ""):
		return errors.New("--allowed-signers and --approvers check commits, and --dir has none; use --repo")
	case s.Dir != "" && (s.Branch != "" || s.StatusBranch != "" && s.StatusBranch != None):
		return errors.New("--dir has no branches; leave out --branch and --status-branch, or use --repo")
	}
	return nil
}

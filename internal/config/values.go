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

// set reads a setting from its text, which is the same in a flag, a variable and the file.
func (row setting) set(text string) (err error) {
	switch to := row.to.(type) {
	case *string:
		*to = text
		if row.check != nil {
			return row.check(text)
		}
	case *[]string:
		*to = splitList(text)
	case *int:
		*to, err = strconv.Atoi(text)
		if err != nil || *to < row.minimum {
			return fmt.Errorf("%q is not a whole number of at least %d", text, row.minimum)
		}
	case *time.Duration:
		*to, err = time.ParseDuration(text)
		if err != nil || *to <= 0 {
			return fmt.Errorf("%q is not a duration above zero, such as 30s, 5m or 1h", text)
		}
	case *bool:
		*to, err = strconv.ParseBool(text)
		if err != nil {
			return fmt.Errorf("%q is neither true nor false", text)
		}
	default:
		return to.(interface{ Set(string) error }).Set(text)
	}
	return nil
}

// splitList takes names with commas between them.
func splitList(text string) (names []string) {
	for name := range strings.SplitSeq(text, ",") {
		name = strings.TrimSpace(name)
		if name != "" && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

func oneOf(choices ...string) func(string) error {
	return func(text string) error {
		if !slices.Contains(choices, text) {
			return fmt.Errorf("%q is not one of %s", text, strings.Join(choices, ", "))
		}
		return nil
	}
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

// CheckOwner reports whether the settings name an owner, and a place for its state.
func (s *Settings) CheckOwner() error {
	switch {
	case s.Owner == "":
		return errors.New("no owner is set; give this installation a name with --owner, OSGITOPS_OWNER or the settings file")
	case s.State == "":
		return errors.New("there is no home folder to keep the state in; name a file with --state")
	}
	if err := resource.CheckOwner(s.Owner); err != nil {
		return err
	}
	return s.CheckEtcd()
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

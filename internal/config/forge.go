package config

import (
	"context"
	"errors"

	"github.com/osgitops/osgitops/internal/forge"
)

// OpenForge returns the client of the forge that the settings name, or nil if they name none. It uses no network.
// mayWrite is as in forge.Options.
func (s *Settings) OpenForge(version string, mayWrite func(context.Context) error) (forge.Client, error) {
	switch {
	case s.Forge == "" && (s.ForgeURL != "" || s.ForgeTokenFile != ""):
		return nil, errors.New("--forge-url and --forge-token-file need --forge; set it to github, gitlab or gitea")
	case s.Forge == "" || s.Forge == None:
		return nil, nil
	}
	return forge.New(forge.Options{
		Kind: s.Forge, Repo: s.Repo, URL: s.ForgeURL, TokenFile: s.ForgeTokenFile, CAFile: s.GitCAFile, Version: version, MayWrite: mayWrite,
	})
}

package host

import (
	"github.com/osgitops/osgitops/internal/config"
	"github.com/osgitops/osgitops/internal/source"
)

// RemoteOptions returns what the settings say of the Git remote and the watched branch.
func RemoteOptions(s *config.Settings) source.Options {
	return source.Options{
		URL: s.Repo, Branch: s.Branch,
		SSHKeyFile: s.SSHKeyFile, KnownHostsFile: s.KnownHostsFile, TokenFile: s.GitTokenFile, Username: s.GitUsername, CAFile: s.GitCAFile,
	}
}

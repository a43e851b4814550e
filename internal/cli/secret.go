package cli

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/osgitops/osgitops/internal/compose"
	"github.com/osgitops/osgitops/internal/config"
	"github.com/osgitops/osgitops/internal/resource"
	"github.com/osgitops/osgitops/internal/secretkey"
)

func (a *App) secret() *cobra.Command {
	c := &cobra.Command{
		Use:   "secret DIR NAME KEY",
		Short: "Print a generated secret",
		Long: "Print one generated value of a Secret. It needs the owner and the --secret-key-file that the daemon has, and no cloud. " +
			"With another owner or key it prints another value.",
		Example: `  osgitops secret ./manifests db password --owner prod --secret-key-file secret.key
  osgitops secret ./manifests db deploy.pub --owner prod --secret-key-file secret.key`,
		Args:              exactArgs("DIR, the folder of the manifests", "NAME, that of a Secret", "KEY, one that it generates"),
		ValidArgsFunction: cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs),
		RunE: func(c *cobra.Command, args []string) error {
			s, err := a.settingsWithOwner()
			if err != nil {
				return err
			}
			desired, err := a.loadManifests(c.Context(), args[0], nil)
			if err != nil {
				return err
			}
			key := secretkey.Read(secretkey.Options{File: s.SecretKeyFile, Owner: s.Owner})
			value, err := generatedValue(desired.Manifests, args[1], args[2], key)
			if err != nil {
				return err
			}
			return a.print([]byte(strings.TrimSuffix(value, "\n") + "\n"))
		},
	}
	return a.withHiddenSettings(a.withSettings(c, config.Installation|config.Planning), config.Cloud)
}

func generatedValue(manifests []*resource.Manifest, name, entry string, key *secretkey.Key) (string, error) {
	secrets := map[string]compose.Secret{}
	for _, m := range manifests {
		if secret, ok := m.Spec.(*compose.Secret); ok {
			secrets[m.Key.Name] = *secret
		}
	}
	secret, found := secrets[name]
	if !found {
		return "", fmt.Errorf("secret %q is not defined; the Secrets are %q", name, slices.Sorted(maps.Keys(secrets)))
	}
	secret.Key = key
	value, found := secret.Value(name, entry)
	switch {
	case !found:
		return "", fmt.Errorf("secret %q has no key %q%s", name, entry, resource.Suggest(entry, slices.Values(secret.Keys())))
	case !value.Generated:
		return "", fmt.Errorf("the key %q of secret %q is not generated; read it from its file, with sops if that is encrypted", entry, name)
	}
	return string(value.Text), value.Unavailable
}

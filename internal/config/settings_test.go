package config

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/spf13/pflag"
	"github.com/stretchr/testify/require"
)

func loader(t *testing.T, env map[string]string, args ...string) *Loader {
	l := NewLoader(func(name string) string { return env[name] })
	l.ConfigRoot, l.StateRoot = t.TempDir(), t.TempDir()
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	l.AddFlags(flags, All)
	require.NoError(t, flags.Parse(args))
	return l
}

func write(t *testing.T, folder, name, content string) string {
	path := filepath.Join(folder, name)
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func TestEveryDefaultIsValid(t *testing.T) {
	for _, row := range (&Settings{}).table() {
		if row.initial != "" {
			require.NoError(t, row.set(row.initial), row.name)
		}
	}
}

func TestAFlagBeatsAVariableWhichBeatsTheFile(t *testing.T) {
	file := write(t, t.TempDir(), "s.yaml", "owner: filed\nbranch: filed\ninterval: 5m\nrepo: /filed\nextra-cloud: [a, b]\n")
	env := map[string]string{"OSGITOPS_CONFIG": file, "OSGITOPS_OWNER": "env", "OSGITOPS_BRANCH": "env", "HOME": "/home/u"}
	s, err := loader(t, env, "--owner", "typed", "--dir", "here", "--extra-cloud", "c", "--extra-cloud", "d").Load()
	require.NoError(t, err)
	require.Equal(t, []any{"typed", "env", 5 * time.Minute, 15 * time.Second, "", "here", []string{"c", "d"}, "/home/u/.local/state/osgitops/typed.db"},
		[]any{s.Owner, s.Branch, s.Interval, s.GitInterval, s.Repo, s.Dir, s.ExtraClouds, s.State})
}

func TestTheSettingsSayWhereTheOwnerCameFrom(t *testing.T) {
	file := write(t, t.TempDir(), "s.yaml", "branch: main\nowner: filed\n")
	exported := map[string]string{"OSGITOPS_OWNER": "env"}
	for want, l := range map[string]*Loader{
		file + ":2":      loader(t, nil, "--config", file),
		"OSGITOPS_OWNER": loader(t, exported, "--config", file),
		"--owner":        loader(t, exported, "--config", file, "--owner", "typed"),
	} {
		s, err := l.Load()
		require.NoError(t, err)
		require.Equal(t, want, s.OwnerSource)
	}
}

func TestValuesInTheFileKeepTheirSpelling(t *testing.T) {
	file := write(t, t.TempDir(), "s.yaml", "\ufeff--- # prod\r\nowner: 0123\r\nbranch: 1.10\r\ncloud: no\r\nextra-cloud: [1e5, null]\r\n---\r\n")
	s, err := loader(t, nil, "--config", file).Load()
	require.NoError(t, err)
	require.Equal(t, []any{"0123", "1.10", "no", []string{"1e5", "null"}}, []any{s.Owner, s.Branch, s.Cloud, s.ExtraClouds})
}

func TestABadFileSaysWhereAndWhat(t *testing.T) {
	for content, want := range map[string]string{
		"owner: a\nmax-delete: 3":   `s.yaml:2: "max-delete" is not a setting of this file; did you mean "max-deletes"?`,
		"owner: a\nowner: b":        "s.yaml:2: owner is already set on line 1",
		"allowed-signers:":          "s.yaml:1: allowed-signers needs one plain value",
		"branch: [a]":               "s.yaml:1: branch needs one plain value",
		"interval: 60":              `s.yaml:1: interval: "60" is not a duration`,
		"max-deletes: -1":           "at least 0",
		"drift: fix":                "not one of correct, report, ignore",
		"path: ../up":               "not a folder inside the repository",
		"owner: a/b":                "is not valid",
		"listen: 9797":              "not an address",
		"config: other.yaml":        "not a setting of this file",
		"- owner":                   "one document",
		"owner: a\n---\ndrift: fix": "line 3: the settings are one document",
		"owner: [":                  "line 1",
	} {
		_, err := loader(t, nil, "--config", write(t, t.TempDir(), "s.yaml", content)).Load()
		require.ErrorContains(t, err, want, content)
	}
}

func TestRelativeSecretsAreFoundAmongTheCredentialsThenBesideTheFile(t *testing.T) {
	etc, credentials := t.TempDir(), t.TempDir()
	key := write(t, credentials, "key", "")
	file := write(t, etc, "s.yaml", "ssh-key-file: key\ngit-token-file: token\nstate: key")
	s, err := loader(t, map[string]string{"CREDENTIALS_DIRECTORY": credentials}, "--config", file).Load()
	require.NoError(t, err)
	require.Equal(t, []string{key, filepath.Join(etc, "token"), filepath.Join(etc, "key")}, []string{s.SSHKeyFile, s.GitTokenFile, s.State})
}

func TestFindTakesTheOnlyInstallationOrListsTheChoices(t *testing.T) {
	home := t.TempDir()
	l := loader(t, map[string]string{"XDG_STATE_HOME": home})
	_, err := l.Find()
	require.ErrorContains(t, err, "no installation was found")

	write(t, l.ConfigRoot, "eu.yaml", "owner: prod")
	write(t, l.ConfigRoot, "never-started.yaml", "owner: other")
	prod := write(t, l.StateRoot, "eu/prod.db", "")
	s, err := l.Find()
	require.NoError(t, err)
	require.Equal(t, prod, s.State)

	mine := write(t, home, "osgitops/mine.db", "")
	_, err = l.Find()
	require.EqualError(t, err, "this host has 2 installations; choose one with --instance eu or --owner mine")

	for _, c := range [][3]string{{"instance", "eu", prod}, {"owner", "prod", prod}, {"owner", "mine", mine}, {"state", "/absent.db", "/absent.db"}} {
		l.flags = map[string]string{c[0]: c[1]}
		s, err = l.Find()
		require.NoError(t, err)
		require.Equal(t, c[2], s.State)
	}
}

func TestFindTakesAnInstallationWhoseStateIsInEtcd(t *testing.T) {
	home := t.TempDir()
	l := loader(t, map[string]string{"XDG_STATE_HOME": home})
	socket := write(t, home, "osgitops/mine.db.sock", "")
	s, err := l.Find()
	require.NoError(t, err)
	require.Equal(t, socket, s.Socket())

	write(t, l.ConfigRoot, "eu.yaml", "owner: prod\netcd: [etcd.example.org:2379]")
	_, err = l.Find()
	require.EqualError(t, err, "this host has 2 installations; choose one with --instance eu or --owner mine")
	l.flags = map[string]string{"owner": "prod"}
	s, err = l.Find()
	require.NoError(t, err)
	require.Equal(t, []string{"etcd.example.org:2379"}, s.Etcd)
}

func TestAWindowSaysWhenItOpens(t *testing.T) {
	for _, c := range [][3]string{
		{"always", "2026-03-27T03:00:30Z", ""},
		{"Mon-Fri 09:00-17:00 Europe/Berlin", "2026-03-27T15:59:59Z", ""},
		{"Mon-Fri 09:00-17:00 Europe/Berlin", "2026-03-27T16:00:00Z", "2026-03-30T09:00:00+02:00"},
		{"Fri 22:00-04:00", "2026-03-28T03:59:00Z", ""},
		{"Fri 22:00-04:00", "2026-03-27T03:00:30Z", "2026-03-27T22:00:00Z"},
		{"sat-mon 00:00-24:00", "2026-03-29T23:59:30Z", ""},
		{"Sun 02:15-02:45 Europe/Berlin", "2026-03-28T12:00:00Z", "2026-04-05T02:15:00+02:00"}, // that hour is skipped on the 29th
		{"Tue, Thu 6:00-8:00; Sat 10:00-11:00 Asia/Tokyo", "2026-03-30T00:00:00Z", "2026-03-31T06:00:00+09:00"},
	} {
		var w Window
		require.NoError(t, w.Set(c[0]))
		now, err := time.Parse(time.RFC3339, c[1])
		require.NoError(t, err)
		got := ""
		if opens := w.Opens(now); !opens.IsZero() {
			got = opens.Format(time.RFC3339)
		}
		require.Equal(t, c[2], got, "%s at %s", c[0], c[1])
	}
	for _, bad := range []string{"", "Mon", "Mo 09:00-10:00", "09:00-09:00", "09:00-25:00", "09:60-10:00", "09:00-10:00 Mars/Base", "09:00-10:00;"} {
		require.ErrorContains(t, new(Window).Set(bad), "is not a window", bad)
	}
}

func TestOutsideTheUnitAnInstancesSecretsAreFoundInItsFolder(t *testing.T) {
	env := map[string]string{}
	l := loader(t, env, "--instance", "prod")
	write(t, l.ConfigRoot, "prod.yaml", "ssh-key-file: ssh-key")
	for _, folder := range []string{filepath.Join(l.ConfigRoot, "prod"), t.TempDir()} {
		want := []string{write(t, folder, "ssh-key", ""), write(t, folder, "clouds.yaml", "")}
		if filepath.Base(folder) != "prod" {
			env["CREDENTIALS_DIRECTORY"] = folder
		}
		s, err := l.Load()
		require.NoError(t, err)
		require.Equal(t, want, []string{s.SSHKeyFile, s.CloudsFile})
	}
}

func TestOnlyVariablesThatNearlyNameASettingGetAWarning(t *testing.T) {
	require.Equal(t, []string{
		"OSGITOPS_ALLOWED_SIGNER is not a setting, and is ignored; did you mean OSGITOPS_ALLOWED_SIGNERS?",
		"OSGITOPS_dry_run is not a setting, and is ignored; did you mean OSGITOPS_DRY_RUN?",
	}, Misspelt([]string{"OSGITOPS_ALLOWED_SIGNER=x", "OSGITOPS_dry_run=1", "OSGITOPS_GIT_INTERVAL=1s", "OSGITOPS_BIN=x", "OSGITOPS_VERSION=1", "DRFIT=x"}))
}

func TestVariablesFromAFileWithCRLFLineEndsAreReadAsMeant(t *testing.T) {
	s, err := loader(t, map[string]string{"OSGITOPS_OWNER": "\ufeffprod\r", "OSGITOPS_BRANCH": "main\r", "OSGITOPS_INTERVAL": "\r"}).Load()
	require.NoError(t, err)
	require.Equal(t, []any{"prod", "main", Defaults().Interval}, []any{s.Owner, s.Branch, s.Interval})
}

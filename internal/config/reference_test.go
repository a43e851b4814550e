package config

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestTheManualsPageIsCurrent(t *testing.T) {
	const page = "../../docs/settings.md"
	if os.Getenv("UPDATE") != "" {
		require.NoError(t, os.WriteFile(page, reference(), 0o600))
	}
	have, err := os.ReadFile(page)
	require.NoError(t, err)
	require.Equal(t, string(reference()), string(have), "refresh it with: UPDATE=1 go test ./internal/config")
}

const preface = `# Settings

<!-- Generated from internal/config. To refresh: UPDATE=1 go test ./internal/config -->

Each setting is a flag, an environment variable and a key in the file given by ´--config´, in that order of precedence:
´--status-branch´ is ´OSGITOPS_STATUS_BRANCH´ and ´status-branch´. Guards are settings of the host, so no commit can turn them off.

´´´yaml
owner: prod
repo: git@git.example.org:ops/cloud.git
ssh-key-file: deploy-key
extra-cloud: [region-two]
window: Mon-Thu 09:00-16:00 Europe/Berlin
´´´

- The file is strict: an unknown or repeated key, or one with no value, is an error. Values keep their spelling, so ´branch: 1.10´ is ´1.10´.
- A variable that nearly names a setting, such as ´OSGITOPS_DRFIT´, gets a warning.
- With ´dry-run´ set, ´apply´ and ´destroy´ refuse to run.
- Secrets are given as files, never as values.
- A relative path to a key, a token, a certificate or ´clouds.yaml´ is looked for in ´$CREDENTIALS_DIRECTORY´ (systemd's
  ´LoadCredential=´) first; without that, ´--instance NAME´ looks for them, and for ´clouds.yaml´ itself, in ´/etc/osgitops/NAME/´.
  Otherwise a relative path in the file starts at the file's folder, except that of ´repo´.
- SIGHUP reads the file and all credentials again. If anything is wrong, the daemon says so and keeps what it had.
  ´owner´, ´state´ and ´listen´ change only with a restart.
`

const windows = `
## Windows

A window is ´[DAYS] HH:MM-HH:MM [ZONE]´, or several with semicolons between them.

| window | is open |
|---|---|
| ´Mon-Fri 09:00-17:00 Europe/Berlin´ | on weekdays, by Berlin's clock in summer and winter |
| ´22:00-04:00´ | every night, in UTC |
| ´Fri 22:00-04:00 America/Chicago´ | from Friday evening into Saturday |
| ´Tue,Thu 06:00-08:00; Sat-Sun 00:00-24:00 Asia/Tokyo´ | in both ranges, which share the zone |

Outside the window the daemon plans and reports, and changes nothing; drift and approved steps wait too. A pass that began inside it
runs to its end. ´apply´ and ´destroy´ are a person's commands, and ignore it.
`

// reference returns the manual's page on the settings.
func reference() []byte {
	headings := map[Group]string{
		Installation: "The installation", Cloud: "The cloud", Planning: "Planning", Git: "The source", Daemon: "The daemon", Notifications: "Notifications",
	}
	page := bytes.NewBufferString(preface)
	var group Group
	for _, row := range Defaults().table() {
		if row.group != group {
			group = row.group
			fmt.Fprintf(page, "\n## %s\n\n| flag | default | meaning |\n|---|---|---|\n", headings[group])
		}
		initial := row.otherwise
		if row.initial != "" {
			initial = "´" + row.initial + "´"
		}
		fmt.Fprintf(page, "| ´--%s´ | %s | %s |\n", row.name, cmp.Or(initial, "none"), strings.ReplaceAll(row.usage, "`", ""))
	}
	page.WriteString(windows)
	// A raw string cannot hold a backquote.
	return bytes.ReplaceAll(page.Bytes(), []byte("´"), []byte("`"))
}

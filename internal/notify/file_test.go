package notify

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/test/notifytest"
)

func readLines(t *testing.T, o Options, lines ...string) ([]*Destination, error) {
	path := filepath.Join(t.TempDir(), "urls")
	require.NoError(t, os.WriteFile(path, []byte(strings.Join(lines, "\r\n")), 0o600))
	return ReadFile(path, o)
}

func destination(t *testing.T, o Options, line string) *Destination {
	destinations, err := readLines(t, o, line)
	require.NoError(t, err)
	return destinations[0]
}

func TestAURLIsTakenAsItsServiceGivesItOut(t *testing.T) {
	destinations, err := readLines(t, Options{},
		"\ufeff# The team's channels",
		"",
		"https://hooks.slack.com/services/T0/B0/hidden   # ops",
		"  https://chat.example.org/sub/hooks/abcdefghijklmnopqrsthidden",
		"https://prod-1.westeurope.logic.azure.com:443/workflows/1/triggers/manual/paths/invoke?sp=%2Frun&sig=hidden",
		"https://a.1b.environment.api.powerplatform.com/powerautomate/automations/direct/workflows/1/triggers/manual/paths/invoke?sig=hidden",
		"slack+https://proxy.example.org/hidden",
		"matrix+https://matrix.example.org/!room:example.org#token=hidden",
		"smtps://me%40example.org:hidden@mail.example.org?from=a@example.org&to=b+ops@example.org,c@example.org",
		"webhook+https://example.org/hidden#secret="+notifytest.Secret,
	)
	require.NoError(t, err)
	assert.Equal(t, "[line 3 (slack) line 4 (mattermost) line 5 (teams) line 6 (teams) line 7 (slack) line 8 (matrix) line 9 (mail) line 10 (webhook)]",
		fmt.Sprint(destinations))
	for _, d := range destinations {
		assert.NotRegexp(t, "hidden|example", fmt.Sprintf("%#v", *d))
	}
}

func TestABadLineIsNamedAndNeverShown(t *testing.T) {
	const addresses = "?from=hidden@example.org&to=hidden@example.org"
	for line, want := range map[string]string{
		"hidden":                                        "not a URL",
		"hidden:hidden":                                 "not a URL",
		"hidden://hidden":                               "the scheme is not known",
		"https://hidden.example.org/%zzhidden":          "not a URL",
		"https://hidden.example.org:99999/":             "not a URL",
		"https://hidden.example.org/hidden":             "put slack+, mattermost+",
		"slack+https://example.org/hidden hidden":       "a line holds one URL",
		"slack+https://example.org/hidden#hidden":       "put a space before a comment",
		"slack://hook:hidden@webhook":                   "just as the service shows it",
		"https://hooks.slack.com/triggers/hidden":       "Workflow Builder",
		"http://hooks.slack.com/services/hidden":        "begin with https://",
		"https://hidden.webhook.office.com/webhookb2/1": "Workflows app",
		"https://hidden.logic.azure.com/workflows/1":    "no signature",
		"matrix://user:hidden@example.org":              "matrix+https://HOMESERVER",
		"matrix+https://example.org/#hidden:org":        "the room's ID",
		"matrix+https://example.org/!hidden":            "access token",
		"webhook+https://example.org/hidden":            "needs a secret",
		"webhook+https://example.org/#secret=hidden":    "at least 24 bytes",
		"smtp://example.org?to=hidden@example.org":      "from is missing",
		"smtp://example.org?from=hidden@example.org":    "to is missing",
		"smtp://me:hid/den@example.org" + addresses:     "percent-encode",
		"smtp://hidden@example.org" + addresses:         "both a user and a password",

		"smtp://example.org" + addresses + "&hidden=1":           "takes only from, to and tls",
		"smtp://example.org" + addresses + "%0D%0ABcc:x@y.z":     "to is missing",
		"smtp://example.org" + addresses + "&tls=hidden":         "the only value of tls",
		"smtp://me:hidden@example.org" + addresses + "&tls=none": "not sent without TLS",
		"https://hooks.slack.com/services/first":                 "the same destination as on line 1",
	} {
		_, err := readLines(t, Options{}, "https://hooks.slack.com/services/first", line)
		require.ErrorContains(t, err, "urls:2: ", line)
		assert.ErrorContains(t, err, want, line)
		assert.NotRegexp(t, "hid|example", err.Error())
	}
}

func TestAnEmptyFileIsAnErrorAndOneOfCommentsIsNot(t *testing.T) {
	_, err := readLines(t, Options{}, "", "")
	require.ErrorContains(t, err, "is empty")
	destinations, err := readLines(t, Options{}, "# nobody for now")
	require.NoError(t, err)
	assert.Empty(t, destinations)
}

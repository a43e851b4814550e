package doctor_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"path"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/cli/doctor"
	"github.com/osgitops/osgitops/internal/openstack/simulator"
)

func TestTheForgeIsCheckedWithoutAWrite(t *testing.T) {
	t.Parallel()
	i := install(t, simulator.Options{})
	i.Forge = "gitea"
	i.ForgeTokenFile = i.file(secret)
	for name, c := range map[string]struct {
		// The last segment of the path that is answered with code and body.
		last    string
		code    int
		body    string
		verdict doctor.Verdict
		says    string
	}{
		"all is well":         {},
		"a wrong token":       {"user", 401, `{"message": "` + secret + `"}`, doctor.Failed, "wrong or has expired"},
		"a hidden repository": {"cloud", 404, "", doctor.Failed, "may not see it"},
		"a reader":            {"cloud", 200, `{"permissions": {"pull": true}}`, doctor.Failed, `"robot" may only read`},
		"a missing scope":     {"comments", 403, `{"message": "needs read:issue"}`, doctor.Failed, "read:issue"},
		"a rate limit":        {"pulls", 429, "", doctor.Warning, "429"},
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			assert.Equal(t, http.MethodGet, r.Method)
			answers := map[string]string{
				"user": `{"id": 1, "login": "robot"}`, "cloud": `{"permissions": {"pull": true, "push": true}}`, "pulls": `[{"number": 1}]`, "comments": "[]",
			}
			answers[c.last] = c.body
			if path.Base(r.URL.Path) == c.last {
				w.WriteHeader(c.code)
			}
			_, _ = io.WriteString(w, answers[path.Base(r.URL.Path)])
		}))
		i.ForgeURL = server.URL + "/ops/cloud"
		troubles, passed := i.examine()
		server.Close()
		require.Equal(t, c.verdict, troubles["forge"].Verdict, name)
		require.Contains(t, troubles["forge"].Detail, c.says, name)
		if c.verdict == "" {
			require.Subset(t, passed, []string{"forge", "forge-token-file"})
		}
	}

	i.Forge = ""
	troubles, _ := i.examine()
	require.Contains(t, troubles["forge"].Detail, "need --forge")
}

func TestGiteasRefusalToListPullRequestsIsExplained(t *testing.T) {
	t.Parallel()
	i := install(t, simulator.Options{})
	i.Forge = "gitea"
	i.ForgeTokenFile = i.file(secret)
	for repository, want := range map[string]string{
		`{"empty": true}`: "", `{"has_pull_requests": false}`: "pull requests turned off", `{"has_pull_requests": true}`: "may not see it",
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			answer, found := map[string]string{"user": `{"id": 1, "login": "robot"}`, "cloud": repository}[path.Base(r.URL.Path)]
			if !found {
				w.WriteHeader(http.StatusNotFound)
			}
			_, _ = io.WriteString(w, answer)
		}))
		i.ForgeURL = server.URL + "/ops/cloud"
		troubles, passed := i.examine()
		server.Close()
		require.Contains(t, troubles["forge"].Detail, want)
		require.Equal(t, want == "", slices.Contains(passed, "forge"), repository)
	}
}

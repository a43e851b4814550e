package forge_test

import (
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/forge"
	"github.com/osgitops/osgitops/test/gittest"
)

func read(t *testing.T, path string) string {
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(data)
}

// serve returns the options for a GitHub that answers as handle does.
func serve(t *testing.T, handle http.HandlerFunc) forge.Options {
	server := httptest.NewServer(handle)
	t.Cleanup(server.Close)
	return forge.Options{Kind: forge.GitHub, Repo: server.URL + "/ops/cloud.git", TokenFile: tokenFile(t, token)}
}

func TestAnAnswerSaysWhetherAndWhenToComeBack(t *testing.T) {
	// The forge's clock is years behind ours.
	then := time.Unix(1_600_000_000, 0).UTC()
	const inTenMinutes = "1600000600"
	spent := func(prefix, reset string) []string {
		return []string{prefix + "RateLimit-Remaining", "0", prefix + "RateLimit-Reset", reset}
	}
	for name, c := range map[string]struct {
		code    int
		headers []string
		body    string
		class   forge.Class
		wait    time.Duration
		says    string
	}{
		"GitHub's primary limit": {403, spent("X-", inTenMinutes), "", forge.RateLimited, 10 * time.Minute, "403"},
		"its secondary limit": {
			403, []string{"Retry-After", "90", "X-RateLimit-Remaining", "9", "X-RateLimit-Reset", inTenMinutes}, "", forge.RateLimited, 90 * time.Second, "403",
		},
		"the same with no time": {
			403, []string{"X-RateLimit-Remaining", "9", "X-RateLimit-Reset", inTenMinutes}, `{"message": "You have exceeded a secondary rate limit"}`,
			forge.RateLimited, time.Minute, "secondary",
		},
		"comments too fast": {
			422, nil, `{"message": "Validation Failed", "errors": [{"message": "was submitted too quickly"}]}`, forge.RateLimited, time.Minute, "quickly",
		},
		"GitLab's limit":     {429, spent("", inTenMinutes), "Retry later", forge.RateLimited, 10 * time.Minute, "429"},
		"a reset in seconds": {429, spent("", "20"), "", forge.RateLimited, 20 * time.Second, "429"},
		"a date":             {503, []string{"Retry-After", then.Add(time.Minute * 5).Format(http.TimeFormat)}, "", forge.RateLimited, 5 * time.Minute, "503"},
		"a time too far off": {429, []string{"Retry-After", "99999999"}, "", forge.RateLimited, time.Hour, "429"},
		"a time gone by":     {429, []string{"Retry-After", "-5"}, "", forge.RateLimited, time.Second, "429"},
		"no permission":      {403, []string{"X-RateLimit-Remaining", "9"}, `{"message": "Resource not accessible"}`, forge.Denied, 0, "lacks a permission"},
		"a missing scope":    {403, nil, `{"error": "insufficient_scope", "error_description": "needs api"}`, forge.Denied, 0, "scope: needs api"},
		"an archive":         {403, nil, `{"message": "Repository was archived so is read-only."}`, forge.Refused, 0, "archived"},
		"a blocked user":     {403, nil, `{"message": "Your account has been blocked."}`, forge.Denied, 0, "blocked"},
		"too many statuses": {
			422, nil, `{"message": "Validation Failed", "errors": [{"message": "This SHA and context has reached the maximum number of statuses."}]}`,
			forge.Refused, 0, "(Validation Failed: This SHA",
		},
		"GitLab's fields":      {400, nil, `{"message": {"note": ["is too long"]}}`, forge.Refused, 0, `{"note":["is too long"]}`},
		"a busy pipeline":      {409, nil, "", forge.Temporary, 0, "409"},
		"a hidden repository":  {404, nil, `{"message": "Not Found"}`, forge.NotFound, 0, "may not see it"},
		"a proxy's error page": {502, nil, "<html>canary</html>", forge.Temporary, 0, "statuses/abc: HTTP 502 Bad Gateway"},
		"a proxy's login page": {200, nil, "<html>canary</html>", forge.Temporary, 0, "not the API's"},
		"an echo":              {401, nil, `{"message": "no\n\u001b[2J` + token + `"}`, forge.Denied, 0, "(no [2J[token])"},
		"an echo at the cut":   {401, nil, `{"message": "` + strings.Repeat("x", 292) + token + `"}`, forge.Denied, 0, "[token]"},
		"a loop":               {307, []string{"Location", "/again"}, "", forge.Temporary, 0, "too often"},
	} {
		t.Run(name, func(t *testing.T) {
			client := connect(t, serve(t, func(w http.ResponseWriter, _ *http.Request) {
				w.Header().Set("Date", then.Format(http.TimeFormat))
				for i := 0; i < len(c.headers); i += 2 {
					w.Header().Set(c.headers[i], c.headers[i+1])
				}
				w.WriteHeader(c.code)
				_, _ = io.WriteString(w, c.body)
			}))
			before := time.Now()
			err := client.SetStatus(t.Context(), forge.Commit{ID: "abc"}, forge.Status{Context: plan, State: forge.Success})
			requireClass(t, c.class, err)
			require.ErrorContains(t, err, c.says)
			if e, _ := errors.AsType[*forge.Error](err); c.wait == 0 {
				require.Zero(t, e.RetryAt)
			} else {
				require.WithinRange(t, e.RetryAt, before.Add(c.wait), time.Now().Add(c.wait))
			}
		})
	}
}

func TestTheTokenGoesToNoOtherServer(t *testing.T) {
	var strays atomic.Int32
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { strays.Add(1) }))
	defer other.Close()

	_, err := connect(t, serve(t, http.RedirectHandler(other.URL, http.StatusFound).ServeHTTP)).Pulls(t.Context())
	requireClass(t, forge.Denied, err)
	require.ErrorContains(t, err, "redirects to "+other.URL)

	pulls, err := connect(t, serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.FormValue("page") == "1" {
			w.Header().Set("Link", "<"+other.URL+`?page=2>; rel="next"`)
		}
		// The first comes twice, as when a pull request is opened between two pages.
		_, _ = fmt.Fprintf(w, `[{"number": 1}, {"number": %s}]`, r.FormValue("page"))
	})).Pulls(t.Context())
	require.NoError(t, err)
	require.Len(t, pulls, 2)
	require.Zero(t, strays.Load())
}

func TestAnAnswerWithoutEndIsAnErrorAndNoPartOfAList(t *testing.T) {
	for says, handle := range map[string]http.HandlerFunc{
		"more than 200 pages": func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("X-Next-Page", "2")
			_, _ = io.WriteString(w, `[{"number": 1}]`)
		},
		"larger than 32 MiB": func(w http.ResponseWriter, _ *http.Request) {
			blanks := []byte(strings.Repeat(" ", 1<<20))
			for err := error(nil); err == nil; {
				_, err = w.Write(blanks)
			}
		},
		"timed out": func(w http.ResponseWriter, r *http.Request) {
			_ = http.NewResponseController(w).Flush()
			<-r.Context().Done()
		},
	} {
		o := serve(t, handle)
		if says == "timed out" {
			o.Timeout = 50 * time.Millisecond
		}
		pulls, err := connect(t, o).Pulls(t.Context())
		require.ErrorContains(t, err, says)
		require.Empty(t, pulls)
	}
}

func TestAnotherTokenIsAnotherUser(t *testing.T) {
	o := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, "/user") {
			_, _ = fmt.Fprintf(w, `{"id": %s}`, strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer user-"))
			return
		}
		_, _ = io.WriteString(w, `[{"id": 1, "user": {"id": 1}}, {"id": 2, "user": {"id": 2}}, {"id": 3, "user": null}]`)
	})
	c := connect(t, o)
	for _, id := range []int64{1, 2} {
		gittest.Write(t, o.TokenFile, fmt.Sprint("user-", id))
		got, err := c.Comments(t.Context(), 1)
		require.NoError(t, err)
		require.Equal(t, []forge.Comment{{ID: id}}, got)
	}
	gittest.Write(t, o.TokenFile, "user-null")
	_, err := c.Comments(t.Context(), 1)
	require.ErrorContains(t, err, "does not say whose the token is")
}

func TestAPrivateCAIsTrustedWithTheGitCAFile(t *testing.T) {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "[]") }))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	o := forge.Options{Kind: forge.Gitea, Repo: server.URL + "/ops/cloud", TokenFile: tokenFile(t, token)}
	_, err := connect(t, o).Pulls(t.Context())
	require.ErrorContains(t, err, "--git-ca-file")
	o.CAFile = tokenFile(t, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))
	_, err = connect(t, o).Pulls(t.Context())
	require.NoError(t, err)
}

func TestFilesThatCannotWorkAreRefusedAtOnce(t *testing.T) {
	for says, o := range map[string]forge.Options{
		"--forge-token-file": {},
		"no such file":       {TokenFile: tokenFile(t, token) + ".gone"},
		"is empty":           {TokenFile: tokenFile(t, "")},
		"more than one word": {TokenFile: tokenFile(t, "canary\ncanary")},
		"no PEM certificate": {TokenFile: tokenFile(t, token), CAFile: tokenFile(t, "canary")},
	} {
		o.Kind = forge.Gitea
		o.Repo = "git@git.example.org:ops/cloud.git"
		_, err := forge.New(o)
		require.ErrorContains(t, err, says)
		require.NotContains(t, err.Error(), "canary")
	}
}

func TestALinkToAFileEscapesItsNames(t *testing.T) {
	for kind, middle := range map[string]string{forge.GitHub: "blob", forge.GitLab: "-/blob", forge.Gitea: "src/branch"} {
		c := connect(t, forge.Options{Kind: kind, Repo: "https://ann:canary@git.example.org/ops/cloud.git", TokenFile: tokenFile(t, token)})
		require.Equal(t, "https://git.example.org/ops/cloud/"+middle+"/status/a%231/plans/%40b%20%28%C3%BC%29%2B%252F%3F.md",
			c.FileURL("status/a#1", "plans/@b (ü)+%2F?.md"))
	}
}

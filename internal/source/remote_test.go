package source

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/osgitops/osgitops/test/gittest"
)

// serveHTTP serves a repository on loopback through a test's own handler, which may call on git.
func serveHTTP(t *testing.T, r *gittest.Repo, handle func(w http.ResponseWriter, request *http.Request, git http.Handler)) string {
	git := r.Handler()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) { handle(w, request, git) }))
	t.Cleanup(server.Close)
	return server.URL + "/repo.git"
}

func TestAServerMayPrepareAPackForAsLongAsItSendsKeepAlives(t *testing.T) {
	const timeout = time.Second
	// slowServer sends filler between its answer to the request and the pack, for twice the timeout.
	slowServer := func(t *testing.T, filler string) Options {
		r := gittest.New(t)
		r.Commit("one", "a", "1")
		url := serveHTTP(t, r, func(w http.ResponseWriter, request *http.Request, git http.Handler) {
			if request.Method != http.MethodPost {
				git.ServeHTTP(w, request)
				return
			}
			reply := httptest.NewRecorder()
			git.ServeHTTP(reply, request)
			w.Header().Set("Content-Type", reply.Header().Get("Content-Type"))
			_, _ = w.Write(reply.Body.Next(len("0008NAK\n")))
			for range 40 {
				_, _ = io.WriteString(w, filler)
				_ = http.NewResponseController(w).Flush()
				time.Sleep(timeout / 20)
			}
			_, _ = w.Write(reply.Body.Bytes())
		})
		return Options{URL: url, Timeout: timeout}
	}
	t.Run("https", func(t *testing.T) {
		t.Parallel()
		require.NoError(t, pollError(t, slowServer(t, "0005\x01")))
	})
	t.Run("silence", func(t *testing.T) {
		t.Parallel()
		require.ErrorContains(t, pollError(t, slowServer(t, "")), "no answer for 1s")
	})
}

// The git program sends the keep-alives here, through the same pipes as over SSH.
func TestALocalServerMayPrepareAPackForAsLongAsItSendsKeepAlives(t *testing.T) {
	r := gittest.New(t)
	r.Commit("one", "a", "1")
	config := "[uploadpack]\nkeepAlive = 1\npackObjectsHook = \"sleep 4; \"\n"
	t.Setenv("GIT_CONFIG_GLOBAL", gittest.Write(t, t.TempDir()+"/config", config))
	require.NoError(t, pollError(t, Options{URL: r.Bare, Timeout: 3 * time.Second}))
}

func TestAServerThatRequiresMultiAckIsFetchedFromAgainAndAgain(t *testing.T) {
	r := gittest.New(t)
	g := follow(t, Options{URL: serveHTTP(t, r, func(w http.ResponseWriter, request *http.Request, git http.Handler) {
		body, _ := io.ReadAll(request.Body)
		if request.Method == http.MethodPost && !bytes.Contains(body, []byte("multi_ack")) {
			http.Error(w, "clients must support multi-ack", http.StatusBadRequest)
			return
		}
		request.Body = io.NopCloser(bytes.NewReader(body))
		git.ServeHTTP(w, request)
	})})
	for i := range 3 {
		tip := r.Commit("next", "a", fmt.Sprint(i))
		require.Equal(t, tip, poll(t, g).Revision.ID)
	}
}

func TestARedirectIsFollowedOnlyOnTheSameServer(t *testing.T) {
	r := gittest.New(t)
	r.Commit("one")
	elsewhere := serveHTTP(t, r, func(http.ResponseWriter, *http.Request, http.Handler) { t.Error("the redirect was followed") })
	url := serveHTTP(t, r, func(w http.ResponseWriter, request *http.Request, git http.Handler) {
		switch request.URL.Path {
		case "/old name/info/refs":
			http.Redirect(w, request, "/repo.git/info/refs?"+request.URL.RawQuery, http.StatusMovedPermanently)
		case "/away/info/refs":
			http.Redirect(w, request, elsewhere+"/info/refs", http.StatusMovedPermanently)
		case "/login/info/refs":
			_, _ = io.WriteString(w, "<html>Sign in</html>")
		default:
			git.ServeHTTP(w, request)
		}
	})
	at := func(name string) Options { return Options{URL: strings.Replace(url, "repo.git", name, 1)} }
	require.NoError(t, pollError(t, at("old%20name")))
	require.NoError(t, publish(t, follow(t, at("old%20name")), "a"))
	require.ErrorContains(t, pollError(t, at("away")), "away: it redirects to http://127.0.0.1:")
	require.ErrorContains(t, pollError(t, at("login")), "not as a smart Git server")
}

func TestAHookIsHeardOverHTTP(t *testing.T) {
	r := gittest.New(t)
	r.Commit("one")
	r.RefusePushes("frozen")
	url := serveHTTP(t, r, func(w http.ResponseWriter, request *http.Request, git http.Handler) { git.ServeHTTP(w, request) })
	require.ErrorContains(t, publish(t, follow(t, Options{URL: url}), "a"), "the push was rejected (pre-receive hook declined): frozen")
}

// editorEncodings are the ways in which editors and shells save a text.
func editorEncodings() map[string]func(text string) string {
	crlf := func(text string) string { return strings.ReplaceAll(text, "\n", "\r\n") }
	return map[string]func(string) string{
		"CRLF":            crlf,
		"byte-order mark": func(text string) string { return "\ufeff" + text },
		"UTF-16": func(text string) string {
			encoded, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf(text))
			return encoded
		},
	}
}

// resave returns the path of a copy of a file in another encoding.
func resave(t *testing.T, path string, encode func(string) string) string {
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return gittest.Write(t, t.TempDir()+"/resaved", encode(string(data)))
}

func TestTokenAndCAFilesWorkAsEditorsSaveThem(t *testing.T) {
	r := gittest.New(t)
	r.Commit("one")
	s := r.ServeHTTPS("secret")
	for name, encode := range editorEncodings() {
		o := Options{URL: s.URL, CAFile: resave(t, s.CAFile, encode), TokenFile: resave(t, s.TokenFile, encode)}
		require.NoError(t, pollError(t, o), name)
	}
	latin1 := resave(t, s.CAFile, func(text string) string { return "# Soci\xe9t\xe9\n" + text })
	require.NoError(t, pollError(t, Options{URL: s.URL, CAFile: latin1, TokenFile: s.TokenFile}))

	cutShort := gittest.Write(t, t.TempDir()+"/token", "\xff\xfes\x00e")
	err := pollError(t, Options{URL: s.URL, CAFile: s.CAFile, TokenFile: cutShort})
	require.ErrorContains(t, err, cutShort)
	require.ErrorContains(t, err, "UTF-8")
}

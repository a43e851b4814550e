//go:build lab

package giteatest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/test/gittest"
)

// Fields is a JSON object for the API.
type Fields = map[string]any

// User is an account that belongs to one test.
type User struct {
	Name string
	// Token may do all that the user may.
	Token string

	t      testing.TB
	server *Server
}

// NewUser makes a user whose name begins with prefix.
func (s *Server) NewUser(t testing.TB, prefix string) *User {
	u := &User{Name: fmt.Sprint(prefix, s.names.Add(1)), t: t, server: s}
	chief := &User{Name: "chief", t: t, server: s}
	chief.Call(http.MethodPost, "/admin/users",
		Fields{"username": u.Name, "email": u.Name + "@example.org", "password": s.password, "must_change_password": false}, nil)
	u.Token = u.newToken("all")
	return u
}

func (u *User) newToken(scopes ...string) string {
	var made struct{ SHA1 string }
	withPassword := &User{Name: u.Name, t: u.t, server: u.server} // a token cannot make another
	withPassword.Call(http.MethodPost, "/users/"+u.Name+"/tokens", Fields{"name": fmt.Sprint("token", u.server.names.Add(1)), "scopes": scopes}, &made)
	return made.SHA1
}

// TokenFile makes a token with some scopes, such as write:repository, and returns its file.
func (u *User) TokenFile(scopes ...string) string {
	return gittest.Write(u.t, filepath.Join(u.t.TempDir(), "token"), u.newToken(scopes...)+"\n")
}

// KeyFile gives the user an SSH key, and returns its file.
func (u *User) KeyFile() string {
	file, public := gittest.NewKey(u.t, "ed25519")
	u.Call(http.MethodPost, "/user/keys", Fields{"title": fmt.Sprint("key", u.server.names.Add(1)), "key": public}, nil)
	return file
}

// Try calls a path under /api/v1 as this user, and returns the status and the body.
func (u *User) Try(method, path string, in any) (int, string) {
	u.t.Helper()
	body, err := json.Marshal(in)
	require.NoError(u.t, err)
	request, err := http.NewRequestWithContext(u.t.Context(), method, u.server.URL+"/api/v1"+path, bytes.NewReader(body))
	require.NoError(u.t, err)
	request.Header.Set("Content-Type", "application/json")
	if u.Token == "" {
		request.SetBasicAuth(u.Name, u.server.password)
	} else {
		request.Header.Set("Authorization", "token "+u.Token)
	}
	response, err := (&http.Client{Timeout: patience}).Do(request)
	require.NoError(u.t, err)
	defer response.Body.Close()
	body, err = io.ReadAll(response.Body)
	require.NoError(u.t, err)
	return response.StatusCode, string(body)
}

// Call is Try for what must succeed. It decodes the answer into out, unless that is nil.
func (u *User) Call(method, path string, in, out any) {
	u.t.Helper()
	code, body := u.Try(method, path, in)
	require.Less(u.t, code, http.StatusMultipleChoices, "%s %s: %s", method, path, body)
	if out != nil {
		require.NoError(u.t, json.Unmarshal([]byte(body), out))
	}
}

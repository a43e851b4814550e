//go:build lab

package client

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestEachFormOfCredentialsLogsInToTheLab(t *testing.T) {
	ctx := t.Context()
	clouds, err := exec.CommandContext(ctx, "../../../lab/lab", "project", "credentials").Output()
	require.NoError(t, err)
	c, err := New(Options{Name: "openstack", File: filepath.Join(folder(t, "clouds.yaml", string(clouds)), "clouds.yaml"), Getenv: env()})
	require.NoError(t, err)
	s, err := c.Login(ctx)
	require.NoError(t, err)
	l := c.logins.current.Load()

	var made struct {
		App struct{ ID, Name, Secret string } `json:"application_credential"`
	}
	apps := "users/" + s.UserID + "/application_credentials"
	body := map[string]any{"application_credential": map[string]string{"name": fmt.Sprint("test-", time.Now().UnixNano())}}
	require.NoError(t, c.Do(ctx, Request{Service: Identity, Method: "POST", Path: apps, Body: body}, &made))
	defer func() {
		assert.NoError(t, c.Do(ctx, Request{Service: Identity, Method: "DELETE", Path: apps + "/" + made.App.ID}, nil))
	}()

	pass, appSecret := "OS_PASSWORD="+l.creds.secret(), "OS_APPLICATION_CREDENTIAL_SECRET="+made.App.Secret
	for name, variables := range map[string][]string{
		"names, with no domains": {"OS_USERNAME=credentials", pass, "OS_TENANT_NAME=credentials"},
		"IDs":                    {"OS_USER_ID=" + s.UserID, pass, "OS_PROJECT_ID=" + s.ProjectID},
		"application by ID":      {"OS_APPLICATION_CREDENTIAL_ID=" + made.App.ID, appSecret, "OS_PROJECT_NAME=ignored"},
		"application by name":    {"OS_APPLICATION_CREDENTIAL_NAME=" + made.App.Name, appSecret, "OS_USERNAME=credentials"},
		"a token and a project":  {"OS_TOKEN=" + l.token, "OS_PROJECT_ID=" + s.ProjectID},
		"a token alone":          {"OS_TOKEN=" + l.token},
	} {
		other, err := New(Options{Getenv: env(append(variables, "OS_AUTH_URL="+l.creds.keystone.root)...)})
		require.NoError(t, err, name)
		got, err := other.Login(ctx)
		require.NoError(t, err, name)
		want := s
		if strings.HasPrefix(name, "application") {
			want.CredentialID, want.Restricted = made.App.ID, true
		}
		assert.Equal(t, want, got, name)
	}

	const absent = "/00000000-0000-4000-8000-000000000001"
	for service, path := range map[Service]string{Compute: "servers", Network: "ports", Volume: "volumes", Image: "images", LoadBalancer: "lbaas/pools"} {
		err := c.Do(ctx, Request{Service: service, Path: path + absent, Prefer: apis[service].version[1:2] + ".999"}, nil)
		assert.True(t, IsNotFound(err), err)
		_, err = c.Version(ctx, service)
		require.NoError(t, err, service)
	}
	for key, service := range map[string]Service{"flavors": Compute, "images": Image} {
		items, err := c.List(ctx, Request{Service: service, Path: key, Query: map[string][]string{"limit": {"1"}}}, key)
		require.NoError(t, err)
		assert.Greater(t, len(items), 1, key)
	}
	quotas, err := c.Quotas(ctx)
	require.NoError(t, err)
	for _, name := range []string{"instances", "cores", "ram", "server_groups", "volumes", "gigabytes", "port", "floatingip", "loadbalancer"} {
		assert.Contains(t, quotas, name)
	}
}

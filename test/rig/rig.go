// Package rig gives a test a project of its own and runs passes in it: on the simulator, or with the build tag `lab` on the lab.
package rig

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/compose"
	"github.com/osgitops/osgitops/internal/executor"
	"github.com/osgitops/osgitops/internal/openstack"
	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/openstack/simulator"
	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/internal/reconcile"
	"github.com/osgitops/osgitops/internal/reconcile/observer"
	"github.com/osgitops/osgitops/internal/resource"
	"github.com/osgitops/osgitops/internal/secretkey"
	"github.com/osgitops/osgitops/internal/statestore"
)

// Options say what a test needs. The zero value is a plain member of a new project, and the owner "test".
type Options struct {
	// Admin logs in as the administrator, whose project all such tests on the lab share: their names must differ.
	Admin bool
	Owner string
	// Simulator tunes the simulator. A test that sets it runs there, whatever the build tags.
	Simulator *simulator.Options
	// Beside puts a second owner into an existing project.
	Beside *Project
	// Neighbour makes the new project in the cloud of an existing one.
	Neighbour *Project
	// Durable keeps the state in a file, and not in memory.
	Durable bool
}

// Project is one owner in one project.
type Project struct {
	*reconcile.Reconciler
	T testing.TB
	// Sim is nil on the lab.
	Sim *simulator.Cloud
	// Name is the project's. CloudsFile is a clouds.yaml whose entry Cloud leads to it.
	Name, CloudsFile, Cloud string
	StateFile               string
	// Guards are those of every pass. They begin as a host's defaults, with Retry as `apply` has it.
	Guards planner.Guards
	// Files lie beside the manifests, as templates do. SecretKey says where the host's key is; see UseSecretKey.
	Files     map[string]string
	SecretKey secretkey.Options
	// AgeKeyFile decrypts the manifests that SOPS has encrypted.
	AgeKeyFile string

	writes, requests atomic.Int64
	hand             *client.Client
	// transcript is nil on the lab, and in a package without golden files. polling is true during Eventually.
	transcript *transcript
	polling    bool
	// shortcuts is nil unless TakeShortcuts was called.
	shortcuts *Shortcuts
}

// OnZed reports whether projects are made on the lab of the oldest supported release, which has no real OVN.
func OnZed() bool { return OnLab && os.Getenv("LAB_RELEASE") == "zed" }

// Root is the repository's top folder.
func Root() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "..", "..")
}

// Simulated returns a project on a simulator of its own, for tests that inject faults or need a cloud with certain habits.
func Simulated(t testing.TB, habits ...simulator.Habit) *Project {
	return New(t, Options{Simulator: &simulator.Options{Hosts: 10, Habits: habits}})
}

// New returns a project. On the lab, what the owner has is destroyed when the test ends.
func New(t testing.TB, o Options) *Project {
	t.Helper()
	p := &Project{T: t, Name: "test-" + strings.ToLower(rand.Text()[:10]), Cloud: "openstack", Guards: planner.Guards{MaxDeletes: 10, Retry: true}}
	p.CloudsFile, p.StateFile = filepath.Join(t.TempDir(), "clouds.yaml"), filepath.Join(t.TempDir(), "state.db")
	owner := cmp.Or(o.Owner, "test")
	switch {
	case o.Beside != nil:
		p.Sim, p.Name, p.CloudsFile = o.Beside.Sim, o.Beside.Name, o.Beside.CloudsFile
	case o.Neighbour != nil && o.Neighbour.Sim != nil:
		p.Sim = o.Neighbour.Sim
		require.NoError(t, os.WriteFile(p.CloudsFile, p.Sim.CloudsYAML(p.Name), 0o600))
	case OnLab && o.Simulator == nil:
		clouds, err := exec.Command(filepath.Join(Root(), "lab", "lab"), "project", p.Name).Output()
		require.NoError(t, err, "is the lab up? Start it with: lab/lab up")
		require.NoError(t, os.WriteFile(p.CloudsFile, clouds, 0o600))
	default:
		p.Name = "test-simulated0" // names go into digests, which the golden files hold
		options := *cmp.Or(o.Simulator, &simulator.Options{})
		options.OrderedIDs = transcriptOf(t) != nil
		p.Sim = simulator.New(options)
		t.Cleanup(p.Sim.Close)
		require.NoError(t, os.WriteFile(p.CloudsFile, p.Sim.CloudsYAML(p.Name), 0o600))
	}
	if o.Admin {
		p.Cloud, owner = "admin", cmp.Or(o.Owner, p.Name)
	}

	p.hand = p.client(nil)
	p.Reconciler = &reconcile.Reconciler{
		Observer: observer.Observer{Kinds: compose.Catalog(), Clouds: map[string]resource.Cloud{}},
		Owner:    owner, Store: statestore.Memory(), Executor: executor.Options{WaitTimeout: 3 * time.Minute},
	}
	p.Clouds[""] = openstack.Connect(p.client(func(service client.Service, method string, _ int, _ time.Duration) {
		if p.requests.Add(1); isWrite(service, method) {
			p.writes.Add(1)
		}
	}))
	if o.Durable {
		p.OpenState()
	}
	if p.Sim != nil {
		p.transcript = transcriptOf(t)
		p.Executor = executor.Options{Tick: time.Millisecond, WaitTimeout: 10 * time.Second}
	} else {
		t.Cleanup(func() {
			_, _ = p.Pass(context.Background(), reconcile.Request{Guards: planner.Guards{ApproveAll: true, Retry: true}})
		})
	}
	return p
}

// isWrite leaves out a POST to Keystone, which nearly always is a login.
func isWrite(service client.Service, method string) bool {
	return method != http.MethodGet && method != http.MethodHead && (service != client.Identity || method != http.MethodPost)
}

// Session says who is logged in.
func (p *Project) Session() client.Session {
	p.T.Helper()
	session, err := p.hand.Login(p.T.Context())
	require.NoError(p.T, err)
	return session
}

func (p *Project) client(observe func(client.Service, string, int, time.Duration)) *client.Client {
	options := client.Options{Name: p.Cloud, File: p.CloudsFile, Getenv: func(string) string { return "" }, Observe: observe}
	if p.Sim != nil {
		options.RetryDelay = time.Millisecond
	}
	client, err := client.New(options)
	require.NoError(p.T, err)
	return client
}

// OpenState closes the state, and opens StateFile as a restarted program would.
func (p *Project) OpenState() {
	require.NoError(p.T, p.Store.Close())
	store, err := statestore.Open(p.StateFile, p.Owner)
	require.NoError(p.T, err)
	p.T.Cleanup(func() { _ = store.Close() })
	p.Store = store
}

// LoseState forgets every record.
func (p *Project) LoseState() { p.Store = statestore.Memory() }

// Writes counts the writes that passes have sent so far.
func (p *Project) Writes() int { return int(p.writes.Load()) }

// Requests counts reads and logins too.
func (p *Project) Requests() int { return int(p.requests.Load()) }

// ByHand makes a call as a person would, outside any pass, and returns the reply. The path is as in client.Request, and may
// have a query. Nova and Cinder are asked for a recent microversion.
func (p *Project) ByHand(service client.Service, method, path string, body any) map[string]any {
	p.T.Helper()
	request := client.Request{Service: service, Method: method, Body: body, Prefer: map[client.Service]string{client.Compute: "2.79", client.Volume: "3.59"}[service]}
	path, query, _ := strings.Cut(path, "?")
	request.Path = path
	request.Query, _ = url.ParseQuery(query)
	if method == http.MethodPatch && service == client.Image {
		request.ContentType = "application/openstack-images-v2.1-json-patch"
	}
	var reply map[string]any
	var out any
	if method == http.MethodGet || method == http.MethodPost && !strings.HasSuffix(path, "/action") && !strings.Contains(path, "/actions/") {
		out = &reply
	}
	require.NoError(p.T, p.hand.Do(p.T.Context(), request, out), "%s %s", method, path)
	return reply
}

// PublishImage gives the project an active image by hand, and returns its ID. Fields are in Glance's names. Glance's times have
// whole seconds, so it begins with the next one: the image is then newer than all that was there.
func (p *Project) PublishImage(name string, fields map[string]any) string {
	p.T.Helper()
	time.Sleep(time.Until(time.Now().Truncate(time.Second).Add(time.Second)))
	image := map[string]any{"name": name, "disk_format": "raw", "container_format": "bare"}
	maps.Copy(image, fields)
	id := fmt.Sprint(p.ByHand(client.Image, http.MethodPost, "images", image)["id"])
	if p.Sim == nil {
		p.T.Cleanup(func() { // the test may have deleted it
			_ = p.hand.Do(context.Background(), client.Request{Service: client.Image, Method: http.MethodDelete, Path: "images/" + id}, nil)
		})
	}
	require.NoError(p.T, p.hand.Do(p.T.Context(), client.Request{
		Service: client.Image, Method: http.MethodPut, Path: "images/" + id + "/file", ContentType: "application/octet-stream",
		Stream: func(context.Context) (io.ReadCloser, error) {
			return io.NopCloser(bytes.NewReader(make([]byte, 4096))), nil
		},
	}, nil))
	return id
}

// Make posts one object by hand, wrapped in key, and returns its ID.
func (p *Project) Make(service client.Service, path, key string, object map[string]any) string {
	p.T.Helper()
	return fmt.Sprint(p.ByHand(service, http.MethodPost, path, map[string]any{key: object})[key].(map[string]any)["id"])
}

// UserData returns what a server was booted with. Nova shows that to admins only.
func (p *Project) UserData(serverID string) string {
	p.T.Helper()
	admin := &Project{T: p.T, Sim: p.Sim, CloudsFile: p.CloudsFile, Cloud: "admin"}
	admin.hand = admin.client(nil)
	server, _ := admin.ByHand(client.Compute, http.MethodGet, "servers/"+serverID, nil)["server"].(map[string]any)
	encoded, _ := server["OS-EXT-SRV-ATTR:user_data"].(string)
	text, err := base64.StdEncoding.DecodeString(encoded)
	require.NoError(p.T, err)
	return string(text)
}

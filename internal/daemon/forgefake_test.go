package daemon

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/forge"
	"github.com/osgitops/osgitops/internal/openstack/simulator"
	"github.com/osgitops/osgitops/test/rig"
)

// fakeForge is a forge in memory, which lists its calls.
type fakeForge struct {
	mu       sync.Mutex
	pulls    []forge.Pull
	comments map[int][]forge.Comment
	// statuses has all that a commit was given in one context, oldest first.
	statuses map[string][]forge.Status
	calls    []string
	lastID   int64
	// fault, if set, may fail or delay a call, such as "add 1". With faultAfter the call has had its effect by then.
	fault      func(ctx context.Context, call string) error
	faultAfter bool
}

func (g *fakeForge) change(edit func()) {
	g.mu.Lock()
	defer g.mu.Unlock()
	edit()
}

func (g *fakeForge) call(ctx context.Context, name string, do func()) error {
	g.mu.Lock()
	g.calls = append(g.calls, name)
	fault, after := g.fault, g.faultAfter
	g.mu.Unlock()
	var err error
	if fault != nil {
		err = fault(ctx, name)
	}
	if err == nil || after {
		g.change(do)
	}
	return err
}

// fail has the calls fail that begin with prefix.
func (g *fakeForge) fail(prefix string, err error) {
	g.change(func() {
		g.fault = func(_ context.Context, call string) error {
			if strings.HasPrefix(call, prefix) {
				return err
			}
			return nil
		}
	})
}

func (g *fakeForge) Pulls(ctx context.Context) (pulls []forge.Pull, err error) {
	err = g.call(ctx, "pulls", func() { pulls = slices.Clone(g.pulls) })
	return pulls, err
}

func (g *fakeForge) Comments(ctx context.Context, pull int) (comments []forge.Comment, err error) {
	err = g.call(ctx, fmt.Sprint("comments ", pull), func() { comments = slices.Clone(g.comments[pull]) })
	return comments, err
}

func (g *fakeForge) AddComment(ctx context.Context, pull int, body string) (added forge.Comment, err error) {
	err = g.call(ctx, fmt.Sprint("add ", pull), func() {
		g.lastID++
		added = forge.Comment{ID: g.lastID, Body: body}
		g.comments[pull] = append(g.comments[pull], added)
	})
	return added, err
}

func (g *fakeForge) EditComment(ctx context.Context, pull int, id int64, body string) error {
	var missing error = &forge.Error{Class: forge.NotFound, Code: 404, Message: "no such comment"}
	err := g.call(ctx, fmt.Sprint("edit ", pull), func() {
		if i := slices.IndexFunc(g.comments[pull], func(c forge.Comment) bool { return c.ID == id }); i >= 0 {
			g.comments[pull][i].Body = body
			missing = nil
		}
	})
	if err != nil {
		return err
	}
	return missing
}

func (g *fakeForge) Status(ctx context.Context, on forge.Commit, context string) (status forge.Status, err error) {
	err = g.call(ctx, "status "+on.ID, func() {
		if all := g.statuses[on.ID+context]; len(all) > 0 {
			status = all[len(all)-1]
		}
	})
	return status, err
}

func (g *fakeForge) SetStatus(ctx context.Context, on forge.Commit, s forge.Status) error {
	return g.call(ctx, "set "+on.ID, func() { g.statuses[on.ID+s.Context] = append(g.statuses[on.ID+s.Context], s.Fit()) })
}

func (g *fakeForge) Access(context.Context) (forge.Access, error) {
	return forge.Access{User: "bot"}, nil
}
func (g *fakeForge) CommentLimit() int { return 65536 }
func (g *fakeForge) FileURL(branch, path string) string {
	return g.String() + "/" + branch + "/" + path
}
func (g *fakeForge) String() string { return "https://forge.example.org/ops/cloud" }

// takeCalls returns the calls since it was last used.
func (g *fakeForge) takeCalls() (calls []string) {
	g.change(func() { calls, g.calls = g.calls, nil })
	return calls
}

func (g *fakeForge) takeWrites() []string {
	return slices.DeleteFunc(g.takeCalls(), func(call string) bool {
		return !strings.HasPrefix(call, "add") && !strings.HasPrefix(call, "edit") && !strings.HasPrefix(call, "set")
	})
}

// says returns a commit's latest status for a check, as "state: description", or "".
func (g *fakeForge) says(check, commit string) (text string) {
	g.change(func() {
		for _, status := range g.statuses[commit+"osgitops/test/"+check] {
			text = string(status.State) + ": " + status.Description
		}
	})
	return text
}

func (g *fakeForge) bodies(pull int) (bodies []string) {
	g.change(func() {
		for _, c := range g.comments[pull] {
			bodies = append(bodies, c.Body)
		}
	})
	return bodies
}

// forgeFixture is a daemon's, with a forge and a first commit.
type forgeFixture struct {
	*fixture
	forge *fakeForge
	first string
}

func newForgeFixture(t *testing.T) *forgeFixture {
	t.Parallel()
	f := &forgeFixture{fixture: newFixture(t, simulator.Options{})}
	f.forge = &fakeForge{comments: map[int][]forge.Comment{}, statuses: map[string][]forge.Status{}}
	f.options.forge = f.forge
	f.options.timing = timing{check: time.Second, timeout: time.Minute, drain: time.Millisecond, handover: time.Millisecond}
	f.first = f.repo.Commit("Add", "a.yaml", rig.Doc("Network/a", ""), "v.yaml", rig.Doc("Volume/v", "size: 1", "onDelete: approve"))
	return f
}

// open pushes a branch, opens a pull request for it, and returns its head. They are numbered from 1.
func (f *forgeFixture) open(branch string, files ...string) string {
	f.propose(branch, files...)
	return f.openPull(forge.Pull{Branch: branch, Commit: f.repo.Git("rev-parse", branch), Base: "main"})
}

func (f *forgeFixture) openPull(pull forge.Pull) string {
	f.forge.change(func() {
		pull.Number = len(f.forge.pulls) + 1
		f.forge.pulls = append(f.forge.pulls, pull)
	})
	return pull.Commit
}

// push adds a commit to the branch of a pull request.
func (f *forgeFixture) push(pull int, files ...string) string {
	f.repo.Git("switch", f.forge.pulls[pull-1].Branch)
	head := f.repo.Commit("Go on", files...)
	f.repo.Git("switch", "main")
	f.forge.change(func() { f.forge.pulls[pull-1].Commit = head })
	return head
}

// comment returns the only comment of a pull request.
func (f *forgeFixture) comment(pull int) string {
	bodies := f.forge.bodies(pull)
	require.Len(f.T, bodies, 1)
	return bodies[0]
}

// onceBehind makes one pass whose report fails, and returns why.
func (f *forgeFixture) onceBehind() string {
	d, err := New(f.options)
	require.NoError(f.T, err)
	defer d.Close()
	status, err := d.Once(f.T.Context())
	require.NotNil(f.T, status)
	require.Error(f.T, err)
	return err.Error()
}

// passes returns a function that makes a pass with its reports, each time in the same daemon.
func (f *forgeFixture) passes() func() error {
	d, err := New(f.options)
	require.NoError(f.T, err)
	f.T.Cleanup(func() { require.NoError(f.T, d.Close()) })
	return func() error {
		_, err := d.Once(f.T.Context())
		return err
	}
}

func (f *forgeFixture) awaits(check, commit, want string) {
	require.Eventually(f.T, func() bool { return strings.HasPrefix(f.forge.says(check, commit), want) }, time.Minute, 5*time.Millisecond, want)
}

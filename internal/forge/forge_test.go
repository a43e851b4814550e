package forge_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/forge"
	"github.com/osgitops/osgitops/test/gittest"
)

// world is a repository on a forge, with what other people do there.
type world interface {
	options() forge.Options
	// overAPage is a number of entries that does not fit on one page.
	overAPage() int
	open(branch string, fork bool) forge.Pull
	close(pull int)
	// say comments as another user.
	say(pull int, body string)
	deleteComment(id int64)
	rename()
	// demote leaves the token's user only the right to read.
	demote()
}

const plan = "osgitops/prod/plan"

var kinds = []string{forge.GitHub, forge.GitLab, forge.Gitea}

func connect(t *testing.T, o forge.Options) forge.Client {
	c, err := forge.New(o)
	require.NoError(t, err)
	return c
}

func requireClass(t *testing.T, class forge.Class, err error) {
	t.Helper()
	require.True(t, forge.Is(err, class), "%#v", err)
	require.NotContains(t, err.Error(), "canary")
}

// setAndRead holds that a status comes back as it fits, which is how a caller knows that it need not be sent again.
func setAndRead(t *testing.T, c forge.Client, on forge.Commit, s forge.Status) {
	t.Helper()
	require.NoError(t, c.SetStatus(t.Context(), on, s))
	got, err := c.Status(t.Context(), on, s.Context)
	require.NoError(t, err)
	require.Equal(t, s.Fit(), got)
}

// behaviours hold on every forge.
var behaviours = map[string]func(*testing.T, world, forge.Client){
	"every open pull request is listed, and a fork's is told apart": func(t *testing.T, w world, c forge.Client) {
		want := []forge.Pull{w.open("team/größe#1", false), w.open("team/größe#1", true)}
		w.close(w.open("closed", false).Number)
		for len(want) < w.overAPage() {
			want = append(want, w.open(fmt.Sprint("b", len(want)), false))
		}
		got, err := c.Pulls(t.Context())
		require.NoError(t, err)
		for i := range got {
			got[i].Updated = ""
		}
		require.Equal(t, want, got)
	},
	"only our own comments are found, however many others there are": func(t *testing.T, w world, c forge.Client) {
		pull := w.open("a", false).Number
		before, err := c.Pulls(t.Context())
		require.NoError(t, err)
		for range w.overAPage() {
			w.say(pull, "<!-- marker -->")
		}
		ours, err := c.AddComment(t.Context(), pull, "<!-- marker -->\n\"ü\" & 🎉")
		require.NoError(t, err)
		got, err := c.Comments(t.Context(), pull)
		require.NoError(t, err)
		require.Equal(t, []forge.Comment{{ID: ours.ID, Body: "<!-- marker -->\n\"ü\" & 🎉"}}, got)
		after, err := c.Pulls(t.Context())
		require.NoError(t, err)
		require.NotEqual(t, before[0].Updated, after[0].Updated)
	},
	"a comment at the limit is taken, and edited until it is deleted": func(t *testing.T, w world, c forge.Client) {
		pull := w.open("a", false).Number
		ours, err := c.AddComment(t.Context(), pull, strings.Repeat("x", c.CommentLimit()))
		require.NoError(t, err)
		require.Len(t, ours.Body, c.CommentLimit())
		require.NoError(t, c.EditComment(t.Context(), pull, ours.ID, "new"))
		got, err := c.Comments(t.Context(), pull)
		require.NoError(t, err)
		require.Equal(t, []forge.Comment{{ID: ours.ID, Body: "new"}}, got)
		w.deleteComment(ours.ID)
		requireClass(t, forge.NotFound, c.EditComment(t.Context(), pull, ours.ID, "newer"))
	},
	"a status can follow any other, and reads as it was set": func(t *testing.T, w world, c forge.Client) {
		head := w.open("a", false).Head()
		none, err := c.Status(t.Context(), head, plan)
		require.NoError(t, err)
		require.Zero(t, none)
		const link = "https://example.org/plan%20a.md"
		for _, s := range []forge.Status{
			{State: forge.Pending, Description: "one", Link: link},
			{State: forge.Pending, Description: "two"},
			{State: forge.Pending, Description: "three", Link: link},
			{State: forge.Pending, Description: "four", Link: link},
			{State: forge.Failure, Description: " a\nb\x1b 🎉 " + strings.Repeat("ü", 300), Link: link + strings.Repeat("x", 300)},
			{State: forge.Failure, Description: "another reason"},
			{State: forge.Pending},
			{State: forge.Success, Description: "done"},
		} {
			s.Context = plan
			setAndRead(t, c, head, s)
		}
	},
	"a status is found among more than a page of others": func(t *testing.T, w world, c forge.Client) {
		on := forge.Commit{ID: w.open("a", false).Commit, Branch: "a"}
		for i := range w.overAPage() {
			require.NoError(t, c.SetStatus(t.Context(), on, forge.Status{Context: fmt.Sprint("check/", i), State: forge.Success}))
		}
		for _, i := range []int{0, w.overAPage() - 1} {
			got, err := c.Status(t.Context(), on, fmt.Sprint("check/", i))
			require.NoError(t, err)
			require.Equal(t, forge.Success, got.State)
		}
	},
	"a renamed repository still takes writes": func(t *testing.T, w world, c forge.Client) {
		pull := w.open("a", false)
		w.rename()
		ours, err := c.AddComment(t.Context(), pull.Number, "old")
		require.NoError(t, err)
		require.NoError(t, c.EditComment(t.Context(), pull.Number, ours.ID, "new"))
		got, err := c.Comments(t.Context(), pull.Number)
		require.NoError(t, err)
		require.Equal(t, []forge.Comment{{ID: ours.ID, Body: "new"}}, got)
		setAndRead(t, c, pull.Head(), forge.Status{Context: plan, State: forge.Success})
	},
	"a user who may only read is seen without a write": func(t *testing.T, w world, c forge.Client) {
		pull := w.open("a", false)
		access, err := c.Access(t.Context())
		require.NoError(t, err)
		require.Contains(t, access.User, "robot")
		require.False(t, access.ReadOnly)
		w.demote()
		access, err = c.Access(t.Context())
		require.NoError(t, err)
		require.True(t, access.ReadOnly)
		requireClass(t, forge.Denied, c.SetStatus(t.Context(), pull.Head(), forge.Status{Context: plan, State: forge.Success}))
	},
	"a wrong token is denied until its file is replaced": func(t *testing.T, w world, _ forge.Client) {
		o := w.options()
		right := read(t, o.TokenFile)
		o.TokenFile = tokenFile(t, "canary-wrong")
		c := connect(t, o)
		_, err := c.Access(t.Context())
		requireClass(t, forge.Denied, err)
		gittest.Write(t, o.TokenFile, "")
		_, err = c.Access(t.Context())
		requireClass(t, forge.Temporary, err)
		gittest.Write(t, o.TokenFile, "\ufeff"+strings.TrimSpace(right)+"\r\n")
		_, err = c.Access(t.Context())
		require.NoError(t, err)
	},
	"a repository that is not there is not found": func(t *testing.T, w world, _ forge.Client) {
		o := w.options()
		o.Repo = strings.Replace(o.Repo, "cloud", "other", 1)
		_, err := connect(t, o).Pulls(t.Context())
		requireClass(t, forge.NotFound, err)
	},
}

func behaves(t *testing.T, newWorld func(*testing.T) world) {
	for name, holds := range behaviours {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			holds(t, w, connect(t, w.options()))
		})
	}
}

func TestEveryForgeBehavesAlike(t *testing.T) {
	for _, kind := range kinds {
		t.Run(kind, func(t *testing.T) { behaves(t, func(t *testing.T) world { return newFake(t, kind) }) })
	}
}

func TestAnIdleLookFetchesNothingAndANewPageIsStillSeen(t *testing.T) {
	for _, kind := range []string{forge.GitHub, forge.GitLab} {
		f := newFake(t, kind)
		c := connect(t, f.o)
		pull := f.open("a", false)
		for range 100 {
			f.say(pull.Number, "x")
		}
		look := func() []forge.Comment {
			pulls, err := c.Pulls(t.Context())
			require.NoError(t, err)
			require.Len(t, pulls, 1)
			comments, err := c.Comments(t.Context(), pull.Number)
			require.NoError(t, err)
			return comments
		}
		require.Empty(t, look())
		f.change(func() { f.codes = nil })
		look()
		f.change(func() { require.Equal(t, []int{304, 304, 304}, f.codes) })

		ours, err := c.AddComment(t.Context(), pull.Number, "the first of the second page")
		require.NoError(t, err)
		require.Equal(t, []forge.Comment{ours}, look())
	}
}

func TestAGitHubAppFindsItsOwnComments(t *testing.T) {
	f := newFake(t, forge.GitHub)
	f.change(func() { f.app = true })
	c := connect(t, f.o)
	pull := f.open("a", false).Number
	f.say(pull, "theirs")
	ours, err := c.AddComment(t.Context(), pull, "ours")
	require.NoError(t, err)
	got, err := c.Comments(t.Context(), pull)
	require.NoError(t, err)
	require.Equal(t, []forge.Comment{ours}, got)
	access, err := c.Access(t.Context())
	require.NoError(t, err)
	require.Equal(t, forge.Access{User: "robot[bot]"}, access)

	f.change(func() { f.pulls[0].locked = true })
	_, err = c.AddComment(t.Context(), pull, "more")
	requireClass(t, forge.Refused, err)
}

func TestOnGitLabAStatusJoinsTheMergeRequestsOwnPipeline(t *testing.T) {
	head := fmt.Sprintf("%040x", 1)
	for name, c := range map[string]struct {
		pipeline object
		want     []string
	}{
		"none":                {nil, []string{head, "a", ""}},
		"the branch's":        {object{"id": 5, "sha": head, "ref": "a"}, []string{head, "a", "5"}},
		"a detached one":      {object{"id": 5, "sha": head, "ref": "refs/merge-requests/1/head"}, []string{head, "refs/merge-requests/1/head", "5"}},
		"an earlier commit's": {object{"id": 5, "sha": "old", "ref": "refs/merge-requests/1/head"}, []string{head, "a", ""}},
		"an earlier merge's":  {object{"id": 5, "sha": "merged-old", "ref": "refs/merge-requests/1/merge"}, []string{head, "a", ""}},
		"of merged results": {
			object{"id": 5, "sha": "merged-" + head, "ref": "refs/merge-requests/1/merge"}, []string{"merged-" + head, "refs/merge-requests/1/merge", "5"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFake(t, forge.GitLab)
			pull := f.open("a", false)
			f.change(func() { f.pulls[0].pipeline = c.pipeline })
			setAndRead(t, connect(t, f.o), pull.Head(), forge.Status{Context: plan, State: forge.Success})
			f.change(func() {
				require.Equal(t, c.want, []string{f.statuses[0].commit, f.statuses[0].ref, f.statuses[0].pipeline})
			})
		})
	}
}

func TestOnGitLabSystemNotesAreNoCommentsAndATokenThatOnlyReadsIsSeen(t *testing.T) {
	f := newFake(t, forge.GitLab)
	c := connect(t, f.o)
	pull := f.open("a", false).Number
	f.change(func() {
		f.comment(pull, ourUser, "added 1 commit").system = true
		f.scope = "read_api"
	})
	got, err := c.Comments(t.Context(), pull)
	require.NoError(t, err)
	require.Empty(t, got)
	access, err := c.Access(t.Context())
	require.NoError(t, err)
	require.True(t, access.ReadOnly)
}

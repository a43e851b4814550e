//go:build lab

package program

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/report"
	"github.com/osgitops/osgitops/test/giteatest"
	"github.com/osgitops/osgitops/test/gittest"
	"github.com/osgitops/osgitops/test/rig"
)

const (
	planContext  = "osgitops/test/plan"
	applyContext = "osgitops/test/apply"
)

// team is a site whose repository is on a real Gitea. Its daemons have no timers, so they hear of everything through the webhook.
type team struct {
	*site
	forge *giteatest.Repo
	robot *giteatest.User
	token string
}

func newTeam(t *testing.T, gitea *giteatest.Server, project *rig.Project, overSSH bool) *team {
	s := &team{site: newSite(t, project), forge: gitea.NewUser(t, "ann").NewRepo("cloud"), robot: gitea.NewUser(t, "robot")}
	s.repo = s.forge.Clone
	s.forge.Admit(s.robot, "write")
	tokenFile := s.robot.TokenFile("write:repository", "write:issue", "read:user")
	s.token = strings.TrimSpace(read(t, tokenFile))
	s.env = append(s.env, "OSGITOPS_FORGE=gitea", "OSGITOPS_FORGE_TOKEN_FILE="+tokenFile,
		"OSGITOPS_WEBHOOK_SECRET_FILE="+gittest.Write(t, filepath.Join(s.home, "hook"), "secret"))
	if overSSH {
		s.env = append(s.env, "OSGITOPS_REPO="+s.forge.SSH, "OSGITOPS_FORGE_URL="+gitea.URL,
			"OSGITOPS_SSH_KEY_FILE="+s.robot.KeyFile(), "OSGITOPS_KNOWN_HOSTS_FILE="+gitea.KnownHostsFile)
	} else {
		s.env = append(s.env, "OSGITOPS_REPO="+s.forge.HTTP, "OSGITOPS_GIT_TOKEN_FILE="+tokenFile)
	}
	return s
}

func (s *team) daemon(args ...string) *process {
	p := s.site.daemon(args...)
	s.forge.AddWebhook(p.url()+"/webhook", "secret")
	return p
}

// until waits in the test's own goroutine, where a call to Gitea may fail the test.
func (s *team) until(what string, condition func() bool) {
	s.t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !condition(); time.Sleep(200 * time.Millisecond) {
		require.True(s.t, time.Now().Before(deadline), "there is still no %s:\n%s", what, &s.said)
	}
}

// awaitStatus returns the latest status of a commit, once that has a state.
func (s *team) awaitStatus(commit, context, state string) (latest giteatest.Status) {
	s.t.Helper()
	s.until(state+" in "+context, func() bool {
		for _, status := range s.forge.Statuses(commit, context) {
			latest = status
		}
		return latest.State == state
	})
	return latest
}

// awaitComment returns an owner's only comment on a pull request, once that has some words.
func (s *team) awaitComment(pull int, owner, words string) giteatest.Comment {
	s.t.Helper()
	var found []giteatest.Comment
	s.until("comment with "+words, func() bool {
		found = slices.DeleteFunc(s.forge.Comments(pull), func(c giteatest.Comment) bool {
			return c.User.Login != s.robot.Name || !strings.HasPrefix(c.Body, report.CommentMarker(owner))
		})
		return len(found) > 0 && strings.Contains(found[0].Body, words)
	})
	require.Len(s.t, found, 1)
	return found[0]
}

// requireFile holds that a link leads to a file of the status branch, and that the file has some words.
func (s *team) requireFile(link, words string) {
	s.t.Helper()
	path, ok := strings.CutPrefix(link, strings.TrimSuffix(s.forge.HTTP, ".git")+"/src/branch/"+statusBranch+"/")
	require.True(s.t, ok, link)
	s.until("file at "+link, func() bool {
		_, body := s.forge.Owner.Try(http.MethodGet, s.forge.API+"/raw/"+path+"?ref="+statusBranch, nil)
		return strings.Contains(body, words)
	})
}

func (s *team) serverID() string {
	var status report.Status
	require.NoError(s.t, json.Unmarshal([]byte(s.run(0, "status", "--output", "json").out.String()), &status))
	i := slices.IndexFunc(status.Resources, func(r report.Resource) bool { return r.Key() == "Server/a" })
	require.NotEqual(s.t, -1, i)
	return status.Resources[i].ID
}

// replaceAServer takes a change that needs approval from a branch to the cloud, and merges it in a style.
func (s *team) replaceAServer(style string) {
	t := s.t
	first := s.repo.Commit("Add", "net.yaml", ground(), "a.yaml", server("a", "debian-12", ""))
	s.forge.Protect("main", planContext)
	d := s.daemon()
	s.awaitStatus(first, applyContext, "success")
	before := s.serverID()

	s.repo.Git("switch", "-c", "team/upgrade")
	broken := s.repo.Commit("Upgrade", "a.yaml", server("a", "ubuntu-24.04", ", flavour: big"))
	pull := s.forge.OpenPull("team/upgrade")
	s.awaitStatus(broken, planContext, "failure")
	comment := s.awaitComment(pull, "test", "flavour")
	_, err := s.forge.Merge(pull, style, "")
	require.ErrorContains(t, err, "required status checks")

	head := s.repo.Commit("Mend", "a.yaml", server("a", "ubuntu-24.04", ""))
	status := s.awaitStatus(head, planContext, "success")
	edited := s.awaitComment(pull, "test", "Osgitops-Approve: ")
	require.Equal(t, comment.ID, edited.ID)
	require.Contains(t, edited.Body, status.Link)
	trailer := report.Trailer(codeIn(t, edited.Body))
	s.requireFile(status.Link, trailer)
	require.Equal(t, before, s.serverID())

	if style == "rebase" { // it has no message of its own
		head = s.repo.Commit("Approve\n\n"+trailer, "README.md", "The servers run Ubuntu.")
		s.awaitStatus(head, planContext, "success")
	}
	merged, err := s.forge.Merge(pull, style, trailer)
	require.NoError(t, err)
	s.requireFile(s.awaitStatus(merged, applyContext, "success").Link, report.Short(merged))
	require.NotEqual(t, before, s.serverID())
	require.Equal(t, "pending", s.forge.Statuses(merged, applyContext)[0].State)
	s.repo.Git("fetch", "origin")
	for commit := range strings.FieldsSeq(s.repo.Git("rev-list", "--first-parent", "origin/main")) {
		s.awaitStatus(commit, applyContext, "success")
	}

	d.stop()
	s.run(0, "destroy", "--yes")
	require.NotContains(t, s.said.String(), s.token)
}

func TestAPullRequestIsReviewedAndMergedOverSSH(t *testing.T) {
	gitea := giteatest.Shared(t)
	t.Parallel()
	newTeam(t, gitea, rig.New(t, rig.Options{}), true).replaceAServer("merge")
}

func TestAPullRequestIsSquashedOrRebasedOverHTTP(t *testing.T) {
	gitea := giteatest.Shared(t)
	t.Parallel()
	for _, style := range []string{"squash", "rebase"} {
		t.Run(style, func(t *testing.T) {
			t.Parallel()
			newTeam(t, gitea, rig.Simulated(t), false).replaceAServer(style)
		})
	}
}

func TestEachOwnerHasOneCommentWhichMentionsNobodyAndOutlivesARestart(t *testing.T) {
	gitea := giteatest.Shared(t)
	t.Parallel()
	s := newTeam(t, gitea, rig.Simulated(t), false)
	named, called := gitea.NewUser(t, "bob"), gitea.NewUser(t, "eve")
	s.forge.Admit(named, "read")
	s.forge.Admit(called, "read")
	first := s.repo.Commit("Add", "test/a.yaml", network("a"), "other/b.yaml", network("b"))
	s.repo.Git("switch", "-c", "@"+named.Name)
	text := fmt.Sprintf("x @%[1]s `\\n```\\n@%[1]s\\n/close\\n</details> | @%[1]s #1", named.Name)
	head := s.repo.Commit("Describe", "test/a.yaml", rig.Doc("Network/a", `description: "`+text+`"`), "other/c.yaml", network("@"+named.Name))
	pull := s.forge.OpenPull("@" + named.Name)
	planted := report.CommentMarker("test") + "\n\nPlease look, @" + called.Name
	s.forge.Owner.Call(http.MethodPost, fmt.Sprintf("%s/issues/%d/comments", s.forge.API, pull), giteatest.Fields{"body": planted}, nil)

	require.Contains(t, s.run(0, "doctor", "--path", "test").out.String(), s.robot.Name)
	s.run(0, "run", "--once", "--path", "test")
	s.run(0, "run", "--once", "--path", "other", "--owner", "other")
	s.requireFile(s.awaitStatus(head, planContext, "success").Link, "Network/a")
	s.awaitStatus(head, "osgitops/other/plan", "failure")
	for _, owner := range []string{"test", "other"} {
		body := s.awaitComment(pull, owner, named.Name).Body
		require.NotRegexp(t, `(?m)^\s*/`, body)
	}
	require.Equal(t, planted, s.forge.Comments(pull)[0].Body)
	mentions := func(u *giteatest.User) (issues []struct{}) {
		s.forge.Owner.Call(http.MethodGet, s.forge.API+"/issues?mentioned_by="+u.Name, nil, &issues)
		return issues
	}
	require.Len(t, mentions(called), 1)
	require.Empty(t, mentions(named))

	traces := func() []any {
		var comments []any // with the times of their edits
		s.forge.Owner.Call(http.MethodGet, fmt.Sprintf("%s/issues/%d/comments", s.forge.API, pull), nil, &comments)
		return append(comments, s.forge.Statuses(head, planContext), s.forge.Statuses(first, applyContext))
	}
	before := traces()
	s.run(0, "run", "--once", "--path", "test")
	require.Equal(t, before, traces())
}

func TestAForgeThatHangsAndThenLimitsDelaysNoPassAndCatchesUp(t *testing.T) {
	gitea := giteatest.Shared(t)
	t.Parallel()
	s := newTeam(t, gitea, rig.Simulated(t), false)
	behind, err := url.Parse(gitea.URL)
	require.NoError(t, err)
	back := make(chan struct{})
	var limited atomic.Bool
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		select {
		case <-r.Context().Done():
			return
		case <-back:
		}
		if r.Method == http.MethodPost && !limited.Swap(true) {
			w.Header().Set("Retry-After", "1")
			w.WriteHeader(http.StatusTooManyRequests)
			return
		}
		httputil.NewSingleHostReverseProxy(behind).ServeHTTP(w, r)
	}))
	t.Cleanup(front.Close)

	first := s.repo.Commit("Add", "a.yaml", network("a"))
	d := s.daemon("--forge-url", front.URL, "--git-interval", "1s") // it also tries again at this pace
	second := s.repo.Commit("Add more", "b.yaml", network("b"))
	d.logs("applied=" + second[:7])
	require.Equal(t, []string{"networks a", "networks b"}, s.Census())
	require.Empty(t, s.forge.Statuses(first, applyContext))

	close(back)
	s.awaitStatus(first, applyContext, "success")
	s.awaitStatus(second, applyContext, "success")
	require.Contains(t, d.err.String(), "429")
}

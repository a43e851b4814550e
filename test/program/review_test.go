package program

import (
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/openstack/simulator"
	"github.com/osgitops/osgitops/internal/report"
	"github.com/osgitops/osgitops/test/gittest"
	"github.com/osgitops/osgitops/test/rig"
)

func codeIn(t *testing.T, text string) string {
	t.Helper()
	found := regexp.MustCompile(`Osgitops-Approve: ([0-9a-f]{12})`).FindStringSubmatch(text)
	require.NotNil(t, found, text)
	return found[1]
}

func server(name, image, more string) string {
	return rig.Doc("Port/"+name, "network: net") + rig.Doc("Server/"+name, fmt.Sprintf("flavor: m1.tiny, image: %s, ports: [%s]%s", image, name, more))
}

func ground() string {
	return network("net") + rig.Doc("Subnet/net", "network: net, cidr: 10.0.0.0/24")
}

// review takes a change of image from a branch to the cloud.
func (s *site) review() {
	t := s.t
	s.repo.Commit("Add", "net.yaml", ground(), "a.yaml", server("a", "debian-12", ""), "b.yaml", server("b", "debian-12", ""))
	s.run(0, "run", "--once")
	a, b := s.resource("Server/a").ID, s.resource("Server/b").ID
	d := s.daemon()

	s.repo.Git("switch", "-c", "team/upgrade")
	s.repo.Commit("Upgrade", "a.yaml", server("a", "ubuntu-24.04", ""))
	s.repo.Git("switch", "main")
	s.run(0, "sync")
	eventually(t, func() bool { return s.published("plans/team/upgrade.md") != "" })
	code := codeIn(t, s.published("plans/team/upgrade.md"))
	require.Equal(t, report.Synced, s.status().State)

	s.repo.Git("merge", "--no-ff", "team/upgrade", "-m", "Merge")
	s.repo.Git("push", "origin", "main")
	s.run(3, "sync")
	require.Equal(t, code, s.status().Approval)
	eventually(t, func() bool { return s.published("plans/team/upgrade.md") == "" })

	s.repo.Commit("Approve\n\n" + report.Trailer("0123456789ab"))
	s.run(3, "sync")
	require.Equal(t, a, s.resource("Server/a").ID)
	d.stop()

	s.repo.Commit("Approve\n\n" + report.Trailer(code))
	tip := s.repo.Commit("Go on")
	s.run(0, "run", "--once")
	require.Equal(t, tip, s.status().Revision.Applied)
	require.NotEqual(t, a, s.resource("Server/a").ID)
	require.Equal(t, b, s.resource("Server/b").ID)

	s.repo.Commit("Go back\n\n"+report.Trailer(code), "a.yaml", server("a", "debian-12", ""))
	s.run(3, "run", "--once")
	require.NotContains(t, []string{"", code}, s.status().Approval)
	s.run(0, "destroy", "--yes")
}

func (s *site) useHTTPS(token string) {
	remote := s.repo.ServeHTTPS(token)
	s.env = append(s.env, "OSGITOPS_REPO="+remote.URL, "OSGITOPS_GIT_CA_FILE="+remote.CAFile, "OSGITOPS_GIT_TOKEN_FILE="+remote.TokenFile)
}

func TestABranchIsPreviewedMergedAndApproved(t *testing.T) {
	t.Parallel()
	newSite(t, rig.New(t, rig.Options{})).review()
}

func TestReviewWorksOverHTTPS(t *testing.T) {
	s := simulated(t)
	s.useHTTPS("token")
	s.review()
}

func TestABrokenPushIsReportedAndTheLastGoodRevisionStillHolds(t *testing.T) {
	s := simulated(t)
	good := s.repo.Commit("Add", "a.yaml", rig.Doc("SecurityGroup/web", ""))
	s.run(0, "run", "--once")
	rules := s.rules()
	s.repo.Git("switch", "--orphan", "other")
	s.repo.Git("branch", "-M", "main")
	broken := s.repo.Commit("Break", "a.yaml", "apiVersion: osgitops/v1\nkind: [\n")
	s.openSSHByHand()
	s.run(1, "run", "--once")
	require.Equal(t, report.Revision{Attempted: broken, Applied: good, Subject: "Break", Rejected: true, Enforced: good}, s.status().Revision)
	require.Regexp(t, `^a.yaml:\d`, s.status().Errors[0])
	require.Equal(t, rules, s.rules())

	s.openSSHByHand()
	require.NoError(t, os.Rename(s.repo.Bare, s.repo.Bare+".away"))
	d := s.daemon()
	require.Contains(t, d.metrics(), "osgitops_source_reachable 0")
	require.NoError(t, os.Rename(s.repo.Bare+".away", s.repo.Bare))
	require.Equal(t, rules, s.rules(), "drift is corrected while the remote is away")
}

func TestARefusedStatusPushStopsNothingAndCatchesUp(t *testing.T) {
	s := simulated(t)
	first := s.repo.Commit("Add", "a.yaml", network("a"))
	s.repo.Git("commit", "--allow-empty", "-m", "Base")
	s.repo.Git("switch", "-c", "next")
	second := s.repo.Commit("Add more", "b.yaml", network("b"))
	allow := s.repo.RefusePushes("not today")
	d := s.daemon("--git-interval", "50ms", "--previews=false")
	s.repo.Remote("update-ref", "refs/heads/main", second)
	require.Contains(t, s.run(0, "sync").out.String(), "not today")
	require.Equal(t, []string{"networks a", "networks b"}, s.Census())
	require.Contains(t, d.metrics(), "osgitops_status_push_failing 1")

	allow()
	d.logs("caught up")
	require.Equal(t, []string{"Apply " + first[:7] + ": 1 created", "Apply " + second[:7] + ": 1 created"}, s.story())
	require.Contains(t, d.metrics(), "osgitops_status_push_failing 0")
}

func TestSecretsReachNoOutput(t *testing.T) {
	s := simulated(t)
	s.useHTTPS("canary-token")
	s.Sim.SetPassword(s.Name, "canary-password")
	gittest.Write(t, s.CloudsFile, regexp.MustCompile(`("?password"?:) *("[^"]*"|[^\s,}]+)`).ReplaceAllString(read(t, s.CloudsFile), `$1 "canary-password"`))
	secret := func(value string) string { return rig.Doc("Secret/boot", "stringData: {value: "+value+"}") }
	s.repo.Commit("Add", "a.yaml", ground()+server("a", "debian-12", ", userData: {secret: boot}"), "secret.yaml", secret("canary-one"))
	s.repo.Git("switch", "-c", "rotate")
	s.repo.Commit("Rotate", "secret.yaml", secret("canary-two"))
	d := s.daemon("--log-level", "debug", "--webhook-secret-file", gittest.Write(t, filepath.Join(t.TempDir(), "hook"), "canary-hook"))
	eventually(t, func() bool { return strings.Contains(s.published("plans/rotate.md"), "userData") })
	for _, format := range []string{"text", "json", "markdown"} {
		s.run(0, "plan", "--output", format, s.repo.Work)
	}
	s.run(0, "render", s.repo.Work)
	s.run(0, "status", "--output", "json")
	_, page := d.get("/")
	require.Contains(t, page, "Server")
	all := page + d.metrics() + s.repo.Remote("log", "-p", statusBranch) + read(t, s.home, ".local/state/osgitops/test.db") + s.said.String()
	require.NotContains(t, all, "canary")
}

func TestHostileTextStaysTextAndInItsPlace(t *testing.T) {
	s := simulated(t)
	const hostile = `<script>x</script> [a](http://b) \u001b[2J\n# ../../up`
	s.Sim.SetHook(func(r *simulator.Request, forward func() *simulator.Reply) *simulator.Reply {
		if r.Method == http.MethodPost && strings.HasSuffix(r.Path, "/routers") {
			return &simulator.Reply{Status: 400, Body: []byte(`{"NeutronError": {"type": "Bad", "message": "` + hostile + `"}}`)}
		}
		return forward()
	})
	s.repo.Commit("<script>\x1b[2J", "a.yaml", rig.Doc("Router/r", ""))
	s.repo.Git("switch", "-c", "<script>/`x`|#")
	s.repo.Commit("Describe", "b.yaml", rig.Doc("Network/n", `description: "<script>x</script> ../../up"`), "\x1b[2J.yaml", "apiVersion: other/v1\nkind: X\n")
	s.run(1, "run", "--once")
	s.run(0, "validate", s.repo.Work)
	s.run(0, "status")
	require.NotContains(t, s.said.String()+s.repo.Remote("log", "-p", statusBranch), "\x1b")

	previews, fenced := 0, regexp.MustCompile("(?ms)^```+diff$.*?^```+$")
	for path := range strings.SplitSeq(strings.Trim(s.repo.Remote("ls-tree", "-rz", "--name-only", statusBranch), "\x00"), "\x00") {
		require.True(t, fs.ValidPath(path))
		require.Regexp(t, `^(README.md|status.json|writer.json|(resources|inventory|plans)/.+)$`, path)
		if strings.HasSuffix(path, ".md") {
			require.NotRegexp(t, `(?m)^# \.\./|<script>|\[a\]\(`, fenced.ReplaceAllString(s.published(path), ""))
			previews += strings.Count(path, "plans/")
		}
	}
	require.Equal(t, 1, previews)
}

func TestAWebhookFetchesAtOnce(t *testing.T) {
	s := simulated(t)
	s.repo.Commit("Add", "a.yaml", network("a"))
	d := s.daemon("--webhook-secret-file", gittest.Write(t, filepath.Join(s.home, "hook"), "secret\n"))
	tip := s.repo.Commit("Add more", "b.yaml", network("b"))
	mac := hmac.New(sha256.New, []byte("secret"))
	mac.Write([]byte("{}"))
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, d.url()+"/webhook", strings.NewReader("{}"))
	require.NoError(t, err)
	request.Header.Set("X-Hub-Signature-256", fmt.Sprintf("sha256=%x", mac.Sum(nil)))
	reply, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	require.Equal(t, http.StatusAccepted, reply.StatusCode)
	d.logs("applied=" + tip[:7])
}

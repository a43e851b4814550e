package doctor_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/cli/doctor"
	"github.com/osgitops/osgitops/internal/config"
	"github.com/osgitops/osgitops/internal/config/host"
	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/openstack/simulator"
	"github.com/osgitops/osgitops/test/gittest"
	"github.com/osgitops/osgitops/test/rig"
)

const secret = "hunter2-correct-horse"

// installation has all that it needs, and its state is open as a running daemon's is.
type installation struct {
	*config.Settings
	*testing.T
	project *rig.Project
	repo    *gittest.Repo
	https   *gittest.HTTPS
}

func install(t *testing.T, o simulator.Options) *installation {
	i := &installation{Settings: config.Defaults(), T: t, project: rig.New(t, rig.Options{Simulator: &o, Durable: true}), repo: gittest.New(t)}
	i.project.Apply(rig.Doc("Network/a", ""))
	i.repo.Commit("Add a network", "a.yaml", rig.Doc("Network/a", ""))
	i.https = i.repo.ServeHTTPS(secret)
	i.Owner, i.State, i.Cloud, i.CloudsFile = i.project.Owner, i.project.StateFile, i.project.Cloud, i.project.CloudsFile
	i.Repo, i.GitCAFile, i.GitTokenFile = i.https.URL, i.https.CAFile, i.file(secret)
	return i
}

func (i *installation) file(content string) string {
	path := filepath.Join(i.TempDir(), "file")
	require.NoError(i, os.WriteFile(path, []byte(content), 0o600))
	return path
}

// examine returns the findings that are not Passed by their subjects, and the subjects of the others.
func (i *installation) examine() (troubles map[string]doctor.Finding, passed []string) {
	troubles = map[string]doctor.Finding{}
	doctor.Run(i.Context(), i.Settings, host.Options{Getenv: func(string) string { return "" }, Tick: time.Millisecond}, func(f doctor.Finding) {
		require.NotContains(i, fmt.Sprint(f), secret)
		if f.Verdict == doctor.Passed {
			passed = append(passed, f.Subject)
		} else {
			troubles[f.Subject] = f
		}
	})
	return troubles, passed
}

func TestASoundInstallationPassesBesideItsDaemonAndIsLeftAsItWas(t *testing.T) {
	t.Parallel()
	i := install(t, simulator.Options{})
	traces := func() []any {
		files, err := filepath.Glob(filepath.Join(filepath.Dir(i.State), "*"))
		require.NoError(t, err)
		return []any{files, i.repo.Remote("for-each-ref"), i.repo.Remote("count-objects")}
	}
	before := traces()
	i.project.Sim.ResetRequests()

	troubles, passed := i.examine()
	require.Empty(t, troubles)
	require.Subset(t, passed, []string{
		"credentials", "Nova", "Neutron", "Cinder", "Glance", "Octavia", "quota", "git-token-file", "repository", "status branch", "manifests", "state folder", "state",
	})
	require.Equal(t, before, traces())
	for _, r := range i.project.Sim.Requests() {
		require.False(t, r.Writes(), r.String())
	}
}

func TestARestrictedLoginFailsOnlyIfManifestsAskForACredential(t *testing.T) {
	t.Parallel()
	i := install(t, simulator.Options{})
	session := i.project.Session()
	id := i.project.Make(client.Identity, "users/"+session.UserID+"/application_credentials", "application_credential",
		map[string]any{"name": "host", "secret": secret})
	i.CloudsFile = i.file(fmt.Sprintf("clouds: {openstack: {auth_type: v3applicationcredential, auth: "+
		"{auth_url: %q, application_credential_id: %q, application_credential_secret: %q}}}", session.AuthURL, id, secret))
	troubles, _ := i.examine()
	require.Empty(t, troubles)

	i.repo.Commit("Add a credential", "b.yaml", rig.Doc2("ApplicationCredential/guest", "roles: [reader]"))
	troubles, _ = i.examine()
	require.Equal(t, doctor.Failed, troubles["credentials"].Verdict, troubles)
	require.Contains(t, troubles["credentials"].Detail, "restricted application credential, which cannot make or delete ApplicationCredential/guest")
}

func TestTheSecretKeyIsMissedOnlyIfManifestsNeedIt(t *testing.T) {
	t.Parallel()
	i := install(t, simulator.Options{})
	server := func(name, key string) string {
		return rig.Doc2("Server/"+name, "flavor: m1.tiny, image: debian-12, ports: [{existing: "+name+"}], userData: 'a ${{ Secret.s."+key+" }}'")
	}
	i.repo.Commit("Use a plain value", "b.yaml", rig.Doc2("Secret/s", "stringData: {plain: a}, generate: {password: {type: password}}")+server("b", "plain"))
	troubles, _ := i.examine()
	require.Empty(t, troubles)

	i.repo.Commit("Use a generated value", "c.yaml", server("c", "password")+server("d", "password"))
	troubles, _ = i.examine()
	require.Equal(t, doctor.Failed, troubles["secret key"].Verdict, troubles)
	require.Equal(t, "it is needed for Server/c and 1 more, and --secret-key-file is not set", troubles["secret key"].Detail)
	require.Contains(t, troubles["secret key"].Advice, "openssl rand")

	i.SecretKeyFile = i.file("\n") // what the unit gives in place of a missing file
	troubles, _ = i.examine()
	require.Contains(t, troubles["secret key"].Detail, "/etc/osgitops/NAME/secret-key")
	require.Equal(t, doctor.Failed, troubles["secret-key-file"].Verdict)

	i.SecretKeyFile = i.file(secret)
	troubles, _ = i.examine()
	require.Empty(t, troubles)
}

func TestAnotherSecretKeyFailsUntilTheFormerIsGivenUp(t *testing.T) {
	t.Parallel()
	i := install(t, simulator.Options{})
	i.project.UseSecretKey(secret)
	i.project.Apply(rig.Doc("Network/a", "") + rig.Doc2("Secret/s", "generate: {a: {type: ssh}}") +
		rig.Doc2("KeyPair/k", `publicKey: "${{ Secret.s['a.pub'] }}"`))
	i.SecretKeyFile = i.file(secret)
	troubles, _ := i.examine()
	require.Empty(t, troubles)

	i.SecretKeyFile = i.file("another key, as long as the first")
	troubles, _ = i.examine()
	require.Equal(t, doctor.Failed, troubles["secret key"].Verdict, troubles)

	_, i.FormerSecretKey, _ = strings.Cut(troubles["secret key"].Advice, "--former-secret-key ")
	troubles, _ = i.examine()
	require.Empty(t, troubles)
}

func TestEachFaultIsFoundWithWhatToDo(t *testing.T) {
	for name, c := range map[string]struct {
		spoil           func(i *installation)
		verdict         doctor.Verdict
		subject, detail string
	}{
		"an unknown cloud": {func(i *installation) { i.Cloud = "nowhere" }, doctor.Failed, "credentials", "nowhere"},
		"a wrong password": {func(i *installation) { i.project.Sim.SetPassword(i.project.Name, secret) }, doctor.Failed, "credentials", "401"},
		"a service that refuses": {func(i *installation) {
			i.project.Sim.SetHook(func(r *simulator.Request, forward func() *simulator.Reply) *simulator.Reply {
				if r.Service == simulator.Volume {
					return &simulator.Reply{Status: http.StatusForbidden}
				}
				return forward()
			})
		}, doctor.Failed, "Cinder", "403"},
		"no quota left":     {func(i *installation) { i.project.Sim.SetQuota(i.project.Name, "network", 1) }, doctor.Warning, "quota", "network 1 of 1"},
		"a wrong token":     {func(i *installation) { i.GitTokenFile = i.file(secret + "x") }, doctor.Failed, "repository", "401"},
		"a read-only token": {func(i *installation) { i.https.ReadOnly.Store(true) }, doctor.Failed, "status branch", "403"},
		"a missing branch":  {func(i *installation) { i.Branch = "prod" }, doctor.Failed, "repository", `"prod" does not exist`},
		"a branch of people's": {func(i *installation) {
			i.repo.Git("push", "origin", "HEAD:refs/heads/work")
			i.StatusBranch = "work"
		}, doctor.Failed, "status branch", "is not a status branch"},
		"a broken manifest":   {func(i *installation) { i.repo.Commit("Slip", "b.yaml", rig.Doc("Network/b", "mut: 1")) }, doctor.Failed, "manifests", "b.yaml:"},
		"a missing folder":    {func(i *installation) { i.Repo, i.Dir = "", filepath.Join(i.TempDir(), "gone") }, doctor.Failed, "folder", "gone"},
		"a wrong age key":     {func(i *installation) { i.AgeKeyFile = i.file(secret) }, doctor.Failed, "age-key-file", "not an age key file"},
		"an empty secret":     {func(i *installation) { i.WebhookSecretFile = i.file("\n") }, doctor.Failed, "webhook-secret-file", "is empty"},
		"a token open to all": {func(i *installation) { require.NoError(i, os.Chmod(i.GitTokenFile, 0o644)) }, doctor.Warning, "git-token-file", "every user"},
		"an unsigned commit": {func(i *installation) {
			i.AllowedSigners = i.file("ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIG9l1Bg/gaV8slpr3a1Tt6+hrbkmZRty2mhW8XF9K+op\n")
		}, doctor.Failed, "signature", "not signed"},
		"a file for a state folder": {func(i *installation) { i.State = filepath.Join(i.file(""), "state.db") }, doctor.Failed, "state folder", "not a directory"},
		"a damaged state":           {func(i *installation) { i.State = i.file("no database") }, doctor.Warning, "state", "damaged"},
		"another owner's state":     {func(i *installation) { i.Owner = "other" }, doctor.Failed, "state", "other"},
		"another project's state": {func(i *installation) { i.CloudsFile = i.file(string(i.project.Sim.CloudsYAML("second"))) },
			doctor.Failed, "state", `now leads to project "second"`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			i := install(t, simulator.Options{})
			c.spoil(i)
			troubles, _ := i.examine()
			found := troubles[c.subject]
			require.Equal(t, c.verdict, found.Verdict, troubles)
			require.Contains(t, found.Detail, c.detail)
			require.NotEmpty(t, found.Advice)
			for subject, other := range troubles {
				require.True(t, subject == c.subject || other.Verdict == doctor.Skipped, other)
			}
		})
	}
}

func TestAServiceThatTheCloudLacksIsOnlyAWarning(t *testing.T) {
	t.Parallel()
	troubles, _ := install(t, simulator.Options{Without: []string{simulator.LoadBalancer}}).examine()
	require.Len(t, troubles, 1)
	require.Equal(t, doctor.Warning, troubles["Octavia"].Verdict)
}

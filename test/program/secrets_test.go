package program

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/report"
	"github.com/osgitops/osgitops/internal/resource"
	"github.com/osgitops/osgitops/test/gittest"
	"github.com/osgitops/osgitops/test/rig"
)

const (
	hostKey  = "the secret key of the host"
	otherKey = "the secret key of another host"
	// template reads a generated secret, one that SOPS has encrypted, and a plain one. The second is hunter3.
	template    = "${{ Machine.db.address }} ${{ Secret.db.password }} ${{ Secret.one.note_unencrypted }} ${{ Secret.plain.value }}"
	appSpec     = `flavor: m1.tiny, image: debian-12, subnet: net, keypair: deploy, userData: {template: app.txt}`
	generated   = "generate: {password: {type: password}, deploy: {type: ssh}}"
	plainCanary = "canary-plain"
)

// secretive is a site whose machine app has three secrets in its user data.
type secretive struct {
	*site
	keyFile, ageFile string
}

func newSecretive(t *testing.T) secretive {
	fixtures := filepath.Join(rig.Root(), "internal/manifest/testdata/sops")
	s := secretive{site: simulated(t)}
	s.keyFile = gittest.Write(t, filepath.Join(s.home, "secret.key"), hostKey)
	s.ageFile = gittest.Write(t, filepath.Join(s.home, "age.key"), read(t, fixtures, "key.txt"))
	s.env = append(s.env, "OSGITOPS_SECRET_KEY_FILE="+s.keyFile, "OSGITOPS_AGE_KEY_FILE="+s.ageFile)
	s.repo.Commit("Add",
		"ground.yaml", ground()+rig.Doc2("Machine/db", "flavor: m1.tiny, image: debian-12, subnet: net")+
			rig.Doc2("KeyPair/deploy", `publicKey: "${{ Secret.db['deploy.pub'] }}"`, "adopt: true"),
		"sops.yaml", read(t, fixtures, "values.yaml"), "plain.yaml", rig.Doc2("Secret/plain", "stringData: {value: "+plainCanary+"}"),
		"generated.yaml", rig.Doc2("Secret/db", generated), "app.txt", template, "app.yaml", rig.Doc2("Machine/app", appSpec),
		"output.yaml", output("address", "${{ Machine.db.address }}")+output("key", "${{ Secret.db['deploy.pub'] }}"))
	return s
}

func withoutPolicy(text string) string { return strings.Replace(text, "policy: {}\n", "", 1) }

func output(name, value string) string {
	return withoutPolicy(rig.Doc2("Output/"+name, fmt.Sprintf("value: %q", value)))
}

// app returns the ID and the user data of the server, as an administrator sees them.
func (s secretive) app() (id, userData string) {
	for _, server := range s.Sim.Objects(s.Name, "servers") {
		if server["name"] == "app" {
			data, err := base64.StdEncoding.DecodeString(server["OS-EXT-SRV-ATTR:user_data"].(string))
			require.NoError(s.t, err)
			return server["id"].(string), string(data)
		}
	}
	require.Fail(s.t, "the cloud has no server app")
	return "", ""
}

func (s secretive) secret(key string) string {
	return strings.TrimSpace(s.quietly(0, "secret", s.repo.Work, "db", key))
}

// quietly runs a command whose output is not added to what the program has said.
func (s secretive) quietly(want int, args ...string) string {
	aside := &site{t: s.t, home: s.home, env: s.env}
	return aside.run(want, args...).out.String()
}

// preview pushes a branch to a daemon, and returns its plan.
func (s secretive) preview(branch string, files ...string) string {
	s.repo.Git("switch", "-c", branch)
	s.repo.Commit("Change", files...)
	s.repo.Git("switch", "main")
	s.run(0, "sync")
	eventually(s.t, func() bool { return s.published("plans/"+branch+".md") != "" })
	return s.published("plans/" + branch + ".md")
}

func (s secretive) stateFile() string { return filepath.Join(s.home, ".local/state/osgitops/test.db") }

func TestSecretsInATemplateReachNothingButTheUserData(t *testing.T) {
	s := newSecretive(t)
	d := s.daemon("--log-level", "debug")
	s.run(0, "sync")
	_, userData := s.app()
	password, privateKey := s.secret("password"), s.secret("deploy")
	require.Regexp(t, `^10\.0\.0\.\d+ `+password+" hunter3 "+plainCanary+"$", userData)

	var seen strings.Builder
	look := func(dir string) {
		for _, args := range [][]string{
			{"plan", dir}, {"plan", "--output", "json", dir}, {"plan", "--output", "markdown", dir}, {"render", dir}, {"graph", dir}, {"validate", dir},
			{"status"}, {"status", "--output", "json"}, {"output"}, {"output", "--output", "json"},
		} {
			_ = s.start(args...).Wait()
		}
		_, page := d.get("/")
		seen.WriteString(page + d.metrics() + read(t, s.stateFile()))
	}
	look(s.repo.Work)
	require.Contains(t, s.preview("edit", "app.txt", template+"!"), "userData")

	// The first two fail on the stand-in that validation uses, and the others only on the secret itself.
	for i, failing := range []string{
		"int(Secret.db.password)", "{'a': 1}[Secret.plain.value]",
		"Secret.one.note_unencrypted.startsWith('hun') ? {'a': 'b'}[Secret.one.note_unencrypted] : ''",
		"Secret.db.password.size() == 32 ? string('a'.matches('(' + Secret.db.password + Secret.plain.value)) : ''",
	} {
		s.preview(fmt.Sprint("fail-", i), "app.txt", "${{ "+failing+" }}")
		s.repo.Commit("Fail", "app.txt", "${{ "+failing+" }}")
		require.Contains(t, s.run(1, "sync").out.String(), "app.txt:1", failing)
		look(s.repo.Work)
		s.repo.Commit("Mend", "app.txt", template)
	}
	s.repo.Commit("Leak", "leak.yaml", output("leak", "${{ base64.encode(bytes(Secret.db.password)) }}"))
	s.run(1, "sync")
	require.Contains(t, s.published("status.json"), "only into user data")
	d.stop()

	for _, collection := range []string{"servers", "ports", "keypairs"} {
		for _, o := range s.Sim.Objects(s.Name, collection) {
			delete(o, "OS-EXT-SRV-ATTR:user_data")
			fmt.Fprint(&seen, o)
		}
	}
	all := seen.String() + s.repo.Remote("log", "-p", statusBranch) + read(t, s.stateFile()) + s.said.String()
	for _, text := range []string{password, "hunter3", plainCanary, strings.Split(privateKey, "\n")[3]} {
		requireAbsent(t, all, text)
		requireAbsent(t, all, base64.RawStdEncoding.EncodeToString([]byte(text)))
	}
	for _, text := range []string{userData, userData + "!", base64.StdEncoding.EncodeToString([]byte(userData)), password, "hunter3"} {
		for _, digest := range plainDigests(text) {
			requireAbsent(t, all, digest)
		}
	}
}

// plainDigests returns the beginnings of what anyone could compute from a guess of some user data.
func plainDigests(text string) []string {
	var payload resource.Payload
	payload.Fill(text)
	sum := sha256.Sum256([]byte(text))
	return []string{payload.Digest[:10], hex.EncodeToString(sum[:5]), base64.RawURLEncoding.EncodeToString(sum[:])[:10]}
}

func requireAbsent(t *testing.T, all, secret string) {
	t.Helper()
	if i := strings.Index(all, secret); i >= 0 {
		require.Fail(t, "a secret is shown", "%q is in %q", secret, all[max(0, i-200):min(len(all), i+200)])
	}
}

// Whoever can read a marker and Git could otherwise test guesses of a secret.
func TestOfAMarkersDigestsOneKnowsNoSecretAndTheOtherIsKeyed(t *testing.T) {
	t.Parallel()
	marker := func(key, secret string) *resource.Marker {
		p := rig.Simulated(t)
		p.UseSecretKey(key)
		result := p.Apply(ground() + rig.Doc2("Secret/s", secret) +
			rig.Doc2("Machine/m", `flavor: m1.tiny, image: debian-12, subnet: net, userData: "pin ${{ Secret.s.password }}"`))
		return p.StatusOf(result.Last, "Server/m").Object.Marker
	}
	assert.Equal(t, marker(hostKey, generated).Digest, marker(otherKey, generated).Digest)
	const stated = "stringData: {password: '1234'}"
	field := (&resource.Field{Name: "userData"}).NameHash()
	assert.NotEqual(t, marker(hostKey, stated).WriteOnlyHashes[field], marker(otherKey, stated).WriteOnlyHashes[field])
}

func TestAPreviewTakesASecretAsUnchangedWhileItsInputsAre(t *testing.T) {
	s := newSecretive(t)
	s.run(0, "run", "--once")
	s.daemon()
	id, _ := s.app()
	module := withoutPolicy(rig.Doc2("Module/app", `resources: [{kind: Machine, metadata: {name: "${{ stack.name }}"}, spec: {`+appSpec+`}}]`))
	for branch, files := range map[string][]string{
		"comment": {"app.yaml", rig.Doc2("Machine/app", appSpec) + "# A comment.\n"},
		"module":  {"app.yaml", module + rig.Doc2("Stack/app", "module: app")},
		"inline":  {"app.yaml", rig.Doc2("Machine/app", strings.Replace(appSpec, "{template: app.txt}", `"`+template+`"`, 1))},
		"more":    {"generated.yaml", rig.Doc2("Secret/db", "seed: db, "+strings.Replace(generated, "{", "{other: {type: password}, ", 1))},
	} {
		assert.Contains(t, s.preview(branch, files...), "Nothing to do", branch)
	}

	plan := s.preview("rotate", "generated.yaml", rig.Doc2("Secret/db", "seed: second, "+generated))
	require.Regexp(t, `± Machine/app.*held`, plan)
	require.Contains(t, plan, "Secret.db.password")
	s.repo.Git("merge", "--no-ff", "rotate", "-m", "Merge\n\n"+report.Trailer(codeIn(t, plan)))
	s.repo.Git("push", "origin", "main")
	s.run(0, "sync")
	replaced, userData := s.app()
	require.NotEqual(t, id, replaced)
	require.Contains(t, userData, s.secret("password"))
}

func TestAPreviewCannotAskAboutASecret(t *testing.T) {
	s := newSecretive(t)
	s.daemon()
	s.run(0, "sync")
	// Each guess leaves the user data as it is if it is right. The previews must not tell a right guess from a wrong one.
	names := regexp.MustCompile(`\b[0-9a-f]{7,}\b|guess-\w+`)
	for i, secret := range [][2]string{{"Secret.one.note_unencrypted", "hunter3"}, {"Secret.db.password", s.secret("password")}} {
		var plans []string
		for j, guess := range []string{secret[1], "wrong"} {
			test := fmt.Sprintf("${{ %s == '%s' ? '' : '!' }}", secret[0], guess)
			pasted := strings.Replace(template, "${{ "+secret[0]+" }}", guess, 1)
			branch := fmt.Sprintf("guess-%d%d", i, j)
			plan := s.preview(branch+"a", "app.txt", template+test) + s.preview(branch+"b", "app.txt", pasted)
			plans = append(plans, names.ReplaceAllString(plan, ""))
		}
		require.Equal(t, plans[0], plans[1])
	}
	plan := s.preview("new", "generated.yaml", rig.Doc2("Secret/db", "seed: second, "+generated))
	s.repo.Git("switch", "new")
	require.NotContains(t, plan, s.secret("deploy.pub"))
}

func TestWithoutItsKeyWhatUsesSecretsWaits(t *testing.T) {
	s := newSecretive(t)
	s.run(0, "run", "--once")
	id, userData := s.app()
	writes := s.writes()
	waits := func(why string) {
		t.Helper()
		_ = s.start("run", "--once").Wait()
		require.Empty(t, s.status().Approval)
		require.Contains(t, s.published("status.json"), why)
		require.NotEqual(t, report.Synced, s.status().State)
		require.Equal(t, writes, s.writes())
	}
	for _, loseState := range []bool{false, true} {
		for _, key := range []string{"", otherKey} {
			if loseState {
				require.NoError(t, os.Remove(s.stateFile()))
			}
			if key == "" {
				require.NoError(t, os.Remove(s.keyFile))
				waits("--secret-key-file cannot be read")
			} else {
				gittest.Write(t, s.keyFile, key)
				waits("--former-secret-key")
			}
		}
		gittest.Write(t, s.keyFile, hostKey)
		s.run(0, "run", "--once")
		require.Equal(t, writes, s.writes())
	}

	gittest.Write(t, s.keyFile, otherKey)
	waits("--former-secret-key")
	former := regexp.MustCompile(`--former-secret-key (\w+)`).FindStringSubmatch(s.published("status.json"))[1]
	s.run(3, "run", "--once", "--former-secret-key", former)
	s.repo.Commit("Approve\n\n" + report.Trailer(s.status().Approval))
	s.run(0, "run", "--once", "--former-secret-key", former)
	replaced, changed := s.app()
	require.NotEqual(t, id, replaced)
	require.NotEqual(t, userData, changed)
	require.Contains(t, changed, s.secret("password"))
	require.Equal(t, s.secret("deploy.pub"), s.Sim.Objects(s.Name, "keypairs")[0]["public_key"])
	writes = s.writes()
	s.run(0, "run", "--once")
	require.Equal(t, writes, s.writes())
}

func TestOutputsFollowTheCloud(t *testing.T) {
	s := newSecretive(t)
	d := s.daemon()
	shows := func() string {
		t.Helper()
		_, userData := s.app()
		address, _, _ := strings.Cut(userData, " ")
		require.Equal(t, address+"\n", s.run(0, "output", "address").out.String())
		var outputs map[string]struct{ Value string }
		require.NoError(t, json.Unmarshal([]byte(s.published("outputs.json")), &outputs))
		require.Equal(t, address, outputs["address"].Value)
		require.Equal(t, s.secret("deploy.pub"), outputs["key"].Value)
		require.JSONEq(t, s.published("outputs.json"), s.run(0, "output", "--output", "json").out.String())
		return address
	}
	s.run(0, "sync")
	_, page := d.get("/")
	require.Contains(t, page, shows())

	s.repo.Commit("Move", "ground.yaml", strings.Replace(read(t, s.repo.Work, "ground.yaml"), "subnet: net}", "ports: [{addresses: [{subnet: net, ip: 10.0.0.200}]}]}", 1))
	s.run(3, "sync")
	s.repo.Commit("Approve\n\n" + report.Trailer(s.status().Approval))
	s.run(0, "sync")
	require.Equal(t, "10.0.0.200", shows())
	d.stop()
	require.Equal(t, "10.0.0.200", shows())
}

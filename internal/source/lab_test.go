//go:build lab

package source

import (
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/object"
	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/test/gittest"
)

func TestSSHWorksWithOneKnownKeyTypeAndRefusesOtherKeys(t *testing.T) {
	r := gittest.New(t)
	s := r.ServeSSH()
	roundTrip(t, r, Options{URL: s.URL, SSHKeyFile: s.KeyFile, KnownHostsFile: s.KnownHostsFile}, func() {})
	stranger, _ := gittest.NewKey(t, "ed25519")
	require.ErrorContains(t, pollError(t, Options{URL: s.URL, SSHKeyFile: stranger, KnownHostsFile: s.KnownHostsFile}), "refused the key")
	require.ErrorContains(t, pollError(t, Options{URL: s.URL, SSHKeyFile: s.KeyFile, KnownHostsFile: gittest.Write(t, t.TempDir()+"/k", "")}), "is not in")
}

func TestAChangedHostKeyIsRefusedWhateverItsType(t *testing.T) {
	r := gittest.New(t)
	r.Commit("one")
	s := r.ServeSSH()
	entry, err := os.ReadFile(s.KnownHostsFile)
	require.NoError(t, err)
	host, genuine, _ := strings.Cut(string(entry), " ")
	knowing := func(hosts string) error {
		return pollError(t, Options{URL: s.URL, SSHKeyFile: s.KeyFile, KnownHostsFile: gittest.Write(t, t.TempDir()+"/k", hosts)})
	}
	for _, keyType := range []string{"ed25519", "rsa"} { // the server has no key of the second type
		_, other := gittest.NewKey(t, keyType)
		require.ErrorContains(t, knowing(host+" "+other), "find out why before you replace it", keyType)
		require.NoError(t, knowing(host+" "+other+string(entry)), "an old key may stay on file")
	}
	require.ErrorContains(t, knowing(string(entry)+"@revoked * "+genuine), "revoked")
}

func TestSSHTakesItsKeyFromAnAgent(t *testing.T) {
	r := gittest.New(t)
	s := r.ServeSSH()
	o, socket := Options{URL: s.URL, KnownHostsFile: s.KnownHostsFile}, t.TempDir()+"/s"
	t.Setenv("HOME", t.TempDir())
	t.Setenv("SSH_AUTH_SOCK", socket)
	require.ErrorContains(t, pollError(t, o), "no SSH key")

	agent := exec.CommandContext(t.Context(), "ssh-agent", "-D", "-a", socket)
	require.NoError(t, agent.Start())
	t.Cleanup(func() { _ = agent.Wait() })
	load := func(key string) {
		require.Eventually(t, func() bool { return exec.Command("ssh-add", key).Run() == nil }, time.Minute, 10*time.Millisecond)
	}
	loadStrangers := func(n int) {
		for range n {
			stranger, _ := gittest.NewKey(t, "ed25519")
			load(stranger)
		}
	}
	loadStrangers(2)
	require.ErrorContains(t, pollError(t, o), "refused all 2 keys")
	load(s.KeyFile)
	roundTrip(t, r, o, func() {})

	require.NoError(t, exec.Command("ssh-add", "-D").Run())
	loadStrangers(7) // sshd hangs up after six
	load(s.KeyFile)
	require.ErrorContains(t, pollError(t, o), "name the right one")
}

func TestOnlyIntactCommitsSignedByListedKeysVerify(t *testing.T) {
	t.Setenv("GNUPGHOME", t.TempDir())
	defer func() { _ = exec.Command("gpgconf", "--kill", "gpg-agent").Run() }()
	require.NoError(t, exec.Command("gpg", "--batch", "--passphrase", "", "--quick-gen-key", "Test <test@example.org>", "ed25519").Run())
	armored, err := exec.Command("gpg", "--export", "--armor").Output()
	require.NoError(t, err)
	key, public := gittest.NewKey(t, "ed25519")
	r := gittest.New(t)
	unsigned := r.Commit("unsigned")
	r.Git("config", "commit.gpgsign", "true")
	byPGP := r.Commit("signed")
	r.Git("config", "gpg.format", "ssh")
	r.Git("config", "user.signingkey", key)
	bySSH, g := r.Commit("signed"), follow(t, Options{URL: r.Bare})
	poll(t, g)
	for _, c := range []struct {
		id, keys string
		want     error
	}{
		{unsigned, public, ErrUnsigned}, {byPGP, public, ErrUnknownKey}, {byPGP, public + string(armored), nil},
		{bySSH, public, nil}, {bySSH, "a@b,c@d " + public, nil}, {bySSH, string(armored), ErrUnknownKey},
		{bySSH, `a@b namespaces="file,g*",valid-after="20200101" ` + public, nil},
		{bySSH, `a@b namespaces="file" ` + public, ErrUnknownKey}, {bySSH, `a@b valid-before="20200101Z" ` + public, ErrUnknownKey},
	} {
		keys, err := ReadKeys(gittest.Write(t, t.TempDir()+"/keys", c.keys))
		require.NoError(t, err, c.keys)
		_, err = g.Verify(c.id, keys)
		require.ErrorIs(t, err, c.want, c.keys)
		if c.want == nil {
			raw := r.Git("cat-file", "commit", c.id) + "\n"
			verify := func(raw string) error {
				var commit object.Commit
				require.NoError(t, commit.Decode(memoryObject(plumbing.CommitObject, []byte(raw))))
				_, err := keys.verify(&commit)
				return err
			}
			require.NoError(t, verify(raw))
			require.ErrorIs(t, verify(strings.Replace(raw, "\nauthor", "\nextra header\nauthor", 1)), ErrBadSignature)
			header := regexp.MustCompile(`gpgsig .*\n( .*\n)*`).FindString(raw)
			require.ErrorIs(t, verify(strings.Replace(raw, header, header+header, 1)), ErrBadSignature)
		}
	}
}

func TestALargeStatusIsPushedOverHTTPSAndThenOnlyWhatChanged(t *testing.T) {
	r := gittest.New(t)
	r.Commit("one")
	s := r.ServeHTTPS("secret")
	o := Options{URL: s.URL, CAFile: s.CAFile, TokenFile: s.TokenFile}
	g, files := follow(t, o), map[string][]byte{}
	for i := range 20_000 {
		files[fmt.Sprintf("resources/%d/%d.yaml", i%10, i)] = fmt.Appendf(nil, "id: %d\n%s", i, strings.Repeat("state: ready\n", 10))
	}
	for _, state := range []string{"first", "second"} {
		files["status.json"] = []byte(state)
		start := time.Now()
		pushed, err := g.Publish(t.Context(), files, state, keepWriter)
		require.NoError(t, err)
		require.True(t, pushed)
		t.Logf("%s push: %s", state, time.Since(start))
	}
	// Git keeps a small push loose: two objects of main, then a commit, a tree and a file.
	require.Regexp(t, "^5 objects", r.Remote("count-objects"))
	start := time.Now()
	back, err := follow(t, o).Published(t.Context())
	require.NoError(t, err)
	t.Logf("reading back: %s", time.Since(start))
	require.Equal(t, files, back)
	s.ReadOnly.Store(true)
	require.ErrorContains(t, publish(t, g, "third"), "read-only")
}

func TestSSHFilesWorkAsEditorsSaveThem(t *testing.T) {
	r := gittest.New(t)
	r.Commit("one")
	s := r.ServeSSH()
	for name, encode := range editorEncodings() {
		o := Options{URL: s.URL, SSHKeyFile: resave(t, s.KeyFile, encode), KnownHostsFile: resave(t, s.KnownHostsFile, encode)}
		require.NoError(t, pollError(t, o), name)
		o.KnownHostsFile = gittest.Write(t, o.KnownHostsFile, encode("rubbish\n"))
		require.ErrorContains(t, pollError(t, o), o.KnownHostsFile+":", name)
		_, err := ReadKeys(resave(t, s.KeyFile+".pub", encode))
		require.NoError(t, err, name)
	}
}

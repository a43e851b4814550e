package forge

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheAddressFollowsFromTheRemoteAndTheURL(t *testing.T) {
	// Each line has the kind, --repo, --forge-url or a dash, the root of the API, and the repository's page.
	for line := range strings.Lines(strings.TrimSpace(`
		github git@github.com:ops/cloud.git - https://api.github.com https://github.com/ops/cloud
		github https://ann:secret@GitHub.com:443/ops/cloud/ - https://api.github.com https://github.com/ops/cloud
		github ssh://git@ssh.github.com:443/ops/cloud.git - https://api.github.com https://github.com/ops/cloud
		github work:ops/cloud https://api.github.com/ https://api.github.com https://github.com/ops/cloud
		github acme@acme.ghe.com:ops/cloud.git - https://api.acme.ghe.com https://acme.ghe.com/ops/cloud
		github acme@acme.ghe.com:ops/cloud.git https://api.acme.ghe.com https://api.acme.ghe.com https://acme.ghe.com/ops/cloud
		github git@g.example:ops/cloud.git - https://g.example/api/v3 https://g.example/ops/cloud
		github git@g.example:ops/cloud.git https://w.example/api/v3/ https://w.example/api/v3 https://w.example/ops/cloud
		gitlab git@gitlab.com:a/b/cloud.git - https://gitlab.com/api/v4 https://gitlab.com/a/b/cloud
		gitlab ssh://git@altssh.gitlab.com:443/a/cloud.git - https://gitlab.com/api/v4 https://gitlab.com/a/cloud
		gitlab https://g.example/a/b/cloud.git - https://g.example/api/v4 https://g.example/a/b/cloud
		gitlab https://g.example/git/a/b/cloud.git https://g.example/git https://g.example/git/api/v4 https://g.example/git/a/b/cloud
		gitlab https://g.example/a/b/cloud.git https://g.example/a/b/cloud https://g.example/api/v4 https://g.example/a/b/cloud
		gitlab git@g.example:git/b/cloud.git https://g.example/git https://g.example/git/api/v4 https://g.example/git/git/b/cloud
		gitlab git@g.example:a/b/cloud.git https://g.example/git/a/b/cloud https://g.example/git/api/v4 https://g.example/git/a/b/cloud
		gitlab /srv/mirror.git https://g.example/a/b/cloud https://g.example/api/v4 https://g.example/a/b/cloud
		gitea https://g.example:3000/git/ops/cloud.git - https://g.example:3000/git/api/v1 https://g.example:3000/git/ops/cloud
		gitea ssh://git@g.example:2222/ops/cloud.git - https://g.example/api/v1 https://g.example/ops/cloud
		gitea git+ssh://git@[2001:db8::1]:2222/ops/cloud - https://[2001:db8::1]/api/v1 https://[2001:db8::1]/ops/cloud
		gitea git@[2001:db8::1]:/ops/cloud.git - https://[2001:db8::1]/api/v1 https://[2001:db8::1]/ops/cloud
		gitea git@g.example:ops/cloud.git http://localhost:3000/ http://localhost:3000/api/v1 http://localhost:3000/ops/cloud
		gitea git@g.example:Ops/cloud.git https://w.example/git/ops/cloud.git https://w.example/git/api/v1 https://w.example/git/Ops/cloud
		gitea http://[::1]:3000/ops/cloud.git - http://[::1]:3000/api/v1 http://[::1]:3000/ops/cloud
		gitea file:///srv/ops/mirror.git https://g.example/git/ops/cloud https://g.example/git/api/v1 https://g.example/git/ops/cloud
		gitea git@g.example:ops/a?b#c - https://g.example/api/v1 https://g.example/ops/a%3Fb%23c`)) {
		f := strings.Fields(line)
		got, err := locate(f[0], f[1], strings.TrimPrefix(f[2], "-"))
		if assert.NoError(t, err, line) {
			assert.Equal(t, f[3:], []string{got.root, got.String()}, line)
		}
	}
}

func TestAnAddressThatCannotWorkIsRefusedWithoutQuotingAPassword(t *testing.T) {
	const remote = "git@g.example:ops/cloud.git"
	for _, c := range []struct{ remote, url, says string }{
		{"", "https://g.example/ops/cloud", "give one with --repo"},
		{"/srv/ops/cloud.git", "", "names no repository on a forge"},
		{"file:///srv/ops/cloud.git", "https://g.example", "names no repository on a forge"},
		{"https://g.example/cloud.git", "", "names no repository on a forge"},
		{"https:/ann:canary@g.example/ops/cloud", "", "names no repository on a forge"},
		{"http://ann:canary@g.example/ops/cloud.git", "", "not sent without TLS"},
		{remote, "http://127.0.0.1.example", "not sent without TLS"},
		{remote, "g.example", "not an address such as"},
		{remote, "https://g.example?token=canary", "not an address such as"},
		{remote, "https://ann:canary@g.example", "holds a user or a password"},
	} {
		_, err := locate(Gitea, c.remote, c.url)
		require.ErrorContains(t, err, c.says, c)
		require.NotContains(t, err.Error(), "canary")
	}
}

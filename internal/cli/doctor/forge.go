package doctor

import (
	"context"
	"fmt"

	"github.com/osgitops/osgitops/internal/forge"
)

// forge only reads. So a token whose scopes forbid writing may pass, if its user may write.
func (e *checker) forge(ctx context.Context, version string) {
	client, err := e.OpenForge(version, nil)
	if err != nil {
		e.fail("forge", err, "correct the settings, or `run` will not start")
		return
	}
	if client == nil {
		return
	}
	access, err := client.Access(ctx)
	var pulls []forge.Pull
	if err == nil {
		pulls, err = client.Pulls(ctx)
	}
	if err == nil && len(pulls) > 0 {
		_, err = client.Comments(ctx, pulls[0].Number)
	}
	switch {
	case forge.Is(err, forge.RateLimited):
		e.warn("forge", err.Error(), "try again later; the daemon waits as long as the forge asks")
	case err != nil:
		e.fail("forge", err, "check --forge and --forge-url, and give --forge-token-file a token with "+forgeScopes[e.Forge])
	case access.ReadOnly:
		e.fail("forge", fmt.Errorf("the token of %q may only read %s", access.User, client),
			"give its user write access, and the token "+forgeScopes[e.Forge]+"; an archived repository takes no writes")
	default:
		e.pass("forge", "%s answers to %q; open pull requests: %d; the token's scopes show only at a real write", client, access.User, len(pulls))
	}
}

var forgeScopes = map[string]string{
	forge.GitHub: "write access to pull requests and commit statuses",
	forge.GitLab: "the scope api",
	forge.Gitea:  "the scopes write:repository, write:issue and read:user",
}

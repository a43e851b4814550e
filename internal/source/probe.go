package source

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

// TryPush goes as far toward Publish as it can without changing the remote: the status branch must be free or ours, and the
// remote must open a push with these credentials. Its hooks and its rules for branches see only a real push.
func (g *Git) TryPush(ctx context.Context) error {
	err := g.withStatus(ctx, func() error {
		return g.remote.withSession(ctx, pushService, func(context.Context, *session) error { return nil })
	})
	if err == nil {
		err = writableIfLocal(strings.TrimPrefix(g.remote.name, "file://"))
	}
	if err != nil {
		return fmt.Errorf("branch %q: %w", g.options.StatusBranch, err)
	}
	return nil
}

// writableIfLocal asks the file system, since a repository on this host opens a push for anyone who can read it.
func writableIfLocal(path string) error {
	const mayWrite = 2
	for _, folder := range []string{"objects", "refs", ".git/objects", ".git/refs"} {
		folder = filepath.Join(path, folder)
		if _, err := os.Stat(folder); err == nil {
			if err := syscall.Access(folder, mayWrite); err != nil {
				return fmt.Errorf("%s: %w", folder, err)
			}
		}
	}
	return nil
}

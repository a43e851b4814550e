package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"

	"github.com/osgitops/osgitops/internal/config/host"
	"github.com/osgitops/osgitops/internal/report"
	"github.com/osgitops/osgitops/internal/source"
)

func (e *checker) source(ctx context.Context) {
	switch err := e.CheckSource(); {
	case e.Repo == "" && e.Dir == "":
		e.skip("repository", "neither --repo nor --dir is set; only `run` needs one")
	case err != nil:
		e.fail("repository", err, "correct the settings, or `run` will not start")
	case e.Repo != "":
		e.remote(ctx)
	default:
		if fsys, dir, err := source.OpenDir(filepath.Join(e.Dir, e.Path)); err != nil {
			e.fail("folder", err, "give --dir a folder that the user who runs osgitops can read")
		} else {
			e.manifests(ctx, fsys, dir)
		}
	}
}

// remote keeps no cache, as the daemon's is for one process.
func (e *checker) remote(ctx context.Context) {
	options := host.RemoteOptions(e.Settings)
	if e.Owner != "" || e.StatusBranch != "" {
		options.StatusBranch = e.Reports()
	}
	var update source.Update
	git, err := source.NewGit(options)
	if err == nil {
		update, err = git.Poll(ctx)
	}
	if errors.Is(err, source.ErrNoBranch) {
		e.fail("repository", err, "push the manifests, or name their branch with --branch")
		return
	} else if err != nil {
		e.fail("repository", err, "check --repo; an SSH remote needs --ssh-key-file and a known host key, and a private HTTPS one --git-token-file")
		return
	}
	e.pass("repository", "%s has %s at %s", git, update.Branch, report.Short(update.Revision.ID))

	if options.StatusBranch == "" {
		e.skip("status branch", "it is turned off, or no --owner gives it a name")
	} else if err := git.TryPush(ctx); errors.Is(err, source.ErrNotOurs) {
		e.fail("status branch", err, "give --status-branch a name that is free")
	} else if err != nil {
		e.fail("status branch", err, "give the key or the token write access, or do without reports with --status-branch none")
	} else {
		e.pass("status branch", "push access to %s works; hooks and branch rules were not tested", options.StatusBranch)
	}
	if e.signed(git, update.Revision.ID) {
		e.manifests(ctx, update.Revision.FS, path.Clean(cmp.Or(e.Path, ".")))
	}
}

// signed reports whether the daemon would read a commit. Nothing of any other is parsed or decrypted here either.
func (e *checker) signed(git *source.Git, commit string) bool {
	if e.AllowedSigners == "" {
		return true
	}
	var signer string
	keys, err := source.ReadKeys(e.AllowedSigners)
	if err == nil {
		signer, err = git.Verify(commit, keys)
	}
	if err != nil {
		e.fail("signature", err, "push a commit that is signed by a key in --allowed-signers")
		return false
	}
	e.pass("signature", "%s is signed by %s", report.Short(commit), signer)
	return true
}

func (e *checker) manifests(ctx context.Context, fsys fs.FS, dir string) {
	if e.host == nil {
		e.skip("manifests", "which clouds they may name is not known without the credentials")
		return
	}
	desired, err := e.host.Load(ctx, fsys, dir)
	if err != nil {
		e.fail("manifests", err, "correct them, or --path; nothing of a revision with an error is applied")
		return
	}
	switch lacking := e.unavailableKinds(e.host.NeededScopes(desired.Resources)); {
	case lacking != "":
		e.fail("manifests", fmt.Errorf("they need what cannot be listed: %s", lacking), "see the warning about that service, or do without it")
	case len(desired.Warnings) > 0:
		e.warn("manifests", desired.Warnings.Error(), "see whether that is meant; they are applied all the same")
	default:
		e.pass("manifests", "%d read, and all valid", len(desired.Manifests))
	}
	e.secretKeyUsers(desired.Resources)
	e.guestCredentials(ctx, desired.Resources)
}

package source

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/go-git/go-git/v5"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"
	"github.com/go-git/go-git/v5/plumbing/revlist"
)

// localRepository is the path of a repository on this host, bare or not.
type localRepository string

// open prefers the git program, which runs the repository's hooks and knows all its formats.
func (r localRepository) open(ctx context.Context, service string) (session, error) {
	path, err := filepath.Abs(string(r))
	if err != nil {
		return nil, err
	}
	program, err := exec.LookPath("git")
	if err != nil {
		return openDirectly(ctx, path)
	}
	ctx, kill := context.WithCancel(ctx)
	cmd := exec.CommandContext(ctx, program, strings.TrimPrefix(service, "git-"), path)
	// The repository's hooks must not inherit the cloud's credentials.
	cmd.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return name != "PATH" && name != "HOME" && name != "XDG_CONFIG_HOME" && !strings.HasPrefix(name, "GIT_CONFIG_")
	})
	said := &transcript{}
	cmd.Stderr, cmd.WaitDelay = said, exitGrace
	in, inErr := cmd.StdinPipe()
	out, outErr := cmd.StdoutPipe()
	if err = errors.Join(inErr, outErr); err == nil {
		err = cmd.Start()
	}
	if err != nil {
		kill()
		return nil, err
	}
	// A hook that hangs holds the pipes open after git is killed.
	context.AfterFunc(ctx, func() { _, _ = in.Close(), out.Close() })
	return startSession(streamWire(in, out, said, func() {
		defer kill()
		defer time.AfterFunc(exitGrace, kill).Stop()
		_ = cmd.Wait()
	}))
}

// directSession serves a local repository on a host without git.
type directSession struct {
	repository *git.Repository
	listed     refs
	// packs are what fetch streams through; they close when the session is over.
	packReader *io.PipeReader
	packWriter *io.PipeWriter
}

func openDirectly(ctx context.Context, path string) (session, error) {
	for _, config := range []string{"config", ".git/config"} {
		if data, _ := os.ReadFile(filepath.Join(path, config)); bytes.Contains(data, []byte("objectformat = sha256")) {
			return nil, errSHA256
		}
	}
	repository, err := git.PlainOpenWithOptions(path, &git.PlainOpenOptions{EnableDotGitCommonDir: true})
	if err != nil {
		return nil, err
	}
	s := &directSession{repository: repository, listed: refs{branches: map[string]plumbing.Hash{}}}
	all, err := repository.References()
	if err != nil {
		return nil, err
	}
	err = all.ForEach(func(ref *plumbing.Reference) error {
		if ref.Name() == plumbing.HEAD {
			s.listed.head = strings.TrimPrefix(ref.Target().String(), "refs/heads/")
		} else if branch, ok := strings.CutPrefix(ref.Name().String(), "refs/heads/"); ok && !ref.Hash().IsZero() {
			s.listed.branches[branch] = ref.Hash()
		}
		return nil
	})
	s.packReader, s.packWriter = io.Pipe()
	context.AfterFunc(ctx, s.close)
	return s, err
}

func (s *directSession) refs() refs { return s.listed }
func (s *directSession) close()     { _ = s.packReader.Close() }

func (s *directSession) fetch(want, have plumbing.Hash, tipOnly bool) (io.Reader, error) {
	go func() { s.packWriter.CloseWithError(s.writePack(want, have, tipOnly)) }()
	return s.packReader, nil
}

func (s *directSession) writePack(want, have plumbing.Hash, tipOnly bool) error {
	objects := s.repository.Storer
	var known, send []plumbing.Hash
	if objects.HasEncodedObject(have) == nil {
		known = append(known, have)
	}
	if tipOnly {
		commit, err := s.repository.CommitObject(want)
		if err != nil {
			return err
		}
		send, want = append(send, want), commit.TreeHash
	}
	more, err := revlist.Objects(objects, []plumbing.Hash{want}, known)
	if err != nil {
		return err
	}
	_, err = packfile.NewEncoder(s.packWriter, objects, false).Encode(append(send, more...), 0)
	return err
}

func (s *directSession) push(branch string, from, to plumbing.Hash, pack []byte) error {
	if s.listed.branches[branch] != from {
		return errors.New("the push was rejected (the branch has moved)")
	}
	if _, err := s.repository.Worktree(); err == nil && s.listed.head == branch {
		return errors.New("the push was rejected (the branch is checked out)")
	}
	objects := s.repository.Storer
	// Loose objects, because nothing here would ever merge one pack a push.
	parser, err := packfile.NewParserWithStorage(packfile.NewScanner(bytes.NewReader(pack)), objects)
	if err == nil {
		_, err = parser.Parse()
	}
	if err != nil {
		return fmt.Errorf("the push was rejected: %w", err)
	}
	return objects.SetReference(plumbing.NewHashReference(plumbing.NewBranchReferenceName(branch), to))
}

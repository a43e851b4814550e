package source

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/capability"
	"github.com/go-git/go-git/v5/plumbing/revlist"
	"github.com/go-git/go-git/v5/plumbing/storer"
	"github.com/go-git/go-git/v5/plumbing/transport"
	"github.com/go-git/go-git/v5/plumbing/transport/server"
)

// localRepository is the path of a repository on this host, bare or not.
type localRepository string

// open prefers the git program, which runs the repository's hooks and knows all its formats.
func (r localRepository) open(ctx context.Context, s *session) error {
	path, err := filepath.Abs(string(r))
	if err != nil {
		return err
	}
	program, err := exec.LookPath("git")
	if err != nil {
		return openWithoutGit(s, path)
	}
	ctx, kill := context.WithCancel(ctx)
	cmd := exec.CommandContext(ctx, program, strings.TrimPrefix(s.service, "git-"), path)
	// The repository's hooks must not inherit the cloud's credentials.
	cmd.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return name != "PATH" && name != "HOME" && name != "XDG_CONFIG_HOME" && !strings.HasPrefix(name, "GIT_CONFIG_")
	})
	cmd.Stderr = &s.messages
	cmd.WaitDelay = exitGrace
	in, inErr := cmd.StdinPipe()
	out, outErr := cmd.StdoutPipe()
	if err = errors.Join(inErr, outErr); err == nil {
		err = cmd.Start()
	}
	if err != nil {
		kill()
		return err
	}
	// A hook that hangs holds the pipes open after git is killed.
	context.AfterFunc(ctx, func() { _, _ = in.Close(), out.Close() })
	s.conn = &pipeSession{stdin: in, stdout: s.watch(out), wait: cmd.Wait, kill: kill}
	return nil
}

// openWithoutGit serves a repository with go-git's own server.
func openWithoutGit(s *session, path string) error {
	for _, config := range []string{"config", ".git/config"} {
		data, _ := os.ReadFile(filepath.Join(path, config)) // only one of the two exists
		if bytes.Contains(data, []byte("objectformat = sha256")) {
			return errSHA256
		}
	}
	repository, err := git.PlainOpenWithOptions(path, &git.PlainOpenOptions{EnableDotGitCommonDir: true})
	if err != nil {
		return err
	}
	// The struct hides that the storage can take packs, so a push is stored as loose objects. Nothing here would merge packs.
	storage := struct{ storer.Storer }{repository.Storer}
	endpoint := &transport.Endpoint{Path: path}
	if err := s.connect(server.NewServer(server.MapLoader{endpoint.String(): storage}), endpoint, nil); err != nil {
		return err
	}
	s.conn = &embeddedSession{Session: s.conn, repository: repository, watch: s.watch}
	return nil
}

// embeddedSession fills the gaps of go-git's server. That cannot send a commit without its ancestors, fails if the client has
// a commit that it lacks, and would move a branch that is checked out.
type embeddedSession struct {
	transport.Session
	repository *git.Repository
	watch      func(io.Reader) io.Reader
}

func (s *embeddedSession) AdvertisedReferencesContext(ctx context.Context) (*packp.AdvRefs, error) {
	refs, err := s.Session.AdvertisedReferencesContext(ctx)
	if err != nil {
		return nil, err
	}
	return refs, refs.Capabilities.Set(capability.Shallow)
}

func (s *embeddedSession) UploadPack(ctx context.Context, request *packp.UploadPackRequest) (*packp.UploadPackResponse, error) {
	reader, writer := io.Pipe()
	context.AfterFunc(ctx, func() { _ = reader.Close() })
	go func() { writer.CloseWithError(s.writePack(writer, request)) }()
	return packp.NewUploadPackResponseWithPackfile(request, io.NopCloser(s.watch(reader))), nil
}

func (s *embeddedSession) writePack(w io.Writer, request *packp.UploadPackRequest) error {
	objects := s.repository.Storer
	known := slices.DeleteFunc(request.Haves, func(have plumbing.Hash) bool { return objects.HasEncodedObject(have) != nil })
	var tips, roots []plumbing.Hash
	for _, want := range request.Wants {
		commit, err := s.repository.CommitObject(want)
		if err != nil {
			return err
		}
		if request.Depth.IsZero() {
			roots = append(roots, want)
		} else {
			tips = append(tips, want)
			roots = append(roots, commit.TreeHash)
		}
	}
	reachable, err := revlist.Objects(objects, roots, known)
	if err != nil {
		return err
	}
	_, err = packfile.NewEncoder(w, objects, false).Encode(append(tips, reachable...), 0)
	return err
}

func (s *embeddedSession) ReceivePack(ctx context.Context, request *packp.ReferenceUpdateRequest) (*packp.ReportStatus, error) {
	head, err := s.repository.Storer.Reference(plumbing.HEAD)
	if err != nil {
		return nil, err
	}
	_, err = s.repository.Worktree()
	if err == nil && head.Target() == request.Commands[0].Name {
		return nil, errors.New("the push was rejected (the branch is checked out)")
	}
	return s.Session.(transport.ReceivePackSession).ReceivePack(ctx, request)
}

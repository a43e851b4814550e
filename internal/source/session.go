package source

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/capability"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/sideband"
	"github.com/go-git/go-git/v5/plumbing/transport"
)

var errSHA256 = errors.New("the repository uses SHA-256 object IDs, which are not supported; use one made with --object-format=sha1")

// maxReply bounds what a remote sends besides packs, which is chiefly its list of refs.
const maxReply = 64 << 20

// session is one connection to a remote. It lists the branches, and can then fetch or push once.
//
// go-git's Remote is not put on top. It finds its transport in a global table, connects again after each listing, cannot ask for
// commits without their files, and indexes a pack before its size can be checked.
type session struct {
	// service is fetchService or pushService.
	service string
	// conn is a transport.UploadPackSession or a transport.ReceivePackSession, as service says.
	conn transport.Session

	branches      map[string]plumbing.Hash
	defaultBranch string // "" if the remote does not say
	capabilities  *capability.List

	idle *idleTimer
	// messages is what the remote wrote for people, such as the output of a hook.
	messages messageBuffer
	// secrets are the texts that no error may show.
	secrets []string
}

// connect opens the session with one of go-git's transports.
func (s *session) connect(client transport.Transport, endpoint *transport.Endpoint, auth transport.AuthMethod) (err error) {
	if s.service == fetchService {
		s.conn, err = client.NewUploadPackSession(endpoint, auth)
	} else {
		s.conn, err = client.NewReceivePackSession(endpoint, auth)
	}
	return err
}

// watch restarts the idle timer whenever r gives bytes. It must wrap the connection itself and not the pack inside it,
// because a server that is still preparing a pack sends only empty keep-alive packets.
func (s *session) watch(r io.Reader) io.Reader {
	return readerFunc(func(p []byte) (int, error) {
		n, err := r.Read(p)
		s.idle.restart()
		return n, err
	})
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }

// fail ends the session, and returns err with the remote's own messages and without secrets.
func (s *session) fail(err error) error {
	_ = s.conn.Close() // the messages are complete only after this
	text := explainTransport(err).Error()
	if messages := strings.TrimSpace(s.messages.String()); messages != "" {
		text += ": " + messages
	}
	for _, secret := range s.secrets {
		text = strings.ReplaceAll(text, secret, "***")
	}
	return errors.New(oneLine(text))
}

func (s *session) listBranches(ctx context.Context) error {
	refs, err := s.conn.AdvertisedReferencesContext(ctx)
	unparsed, _ := errors.AsType[*packp.ErrUnexpectedData](err)
	switch {
	case errors.Is(err, transport.ErrEmptyRemoteRepository), errors.Is(err, packp.ErrEmptyAdvRefs):
		refs = packp.NewAdvRefs()
	case errors.Is(err, packp.ErrEmptyInput):
		return s.fail(errors.New("the remote hung up"))
	case unparsed != nil && bytes.Contains(unparsed.Data, []byte("object-format=sha256")):
		return errSHA256
	case err != nil:
		return s.fail(err)
	case len(refs.Shallows) > 0:
		return errors.New("the repository is a shallow clone; run git fetch --unshallow in it")
	}

	s.capabilities = refs.Capabilities
	s.branches = map[string]plumbing.Hash{}
	var atHead []string
	for name, tip := range refs.References {
		branch, isBranch := strings.CutPrefix(name, "refs/heads/")
		if !isBranch {
			continue
		}
		s.branches[branch] = tip
		if refs.Head != nil && tip == *refs.Head {
			atHead = append(atHead, branch)
		}
	}
	// Some servers do not name their default branch. go-git would guess among several, and might choose someone's proposal.
	if len(atHead) == 1 {
		s.defaultBranch = atHead[0]
	}
	for _, symref := range refs.Capabilities.Get(capability.SymRef) {
		if branch, ok := strings.CutPrefix(symref, "HEAD:refs/heads/"); ok {
			s.defaultBranch = branch
		}
	}
	return nil
}

// enable adds a capability to a request if the remote has it, and reports whether it has.
func (s *session) enable(request *capability.List, c capability.Capability) bool {
	return s.capabilities.Supports(c) && request.Set(c) == nil
}

// fetchRequest asks for what some commits add to one that is in the cache.
type fetchRequest struct {
	want []plumbing.Hash
	have plumbing.Hash // zero for none
	// tipsOnly leaves out the ancestors of the wanted commits, and noFiles leaves out file contents. A remote may ignore both.
	tipsOnly, noFiles bool
}

// fetch returns the pack that the remote sends.
func (s *session) fetch(ctx context.Context, r fetchRequest) (io.Reader, error) {
	request := packp.NewUploadPackRequestFromCapabilities(s.capabilities)
	request.Capabilities.Delete(capability.ThinPack) // each pack must be readable by itself
	s.enable(request.Capabilities, capability.NoProgress)
	request.Wants = r.want
	if !r.have.IsZero() {
		request.Haves = []plumbing.Hash{r.have}
	}
	if r.tipsOnly && s.enable(request.Capabilities, capability.Shallow) {
		request.Depth = packp.DepthCommits(1)
	}
	if r.noFiles && s.enable(request.Capabilities, capability.Filter) {
		request.Filter = packp.FilterBlobNone()
	}
	response, err := s.conn.(transport.UploadPackSession).UploadPack(ctx, request)
	if err != nil {
		return nil, s.fail(err)
	}
	pack := demultiplex(response, request.Capabilities, &s.messages)
	return readerFunc(func(p []byte) (int, error) {
		n, err := pack.Read(p)
		if errors.Is(err, io.EOF) {
			s.idle.stop() // indexing the pack may take long, and that is not the remote's silence
		} else if err != nil {
			err = s.fail(err)
		}
		return n, err
	}), nil
}

// demultiplex separates a reply's data from the messages that come mixed with it.
func demultiplex(reply io.Reader, requested *capability.List, messages sideband.Progress) io.Reader {
	if !requested.Supports(capability.Sideband64k) && !requested.Supports(capability.Sideband) {
		return reply
	}
	demuxer := sideband.NewDemuxer(sideband.Sideband64k, reply)
	demuxer.Progress = messages
	return demuxer
}

// push moves a branch, unless it is no longer at from.
func (s *session) push(ctx context.Context, branch string, from, to plumbing.Hash, pack []byte) error {
	if !s.capabilities.Supports(capability.ReportStatus) {
		return errors.New("the remote cannot confirm a push (it lacks report-status)")
	}
	if s.branches[branch] != from {
		return errors.New("the push was rejected (the branch has moved)")
	}
	request := packp.NewReferenceUpdateRequestFromCapabilities(s.capabilities)
	s.enable(request.Capabilities, capability.Sideband64k)
	s.enable(request.Capabilities, capability.Quiet)
	request.Commands = []*packp.Command{{Name: plumbing.NewBranchReferenceName(branch), Old: from, New: to}}
	request.Packfile = io.NopCloser(bytes.NewReader(pack))
	request.Progress = &s.messages

	report, err := s.conn.(transport.ReceivePackSession).ReceivePack(ctx, request)
	switch {
	case report != nil && report.UnpackStatus != "ok":
		return s.fail(fmt.Errorf("the push was rejected (unpack %s)", report.UnpackStatus))
	case report == nil || len(report.CommandStatuses) == 0:
		return s.fail(cmp.Or(err, errors.New("the remote did not confirm the push")))
	case report.Error() != nil:
		return s.fail(fmt.Errorf("the push was rejected (%s)", report.CommandStatuses[0].Status))
	}
	return nil
}

// messageBuffer keeps the first 64 KiB of what is written to it.
type messageBuffer struct {
	mu   sync.Mutex
	text []byte
}

func (b *messageBuffer) Write(p []byte) (int, error) {
	const limit = 64 << 10
	b.mu.Lock()
	defer b.mu.Unlock()
	b.text = append(b.text, p[:min(len(p), limit-len(b.text))]...)
	return len(p), nil
}

func (b *messageBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return string(b.text)
}

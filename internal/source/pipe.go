package source

import (
	"bytes"
	"context"
	"errors"
	"io"
	"time"

	"github.com/go-git/go-git/v5/plumbing/format/pktline"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp"
)

// exitGrace is how long a server program gets to exit by itself, and to write its last messages.
const exitGrace = 250 * time.Millisecond

// pipeSession is a go-git session over the standard input and output of a server program, reached by SSH or on this host.
//
// go-git has the same in an internal package, but offers it only with its own ways to start the program. Its SSH client cannot
// be interrupted during the handshake, and its local client would hand the cloud's credentials to the repository's hooks.
// The methods ignore their contexts, because the pipes close when the session's context ends.
type pipeSession struct {
	stdin  io.WriteCloser
	stdout io.Reader
	// wait waits for the program to exit, and kill makes it.
	wait func() error
	kill func()

	requested, closed bool
}

func (p *pipeSession) AdvertisedReferences() (*packp.AdvRefs, error) {
	refs := packp.NewAdvRefs()
	return refs, refs.Decode(io.LimitReader(p.stdout, maxReply))
}

func (p *pipeSession) AdvertisedReferencesContext(context.Context) (*packp.AdvRefs, error) {
	return p.AdvertisedReferences()
}

func (p *pipeSession) UploadPack(_ context.Context, request *packp.UploadPackRequest) (*packp.UploadPackResponse, error) {
	var encoded bytes.Buffer
	err := errors.Join(
		request.UploadRequest.Encode(&encoded),
		request.UploadHaves.Encode(&encoded, false),
		pktline.NewEncoder(&encoded).EncodeString("done\n"),
	)
	if err != nil {
		return nil, err
	}
	p.send(encoded.Bytes())
	response := packp.NewUploadPackResponse(request)
	return response, response.Decode(io.NopCloser(p.stdout))
}

func (p *pipeSession) ReceivePack(_ context.Context, request *packp.ReferenceUpdateRequest) (*packp.ReportStatus, error) {
	var encoded bytes.Buffer
	if err := request.Encode(&encoded); err != nil {
		return nil, err
	}
	p.send(encoded.Bytes())
	reply := io.LimitReader(p.stdout, maxReply)
	report := packp.NewReportStatus()
	if err := report.Decode(demultiplex(reply, request.Capabilities, request.Progress)); err != nil {
		return nil, err
	}
	// The server may still be running its hooks, and hanging up now would cut them short.
	_, _ = io.Copy(io.Discard, reply)
	return report, report.Error()
}

// send ignores a broken pipe: a server that refuses may stop reading, and its answer says why.
func (p *pipeSession) send(request []byte) {
	p.requested = true
	_, _ = p.stdin.Write(request)
}

// Close may be called more than once.
func (p *pipeSession) Close() error {
	if p.closed {
		return nil
	}
	p.closed = true
	if !p.requested {
		p.send(pktline.FlushPkt) // or the server logs an error at every poll
	}
	_ = p.stdin.Close()
	defer p.kill()
	timer := time.AfterFunc(exitGrace, p.kill)
	defer timer.Stop()
	return p.wait()
}

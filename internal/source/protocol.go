package source

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/pktline"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/sideband"
)

var errSHA256 = errors.New("the repository uses SHA-256 object IDs, which are not supported; use one made with --object-format=sha1")

// maxReply bounds what a remote says besides packs: chiefly its list of refs.
const maxReply = 64 << 20

// wire carries one session's bytes.
type wire struct {
	greeting io.Reader
	exchange func(request []byte) (io.Reader, error)
	// hangUp ends the session. It may be called more than once.
	hangUp func()
	// said is what the remote wrote for people; it is complete after hangUp.
	said    *transcript
	secrets []string
}

// smartSession speaks version 0 of Git's protocol, which every server has.
// go-git's clients are not used: they cannot be interrupted while SSH connects,
// and turn multi_ack on only through a global variable.
type smartSession struct {
	wire
	listed       refs
	capabilities []string
}

func startSession(w wire) (session, error) {
	s := &smartSession{wire: w, listed: refs{branches: map[string]plumbing.Hash{}}}
	if err := s.readRefs(); err != nil {
		return nil, s.fail(err)
	}
	return s, nil
}

func (s *smartSession) refs() refs { return s.listed }
func (s *smartSession) close()     { s.hangUp() }

// fail ends the session, and adds the remote's own words to err.
func (s *smartSession) fail(err error) error {
	s.hangUp()
	text := err.Error()
	if said := strings.TrimSpace(s.said.String()); said != "" {
		text += ": " + said
	}
	return errors.New(oneLine(redact(text, s.secrets)))
}

func redact(text string, secrets []string) string {
	for _, secret := range secrets {
		text = strings.ReplaceAll(text, secret, "***")
	}
	return text
}

// nextLine returns "" for a flush packet.
func nextLine(lines *pktline.Scanner) (string, error) {
	if lines.Scan() {
		return strings.TrimSuffix(string(lines.Bytes()), "\n"), nil
	}
	if err := lines.Err(); err != nil {
		return "", fmt.Errorf("reading the remote's answer: %w", err)
	}
	return "", errors.New("the remote hung up")
}

func (s *smartSession) readRefs() error {
	lines := pktline.NewScanner(io.LimitReader(s.greeting, maxReply))
	var head plumbing.Hash
	for {
		line, err := nextLine(lines)
		if strings.HasPrefix(line, "# service=") {
			if _, err = nextLine(lines); err == nil {
				continue
			}
		}
		if err != nil {
			return err
		}
		if line == "" {
			break
		}
		line, capabilities, _ := strings.Cut(line, "\x00")
		s.capabilities = append(s.capabilities, strings.Fields(capabilities)...)
		id, name, _ := strings.Cut(line, " ")
		if id == "shallow" {
			return errors.New("the repository is a shallow clone; run git fetch --unshallow in it")
		}
		if branch, ok := strings.CutPrefix(name, "refs/heads/"); ok {
			s.listed.branches[branch] = parseID(id)
		} else if name == "HEAD" {
			head = parseID(id)
		}
	}
	for _, capability := range s.capabilities {
		if capability == "object-format=sha256" {
			return errSHA256
		}
		if branch, ok := strings.CutPrefix(capability, "symref=HEAD:refs/heads/"); ok {
			s.listed.head = branch
		}
	}
	if s.listed.head == "" {
		s.listed.head = onlyBranchAt(s.listed.branches, head)
	}
	return nil
}

// onlyBranchAt finds the default branch of a server that does not name it, unless that takes a guess.
func onlyBranchAt(branches map[string]plumbing.Hash, commit plumbing.Hash) (only string) {
	for name, tip := range branches {
		if tip == commit {
			if only != "" {
				return ""
			}
			only = name
		}
	}
	return only
}

// offered returns those of the wanted capabilities that the remote has.
func (s *smartSession) offered(wanted ...string) string {
	return strings.Join(slices.DeleteFunc(wanted, func(c string) bool { return !slices.Contains(s.capabilities, c) }), " ")
}

// ask sends packets, where "" is a flush, and then the pack if there is one.
func (s *smartSession) ask(packets []string, pack []byte) (*bufio.Reader, error) {
	var request bytes.Buffer
	if err := pktline.NewEncoder(&request).EncodeString(packets...); err != nil {
		return nil, err
	}
	request.Write(pack)
	reply, err := s.exchange(request.Bytes())
	if err != nil {
		return nil, err
	}
	return bufio.NewReader(reply), nil
}

func (s *smartSession) demultiplex(reply io.Reader) io.Reader {
	if s.offered("side-band-64k") == "" {
		return reply
	}
	demuxer := sideband.NewDemuxer(sideband.Sideband64k, reply)
	demuxer.Progress = s.said
	return demuxer
}

func (s *smartSession) fetch(want, have plumbing.Hash, tipOnly bool) (io.Reader, error) {
	tipOnly = tipOnly && s.offered("shallow") != ""
	capabilities := s.offered("multi_ack_detailed", "multi_ack", "side-band-64k", "ofs-delta", "shallow", "no-progress")
	packets := []string{fmt.Sprintf("want %s %s\n", want, capabilities)}
	if tipOnly {
		packets = append(packets, "deepen 1\n")
	}
	packets = append(packets, "")
	if !have.IsZero() {
		packets = append(packets, fmt.Sprintf("have %s\n", have))
	}
	reply, err := s.ask(append(packets, "done\n"), nil)
	if err == nil {
		err = skipNegotiation(reply)
	}
	if err != nil {
		return nil, s.fail(err)
	}
	pack := s.demultiplex(reply)
	return readerFunc(func(p []byte) (int, error) {
		n, err := pack.Read(p)
		if err != nil && !errors.Is(err, io.EOF) {
			err = s.fail(err)
		}
		return n, err
	}), nil
}

// skipNegotiation reads up to the pack. Servers differ in how many ACK and NAK
// lines they send, and with "done" already sent none of them matters.
func skipNegotiation(reply *bufio.Reader) error {
	lines := pktline.NewScanner(io.LimitReader(reply, maxReply))
	for {
		if next, _ := reply.Peek(5); len(next) == 5 && (string(next[:4]) == "PACK" || next[4] <= byte(sideband.ErrorMessage)) {
			return nil
		}
		if _, err := nextLine(lines); err != nil {
			return err
		}
	}
}

func (s *smartSession) push(branch string, from, to plumbing.Hash, pack []byte) error {
	if s.offered("report-status") == "" {
		return errors.New("the remote cannot confirm a push (it lacks report-status)")
	}
	command := fmt.Sprintf("%s %s refs/heads/%s\x00%s", from, to, branch, s.offered("report-status", "side-band-64k", "quiet"))
	reply, err := s.ask([]string{command, ""}, pack)
	if err != nil {
		return s.fail(err)
	}
	lines := pktline.NewScanner(s.demultiplex(io.LimitReader(reply, maxReply)))
	for _, expected := range []string{"unpack ok", "ok refs/heads/" + branch} {
		line, err := nextLine(lines)
		if err != nil {
			return s.fail(err)
		}
		if line != expected {
			return s.fail(fmt.Errorf("the push was rejected (%s)", strings.TrimPrefix(line, "ng refs/heads/"+branch+" ")))
		}
	}
	// A server may still be running its hooks; hanging up now would cut them short.
	_, _ = io.Copy(io.Discard, io.LimitReader(reply, maxReply))
	return nil
}

// transcript keeps the start of what is written to it.
type transcript struct {
	mu   sync.Mutex
	text []byte
}

func (t *transcript) Write(p []byte) (int, error) {
	const limit = 64 << 10
	t.mu.Lock()
	defer t.mu.Unlock()
	t.text = append(t.text, p[:min(len(p), limit-len(t.text))]...)
	return len(p), nil
}

func (t *transcript) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return string(t.text)
}

// streamWire talks to a program through its standard input and output. stop ends the program.
func streamWire(in io.WriteCloser, out io.Reader, said *transcript, stop func()) wire {
	asked := false
	return wire{
		greeting: out,
		said:     said,
		exchange: func(request []byte) (io.Reader, error) {
			asked = true
			// A server that refuses may stop reading; its answer says more than the broken pipe.
			_, _ = in.Write(request)
			return out, nil
		},
		hangUp: sync.OnceFunc(func() {
			if !asked {
				_, _ = in.Write(pktline.FlushPkt) // or the server logs an error at every poll
			}
			_ = in.Close()
			stop()
		}),
	}
}

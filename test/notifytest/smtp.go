package notifytest

import (
	"crypto/tls"
	"encoding/base64"
	"net"
	"net/textproto"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
)

// MailOptions say how a mail server behaves.
type MailOptions struct {
	// TLS has it offer STARTTLS or, with Implicit, begin each connection with TLS.
	TLS      *tls.Config
	Implicit bool
	// Login is the mechanism that it offers: PLAIN, LOGIN or none.
	Login string
	// Refusals gives the reply to a command that begins with a key. The key "." stands for the end of a letter.
	Refusals map[string]string
}

// Letter is one that a MailServer took.
type Letter struct {
	// Login is the user and the password, with a colon between them.
	Login string
	TLS   bool
	From  string
	To    []string
	Data  string
}

// MailServer speaks as much SMTP as a client needs to hand over a letter.
type MailServer struct {
	// Address is the host and the port.
	Address string
	options MailOptions

	mu      sync.Mutex
	letters []Letter
}

// NewMailServer starts a server that ends with the test.
func NewMailServer(t *testing.T, o MailOptions) *MailServer {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	s := &MailServer{Address: listener.Addr().String(), options: o}
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go s.serve(conn)
		}
	}()
	return s
}

// Letters returns those that were taken, in their order.
func (s *MailServer) Letters() []Letter {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.letters)
}

func (s *MailServer) serve(conn net.Conn) {
	defer conn.Close()
	letter := Letter{TLS: s.options.Implicit}
	text := textproto.NewConn(conn)
	if letter.TLS {
		text = textproto.NewConn(tls.Server(conn, s.options.TLS))
	}
	// ask sends a reply and returns the next line, which is empty once the client has gone.
	ask := func(reply string) string {
		_ = text.PrintfLine("%s", reply)
		line, _ := text.ReadLine()
		return line
	}
	for line := ask("220 ready"); line != ""; {
		reply := "250 ok"
		verb, argument, _ := strings.Cut(line, " ")
		switch refusal := s.refusal(line); {
		case refusal != "":
			reply = refusal
		case verb == "EHLO":
			reply = s.greeting(letter.TLS)
		case verb == "STARTTLS":
			_ = text.PrintfLine("220 go on")
			text = textproto.NewConn(tls.Server(conn, s.options.TLS))
			letter.TLS = true
			line, _ = text.ReadLine()
			continue
		case line == "AUTH LOGIN":
			letter.Login = decode(ask("334 VXNlcm5hbWU6")) + ":" + decode(ask("334 UGFzc3dvcmQ6"))
			reply = "235 welcome"
		case verb == "AUTH":
			letter.Login = strings.ReplaceAll(strings.TrimPrefix(decode(strings.TrimPrefix(argument, "PLAIN ")), "\x00"), "\x00", ":")
			reply = "235 welcome"
		case verb == "MAIL":
			letter.From = strings.TrimPrefix(argument, "FROM:")
		case verb == "RCPT":
			letter.To = append(letter.To, strings.TrimPrefix(argument, "TO:"))
		case verb == "DATA":
			reply = s.take(text, letter)
		case verb == "QUIT":
			reply = "221 bye"
		}
		line = ask(reply)
	}
}

func (s *MailServer) refusal(line string) string {
	for prefix, reply := range s.options.Refusals {
		if strings.HasPrefix(line, prefix) {
			return reply
		}
	}
	return ""
}

func (s *MailServer) greeting(encrypted bool) string {
	reply := "250-hello\r\n"
	if s.options.TLS != nil && !encrypted {
		reply += "250-STARTTLS\r\n"
	}
	if s.options.Login != "" {
		reply += "250-AUTH " + s.options.Login + "\r\n"
	}
	return reply + "250 HELP"
}

func (s *MailServer) take(text *textproto.Conn, letter Letter) (reply string) {
	_ = text.PrintfLine("354 go on")
	data, err := text.ReadDotBytes()
	if err != nil {
		return "451 the letter was cut off"
	}
	if refusal := s.refusal("."); refusal != "" {
		return refusal
	}
	letter.Data = string(data)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.letters = append(s.letters, letter)
	return "250 queued"
}

func decode(text string) string {
	data, _ := base64.StdEncoding.DecodeString(text)
	return string(data)
}

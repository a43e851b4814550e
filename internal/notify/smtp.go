package notify

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/mail"
	"net/smtp"
	"net/textproto"
	"os"
	"slices"
	"strings"
)

// send holds one conversation with the mail server.
func (m *mailer) send(ctx context.Context, of message) error {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", net.JoinHostPort(m.host, m.port))
	if err != nil {
		return connectionError(ctx, err)
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })() // net/smtp takes no context
	stream := conn
	if m.implicitTLS {
		stream = tls.Client(conn, m.tlsConfig(m.host))
	}
	client, err := smtp.NewClient(stream, m.host)
	if err != nil {
		return smtpError(ctx, "the connection", err)
	}
	if err := m.logIn(ctx, client); err != nil {
		return err
	}
	if err := client.Mail(envelope(m.from)); err != nil {
		return smtpError(ctx, "the sender", err)
	}
	var refusal *sendError
	accepted := false
	for i, to := range m.to {
		err := client.Rcpt(envelope(to))
		if err == nil {
			accepted = true
			continue
		}
		refusal = smtpError(ctx, fmt.Sprintf("recipient %d", i+1), err)
		refusal.final = isPermanent(err)
		if !refusal.final {
			return refusal
		}
	}
	if !accepted {
		return refusal
	}
	if err := writeLetter(client, m.letter(of)); err != nil {
		refusal = smtpError(ctx, "the message", err)
		refusal.final = isPermanent(err)
		return refusal
	}
	_ = client.Quit() // the server has taken the message
	if refusal != nil {
		refusal.delivered = true
		return refusal
	}
	return nil
}

// logIn turns to TLS, and then gives the password if there is one.
func (m *mailer) logIn(ctx context.Context, client *smtp.Client) error {
	name, _ := os.Hostname()
	if err := client.Hello(cmp.Or(name, "localhost")); err != nil {
		return smtpError(ctx, "the greeting", err)
	}
	if !m.implicitTLS && !m.plain {
		if offered, _ := client.Extension("STARTTLS"); !offered {
			return &sendError{text: "it does not offer STARTTLS; use smtps://, or add &tls=none to send in the clear"}
		}
		if err := client.StartTLS(m.tlsConfig(m.host)); err != nil {
			return smtpError(ctx, "STARTTLS", err)
		}
	}
	if m.user == "" {
		return nil
	}
	_, list := client.Extension("AUTH")
	var auth smtp.Auth
	switch offered := strings.Fields(strings.ToUpper(list)); {
	case slices.Contains(offered, "PLAIN"):
		auth = &passwordAuth{mechanism: "PLAIN", first: []byte("\x00" + m.user + "\x00" + m.password)}
	case slices.Contains(offered, "LOGIN"):
		auth = &passwordAuth{mechanism: "LOGIN", answers: []string{m.user, m.password}}
	default:
		return &sendError{text: "it offers neither the login PLAIN nor LOGIN"}
	}
	if err := client.Auth(auth); err != nil {
		return smtpError(ctx, "the login", err)
	}
	return nil
}

// passwordAuth is PLAIN or LOGIN. net/smtp lacks the second, which is the only one of the two that Exchange offers.
type passwordAuth struct {
	mechanism string
	first     []byte
	answers   []string
}

// Start implements smtp.Auth.
func (a *passwordAuth) Start(*smtp.ServerInfo) (string, []byte, error) {
	return a.mechanism, a.first, nil
}

// Next implements smtp.Auth.
func (a *passwordAuth) Next(_ []byte, more bool) ([]byte, error) {
	if !more {
		return nil, nil
	}
	if len(a.answers) == 0 {
		return nil, errors.New("the server asks for more than a user and a password")
	}
	answer := a.answers[0]
	a.answers = a.answers[1:]
	return []byte(answer), nil
}

func writeLetter(client *smtp.Client, letter []byte) error {
	data, err := client.Data()
	if err != nil {
		return err
	}
	if _, err := data.Write(letter); err != nil {
		return err
	}
	return data.Close()
}

// envelope returns an address without its name, quoted where it must be.
func envelope(a *mail.Address) string {
	return strings.Trim((&mail.Address{Address: a.Address}).String(), "<>")
}

// smtpError gives only the code of a refusal, since its text often repeats an address.
func smtpError(ctx context.Context, what string, err error) *sendError {
	if reply, isReply := errors.AsType[*textproto.Error](err); isReply {
		return &sendError{text: fmt.Sprintf("it refused %s with the code %d", what, reply.Code)}
	}
	return connectionError(ctx, err)
}

func isPermanent(err error) bool {
	reply, isReply := errors.AsType[*textproto.Error](err)
	return isReply && reply.Code/100 == 5
}

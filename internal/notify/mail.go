package notify

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"mime"
	"mime/quotedprintable"
	"net/mail"
	"net/url"
	"strings"
	"time"

	"github.com/osgitops/osgitops/internal/trust"
)

const mailForm = "write smtp://USER:PASSWORD@HOST:PORT?from=ADDRESS&to=ADDRESS,ADDRESS"

// mailer sends to the recipients of one line.
type mailer struct {
	Options
	host, port     string
	user, password string
	from           *mail.Address
	to             []*mail.Address
	// implicitTLS says that the connection begins with TLS, and plain that it never uses it. Otherwise STARTTLS is required.
	implicitTLS, plain bool
}

func (o Options) mail(u *url.URL, fragment string) (sender, error) {
	if fragment != "" || strings.Trim(u.Path, "/") != "" {
		return nil, errors.New("a mail URL has no path and no # part, so percent-encode such characters in a password; " + mailForm)
	}
	m := &mailer{Options: o, host: u.Hostname(), port: cmp.Or(u.Port(), "587"), user: u.User.Username(), implicitTLS: u.Scheme == "smtps"}
	if m.implicitTLS {
		m.port = cmp.Or(u.Port(), "465")
	}
	m.password, _ = u.User.Password()
	// In an address, a plus sign is itself and not a space.
	query, err := url.ParseQuery(strings.ReplaceAll(u.RawQuery, "+", "%2B"))
	if err != nil {
		return nil, errors.New("the URL's query cannot be read; " + mailForm)
	}
	for name := range query {
		if name != "from" && name != "to" && name != "tls" {
			return nil, errors.New("a mail URL takes only from, to and tls; " + mailForm)
		}
	}
	m.from, err = mail.ParseAddress(query.Get("from"))
	if err != nil {
		return nil, errors.New("from is missing, or is not a mail address; " + mailForm)
	}
	m.to, err = mail.ParseAddressList(strings.Join(query["to"], ","))
	if err != nil || len(m.to) == 0 {
		return nil, errors.New("to is missing, or is not a list of mail addresses; " + mailForm)
	}
	m.plain = query.Get("tls") == "none"
	switch {
	case query.Has("tls") && (!m.plain || m.implicitTLS):
		return nil, errors.New("the only value of tls is none, with smtp://; without it, smtp:// requires STARTTLS, and smtps:// begins with TLS")
	case (m.user == "") != (m.password == ""):
		return nil, errors.New("a login needs both a user and a password; " + mailForm)
	case m.plain && m.user != "" && !trust.IsLoopback(m.host):
		return nil, errors.New("a password is not sent without TLS; take out tls=none, or the login")
	}
	return m.send, nil
}

// letter returns a message in plain text. Its only header from elsewhere is the title, which is one line.
func (m *mailer) letter(of message) []byte {
	var recipients []string
	for _, to := range m.to {
		recipients = append(recipients, to.String())
	}
	domain := m.from.Address[strings.LastIndex(m.from.Address, "@")+1:]
	var b bytes.Buffer
	for _, header := range [][2]string{
		{"From", m.from.String()},
		{"To", strings.Join(recipients, ",\r\n ")},
		{"Subject", mime.QEncoding.Encode("utf-8", "[osgitops] "+of.Title)},
		{"Date", of.Time.Format(time.RFC1123Z)},
		{"Message-ID", "<" + of.ID + "@" + domain + ">"},
		{"Auto-Submitted", "auto-generated"},
		{"MIME-Version", "1.0"},
		{"Content-Type", "text/plain; charset=utf-8"},
		{"Content-Transfer-Encoding", "quoted-printable"},
	} {
		fmt.Fprintf(&b, "%s: %s\r\n", header[0], header[1])
	}
	b.WriteString("\r\n")
	body := quotedprintable.NewWriter(&b)
	_, _ = body.Write([]byte(unlink(of.body()) + "\n")) // a buffer does not fail
	_ = body.Close()
	return b.Bytes()
}

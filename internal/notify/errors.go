package notify

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"net"
	"net/http"
	"syscall"
	"time"
)

// sendError is why a try failed. It is made of this package's own words and wraps nothing, because the errors of the network
// name hosts and URLs, and a server's reply may repeat them.
type sendError struct {
	text string
	// final says that the same message would fail again, and delivered that some of its recipients have it all the same.
	final, delivered bool
	// wait is how long the server has asked to be left alone.
	wait time.Duration
}

func (e *sendError) Error() string { return e.text }

// connectionError says why no answer came.
func connectionError(ctx context.Context, err error) *sendError {
	text := "the connection failed"
	timeout, isNetwork := errors.AsType[net.Error](err)
	switch {
	case errors.Is(ctx.Err(), context.Canceled):
		text = "the try was interrupted"
	case is[*net.DNSError](err):
		text = "its host name cannot be resolved"
	case ctx.Err() != nil || isNetwork && timeout.Timeout():
		text = "it did not answer in time"
	case errors.Is(err, syscall.ECONNREFUSED):
		text = "the connection was refused"
	case errors.Is(err, syscall.ENETUNREACH) || errors.Is(err, syscall.EHOSTUNREACH):
		text = "there is no route to its host"
	case is[x509.UnknownAuthorityError](err):
		text = "its certificate is signed by an unknown authority; add that to this host's trusted certificates"
	case is[x509.HostnameError](err):
		text = "its certificate is for another host name"
	case is[*tls.CertificateVerificationError](err):
		text = "its certificate has expired, or is not valid"
	case is[tls.RecordHeaderError](err) || errors.Is(err, http.ErrSchemeMismatch):
		text = "it does not speak TLS on that port; check the scheme and the port"
	case errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, syscall.ECONNRESET):
		text = "it closed the connection without an answer"
	}
	return &sendError{text: text}
}

func is[E error](err error) bool {
	_, found := errors.AsType[E](err)
	return found
}

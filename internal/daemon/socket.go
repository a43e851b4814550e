package daemon

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/osgitops/osgitops/internal/report"
)

// maxSocketPath is the longest path that every system takes for a socket.
const maxSocketPath = 103

// ErrNotRunning is wrapped in the error of a call that no daemon was there to take.
var ErrNotRunning = errors.New("no daemon is running")

// viaShortPath calls use with a name for path that fits in a socket's address.
func viaShortPath(path string, use func(string) error) error {
	if len(path) <= maxSocketPath {
		return use(path)
	}
	folder, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer func() { _ = folder.Close() }()
	return use(fmt.Sprintf("/proc/self/fd/%d/%s", folder.Fd(), filepath.Base(path)))
}

// listenControl makes the control socket. The caller holds the state's lock, so one that is there was left by a crash.
func listenControl(ctx context.Context, path string) (listener net.Listener, err error) {
	if info, err := os.Lstat(path); err == nil && info.Mode().Type() == fs.ModeSocket {
		_ = os.Remove(path)
	}
	// Linux gives the file the mode that the socket has, so it is never open to others, whatever the umask.
	config := net.ListenConfig{Control: func(_, _ string, c syscall.RawConn) error {
		return c.Control(func(fd uintptr) { _ = syscall.Fchmod(int(fd), 0o600) })
	}}
	err = viaShortPath(path, func(short string) error {
		listener, err = config.Listen(ctx, "unix", short)
		if err != nil {
			return err
		}
		listener.(*net.UnixListener).SetUnlinkOnClose(false) // by then the short name means nothing
		if err := os.Chmod(path, 0o600); err != nil {
			return errors.Join(err, listener.Close())
		}
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("cannot make the control socket %s: %w; choose another place with --state", path, err)
	}
	return listener, nil
}

// Call gives the daemon at a socket a command: status, sync, pause, resume, or approve with its code.
func Call(ctx context.Context, socket, command, code string) (*report.Status, error) {
	return CallWith(ctx, socket, command, url.Values{"code": {code}})
}

// CallWith is Call for a command that takes other arguments, as replace takes names.
func CallWith(ctx context.Context, socket, command string, arguments url.Values) (*report.Status, error) {
	var conn net.Conn
	switch err := viaShortPath(socket, func(short string) (err error) {
		conn, err = new(net.Dialer).DialContext(ctx, "unix", short)
		return err
	}); {
	case errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ECONNREFUSED):
		return nil, fmt.Errorf("%w at %s; start it, or name another with --config, --instance, --owner or --state", ErrNotRunning, socket)
	case errors.Is(err, fs.ErrPermission):
		return nil, fmt.Errorf("only the daemon's user and root may open %s; run this as one of them", socket)
	case err != nil:
		return nil, err
	}
	defer func() { _ = conn.Close() }()

	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://osgitops/"+command+"?"+arguments.Encode(), nil)
	if err != nil {
		return nil, err
	}
	transport := &http.Transport{DisableKeepAlives: true, DialContext: func(context.Context, string, string) (net.Conn, error) { return conn, nil }}
	reply, err := transport.RoundTrip(request)
	if err != nil {
		return nil, fmt.Errorf("the daemon did not answer, and may have stopped: %w", err)
	}
	defer func() { _ = reply.Body.Close() }()
	body, err := io.ReadAll(reply.Body)
	if err != nil {
		return nil, fmt.Errorf("the daemon's answer was cut short: %w", err)
	}
	if reply.StatusCode != http.StatusOK {
		return nil, errors.New(strings.TrimSpace(string(body)))
	}
	status := &report.Status{}
	return status, json.Unmarshal(body, status)
}

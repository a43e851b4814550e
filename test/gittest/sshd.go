package gittest

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
)

// SSH is a real sshd. It has two host keys, and KnownHostsFile only the Ed25519 one.
type SSH struct {
	URL, KeyFile, KnownHostsFile string
}

// NewKey makes an SSH key, and returns its file and its public half.
func NewKey(t testing.TB, keyType string) (file, public string) {
	file = filepath.Join(t.TempDir(), "key")
	require.NoError(t, exec.CommandContext(t.Context(), "ssh-keygen", "-q", "-t", keyType, "-N", "", "-C", "test", "-f", file).Run())
	data, err := os.ReadFile(file + ".pub")
	require.NoError(t, err)
	return file, string(data)
}

// ServeSSH serves the repository to the current user until the test ends.
func (r *Repo) ServeSSH() *SSH {
	t, dir := r.t, r.t.TempDir()
	key, _ := NewKey(t, "ed25519")
	hostKey, hostPublic := NewKey(t, "ed25519")
	otherHostKey, _ := NewKey(t, "ecdsa")
	config := Write(t, filepath.Join(dir, "sshd_config"), fmt.Sprintf(
		"HostKey %s\nHostKey %s\nAuthorizedKeysFile %s.pub\nStrictModes no\nAuthenticationMethods publickey\nDisableForwarding yes\n",
		hostKey, otherHostKey, key))
	if os.Getuid() == 0 {
		require.NoError(t, os.MkdirAll("/run/sshd", 0o755)) // which sshd requires of root
	}
	me, err := user.Current()
	require.NoError(t, err)
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	require.NoError(t, err)
	// One sshd a connection, as under inetd: there is no port to guess and no start to wait for.
	var running sync.WaitGroup
	running.Go(func() {
		for {
			conn, err := listener.AcceptTCP()
			if err != nil {
				return
			}
			running.Go(func() {
				defer conn.Close()
				if socket, err := conn.File(); err == nil {
					defer socket.Close()
					cmd := exec.CommandContext(t.Context(), "/usr/sbin/sshd", "-i", "-f", config)
					cmd.Stdin, cmd.Stdout = socket, socket
					if err := cmd.Start(); err != nil {
						t.Errorf("starting sshd: %v", err)
					}
					_ = cmd.Wait() // it fails whenever a client hangs up
				}
			})
		}
	})
	t.Cleanup(func() { _ = listener.Close(); running.Wait() })
	host, port, _ := net.SplitHostPort(listener.Addr().String())
	return &SSH{
		URL: fmt.Sprintf("ssh://%s@%s%s", me.Username, listener.Addr(), r.Bare), KeyFile: key,
		KnownHostsFile: Write(t, filepath.Join(dir, "known_hosts"), fmt.Sprintf("[%s]:%s %s", host, port, hostPublic)),
	}
}

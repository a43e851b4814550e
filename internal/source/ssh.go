package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/user"
	"path/filepath"
	"strings"
	"time"

	"github.com/skeema/knownhosts"
	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"
)

// exitGrace is how long a server program gets to end by itself, with its last words.
const exitGrace = 250 * time.Millisecond

// sshRemote reads its key and known hosts at every connection, so that both can be rotated.
type sshRemote struct {
	user, address, path     string
	keyFile, knownHostsFile string
}

func newSSHRemote(o Options, login, host, port, path string) sshRemote {
	if login = cmp.Or(login, o.Username); login == "" {
		if current, err := user.Current(); err == nil {
			login = current.Username
		}
	}
	return sshRemote{cmp.Or(login, "git"), net.JoinHostPort(host, cmp.Or(port, "22")), path, o.SSHKeyFile, o.KnownHostsFile}
}

func (r sshRemote) open(ctx context.Context, service string) (session, error) {
	ctx, disconnect := context.WithCancel(ctx)
	w, err := r.start(ctx, service, disconnect)
	if err != nil {
		disconnect()
		return nil, err
	}
	return startSession(w)
}

func (r sshRemote) start(ctx context.Context, service string, disconnect func()) (wire, error) {
	config := &ssh.ClientConfig{User: r.user}
	if err := r.checkHostKeys(config); err != nil {
		return wire{}, err
	}
	signers, err := r.signers(ctx)
	if err != nil {
		return wire{}, err
	}
	config.Auth = []ssh.AuthMethod{ssh.PublicKeys(signers...)}
	conn, err := dialUntilDone(ctx, "tcp", r.address)
	if err != nil {
		return wire{}, err
	}
	connection, channels, requests, err := ssh.NewClientConn(conn, r.address, config)
	if err != nil {
		return wire{}, r.explain(err, signers)
	}
	program, err := ssh.NewClient(connection, channels, requests).NewSession()
	if err != nil {
		return wire{}, err
	}
	said := &transcript{}
	program.Stderr = said
	in, inErr := program.StdinPipe()
	out, outErr := program.StdoutPipe()
	if err := errors.Join(inErr, outErr); err != nil {
		return wire{}, err
	}
	quoted := strings.NewReplacer(`'`, `'\''`, `!`, `'\!'`).Replace(r.path)
	if err := program.Start(service + " '" + quoted + "'"); err != nil {
		return wire{}, err
	}
	return streamWire(in, out, said, func() {
		defer disconnect()
		defer time.AfterFunc(exitGrace, disconnect).Stop()
		_ = program.Wait()
	}), nil
}

// explain says what to do about a failed handshake. The library has no types for a refused key.
func (r sshRemote) explain(err error, offered []ssh.Signer) error {
	if mismatch, ok := errors.AsType[*ssh.AlgorithmNegotiationError](err); ok && mismatch.What == "host key" {
		return fmt.Errorf("%s has no host key of the type in %s; find out why before you replace it", r.address, r.knownHostsPlace())
	}
	switch text := strings.ToLower(err.Error()); {
	case strings.Contains(text, "too many authentication failures"):
		return fmt.Errorf("the server hung up before it had taken one of %d keys for user %q; name the right one with --ssh-key-file", len(offered), r.user)
	case !strings.Contains(text, "unable to authenticate"):
		return err
	case len(offered) > 1:
		return fmt.Errorf("the server refused all %d keys of the agent and ~/.ssh for user %q; add one's public half as a deploy key", len(offered), r.user)
	}
	return fmt.Errorf("the server refused the key %s for user %q; add its public half as a deploy key", ssh.FingerprintSHA256(offered[0].PublicKey()), r.user)
}

// dialUntilDone returns a connection that closes with ctx, which interrupts whatever waits on it.
func dialUntilDone(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := (&net.Dialer{}).DialContext(ctx, network, address)
	if err == nil {
		context.AfterFunc(ctx, func() { _ = conn.Close() })
	}
	return conn, err
}

// inSSHFolder returns the paths of those of the files that ~/.ssh has.
func inSSHFolder(names ...string) (paths []string) {
	home, err := os.UserHomeDir()
	for _, name := range names {
		if path := filepath.Join(home, ".ssh", name); err == nil && exists(path) {
			paths = append(paths, path)
		}
	}
	return paths
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func (r sshRemote) knownHostsFiles() []string {
	if r.knownHostsFile != "" {
		return []string{r.knownHostsFile}
	}
	files := inSSHFolder("known_hosts")
	if system := "/etc/ssh/ssh_known_hosts"; exists(system) {
		files = append(files, system)
	}
	return files
}

func (r sshRemote) knownHostsPlace() string {
	return cmp.Or(strings.Join(r.knownHostsFiles(), " or "), "~/.ssh/known_hosts")
}

func (r sshRemote) checkHostKeys(config *ssh.ClientConfig) error {
	known, err := knownhosts.NewDB(r.knownHostsFiles()...)
	if err != nil {
		return fmt.Errorf("reading the known hosts: %w", err)
	}
	where := r.knownHostsPlace()
	// Without this the server picks a type of key, perhaps not the one on file.
	config.HostKeyAlgorithms = known.HostKeyAlgorithms(r.address)
	config.HostKeyCallback = func(host string, address net.Addr, key ssh.PublicKey) error {
		err := known.HostKeyCallback()(host, address, key)
		switch {
		case knownhosts.IsHostUnknown(err):
			return fmt.Errorf("the host key %s of %s is not in %s; check it, then add it with ssh-keyscan", ssh.FingerprintSHA256(key), host, where)
		case knownhosts.IsHostKeyChanged(err):
			return fmt.Errorf("the host key %s of %s differs from the one in %s; find out why before you replace it", ssh.FingerprintSHA256(key), host, where)
		}
		return err
	}
	return nil
}

func (r sshRemote) signers(ctx context.Context) ([]ssh.Signer, error) {
	if r.keyFile != "" {
		signer, err := readPrivateKey(r.keyFile)
		return []ssh.Signer{signer}, err
	}
	var signers []ssh.Signer
	if socket := os.Getenv("SSH_AUTH_SOCK"); socket != "" {
		// Like ssh, go on to the key files if the agent is gone.
		if conn, err := dialUntilDone(ctx, "unix", socket); err == nil {
			signers, _ = agent.NewClient(conn).Signers()
		}
	}
	for _, path := range inSSHFolder("id_ed25519", "id_ecdsa", "id_rsa") {
		if signer, err := readPrivateKey(path); err == nil {
			signers = append(signers, signer)
		}
	}
	if len(signers) == 0 {
		return nil, errors.New("no SSH key: give one with --ssh-key-file, or load one into the agent at SSH_AUTH_SOCK")
	}
	return signers, nil
}

func readPrivateKey(path string) (ssh.Signer, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("reading the SSH key: %w", err)
	}
	signer, err := ssh.ParsePrivateKey(data)
	if _, locked := errors.AsType[*ssh.PassphraseMissingError](err); locked {
		return nil, fmt.Errorf("the SSH key %s has a passphrase; load it into an agent and give no key file", path)
	}
	if err != nil {
		return nil, fmt.Errorf("%s is not a private SSH key: %w", path, err)
	}
	return signer, nil
}

package source

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/user"
	"path/filepath"
	"strings"

	"github.com/skeema/knownhosts"
	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"

	"github.com/osgitops/osgitops/internal/textfile"
)

// sshRemote reads its key and known hosts at every connection, so that both can be rotated.
type sshRemote struct {
	user, address, path     string
	keyFile, knownHostsFile string
}

func newSSHRemote(o Options, login, host, port, path string) sshRemote {
	login = cmp.Or(login, o.Username)
	if login == "" {
		if current, err := user.Current(); err == nil {
			login = current.Username
		}
	}
	return sshRemote{cmp.Or(login, "git"), net.JoinHostPort(host, cmp.Or(port, "22")), path, o.SSHKeyFile, o.KnownHostsFile}
}

func (r sshRemote) open(ctx context.Context, s *session) error {
	config := &ssh.ClientConfig{User: r.user}
	if err := r.checkHostKeys(config); err != nil {
		return err
	}
	signers, err := r.signers(ctx)
	if err != nil {
		return err
	}
	config.Auth = []ssh.AuthMethod{ssh.PublicKeys(signers...)}
	conn, err := dialUntilDone(ctx, "tcp", r.address)
	if err != nil {
		return err
	}
	connection, channels, requests, err := ssh.NewClientConn(conn, r.address, config)
	if err != nil {
		return r.explain(err, signers)
	}
	program, err := ssh.NewClient(connection, channels, requests).NewSession()
	if err != nil {
		return err
	}
	program.Stderr = &s.messages
	in, inErr := program.StdinPipe()
	out, outErr := program.StdoutPipe()
	if err := errors.Join(inErr, outErr); err != nil {
		return err
	}
	quoted := strings.NewReplacer(`'`, `'\''`, `!`, `'\!'`).Replace(r.path)
	if err := program.Start(s.service + " '" + quoted + "'"); err != nil {
		return err
	}
	disconnect := func() { _ = conn.Close() }
	s.conn = &pipeSession{stdin: in, stdout: s.watch(out), wait: program.Wait, kill: disconnect}
	return nil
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

// readKnownHosts gives the library a decoded copy of any file that it would misread, because it takes only paths.
// CRLF line ends need no copy, which matters on a host that has no temporary folder. Nor does a comment in Latin-1.
func readKnownHosts(paths []string) (*knownhosts.HostKeyDB, error) {
	var readable, renames []string
	for _, path := range paths {
		raw, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		text, err := textfile.Decode(raw)
		if err != nil || bytes.Equal(bytes.ReplaceAll(raw, []byte("\r\n"), []byte("\n")), text) {
			readable = append(readable, path)
			continue
		}
		decoded, err := os.CreateTemp("", "osgitops-known-hosts-")
		if err != nil {
			return nil, fmt.Errorf("%s cannot be converted; save it as UTF-8 with no byte-order mark", path)
		}
		defer os.Remove(decoded.Name())
		_, err = decoded.Write(text)
		if err := errors.Join(err, decoded.Close()); err != nil {
			return nil, err
		}
		readable = append(readable, decoded.Name())
		renames = append(renames, decoded.Name(), path)
	}
	known, err := knownhosts.NewDB(readable...)
	if err != nil {
		return nil, errors.New(strings.NewReplacer(renames...).Replace(err.Error()))
	}
	return known, nil
}

func (r sshRemote) checkHostKeys(config *ssh.ClientConfig) error {
	known, err := readKnownHosts(r.knownHostsFiles())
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
	data, err := textfile.ReadKeys(path)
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

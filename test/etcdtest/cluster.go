// Package etcdtest gives tests a real etcd cluster on loopback, with etcd's default limits. It needs the program etcd in PATH,
// so a test that uses it has the build tag lab.
package etcdtest

import (
	"crypto/tls"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

const startTimeout = time.Minute

// Options say what kind of cluster to start. The zero value is one member without TLS.
type Options struct {
	Members int
	// TLS makes the members serve HTTPS, and ask each client for a certificate.
	TLS bool
	// Flags are given to every member.
	Flags []string
}

// Cluster is a running etcd cluster. Its members are numbered from 0, and end with the test.
type Cluster struct {
	// CA, Cert and Key are the files that a client needs. They are empty without TLS.
	CA, Cert, Key string
	// TLS is the same for a client in this process. It is nil without TLS.
	TLS *tls.Config

	t       testing.TB
	scheme  string
	http    *http.Client
	mu      sync.Mutex
	members []*member
}

type member struct {
	address string
	log     string
	args    []string
	// process is nil while the member is stopped.
	process *exec.Cmd
}

// Start starts a cluster and waits until it has a leader.
func Start(t testing.TB, options Options) *Cluster {
	t.Helper()
	_, err := exec.LookPath("etcd")
	require.NoError(t, err, "this test needs etcd; on Debian, install etcd-server")
	folder := t.TempDir()
	c := &Cluster{t: t, scheme: "http"}
	flags := options.Flags
	if options.TLS {
		c.scheme = "https"
		flags = append(c.writeCertificates(folder), flags...)
	}
	c.http = &http.Client{Timeout: 2 * time.Second, Transport: &http.Transport{TLSClientConfig: c.TLS.Clone(), DisableKeepAlives: true}}

	count := max(options.Members, 1)
	addresses := freeAddresses(t, 2*count)
	var peers []string
	for i := range count {
		peers = append(peers, fmt.Sprintf("m%d=http://%s", i, addresses[count+i]))
	}
	for i := range count {
		name := fmt.Sprintf("m%d", i)
		client := c.scheme + "://" + addresses[i]
		peer := "http://" + addresses[count+i]
		args := []string{
			"--name", name, "--data-dir", filepath.Join(folder, name), "--logger", "zap",
			"--listen-client-urls", client, "--advertise-client-urls", client,
			"--listen-peer-urls", peer, "--initial-advertise-peer-urls", peer,
			"--initial-cluster", strings.Join(peers, ","), "--initial-cluster-token", folder,
		}
		c.members = append(c.members, &member{address: addresses[i], log: filepath.Join(folder, name+".log"), args: append(args, flags...)})
	}
	t.Cleanup(c.StopAll)
	c.StartAll()
	return c
}

// freeAddresses picks ports below those that the kernel hands out, so that no connection takes the port of a stopped member.
func freeAddresses(t testing.TB, count int) []string {
	var addresses []string
	for tries := 0; len(addresses) < count; tries++ {
		require.Less(t, tries, 1000, "there is no free port")
		listener, err := net.Listen("tcp", fmt.Sprintf("127.0.0.1:%d", 12000+rand.IntN(20000)))
		if err == nil {
			defer listener.Close()
			addresses = append(addresses, listener.Addr().String())
		}
	}
	return addresses
}

// Endpoints returns the URL of each member.
func (c *Cluster) Endpoints() []string {
	var urls []string
	for _, m := range c.members {
		urls = append(urls, c.scheme+"://"+m.address)
	}
	return urls
}

// Stop kills a member, and returns when it has ended.
func (c *Cluster) Stop(i int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if m := c.members[i]; m.process != nil {
		_ = m.process.Process.Kill()
		_ = m.process.Wait()
		m.process = nil
	}
}

// StopAll kills every member.
func (c *Cluster) StopAll() {
	for i := range c.members {
		c.Stop(i)
	}
}

// Start starts a stopped member with its data. It does not wait, since the member may lack a quorum; Wait does.
func (c *Cluster) Start(i int) {
	c.t.Helper()
	c.mu.Lock()
	defer c.mu.Unlock()
	m := c.members[i]
	if m.process != nil {
		return
	}
	log, err := os.OpenFile(m.log, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	require.NoError(c.t, err)
	defer log.Close()
	process := exec.Command("etcd", m.args...)
	process.Env = []string{} // ETCD_* would change the defaults
	process.Stdout = log
	process.Stderr = log
	process.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL} // a test that times out runs no cleanup
	require.NoError(c.t, process.Start())
	m.process = process
}

// StartAll starts every stopped member, and waits until all of them serve.
func (c *Cluster) StartAll() {
	c.t.Helper()
	for i := range c.members {
		c.Start(i)
	}
	c.Wait()
}

// Wait returns when each member that runs answers a read that needs a quorum.
func (c *Cluster) Wait() {
	c.t.Helper()
	deadline := time.Now().Add(startTimeout)
	for _, m := range c.members {
		for c.runs(m) && !c.healthy(m) {
			if time.Now().After(deadline) {
				log, _ := os.ReadFile(m.log)
				c.t.Fatalf("etcd at %s does not serve:\n%s", m.address, log[max(0, len(log)-4000):])
			}
			time.Sleep(50 * time.Millisecond)
		}
	}
}

// Leader returns the member that leads the cluster itself. Stopping it fails the requests that are on their way.
func (c *Cluster) Leader() int {
	c.t.Helper()
	leader := -1
	require.Eventually(c.t, func() bool {
		for i, m := range c.members {
			if c.runs(m) && strings.Contains(c.get(m, "/metrics"), "\netcd_server_is_leader 1\n") {
				leader = i
			}
		}
		return leader >= 0
	}, startTimeout, 50*time.Millisecond, "etcd has no leader")
	return leader
}

func (c *Cluster) runs(m *member) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return m.process != nil
}

func (c *Cluster) healthy(m *member) bool {
	var answer struct{ Health string }
	return json.Unmarshal([]byte(c.get(m, "/health")), &answer) == nil && answer.Health == "true"
}

// get returns the body of a member's page, which is empty if there is no answer.
func (c *Cluster) get(m *member, path string) string {
	response, err := c.http.Get(c.scheme + "://" + m.address + path)
	if err != nil {
		return ""
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	return string(body)
}

package etcdtest

import (
	"net"
	"sync"

	"github.com/stretchr/testify/require"
)

// Proxy is the network between one client and the cluster.
type Proxy struct {
	endpoints []string

	mu      sync.Mutex
	changed *sync.Cond
	// cut says that nothing passes.
	cut         bool
	closed      bool
	connections []net.Conn
}

// Proxy starts a proxy with a port for each member. It ends with the test.
func (c *Cluster) Proxy() *Proxy {
	c.t.Helper()
	p := &Proxy{}
	p.changed = sync.NewCond(&p.mu)
	for _, m := range c.members {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		require.NoError(c.t, err)
		c.t.Cleanup(func() { _ = listener.Close() })
		p.endpoints = append(p.endpoints, c.scheme+"://"+listener.Addr().String())
		go p.serve(listener, m.address)
	}
	c.t.Cleanup(func() {
		p.change(func() { p.closed = true })
		p.Reset()
	})
	return p
}

// Endpoints returns the URLs to give the client in place of the cluster's.
func (p *Proxy) Endpoints() []string { return p.endpoints }

// Cut lets nothing pass, and tells neither side. As on a real network, what was sent meanwhile arrives after Restore.
func (p *Proxy) Cut() { p.change(func() { p.cut = true }) }

// Restore ends a cut.
func (p *Proxy) Restore() { p.change(func() { p.cut = false }) }

// Reset closes the connections that are open, so that what a cut holds back is lost.
func (p *Proxy) Reset() {
	p.change(func() {
		for _, connection := range p.connections {
			_ = connection.Close()
		}
		p.connections = nil
	})
}

func (p *Proxy) change(edit func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	edit()
	p.changed.Broadcast()
}

func (p *Proxy) serve(listener net.Listener, address string) {
	for {
		client, err := listener.Accept()
		if err != nil {
			return
		}
		server, err := net.Dial("tcp", address)
		if err != nil {
			_ = client.Close()
			continue
		}
		p.change(func() { p.connections = append(p.connections, client, server) })
		go p.forward(client, server)
		go p.forward(server, client)
	}
}

// forward copies in one direction. A cut also holds back the news that one side has closed.
func (p *Proxy) forward(from, to net.Conn) {
	defer to.Close()
	buffer := make([]byte, 32<<10)
	for {
		n, readErr := from.Read(buffer)
		if !p.waitWhileCut() {
			return
		}
		if _, err := to.Write(buffer[:n]); err != nil || readErr != nil {
			return
		}
	}
}

// waitWhileCut waits until a cut ends, and reports whether the proxy still runs.
func (p *Proxy) waitWhileCut() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	for p.cut && !p.closed {
		p.changed.Wait()
	}
	return !p.closed
}

package client

import (
	"context"
	"net"
	"net/http"
)

// Lease is a right to call the cloud that can end at any instant, since another process may take over.
type Lease interface {
	// Check returns an error once the right has ended. It does not wait.
	Check() error
	// Confirm is Check, after it has waited for whoever grants the right to say that it still holds.
	Confirm(context.Context) error
}

// checkLease is asked before each request, and so after any wait for a slot or a retry. Only a write is worth a confirmation.
func checkLease(lease Lease, request *http.Request) error {
	switch {
	case lease == nil:
		return nil
	case request.Method == http.MethodGet || request.Method == http.MethodHead:
		return lease.Check()
	}
	return lease.Confirm(request.Context())
}

type dialFunc = func(ctx context.Context, network, address string) (net.Conn, error)

// dialUnder makes connections that send nothing once the lease has ended. A request that has passed checkLease may yet wait for its
// connection, or be frozen with the process, and an upload goes on for long.
func dialUnder(lease Lease, dial dialFunc) dialFunc {
	if lease == nil {
		return dial
	}
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := dial(ctx, network, address)
		if err != nil {
			return nil, err
		}
		return leasedConn{Conn: conn, lease: lease}, nil
	}
}

type leasedConn struct {
	net.Conn
	lease Lease
}

func (c leasedConn) Write(data []byte) (int, error) {
	if err := c.lease.Check(); err != nil {
		return 0, err
	}
	return c.Conn.Write(data)
}

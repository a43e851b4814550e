package client

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptrace"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
)

var errLeaseOver = errors.New("the lease is over")

type fakeLease struct{ over, unconfirmed atomic.Bool }

func (l *fakeLease) Check() error {
	if l.over.Load() {
		return errLeaseOver
	}
	return nil
}

func (l *fakeLease) Confirm(context.Context) error {
	if l.unconfirmed.Load() {
		return errLeaseOver
	}
	return l.Check()
}

func (l *fakeLease) option(o *Options) { o.Lease = l }

func TestAWriteNeedsItsLeaseConfirmedAndAReadDoesNot(t *testing.T) {
	lease := &fakeLease{}
	f := newFake(t, ok)
	c := f.loggedIn(lease.option)
	lease.unconfirmed.Store(true)
	for _, method := range []string{http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete} {
		require.ErrorContains(t, c.Do(t.Context(), networks(method), nil), errLeaseOver.Error())
	}
	require.Empty(t, f.seen())
	require.NoError(t, c.Do(t.Context(), networks(http.MethodGet), nil))
}

func TestNoRetryIsSentOnceTheLeaseIsOver(t *testing.T) {
	lease := &fakeLease{}
	f := newFake(t, func(w http.ResponseWriter, _ *http.Request) {
		lease.over.Store(true)
		w.WriteHeader(http.StatusBadGateway)
	})
	require.Error(t, f.loggedIn(lease.option).Do(t.Context(), networks(http.MethodPut), nil))
	require.Len(t, f.seen(), 1)
}

func TestARequestThatWasAdmittedIsNotSentIfTheLeaseEndsBeforeItsFirstByte(t *testing.T) {
	lease := &fakeLease{}
	f := newFake(t, ok)
	c := f.loggedIn(lease.option)
	ctx := httptrace.WithClientTrace(t.Context(), &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { lease.over.Store(true) }})
	require.Error(t, c.Do(ctx, networks(http.MethodPost), nil))
	require.Empty(t, f.seen())
}

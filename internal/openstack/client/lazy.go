package client

import (
	"context"
	"time"
)

// turn is a mutex whose waiters can give up. It is made with room for one.
type turn chan struct{}

func (t turn) take(ctx context.Context) error {
	select {
	case t <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (t turn) end() { <-t }

// lazy is a value that is fetched once. A failure is shared by those who waited for it, and then forgotten.
type lazy[T any] struct {
	turn     turn
	value    T
	known    bool
	failure  error
	failedAt time.Time
}

func newLazy[T any]() *lazy[T] { return &lazy[T]{turn: make(turn, 1)} }

// get returns the value. If fetch is nil and the value is not known, it returns the zero value.
func (l *lazy[T]) get(ctx context.Context, fetch func() (T, error)) (value T, err error) {
	asked := time.Now()
	if err := l.turn.take(ctx); err != nil {
		return value, err
	}
	defer l.turn.end()
	switch {
	case l.known, fetch == nil:
		return l.value, nil
	case l.failedAt.After(asked):
		return value, l.failure
	}
	if value, err = fetch(); err == nil {
		l.value, l.known = value, true
	} else if ctx.Err() == nil {
		l.failure, l.failedAt = err, time.Now()
	}
	return value, err
}

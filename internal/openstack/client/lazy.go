package client

import (
	"context"
	"time"

	"golang.org/x/sync/semaphore"
)

// lazy is a value that is fetched once. A failure is shared by those who waited for it, and then forgotten.
type lazy[T any] struct {
	lock     *semaphore.Weighted // a mutex whose waiters can give up
	value    T
	known    bool
	failure  error
	failedAt time.Time
}

func newLazy[T any]() *lazy[T] { return &lazy[T]{lock: semaphore.NewWeighted(1)} }

// get returns the value. If fetch is nil and the value is not known, it returns the zero value.
func (l *lazy[T]) get(ctx context.Context, fetch func() (T, error)) (value T, err error) {
	asked := time.Now()
	err = l.lock.Acquire(ctx, 1)
	if err != nil {
		return value, err
	}
	defer l.lock.Release(1)
	switch {
	case l.known, fetch == nil:
		return l.value, nil
	case l.failedAt.After(asked):
		return value, l.failure
	}
	value, err = fetch()
	if err == nil {
		l.value, l.known = value, true
	} else if ctx.Err() == nil {
		l.failure, l.failedAt = err, time.Now()
	}
	return value, err
}

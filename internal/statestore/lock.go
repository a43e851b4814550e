package statestore

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"syscall"
)

// ErrLocked is wrapped in the error for a state file that another process holds.
var ErrLocked = errors.New("in use")

// Lock takes the lock of a state file without opening that. With the state in etcd, it still guards what lies beside the file.
func Lock(path string) (release func(), err error) {
	lock, err := lockFile(path)
	if err != nil {
		return nil, err
	}
	return func() { unlockFile(lock) }, nil
}

// lockFile locks a file beside the state, which outlives a replacement of the state itself and says who holds it.
func lockFile(path string) (*os.File, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, fmt.Errorf("cannot make the state's folder: %w; choose another with --state", err)
	}
	lock, err := os.OpenFile(path+".lock", os.O_RDWR|os.O_CREATE|syscall.O_NOFOLLOW, 0o600)
	if err != nil {
		return nil, fmt.Errorf("cannot lock the state file: %w; choose another with --state", err)
	}
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		holder, _ := io.ReadAll(io.LimitReader(lock, 200))
		_ = lock.Close()
		if errors.Is(err, syscall.EWOULDBLOCK) {
			return nil, fmt.Errorf("the state file %s is %w by %s; stop that first", path, ErrLocked, cmp.Or(string(holder), "another process"))
		}
		return nil, fmt.Errorf("cannot lock the state file %s: %w", path, err)
	}
	// The name is a courtesy, and a full disk must not keep the lock from being taken.
	_ = lock.Truncate(0)
	_, _ = fmt.Fprintf(lock, "process %d (%s)", os.Getpid(), filepath.Base(os.Args[0]))
	return lock, nil
}

// unlockFile unlocks before it closes: a child process that is just being started shares the file, and would keep the lock a moment longer.
func unlockFile(lock *os.File) {
	_ = syscall.Flock(int(lock.Fd()), syscall.LOCK_UN)
	_ = lock.Close()
}

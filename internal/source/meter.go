package source

import (
	"io/fs"
	"sync/atomic"
)

// Meter is a revision's FS that adds up the sizes of the files that are opened, and refuses those beyond a limit.
type Meter struct {
	fsys   fs.FS
	limit  int64
	opened atomic.Int64
}

// NewMeter returns a Meter that has counted nothing.
func NewMeter(fsys fs.FS, limit int64) *Meter { return &Meter{fsys: fsys, limit: limit} }

// Opened is the sum so far.
func (m *Meter) Opened() int64 { return m.opened.Load() }

// Exceeded reports whether a file was refused.
func (m *Meter) Exceeded() bool { return m.Opened() > m.limit }

// Open implements fs.FS.
func (m *Meter) Open(name string) (fs.File, error) {
	info, err := fs.Stat(m.fsys, name)
	if err == nil && !info.IsDir() && m.opened.Add(info.Size()) > m.limit {
		return nil, pathError("open", name, ErrTooLarge)
	}
	return m.fsys.Open(name)
}

// Stat implements fs.StatFS, and counts nothing.
func (m *Meter) Stat(name string) (fs.FileInfo, error) { return fs.Stat(m.fsys, name) }

// Lstat implements fs.ReadLinkFS.
func (m *Meter) Lstat(name string) (fs.FileInfo, error) { return fs.Lstat(m.fsys, name) }

// ReadLink implements fs.ReadLinkFS.
func (m *Meter) ReadLink(name string) (string, error) { return fs.ReadLink(m.fsys, name) }

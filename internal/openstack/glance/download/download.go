// Package download streams a file from a URL in constant memory, undoing its compression and checking its hash on the way.
//
// It assumes that the URL comes from a manifest, and so trusts it little: it connects to no link-local address, whatever
// name or redirect leads there, and its errors show neither the URL's credentials nor its query.
package download

import (
	"bufio"
	"compress/bzip2"
	"compress/gzip"
	"context"
	"crypto/md5"  //nolint:gosec // Publishers still give such hashes.
	"crypto/sha1" //nolint:gosec // Likewise.
	"crypto/sha256"
	"crypto/sha512"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"strings"

	"github.com/ulikunitz/xz"

	"github.com/osgitops/osgitops/internal/resource"
)

// ErrUnusable is in the errors that another try will not mend.
var ErrUnusable = errors.New("cannot be used")

// Source is a file to download.
type Source struct {
	URL URL
	// Decompress is gz, bz2, xz or empty.
	Decompress string
	// Algorithm is md5, sha1, sha256, sha512 or empty. Hash is of the file as it is served, in hexadecimal.
	Algorithm, Hash string
}

func (s Source) unusable(cause error) error {
	return fmt.Errorf("the download %s %w: %w", s.URL, ErrUnusable, cause)
}

func (s Source) interrupted(cause error) error {
	return resource.Errorf(resource.Transient, "the download %s failed: %w", s.URL, cause)
}

// Open starts the download. The stream ends with io.EOF only once the whole file has arrived and its hash is right,
// so whoever passes it on must not call it complete before then.
func (s Source) Open(ctx context.Context) (io.ReadCloser, error) {
	newHash := map[string]func() hash.Hash{"md5": md5.New, "sha1": sha1.New, "sha256": sha256.New, "sha512": sha512.New}[s.Algorithm]
	if newHash == nil && s.Algorithm != "" {
		return nil, s.unusable(fmt.Errorf("%q is not a known hash function", s.Algorithm))
	}
	body, err := s.get(ctx)
	if err != nil {
		return nil, err
	}
	file := &served{source: s, body: body}
	if newHash != nil {
		file.sum = newHash()
	}
	content, err := decompress(s.Decompress, bufio.NewReaderSize(file, 64<<10))
	if err != nil {
		defer func() { _ = body.Close() }()
		return nil, file.conclude(err)
	}
	return &stream{content, file}, nil
}

func decompress(format string, r io.Reader) (io.Reader, error) {
	switch format {
	case "":
		return r, nil
	case "gz":
		return gzip.NewReader(r)
	case "bz2":
		return bzip2.NewReader(r), nil
	case "xz":
		return xz.NewReader(r)
	}
	return nil, errors.New("that is not a known compression")
}

// served is the file before decompression. Its verdict takes the place of its end.
type served struct {
	source  Source
	body    io.ReadCloser
	sum     hash.Hash
	size    int64
	verdict error
}

func (f *served) Read(p []byte) (int, error) {
	if f.verdict != nil {
		return 0, f.verdict
	}
	n, err := f.body.Read(p)
	f.size += int64(n)
	if f.sum != nil {
		_, _ = f.sum.Write(p[:n])
	}
	if errors.Is(err, io.EOF) {
		f.verdict = f.judge()
	} else if err != nil {
		f.verdict = f.source.interrupted(err)
	}
	return n, f.verdict
}

func (f *served) judge() error {
	if f.size == 0 {
		return f.source.unusable(errors.New("it is empty"))
	}
	if f.sum != nil {
		if got := hex.EncodeToString(f.sum.Sum(nil)); !strings.EqualFold(got, f.source.Hash) {
			return f.source.unusable(fmt.Errorf("its %s hash is %s, and the manifest expects %s", f.source.Algorithm, got, f.source.Hash))
		}
	}
	return io.EOF
}

// conclude gives the error for a decompressor's failure, which may only be the echo of the file's own.
func (f *served) conclude(err error) error {
	if f.verdict != nil && !errors.Is(f.verdict, io.EOF) {
		return f.verdict
	}
	return f.source.unusable(fmt.Errorf("it cannot be decompressed as %s: %s", f.source.Decompress, err.Error()))
}

type stream struct {
	content io.Reader
	file    *served
}

func (s *stream) Read(p []byte) (int, error) {
	n, err := s.content.Read(p)
	switch {
	case err == nil:
		return n, nil
	case !errors.Is(err, io.EOF):
		return n, s.file.conclude(err)
	}
	// A decompressor may stop before the file does.
	_, _ = io.Copy(io.Discard, s.file)
	return n, s.file.verdict
}

func (s *stream) Close() error { return s.file.body.Close() }

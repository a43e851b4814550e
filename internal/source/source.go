// Package source gives a revision of the manifests as an fs.FS, from a Git
// remote or from a folder, and publishes files to a status branch.
//
// It knows nothing of manifests or clouds. It assumes that the remote serves
// the watched branch honestly, and assumes nothing of other branches: their
// objects are fetched under limits and never enter the watched branch's cache.
// Every exported method is safe for concurrent use.
//
// It is built on go-git's transports, storage and commit walks. Where it does a
// job itself, the reason is beside the code: the requests of a session
// (session.go), starting a server program (pipe.go), limits on untrusted packs
// (untrusted.go), and merging, which go-git does only by fast-forward (merge.go).
package source

import (
	"bytes"
	"errors"
	"io/fs"
	"strings"
	"unicode"
)

// Revision is one state of a repository or a folder.
type Revision struct {
	// ID is a commit's hash, or a digest of a folder's content.
	ID string
	// Subject is the first line of the commit's message; a folder has none.
	Subject string
	// FS is the whole repository. It implements fs.ReadLinkFS, and stays
	// readable whatever happens to the branch or the cache afterwards.
	FS fs.FS
}

// What a revision's FS refuses to open. None of them is fs.ErrNotExist, because
// a file that cannot be read must not be taken for one that was removed.
var (
	ErrOutside   = errors.New("a symbolic link is absolute or leaves the repository; use a relative link to a file inside it")
	ErrSubmodule = errors.New("it is in a Git submodule, which is not fetched; commit the files to this repository")
	ErrLFS       = errors.New("it is a Git LFS pointer, which is not followed; commit the file itself")
)

// maxLFSPointer is the size that the LFS specification keeps pointers under.
const maxLFSPointer = 1024

func isLFSPointer(data []byte) bool {
	return bytes.HasPrefix(data, []byte("version https://git-lfs.github.com/spec/")) &&
		bytes.Contains(data, []byte("\noid "))
}

// oneLine makes text from elsewhere fit for a log or a terminal.
func oneLine(text string) string {
	const maxLength = 500
	runes := []rune(strings.Join(strings.FieldsFunc(text, func(r rune) bool {
		return r == ' ' || unicode.IsControl(r)
	}), " "))
	if len(runes) > maxLength {
		return string(runes[:maxLength]) + "…"
	}
	return string(runes)
}

package demo

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/go-git/go-git/v5"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"
)

const mainBranch = "main"

// remote is the bare repository that the daemon watches, as a person uses it. It needs no git program.
type remote struct {
	path, statusBranch string
	repository         *git.Repository
	// files and tip are those of the last commit.
	files map[string][]byte
	tip   plumbing.Hash
	// read counts the commits of the status branch that next has returned.
	read int
}

func newRemote(path, statusBranch string) (*remote, error) {
	repository, err := git.PlainInitWithOptions(path, &git.PlainInitOptions{
		Bare: true, InitOptions: git.InitOptions{DefaultBranch: plumbing.NewBranchReferenceName(mainBranch)},
	})
	return &remote{path: path, statusBranch: statusBranch, repository: repository, files: map[string][]byte{}}, err
}

// commit records files on top of the last commit, and pushes that to a branch.
func (r *remote) commit(branch, message string) (id string, err error) {
	store := func(encode func(plumbing.EncodedObject) error) (hash plumbing.Hash) {
		encoded := &plumbing.MemoryObject{}
		if err == nil {
			err = encode(encoded)
		}
		if err == nil {
			hash, err = r.repository.Storer.SetEncodedObject(encoded)
		}
		return hash
	}
	tree := &object.Tree{}
	for _, name := range slices.Sorted(maps.Keys(r.files)) {
		tree.Entries = append(tree.Entries, object.TreeEntry{Name: name, Mode: filemode.Regular, Hash: store(func(blob plumbing.EncodedObject) error {
			blob.SetType(plumbing.BlobObject)
			_, err := blob.(*plumbing.MemoryObject).Write(r.files[name])
			return err
		})})
	}
	author := object.Signature{Name: "osgitops demo", Email: "demo@example.invalid", When: time.Now()}
	commit := &object.Commit{Author: author, Committer: author, Message: message + "\n", TreeHash: store(tree.Encode)}
	if !r.tip.IsZero() {
		commit.ParentHashes = []plumbing.Hash{r.tip}
	}
	r.tip = store(commit.Encode)
	if err != nil {
		return "", err
	}
	return r.tip.String(), r.push(branch)
}

// push moves a branch to the last commit. It renames a file, because go-git's own way shows a reader an empty ref for a moment.
func (r *remote) push(branch string) error {
	staged := filepath.Join(r.path, "PUSHED")
	if err := os.WriteFile(staged, []byte(r.tip.String()+"\n"), 0o600); err != nil {
		return err
	}
	return os.Rename(staged, filepath.Join(r.path, "refs", "heads", branch))
}

// history returns the commits of the status branch, oldest first. It is empty while the branch cannot be read.
func (r *remote) history() (commits []*object.Commit) {
	repository, err := git.PlainOpen(r.path) // an open one does not see new packs
	if err != nil {
		return nil
	}
	ref, err := repository.Reference(plumbing.NewBranchReferenceName(r.statusBranch), false)
	if err != nil {
		return nil
	}
	log, err := repository.Log(&git.LogOptions{From: ref.Hash()})
	if err != nil || log.ForEach(func(c *object.Commit) error { commits = append(commits, c); return nil }) != nil {
		return nil
	}
	slices.Reverse(commits)
	return commits
}

// next returns the message of the oldest commit of the status branch that it has not yet returned.
func (r *remote) next() (message string, ok bool) {
	if commits := r.history(); r.read < len(commits) {
		r.read++
		return commits[r.read-1].Message, true
	}
	return "", false
}

// published returns the files of the status branch, or as many as can be read.
func (r *remote) published() map[string]string {
	files := map[string]string{}
	if commits := r.history(); len(commits) > 0 {
		if all, err := commits[len(commits)-1].Files(); err == nil {
			_ = all.ForEach(func(f *object.File) (err error) {
				files[f.Name], err = f.Contents()
				return err
			})
		}
	}
	return files
}

package nova

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"

	"github.com/osgitops/osgitops/internal/resource"
)

// Nova copies a public key into a server when that is made or rebuilt, and afterwards shows only the key pair's name. So before a
// key pair is replaced, the record of each of its servers gets a note of the key that the server holds.

const (
	// heldKeyMemo is that note's name. It holds a digest of the key, and the build of the server that it is true of.
	heldKeyMemo = "heldKey"
	// oldKeySetting, in a key pair's ignoreFields, ends the warning.
	oldKeySetting = "oldKey"
	// maxHoldersNamed bounds the warning. The key pair's facts name them all.
	maxHoldersNamed = 20
)

// keyDigest leaves out a key's comment, which lets nobody in.
func keyDigest(publicKey string) string {
	if key, _, _, _, err := ssh.ParseAuthorizedKey([]byte(publicKey)); err == nil {
		publicKey = string(key.Marshal())
	}
	return resource.ContentDigest(publicKey)
}

func buildID(server *resource.Object) string { return server.ID + server.Build.Mark }

// prepareKeyPairs finds, for each key pair, the servers that hold another key than the one in Git.
func prepareKeyPairs(e *resource.Estate) {
	var pairs []*resource.Resource
	for _, r := range e.Resources {
		if _, isPair := r.Spec.(*KeyPair); isPair && r.Existing == nil {
			pairs = append(pairs, r)
		}
	}
	held := map[string]string{}
	for _, record := range e.Records {
		if digest, build, noted := strings.Cut(record.Memo[heldKeyMemo], " "); noted {
			held[build] = digest
		}
	}
	for _, pair := range pairs {
		if names := holdersOfOldKey(e.View(pair.Key.Cloud), pair, held); len(names) > 0 && !slices.Contains(pair.Policy.IgnoreFields, oldKeySetting) {
			edited := e.Edit(pair.Key)
			edited.Spec.(*KeyPair).oldKeyOn = names
			edited.Outputs = resource.Values{"oldKeyOn": names}
		}
	}
	if len(held) > 0 {
		noteHeldKeys(e, held)
	}
}

// holdersOfOldKey returns the names of the servers that hold another key than a key pair's manifest has. held has the key of each
// build that is known. If the key pair is about to change, the other builds are added with the key that it has now.
func holdersOfOldKey(view resource.View, pair *resource.Resource, held map[string]string) (names []string) {
	o, _ := view.Target("KeyPair", &resource.Ref{Key: pair.Key})
	if o == nil {
		return nil
	}
	present := keyDigest(o.Spec.(*KeyPair).PublicKey)
	wanted := present
	// A key that an expression gives is not known yet. The notes are then taken in case that it changes.
	computed := resource.IsPlaceholder(pair.Spec.(*KeyPair).PublicKey)
	if !computed && !slices.Contains(pair.Policy.IgnoreFields, "publicKey") {
		wanted = keyDigest(pair.Spec.(*KeyPair).PublicKey)
	}
	servers, _ := view.All("Server")
	for _, server := range servers {
		ref := server.Spec.(*Server).KeyPair
		if ref == nil || ref.ID != o.ID || server.Foreign || server.SoftDeleted {
			continue
		}
		build := buildID(server)
		if held[build] == "" && (wanted != present || computed) {
			held[build] = present
		}
		if held[build] != "" && held[build] != wanted {
			names = append(names, server.Name)
		}
	}
	slices.Sort(names)
	return names
}

// noteHeldKeys has the records of the servers keep what is known of their keys.
func noteHeldKeys(e *resource.Estate, held map[string]string) {
	for _, r := range slices.Clone(e.Resources) {
		if _, isServer := r.Spec.(*Server); !isServer || r.Existing != nil {
			continue
		}
		server := e.View(r.Key.Cloud).Matched(r.Key)
		if server == nil || held[buildID(server)] == "" {
			continue
		}
		memo := map[string]string{heldKeyMemo: held[buildID(server)] + " " + buildID(server)}
		maps.Copy(memo, r.Memo)
		e.Edit(r.Key).Memo = memo
	}
}

func (k *KeyPair) warning() string {
	names := k.oldKeyOn
	if len(names) == 0 {
		return ""
	}
	who := fmt.Sprintf("%d servers keep", len(names))
	if len(names) == 1 {
		who = "1 server keeps"
	}
	list := strings.Join(names[:min(len(names), maxHoldersNamed)], ", ")
	if len(names) > maxHoldersNamed {
		list += fmt.Sprintf(" and %d more", len(names)-maxHoldersNamed)
	}
	return fmt.Sprintf("%s the old key: %s. A server gets the new one only when it is replaced or rebuilt; "+
		"if you change the key in the guests instead, add %s to policy.ignoreFields", who, list, oldKeySetting)
}

// Package secretkey derives generated secrets from the host's key, and keys the digests of what is made from secrets.
//
// Every derivation is a stored format: were one to change, servers would be replaced and passwords lost. docs/formats.md has them.
package secretkey

import (
	"bytes"
	"crypto/ed25519"
	"crypto/hkdf"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"encoding/pem"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/crypto/ssh"

	"github.com/osgitops/osgitops/internal/resource"
)

// minLength is the least that a key file must hold, in bytes.
const minLength = 16

// ErrNoFile is why a host has no key if none was named.
var ErrNoFile = errors.New("--secret-key-file is not set")

// Options say where a key is, and whose it is.
type Options struct {
	File, Owner string
	// Replaces is the ID of a key that the operator has given up.
	Replaces string
	// Cache, which may be nil, is shared by the keys that a host reads.
	Cache *Cache
}

// Cache holds what is public among the results of keys, so that a preview has those without the key.
type Cache struct{ results sync.Map }

// Key is the host's key for one owner, or the reason why there is none.
type Key struct {
	Options
	id       string
	material []byte
	err      error
	keyless  bool
}

// Read reads a key file. It takes any bytes, without the white space around them, which editors add.
func Read(o Options) *Key {
	k := &Key{Options: o, err: ErrNoFile}
	if k.Cache == nil {
		k.Cache = &Cache{}
	}
	if o.File == "" {
		return k
	}
	content, err := os.ReadFile(o.File)
	content = bytes.TrimSpace(content)
	switch {
	case err != nil:
		k.err = fmt.Errorf("--secret-key-file cannot be read: %w", err)
	case len(content) == 0:
		// The unit puts an empty line in place of a file that is missing, and the path is that of its copy.
		k.err = fmt.Errorf("--secret-key-file %s is empty; restore the key from a backup, or make the first one with: openssl rand -base64 32; "+
			"the service osgitops@NAME takes it from /etc/osgitops/NAME/secret-key when it is restarted", o.File)
	case len(content) < minLength:
		k.err = fmt.Errorf("--secret-key-file %s has fewer than %d bytes; make one with: openssl rand -base64 32", o.File, minLength)
	default:
		k.material, k.err = content, nil
		k.id = hex.EncodeToString(k.derive(3, "id"))
	}
	return k
}

// Err says why there is no key, or is nil.
func (k *Key) Err() error { return k.err }

// Use says of which key a result is.
func (k *Key) Use() *resource.KeyUse {
	use := &resource.KeyUse{ID: k.id, Replaces: k.Replaces}
	if k.err != nil {
		use.Absent = k.err.Error()
	}
	return use
}

// Keyless returns a key that derives nothing, and knows only what this one's Cache holds.
func (k *Key) Keyless() *Key { return &Key{Options: k.Options, id: k.id, err: k.err, keyless: true} }

// IsKeyless reports whether Keyless made the key.
func (k *Key) IsKeyless() bool { return k.keyless }

// Derives reports whether the key can give values.
func (k *Key) Derives() bool { return k.material != nil }

func (k *Key) derive(length int, purpose ...string) []byte {
	derived, err := hkdf.Key(sha256.New, k.material, []byte("osgitops secret key 1"), k.Owner+"\x00"+strings.Join(purpose, "\x00"), length)
	if err != nil {
		panic(err) // only a length of more than 8,160 bytes is refused
	}
	return derived
}

// MaxPassword is the length of the longest password.
const MaxPassword = 1024

// Password returns letters and digits, which need no quoting anywhere.
func (k *Key) Password(seed, name string, length int) string {
	const alphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789"
	const bytesEach = 4 // so many that the remainder favours no character
	random := k.derive(bytesEach*length, "password", seed, name, strconv.Itoa(length))
	password := make([]byte, length)
	for i := range password {
		number := binary.BigEndian.Uint32(random[bytesEach*i:])
		password[i] = alphabet[number%uint32(len(alphabet))]
	}
	return string(password)
}

// SSH returns an Ed25519 key in OpenSSH's format, and its public half as a line of authorized_keys.
func (k *Key) SSH(seed, name string) (private, public string) {
	key := ed25519.NewKeyFromSeed(k.derive(ed25519.SeedSize, "ssh", seed, name))
	half := key.Public().(ed25519.PublicKey)
	wire := ssh.Marshal(struct {
		Type string
		Key  []byte
	}{ssh.KeyAlgoED25519, half})

	// ssh.MarshalPrivateKey fills the two check numbers at random, and the text must be the same every time.
	const check = 0x6f736769
	inner := ssh.Marshal(struct {
		Check1, Check2  uint32
		Type            string
		Public, Private []byte
		Comment         string
	}{check, check, ssh.KeyAlgoED25519, half, key, ""})
	for pad := byte(1); len(inner)%8 != 0; pad++ {
		inner = append(inner, pad)
	}
	file := ssh.Marshal(struct {
		Cipher, KDF, KDFOptions string
		Keys                    uint32
		Public, Private         []byte
	}{"none", "none", "", 1, wire, inner})
	block := &pem.Block{Type: "OPENSSH PRIVATE KEY", Bytes: append([]byte("openssh-key-v1\x00"), file...)}
	return string(pem.EncodeToMemory(block)), ssh.KeyAlgoED25519 + " " + base64.StdEncoding.EncodeToString(wire)
}

// Digest identifies a text to whoever has the key, and says nothing of it to others.
func (k *Key) Digest(text string) string {
	mac := hmac.New(sha256.New, k.derive(sha256.Size, "digest"))
	mac.Write([]byte(text))
	return base64.RawURLEncoding.EncodeToString(mac.Sum(nil)[:16])
}

// CacheResult keeps a result that previews may use, under a digest of what it was made from. It must have no secret text.
func (k *Key) CacheResult(source string, result resource.Payload) {
	k.Cache.results.Store(k.id+source, result)
}

// CachedResult returns what CacheResult has kept.
func (k *Key) CachedResult(source string) (resource.Payload, bool) {
	found, ok := k.Cache.results.Load(k.id + source)
	result, _ := found.(resource.Payload)
	return result, ok
}

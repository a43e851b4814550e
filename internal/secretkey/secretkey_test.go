package secretkey_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"

	"github.com/osgitops/osgitops/internal/resource"
	"github.com/osgitops/osgitops/internal/secretkey"
)

const material = "0123456789abcdef0123456789abcdef"

func read(t *testing.T, content, owner string) *secretkey.Key {
	file := filepath.Join(t.TempDir(), "key")
	require.NoError(t, os.WriteFile(file, []byte(content), 0o600))
	return secretkey.Read(secretkey.Options{File: file, Owner: owner})
}

// The values were worked out apart from this package, from docs/formats.md.
func TestTheDerivationsNeverChange(t *testing.T) {
	key := read(t, material, "prod")
	_, public := key.SSH("db", "deploy")
	assert.Equal(t, "9a4dd9", key.Use().ID)
	assert.Equal(t, "IwJyJkCOfXkszcyBXrldtoSx5xnqoTJB", key.Password("db", "password", 32))
	assert.Equal(t, "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIOzIQ3a1tvOsNXNzQvzriAW/ycC/qVIPxkCPDz4uoAwr", public)
	assert.Equal(t, "IMqmKMXO0YtfjTVOR0rADA", key.Digest("text"))
}

func TestEachInputGivesAnotherPassword(t *testing.T) {
	key := read(t, material, "prod")
	passwords := []string{
		key.Password("db", "password", 32), key.Password("db2", "password", 32), key.Password("db", "other", 32), key.Password("db", "password", 33)[:32],
		read(t, material, "test").Password("db", "password", 32), read(t, material+"x", "prod").Password("db", "password", 32),
	}
	assert.Len(t, resource.WithoutRepeats(passwords), 6)
	assert.Len(t, key.Password("db", "password", secretkey.MaxPassword), secretkey.MaxPassword)
}

func TestAnEditorsLineEndingLeavesTheKeyTheSame(t *testing.T) {
	assert.Equal(t, read(t, material, "prod").Use(), read(t, material+"\r\n", "prod").Use())
}

func TestAnSSHKeyIsValidAndAlwaysTheSameText(t *testing.T) {
	key := read(t, material, "prod")
	private, public := key.SSH("db", "deploy")
	again, _ := key.SSH("db", "deploy")
	assert.Equal(t, private, again)
	signer, err := ssh.ParsePrivateKey([]byte(private))
	require.NoError(t, err)
	assert.Equal(t, public+"\n", string(ssh.MarshalAuthorizedKey(signer.PublicKey())))
}

func TestAFileThatIsNoKeySaysWhy(t *testing.T) {
	assert.ErrorIs(t, secretkey.Read(secretkey.Options{}).Err(), secretkey.ErrNoFile)
	assert.ErrorIs(t, secretkey.Read(secretkey.Options{File: filepath.Join(t.TempDir(), "absent")}).Err(), os.ErrNotExist)
	assert.ErrorContains(t, read(t, "short\n", "prod").Err(), "openssl rand")
	assert.False(t, read(t, "short\n", "prod").Derives())
}

func TestAKeylessKeyKnowsOnlyCachedResults(t *testing.T) {
	key := read(t, material, "prod")
	key.CacheResult("source", resource.Payload{Digest: "digest"})
	keyless := key.Keyless()
	known, _ := keyless.CachedResult("source")
	assert.Equal(t, "digest", known.Digest)
	assert.False(t, keyless.Derives())
	assert.Equal(t, key.Use(), keyless.Use())
}

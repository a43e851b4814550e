package rig

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"crypto/sha512"
	"encoding/base64"
	"fmt"
	"strings"
	"testing"

	"filippo.io/age"
	"filippo.io/age/armor"
	"github.com/stretchr/testify/require"
)

// EncryptedSecret returns a file with Kubernetes' TLS Secret for the certificate, as `sops --encrypted-regex '^stringData$'` writes it.
// Tests make it when they run, so that the repository holds no private key.
func (c Certificate) EncryptedSecret(t testing.TB, name string, recipient age.Recipient) string {
	t.Helper()
	const modified = "2030-01-01T00:00:00Z"
	key := []byte(rand.Text() + rand.Text())[:32]
	block, err := aes.NewCipher(key)
	require.NoError(t, err)
	gcm, err := cipher.NewGCMWithNonceSize(block, 32)
	require.NoError(t, err)
	encrypt := func(text, boundTo string) string {
		iv := []byte(rand.Text() + rand.Text())[:32]
		sealed := gcm.Seal(nil, iv, []byte(text), []byte(boundTo))
		encode := base64.StdEncoding.EncodeToString
		return fmt.Sprintf("ENC[AES256_GCM,data:%s,iv:%s,tag:%s,type:str]", encode(sealed[:len(text)]), encode(iv), encode(sealed[len(text):]))
	}

	var wrappedKey strings.Builder
	armored := armor.NewWriter(&wrappedKey)
	sealer, err := age.Encrypt(armored, recipient)
	require.NoError(t, err)
	_, err = sealer.Write(key)
	require.NoError(t, err)
	require.NoError(t, sealer.Close())
	require.NoError(t, armored.Close())

	mac := sha512.Sum512([]byte("v1" + "Secret" + name + "kubernetes.io/tls" + c.Chain + c.Key)) // of all values, in their order
	return fmt.Sprintf(`apiVersion: v1
kind: Secret
metadata: {name: %s}
type: kubernetes.io/tls
stringData: {tls.crt: %q, tls.key: %q}
sops: {age: [{recipient: %s, enc: %q}], lastmodified: %q, mac: %q}
`, name, encrypt(c.Chain, "stringData:tls.crt:"), encrypt(c.Key, "stringData:tls.key:"),
		recipient, wrappedKey.String(), modified, encrypt(fmt.Sprintf("%X", mac), modified))
}

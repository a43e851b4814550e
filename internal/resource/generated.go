package resource

// GeneratedSecret names the field and the attribute of a SecretHolder's secret.
const GeneratedSecret = "secret"

// SecretHolder is a spec whose object is given a secret that is derived from the host's key. Its kind has a write-only field
// and an attribute named GeneratedSecret. The attribute's Read gives no secret: it says only whether the object has this one.
type SecretHolder interface {
	// SecretSeed returns what the secret is derived from, besides the key, the owner and the resource's key.
	// It returns nil if the spec brings a secret of its own.
	SecretSeed() []string
	// SetSecret fills in the field.
	SetSecret(*Payload)
}

// SecretKey is the host's key, as far as this package knows it.
type SecretKey interface {
	// Use says of which key a result is.
	Use() *KeyUse
}

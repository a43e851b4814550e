package source

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/armor"
	pgperrors "github.com/ProtonMail/go-crypto/openpgp/errors"
	"github.com/ProtonMail/go-crypto/openpgp/packet"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/object"
	"github.com/hiddeco/sshsig"
	"golang.org/x/crypto/ssh"
)

// Why a commit fails verification.
var (
	ErrUnsigned     = errors.New("it is not signed")
	ErrUnknownKey   = errors.New("it is signed by a key that is not allowed")
	ErrBadSignature = errors.New("its signature is not valid")
)

const signatureNamespace = "git"

// Verify checks that one of the keys signed the commit, and says whose it is.
func (g *Git) Verify(id string, keys *Keys) (signer string, err error) {
	commit, _, err := g.cache.lookup(id)
	if err != nil {
		return "", err
	}
	if signer, err = keys.verify(commit); err != nil {
		return "", fmt.Errorf("commit %.7s: %w", id, err)
	}
	return signer, nil
}

func (k *Keys) verify(commit *object.Commit) (string, error) {
	signature := commit.PGPSignature // go-git's name for an SSH signature too
	if signature == "" {
		return "", fmt.Errorf("%w; commit with -S and a key in %s", ErrUnsigned, k.file)
	}
	var unsigned plumbing.MemoryObject
	if err := commit.EncodeWithoutSignature(&unsigned); err != nil {
		return "", err
	}
	payload, err := unsigned.Reader()
	switch {
	case err != nil:
		return "", err
	case strings.Count(signature, "-----BEGIN") > 1:
		return "", fmt.Errorf("%w: the commit is malformed", ErrBadSignature)
	case strings.HasPrefix(signature, "-----BEGIN SSH SIGNATURE-----"):
		return k.verifySSH(payload, []byte(signature), commit.Committer.When)
	case strings.HasPrefix(signature, "-----BEGIN PGP SIGNATURE-----"):
		return k.verifyPGP(payload, []byte(signature))
	default:
		return "", fmt.Errorf("%w: only SSH and OpenPGP signatures are supported", ErrBadSignature)
	}
}

func (k *Keys) verifySSH(payload io.Reader, armored []byte, committed time.Time) (string, error) {
	signature, err := sshsig.Unarmor(armored)
	if err == nil {
		err = sshsig.Verify(payload, signature, signature.PublicKey, signature.HashAlgorithm, signatureNamespace)
	}
	if err != nil {
		return "", fmt.Errorf("%w: %s", ErrBadSignature, oneLine(err.Error()))
	}
	fingerprint := ssh.FingerprintSHA256(signature.PublicKey)
	reason := "is not in"
	for _, signer := range k.ssh {
		switch {
		case !bytes.Equal(signer.key.Marshal(), signature.PublicKey.Marshal()):
		case signer.notForGit:
			reason = `lacks the namespace "git" in`
		case committed.Before(signer.after):
			reason = "was not yet valid at the commit's date, according to"
		case !signer.before.IsZero() && committed.After(signer.before):
			reason = "had expired at the commit's date, according to"
		default:
			return strings.TrimSpace(signer.name + " " + fingerprint), nil
		}
	}
	return "", fmt.Errorf("%w: %s %s %s", ErrUnknownKey, fingerprint, reason, k.file)
}

func (k *Keys) verifyPGP(payload io.Reader, armored []byte) (string, error) {
	entity, err := openpgp.CheckArmoredDetachedSignature(k.pgp, payload, bytes.NewReader(armored), nil)
	switch {
	case errors.Is(err, pgperrors.ErrUnknownIssuer):
		return "", fmt.Errorf("%w: %s is not in %s", ErrUnknownKey, pgpIssuer(armored), k.file)
	case errors.Is(err, pgperrors.ErrKeyExpired), errors.Is(err, pgperrors.ErrKeyRevoked):
		return "", fmt.Errorf("%w: %s in %s has expired or is revoked", ErrUnknownKey, pgpIssuer(armored), k.file)
	case err != nil:
		return "", fmt.Errorf("%w: %s", ErrBadSignature, oneLine(err.Error()))
	}
	signer := entity.PrimaryKey.KeyIdString()
	if identity := entity.PrimaryIdentity(); identity != nil {
		signer = oneLine(identity.Name) + " " + signer
	}
	return signer, nil
}

func pgpIssuer(armored []byte) string {
	if block, err := armor.Decode(bytes.NewReader(armored)); err == nil {
		first, _ := packet.Read(block.Body)
		if signature, ok := first.(*packet.Signature); ok && signature.IssuerKeyId != nil {
			return fmt.Sprintf("OpenPGP key %016X", *signature.IssuerKeyId)
		}
	}
	return "the OpenPGP key"
}

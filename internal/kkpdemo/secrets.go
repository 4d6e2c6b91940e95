package kkpdemo

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/rsa"
	"fmt"
	"strings"

	"golang.org/x/crypto/ssh"
	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
)

// An authority signs the certificates of any number of clusters.
type authority struct {
	certificate, key []byte
}

func newAuthority() (*authority, error) {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		return nil, err
	}
	certificate, err := cert.NewSelfSignedCACert(cert.Config{CommonName: "sandbox"}, key)
	if err != nil {
		return nil, err
	}
	var ca authority
	if ca.certificate, err = cert.EncodeCertificates(certificate); err != nil {
		return nil, err
	}
	ca.key, err = keyutil.MarshalPrivateKeyToPEM(key)
	return &ca, err
}

// NewPublicKey generates a line for authorized_keys, and forgets its private half.
func NewPublicKey(comment string) ([]byte, error) {
	public, _, err := ed25519.GenerateKey(rand.Reader)
	if err != nil {
		return nil, err
	}
	key, err := ssh.NewPublicKey(public)
	if err != nil {
		return nil, err
	}
	return fmt.Appendf(nil, "%s %s", strings.TrimSpace(string(ssh.MarshalAuthorizedKey(key))), comment), nil
}

package scene

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"time"

	"k8s.io/client-go/util/keyutil"
)

// A KeyPair is in PEM.
type KeyPair struct{ Certificate, PublicKey, PrivateKey []byte }

// SelfSigned makes a key and a certificate that is valid for a year.
func SelfSigned(template x509.Certificate) (KeyPair, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return KeyPair{}, err
	}
	template.NotBefore, template.NotAfter = time.Now().Add(-time.Hour), time.Now().AddDate(1, 0, 0)
	certificate, errCertificate := x509.CreateCertificate(rand.Reader, &template, &template, key.Public(), key)
	public, errPublic := x509.MarshalPKIXPublicKey(key.Public())
	private, errPrivate := keyutil.MarshalPrivateKeyToPEM(key)
	return KeyPair{
		Certificate: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}),
		PublicKey:   pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: public}),
		PrivateKey:  private,
	}, errors.Join(errCertificate, errPublic, errPrivate)
}

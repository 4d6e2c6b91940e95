// Package certs checks and issues the certificates that KKP keeps in a user cluster.
package certs

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"
	certutil "k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
)

const (
	lifetime     = 365 * 24 * time.Hour
	minRemaining = 30 * 24 * time.Hour
	// clockSkew is how far our clock may lag behind that of the issuer.
	clockSkew = 5 * time.Minute
	rsaBits   = 2048
)

// An Authority is a CA as of one moment.
type Authority struct {
	// PEM is the certificate as one block, whatever surrounded it in its Secret.
	PEM []byte

	origin      string
	certificate *x509.Certificate
	keyPEM      []byte
	now         time.Time
}

// NewAuthority reads the data of a CA's Secret, which origin names in errors.
// The key is not looked at until a certificate is issued.
func NewAuthority(origin string, data map[string][]byte, now time.Time) (*Authority, error) {
	certificates, err := certutil.ParseCertsPEM(data["ca.crt"])
	if err != nil {
		return nil, fmt.Errorf("%s: ca.crt: %w", origin, err)
	}
	if len(certificates) != 1 {
		return nil, fmt.Errorf("%s: ca.crt holds %d certificates, not one", origin, len(certificates))
	}
	return &Authority{
		PEM:         encode(certificates[0].Raw),
		origin:      origin,
		certificate: certificates[0],
		keyPEM:      data["ca.key"],
		now:         now,
	}, nil
}

// HoldsAny reports whether a bundle has a certificate. It stops at the first,
// since a bundle of public roots has some 150.
func HoldsAny(bundle string) bool {
	for piece := range strings.SplitAfterSeq(bundle, "-----END CERTIFICATE-----") {
		if _, err := certutil.ParseCertsPEM([]byte(piece)); err == nil {
			return true
		}
	}
	return false
}

// A Subject is what a certificate is for.
type Subject struct {
	commonName string
	dnsNames   []string
	usage      x509.ExtKeyUsage
}

// Client is the subject of a client certificate.
func Client(commonName string) Subject {
	return Subject{commonName: commonName, usage: x509.ExtKeyUsageClientAuth}
}

// Server is the subject of a serving certificate for commonName and its aliases.
func Server(commonName string, aliases ...string) Subject {
	return Subject{commonName: commonName, dnsNames: append([]string{commonName}, aliases...), usage: x509.ExtKeyUsageServerAuth}
}

// A Pair is a certificate and its key, in PEM.
type Pair struct {
	Certificate, Key []byte
}

// Accepts reports whether a pair can stay: it is ours, for this subject, and
// not about to expire.
func (a *Authority) Accepts(pair Pair, subject Subject) bool {
	parsed, err := tls.X509KeyPair(pair.Certificate, pair.Key)
	if err != nil {
		return false
	}
	leaf := parsed.Leaf
	if !subject.matches(leaf) || leaf.NotAfter.Sub(a.now) < minRemaining {
		return false
	}
	roots := x509.NewCertPool()
	roots.AddCert(a.certificate)
	_, err = leaf.Verify(x509.VerifyOptions{Roots: roots, CurrentTime: a.now.Add(clockSkew), KeyUsages: []x509.ExtKeyUsage{subject.usage}})
	return err == nil
}

func (s Subject) matches(leaf *x509.Certificate) bool {
	if leaf.Subject.CommonName != s.commonName {
		return false
	}
	if s.usage == x509.ExtKeyUsageClientAuth {
		return len(leaf.Subject.Organization) == 0
	}
	return len(leaf.IPAddresses) == 0 && sets.New(leaf.DNSNames...).Equal(sets.New(s.dnsNames...))
}

// Issue makes a new pair.
func (a *Authority) Issue(subject Subject) (Pair, error) {
	caKey, err := keyutil.ParsePrivateKeyPEM(a.keyPEM)
	if err != nil {
		return Pair{}, fmt.Errorf("%s: ca.key: %w", a.origin, err)
	}
	key, notBefore, err := a.newKey(subject)
	if err != nil {
		return Pair{}, fmt.Errorf("generating a key: %w", err)
	}
	der, err := x509.CreateCertificate(rand.Reader, &x509.Certificate{
		Subject:     pkix.Name{CommonName: subject.commonName},
		DNSNames:    subject.dnsNames,
		NotBefore:   notBefore,
		NotAfter:    a.now.Add(lifetime),
		KeyUsage:    x509.KeyUsageDigitalSignature | x509.KeyUsageKeyEncipherment,
		ExtKeyUsage: []x509.ExtKeyUsage{subject.usage},
	}, a.certificate, key.Public(), caKey)
	if err != nil {
		return Pair{}, fmt.Errorf("signing with %s: %w", a.origin, err)
	}
	keyPEM, err := keyutil.MarshalPrivateKeyToPEM(key)
	if err != nil {
		return Pair{}, fmt.Errorf("encoding a key: %w", err)
	}
	pair := Pair{Certificate: encode(der), Key: keyPEM}
	// Otherwise every pass would replace the pair with another that is no better.
	if !a.Accepts(pair, subject) {
		return Pair{}, fmt.Errorf("%s cannot issue a valid certificate: it must be a CA, and lasts from %s to %s", a.origin,
			a.certificate.NotBefore.Format(time.DateOnly), a.certificate.NotAfter.Format(time.DateOnly))
	}
	return pair, nil
}

func (a *Authority) newKey(subject Subject) (key crypto.Signer, notBefore time.Time, err error) {
	if subject.usage == x509.ExtKeyUsageClientAuth {
		key, err = ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
		return key, a.now, err
	}
	key, err = rsa.GenerateKey(rand.Reader, rsaBits)
	return key, a.certificate.NotBefore, err
}

func encode(der []byte) []byte {
	return pem.EncodeToMemory(&pem.Block{Type: certutil.CertificateBlockType, Bytes: der})
}

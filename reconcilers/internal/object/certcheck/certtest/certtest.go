// Package certtest makes certificates for tests.
package certtest

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"testing"
	"time"
)

// Day is the unit of most validities.
const Day = 24 * time.Hour

// A Pair is a certificate and its key, in PEM.
type Pair struct {
	Cert, Key, PublicKey string

	parsed *x509.Certificate
	signer crypto.Signer
}

// A Request describes a certificate. The zero value is self-signed, has an EC
// key, and is valid from a day ago for a year.
type Request struct {
	Name  string
	Hosts []string
	CA    bool
	Uses  []x509.ExtKeyUsage
	// From and Until are relative to now, and count only if Until is set.
	From, Until time.Duration
	Issuer      *Pair
	Key         crypto.Signer
}

// Issue makes the certificate.
func Issue(t testing.TB, r Request) *Pair {
	t.Helper()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	if r.Key == nil {
		key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
		must(err)
		r.Key = key
	}
	if r.Until == 0 {
		r.From, r.Until = -Day, 365*Day
	}
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: r.Name}, DNSNames: r.Hosts, ExtKeyUsage: r.Uses,
		NotBefore: time.Now().Add(r.From), NotAfter: time.Now().Add(r.Until),
		IsCA: r.CA, BasicConstraintsValid: true,
	}
	if r.Issuer == nil {
		r.Issuer = &Pair{parsed: template, signer: r.Key}
	}
	signed, err := x509.CreateCertificate(rand.Reader, template, r.Issuer.parsed, r.Key.Public(), r.Issuer.signer)
	must(err)
	parsed, err := x509.ParseCertificate(signed)
	must(err)
	private, err := x509.MarshalPKCS8PrivateKey(r.Key)
	must(err)
	return &Pair{
		Cert: PEM("CERTIFICATE", signed), Key: PEM("PRIVATE KEY", private), PublicKey: PEM("PUBLIC KEY", parsed.RawSubjectPublicKeyInfo),
		parsed: parsed, signer: r.Key,
	}
}

// PEM encodes one block.
func PEM(kind string, bytes []byte) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: bytes}))
}

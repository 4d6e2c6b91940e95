package certcheck

import (
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/certcheck/certtest"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

const day = certtest.Day

func pair(cert, key string, keyOptional bool) Pair {
	return Pair{Name: "Secret ns/s", Data: map[string][]byte{"tls.crt": []byte(cert), "tls.key": []byte(key)}, KeyOptional: keyOptional}
}

func ids(warnings []report.Warning) string {
	var all []string
	for _, warning := range warnings {
		all = append(all, warning.ID)
	}
	return strings.Join(all, " ")
}

func TestCertificates(t *testing.T) {
	rsaKey, errRSA := rsa.GenerateKey(rand.Reader, 2048)
	ecKey, errEC := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	sec1, errSEC1 := x509.MarshalECPrivateKey(ecKey)
	_, edKey, errEd := ed25519.GenerateKey(rand.Reader)
	if err := errors.Join(errRSA, errEC, errSEC1, errEd); err != nil {
		t.Fatal(err)
	}
	issue := func(r certtest.Request) *certtest.Pair { return certtest.Issue(t, r) }
	valid := func(from, until time.Duration) Pair {
		p := issue(certtest.Request{From: from, Until: until})
		return pair(p.Cert, p.Key, false)
	}
	ca := issue(certtest.Request{Name: "ca", CA: true})
	oldCA := issue(certtest.Request{Name: "old", CA: true, From: -9 * day, Until: -day})
	leaf, ed := issue(certtest.Request{Issuer: ca, Key: ecKey}), issue(certtest.Request{Key: edKey})

	for name, test := range map[string]struct {
		pair Pair
		want string
	}{
		"PKCS #8":              {pair(leaf.Cert+ca.Cert, leaf.Key, false), ""},
		"PKCS #1":              {pair(issue(certtest.Request{Key: rsaKey}).Cert, certtest.PEM("RSA PRIVATE KEY", x509.MarshalPKCS1PrivateKey(rsaKey)), false), ""},
		"EC with parameters":   {pair(leaf.Cert, certtest.PEM("EC PARAMETERS", []byte{6})+certtest.PEM("EC PRIVATE KEY", sec1), false), ""},
		"Ed25519":              {pair(ed.Cert, ed.Key, false), ""},
		"no certificate":       {pair("", leaf.Key, false), "CertificateUnreadable"},
		"a key as certificate": {pair(leaf.Key, leaf.Key, false), "CertificateUnreadable"},
		"no key":               {pair(leaf.Cert, "", false), "CertificateUnreadable"},
		"no optional key":      {pair(leaf.Cert, "", true), ""},
		"a bad optional key":   {pair(leaf.Cert, "text", true), "CertificateUnreadable"},
		"another key":          {pair(leaf.Cert, ca.Key, false), "KeyMismatch"},
		"another algorithm":    {pair(leaf.Cert, ed.Key, false), "KeyMismatch"},
		"a reversed chain":     {pair(ca.Cert+leaf.Cert, leaf.Key, false), "KeyMismatch"},
		"an expired issuer":    {pair(leaf.Cert+oldCA.Cert, leaf.Key, false), "CertificateExpired"},
		"expired":              {valid(-9*day, -time.Minute), "CertificateExpired"},
		"not yet valid":        {valid(time.Hour, 90*day), "CertificateNotYetValid"},
		"29 days of a year":    {valid(-336*day, 29*day), "CertificateExpiring"},
		"31 days of a year":    {valid(-334*day, 31*day), ""},
		"3 days of 6":          {valid(-3*day, 3*day), ""},
		"1 day of 6":           {valid(-5*day, day), "CertificateExpiring"},
	} {
		t.Run(name, func(t *testing.T) {
			if _, got := test.pair.Certificates(time.Now(), DefaultNotice); ids(got) != test.want {
				t.Errorf("got %v, want %q", got, test.want)
			}
		})
	}
}

func TestPublicKey(t *testing.T) {
	ours, other := certtest.Issue(t, certtest.Request{}), certtest.Issue(t, certtest.Request{})
	for name, test := range map[string]struct{ public, want string }{
		"its own":         {ours.PublicKey, ""},
		"during rotation": {other.PublicKey + ours.PublicKey, ""},
		"another":         {other.PublicKey, "KeyMismatch"},
		"not PEM":         {"text", "CertificateUnreadable"},
	} {
		if got := pair(test.public, ours.Key, true).PublicKey(); ids(got) != test.want {
			t.Errorf("%s: got %v, want %q", name, got, test.want)
		}
	}
}

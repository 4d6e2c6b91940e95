// Package certcheck examines the key pairs that Secrets hold. Its messages name
// subjects, hosts and dates, and never quote a key.
package certcheck

import (
	"crypto"
	"crypto/x509"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// DefaultNotice is how long before its end a certificate is warned of.
const DefaultNotice = 30 * 24 * time.Hour

// A Pair is the tls.crt and tls.key of one Secret.
type Pair struct {
	// Name starts each message, such as "Secret ns/name".
	Name string
	Data map[string][]byte
	// KeyOptional accepts a Secret without tls.key.
	KeyOptional bool
}

// Certificates examines a pair whose tls.crt holds certificates, the leaf
// first. It returns them too, if they can be read.
func (p Pair) Certificates(now time.Time, notice time.Duration) ([]*x509.Certificate, []report.Warning) {
	chain, err := cert.ParseCertsPEM(p.Data[corev1.TLSCertKey])
	if err != nil {
		return nil, p.unreadable(corev1.TLSCertKey, "certificate")
	}
	warnings := p.checkKey(chain[0].PublicKey, "the first certificate, "+Describe(chain[0]))
	for _, certificate := range chain {
		warnings = append(warnings, p.checkDates(certificate, now, notice)...)
	}
	return chain, warnings
}

// PublicKey examines a pair whose tls.crt holds a public key.
func (p Pair) PublicKey() []report.Warning {
	keys, err := keyutil.ParsePublicKeysPEM(p.Data[corev1.TLSCertKey])
	if err != nil {
		return p.unreadable(corev1.TLSCertKey, "public key")
	}
	var warnings []report.Warning
	// During a rotation the file lists several keys, and any may be the one.
	for _, key := range keys {
		if warnings = p.checkKey(key, "the public key in tls.crt"); warnings == nil {
			break
		}
	}
	return warnings
}

func (p Pair) checkKey(public crypto.PublicKey, holder string) []report.Warning {
	encoded := p.Data[corev1.TLSPrivateKeyKey]
	if len(encoded) == 0 && p.KeyOptional {
		return nil
	}
	key, err := keyutil.ParsePrivateKeyPEM(encoded)
	signer, ok := key.(crypto.Signer)
	if err != nil || !ok {
		return p.unreadable(corev1.TLSPrivateKeyKey, "private key")
	}
	if own, ok := signer.Public().(interface{ Equal(x crypto.PublicKey) bool }); ok && own.Equal(public) {
		return nil
	}
	return p.warn("KeyMismatch", report.LevelError, "tls.key does not belong to %s", holder)
}

func (p Pair) checkDates(c *x509.Certificate, now time.Time, notice time.Duration) []report.Warning {
	switch left := c.NotAfter.Sub(now); {
	case left < 0:
		return p.warn("CertificateExpired", report.LevelError, "certificate %s expired at %s", Describe(c), date(c.NotAfter))
	case now.Before(c.NotBefore):
		return p.warn("CertificateNotYetValid", report.LevelError, "certificate %s is not valid until %s", Describe(c), date(c.NotBefore))
	// Without the second test, a short-lived certificate would warn all its life.
	case left < notice && left < c.NotAfter.Sub(c.NotBefore)/3:
		return p.warn("CertificateExpiring", report.LevelWarning, "certificate %s expires at %s", Describe(c), date(c.NotAfter))
	default:
		return nil
	}
}

func (p Pair) unreadable(key, content string) []report.Warning {
	const id = "CertificateUnreadable"
	if len(p.Data[key]) == 0 {
		return p.warn(id, report.LevelError, "%s is missing or empty", key)
	}
	return p.warn(id, report.LevelError, "%s is not a %s in PEM", key, content)
}

func (p Pair) warn(id string, level report.Level, format string, args ...any) []report.Warning {
	return []report.Warning{{ID: id, Level: level, Message: p.Name + ": " + fmt.Sprintf(format, args...)}}
}

// Describe gives a certificate's subject and the hosts that it is for.
func Describe(c *x509.Certificate) string {
	hosts := append([]string(nil), c.DNSNames...)
	for _, ip := range c.IPAddresses {
		hosts = append(hosts, ip.String())
	}
	if len(hosts) == 0 {
		return fmt.Sprintf("%q", c.Subject)
	}
	return fmt.Sprintf("%q %v", c.Subject, hosts)
}

func date(t time.Time) string { return t.UTC().Format(time.RFC3339) }

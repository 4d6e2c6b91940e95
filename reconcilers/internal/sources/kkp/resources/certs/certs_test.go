package certs

import (
	"strings"
	"testing"
	"time"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/providers/kkp/kkptest"
)

func authorityAt(t *testing.T, name string, now time.Time) *Authority {
	ca := kkptest.CA(t, name)
	authority, err := NewAuthority(name, map[string][]byte{"ca.crt": append([]byte("a comment\n"), ca.CertificatePEM...), "ca.key": ca.KeyPEM}, now)
	if err != nil || string(authority.PEM) != string(ca.CertificatePEM) {
		t.Fatalf("the CA is %v, with the error %v", authority, err)
	}
	return authority
}

func TestAccepts(t *testing.T) {
	const day = 24 * time.Hour
	now := time.Now()
	issue := func(subject Subject) Pair {
		pair, err := authorityAt(t, "ca", now).Issue(subject)
		if err != nil {
			t.Fatal(err)
		}
		return pair
	}
	server, client := issue(Server("a", "b", "c")), issue(Client("a"))
	for _, test := range []struct {
		name, ca string
		after    time.Duration
		pair     Pair
		subject  Subject
		want     bool
	}{
		{"names in another order", "ca", 0, server, Server("a", "c", "b"), true},
		{"31 days left", "ca", 334 * day, client, Client("a"), true},
		{"a clock that lags", "ca", -time.Minute, client, Client("a"), true},
		{"29 days left", "ca", 336 * day, client, Client("a"), false},
		{"not valid yet", "ca", -day, client, Client("a"), false},
		{"a name too many", "ca", 0, server, Server("a", "b"), false},
		{"another common name", "ca", 0, client, Client("b"), false},
		{"another usage", "ca", 0, server, Client("a"), false},
		{"another CA", "openvpn-ca", 0, client, Client("a"), false},
		{"another key", "ca", 0, Pair{client.Certificate, issue(Client("a")).Key}, Client("a"), false},
		{"garbage", "ca", 0, Pair{[]byte("garbage"), client.Key}, Client("a"), false},
		{"nothing", "ca", 0, Pair{}, Client("a"), false},
	} {
		if got := authorityAt(t, test.ca, now.Add(test.after)).Accepts(test.pair, test.subject); got != test.want {
			t.Errorf("%s: accepted is %t", test.name, got)
		}
	}
}

func TestIssueRefusesWhatWouldNotLast(t *testing.T) {
	mismatched := authorityAt(t, "openvpn-ca", time.Now())
	mismatched.keyPEM = kkptest.CA(t, "mla-gateway-ca").KeyPEM
	for want, authority := range map[string]*Authority{
		"ca cannot issue a valid certificate": authorityAt(t, "ca", time.Now().AddDate(20, 0, 0)),
		"signing with openvpn-ca":             mismatched,
	} {
		if _, err := authority.Issue(Client("a")); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got the error %v, want %q", err, want)
		}
	}
}

func TestHoldsAny(t *testing.T) {
	const garbled = "-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n"
	good := string(kkptest.CA(t, "ca").CertificatePEM)
	for bundle, want := range map[string]bool{good: true, "# roots\n" + garbled + good + garbled: true, garbled: false, "": false} {
		if HoldsAny(bundle) != want {
			t.Errorf("HoldsAny(%.60q) is not %t", bundle, want)
		}
	}
}

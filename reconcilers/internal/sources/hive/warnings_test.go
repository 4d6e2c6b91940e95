package hive_test

import (
	"crypto/x509"
	"fmt"
	"strings"
	"testing"

	ft "github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/fleet/fleettest"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/certcheck/certtest"
)

const day = certtest.Day

func (b *bed) reportDelivery(generation int, result, message string) {
	b.Load(fmt.Sprintf(`
apiVersion: hiveinternal.openshift.io/v1alpha1
kind: ClusterSync
metadata: {name: demo}
status:
  syncSets:
  - {name: demo-cp-certs, observedGeneration: %d, result: %s, failureMessage: %q, lastTransitionTime: "2026-01-01T00:00:00Z"}
`, generation, result, message))
}

func (b *bed) rename(name string) {
	cluster := b.Get(deployment, "demo")
	b.Management.Delete(b.T, b.Ref(deployment, "demo"))
	cluster.SetName(name)
	cluster.SetResourceVersion("")
	b.LoadObjects(cluster)
}

func TestWarnings(t *testing.T) {
	renew := func(r certtest.Request) func(*bed) { return func(b *bed) { b.renew(r) } }
	// serving adds domains, which a new default certificate covers.
	serving := func(domains ...string) func(*bed) {
		return func(b *bed) {
			b.renew(certtest.Request{Hosts: append([]string{domain}, domains...)})
			b.serve("{additional: [{name: api, domain: '" + strings.Join(domains, "'}, {name: api, domain: '") + "'}]}")
		}
	}
	// foreign serves one domain with a certificate of an unknown issuer.
	foreign := func(name, patch string) func(*bed) {
		return func(b *bed) {
			pair := certtest.Issue(b.T, certtest.Request{Name: "foreign", Hosts: []string{name}})
			b.Load(ft.Secret("other-cert", pair.Cert, pair.Key))
			b.serve("{additional: [{name: other, domain: '" + name + "'}]}")
			b.Patch(deployment, "demo", "spec: {powerState: Hibernating, controlPlaneConfig: "+patch+"}")
		}
	}
	many := make([]string, 32)
	for i := range many {
		many[i] = fmt.Sprintf("a%d.example.com", i)
	}
	for name, test := range map[string]struct {
		cause func(*bed)
		want  string
	}{
		"no Secret":                             {func(b *bed) { b.Management.Delete(b.T, b.Ref("Secret", "api-cert")) }, "CertificateMissing/warning"},
		"not PEM":                               {func(b *bed) { b.setCertificate("text", "text") }, "CertificateUnreadable/error"},
		"another key":                           {func(b *bed) { b.setCertificate(b.issue(certtest.Request{}).Cert, b.ca.Key) }, "KeyMismatch/error"},
		"expired":                               {renew(certtest.Request{From: -day, Until: -day / 2}), "CertificateExpired/error"},
		"expired before its issuer was renewed": {renew(certtest.Request{From: -90 * day, Until: -2 * day}), "CertificateExpired/error"},
		"not yet valid":                         {renew(certtest.Request{From: day, Until: 90 * day}), "CertificateNotYetValid/error"},
		"expiring":                              {renew(certtest.Request{From: -80 * day, Until: 10 * day}), "CertificateExpiring/warning"},
		"only the CN":                           {renew(certtest.Request{Name: domain, Hosts: []string{}}), "DomainNotCovered/error"},
		"for clients":                           {renew(certtest.Request{Uses: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth}}), "NotForServers/warning"},
		"for any use":                           {renew(certtest.Request{Uses: []x509.ExtKeyUsage{x509.ExtKeyUsageAny}}), ""},

		"a wildcard for one label":  {renew(certtest.Request{Hosts: []string{"*.demo.example.com"}}), ""},
		"a wildcard for two labels": {renew(certtest.Request{Hosts: []string{"*.example.com"}}), "DomainNotCovered/error"},
		"a wildcard domain":         {serving("*.apps.example.com"), ""},
		"one without that SAN":      {func(b *bed) { b.serve("{additional: [{name: api, domain: '*.demo.example.com'}]}") }, "DomainNotCovered/error"},
		"the nodes' domain":         {serving("api-int.demo.example.com"), "InternalDomain/error"},
		"a domain twice":            {serving(strings.ToUpper(domain)), "DuplicateDomain/warning"},
		"32 entries":                {serving(many[1:]...), ""},
		"33 entries":                {serving(many...), "TooManyCertificates/error"},

		"a foreign issuer for the API":      {foreign(domain, "{servingCertificates: {default: null}}"), "UntrustedByKubeconfig/error"},
		"one for the override":              {foreign("*.private.example.com", "{apiURLOverride: 'https://api.private.example.com'}"), "UntrustedByKubeconfig/error"},
		"one for another domain":            {foreign("a.example.com", "{}"), ""},
		"one that the exact name overrules": {foreign("*.demo.example.com", "{}"), ""},
		"an intermediate": {func(b *bed) {
			middle := b.issue(certtest.Request{Name: "middle", CA: true})
			leaf := b.issue(certtest.Request{Issuer: middle})
			b.setCertificate(leaf.Cert+middle.Cert, leaf.Key)
		}, ""},

		"a Secret name of 53 bytes": {func(b *bed) {
			long, pair := strings.Repeat("s", 53), b.issue(certtest.Request{})
			b.Load(ft.Secret(long, pair.Cert, pair.Key))
			b.Patch(deployment, "demo", "spec: {certificateBundles: [{name: api, certificateSecretRef: {name: "+long+"}}]}")
			b.rename("demo-cluster")
		}, "InvalidTargetName/error"},
		"a SyncSet's name cut after a dot": {func(b *bed) {
			b.Load(ft.Secret("s", ft.Data(b.Get("Secret", "api-cert"), "tls.crt"), ft.Data(b.Get("Secret", "api-cert"), "tls.key")))
			b.Patch(deployment, "demo", "spec: {certificateBundles: [{name: api, certificateSecretRef: {name: s}}]}")
			b.rename(strings.Repeat("a", 44) + "." + strings.Repeat("b", 10))
		}, "InvalidTargetName/error"},
		"no cluster metadata": {func(b *bed) { b.Patch(deployment, "demo", "spec: {clusterMetadata: null}") }, "ClusterMetadataMissing/error"},

		"delivered":       {func(b *bed) { b.Repair(); b.reportDelivery(1, "Success", "") }, ""},
		"delivery failed": {func(b *bed) { b.Repair(); b.reportDelivery(1, "Failure", "no route") }, "DeliveryFailed/error"},
		"delivery behind": {func(b *bed) { b.Repair(); b.reportDelivery(0, "Success", "") }, "DeliveryPending/info"},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBed(t)
			test.cause(b)
			b.ExpectWarnings(strings.Fields(test.want)...)
		})
	}
}

func TestNoticeOfExpiryCanBeSet(t *testing.T) {
	b := newBed(t)
	b.renew(certtest.Request{From: -300 * day, Until: 50 * day})
	ft.Equal(t, "by default", nil, ft.Warnings(b.Check()))
	b.Options.Hive.ExpiryWarning = 60 * day
	ft.Equal(t, "at 60 days", []string{"CertificateExpiring"}, ft.Warnings(b.Check()))
}

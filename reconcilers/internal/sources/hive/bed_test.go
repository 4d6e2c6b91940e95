package hive_test

import (
	"fmt"
	"net"
	"net/url"
	"testing"

	"k8s.io/client-go/tools/clientcmd"

	"github.com/kubectl-usercluster/kubectl-usercluster/envtest"
	"github.com/kubectl-usercluster/kubectl-usercluster/internal/testenv"
	ft "github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/fleet/fleettest"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/certcheck/certtest"
)

func TestMain(m *testing.M) { testenv.Main(m) }

const (
	deployment = "ClusterDeployment"
	domain     = "api.demo.example.com"
	// loopback is every test's apiServerIPOverride, so that no name is resolved.
	loopback = "127.0.0.1"
)

var (
	apiServer     = testenv.Ref{Kind: "APIServer", Name: "cluster"}
	kubeAPIServer = testenv.Ref{Kind: "KubeAPIServer", Name: "cluster"}
	delivered     = testenv.Ref{Kind: "Secret", Namespace: "openshift-config", Name: "demo-api-cert"}
)

type bed struct {
	*ft.Bed

	// ca is in the admin kubeconfig.
	ca *certtest.Pair
}

func emptyBed(t *testing.T) *bed {
	// OpenShift has this admission plugin on, and it asks for more rights.
	flags := map[string]string{"enable-admission-plugins": "OwnerReferencesPermissionEnforcement"}
	hub, target := testenv.ServerWith(t, envtest.ClusterOptions{Name: "hub", APIServerFlags: flags}), testenv.Server(t, "target")
	ft.Install(t, hub, ft.HubCRDs...)
	ft.Install(t, target, ft.OpenShiftCRDs...)
	for _, kind := range []string{"APIServer", "KubeAPIServer", "Secret"} {
		ft.RemoveAtEnd(t, target, kind, delivered.Namespace)
	}
	return &bed{Bed: ft.New(t, hub, target, deployment), ca: certtest.Issue(t, certtest.Request{Name: "corporate", CA: true})}
}

// newBed has the cluster "demo", whose default certificate is not delivered yet.
func newBed(t *testing.T) *bed {
	b := emptyBed(t)
	b.User.Apply(t, "installer", `
{apiVersion: v1, kind: Namespace, metadata: {name: openshift-config}}
---
{apiVersion: config.openshift.io/v1, kind: APIServer, metadata: {name: cluster}, spec: {audit: {profile: Default}}}
---
{apiVersion: operator.openshift.io/v1, kind: KubeAPIServer, metadata: {name: cluster}, spec: {managementState: Managed}}`)
	pair := b.issue(certtest.Request{})
	b.Load(ft.Secret("api-cert", pair.Cert, pair.Key) + fmt.Sprintf(`
{apiVersion: v1, kind: Secret, metadata: {name: admin}, stringData: {kubeconfig: %q}}
---
apiVersion: hive.openshift.io/v1
kind: ClusterDeployment
metadata: {name: demo}
spec:
  clusterName: demo
  baseDomain: example.com
  platform: {none: {}}
  installed: true
  clusterMetadata: {clusterID: a, infraID: b, adminKubeconfigSecretRef: {name: admin}}
  certificateBundles:
  - {name: api, certificateSecretRef: {name: api-cert}}
  - {name: other, certificateSecretRef: {name: other-cert}}
  controlPlaneConfig:
    apiServerIPOverride: %s
    servingCertificates: {default: api}
`, b.kubeconfig(b.address(domain)), loopback))
	return b
}

// address leads to the target under any name, given the IP override.
func (b *bed) address(host string) string {
	return "https://" + net.JoinHostPort(host, parseURL(b.T, b.ToUser.Config().Host).Port())
}

func parseURL(t *testing.T, address string) *url.URL {
	parsed, err := url.Parse(address)
	ft.Must(t, err)
	return parsed
}

func (b *bed) kubeconfig(server string) string {
	config, err := clientcmd.Load(b.ToUser.Kubeconfig())
	ft.Must(b.T, err)
	for _, cluster := range config.Clusters {
		cluster.Server, cluster.TLSServerName = server, loopback
		cluster.CertificateAuthorityData = append(cluster.CertificateAuthorityData, b.ca.Cert...)
	}
	text, err := clientcmd.Write(*config)
	ft.Must(b.T, err)
	return string(text)
}

func (b *bed) setKubeconfig(text string) {
	b.Patch("Secret", "admin", fmt.Sprintf("stringData: {kubeconfig: %q}", text))
}

// issue makes a certificate that, but for what r says, causes no warning.
func (b *bed) issue(r certtest.Request) *certtest.Pair {
	if r.Hosts == nil {
		r.Hosts = []string{domain}
	}
	if r.Issuer == nil {
		r.Issuer = b.ca
	}
	return certtest.Issue(b.T, r)
}

func (b *bed) setCertificate(cert, key string) {
	b.Patch("Secret", "api-cert", fmt.Sprintf("stringData: {tls.crt: %q, tls.key: %q}", cert, key))
}

func (b *bed) renew(r certtest.Request) *certtest.Pair {
	pair := b.issue(r)
	b.setCertificate(pair.Cert, pair.Key)
	return pair
}

func (b *bed) serve(certificates string) {
	b.Patch(deployment, "demo", "spec: {controlPlaneConfig: {servingCertificates: "+certificates+"}}")
}

func (b *bed) setConditions(conditions string) {
	b.Patch(deployment, "demo", "status: {conditions: "+conditions+"}", "status")
}

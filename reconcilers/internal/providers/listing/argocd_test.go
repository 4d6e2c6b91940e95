package listing_test

import (
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/testenv"

	ft "github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/fleet/fleettest"
)

func tokenConfig(to *testenv.Proxy, more string) string {
	return fmt.Sprintf(`{"bearerToken": %q, "tlsClientConfig": {"caData": %q}%s}`, to.Token, base64.StdEncoding.EncodeToString(to.Config().CAData), more)
}

func (b *bed) register(name, server, config string) {
	b.Load(fmt.Sprintf(`{apiVersion: v1, kind: Secret, metadata: {name: %s, labels: {argocd.argoproj.io/secret-type: cluster}},
  stringData: {server: %q, config: %q}}`, name, server, config))
}

func newArgoBed(t *testing.T) *bed {
	b := newBed(t, "argocd")
	b.register("demo", b.ToUser.Config().Host+"/", tokenConfig(b.ToUser, `, "execProviderConfig": null, "disableCompression": true`))
	return b
}

func TestArgoCD(t *testing.T) {
	b := newArgoBed(t)
	b.UseRolesIn(b.Namespace, "providers", "usercluster-argocd")
	b.Load(`
{apiVersion: v1, kind: Secret, metadata: {name: repository, labels: {argocd.argoproj.io/secret-type: repository}}}
---
{apiVersion: v1, kind: Secret, metadata: {name: tenant, namespace: default, labels: {argocd.argoproj.io/secret-type: cluster}}}`)
	ft.Equal(t, "the display name", "demo", b.expect("Registered", "").Clusters[0].DisplayName)

	b.Patch("Secret", "demo", "{stringData: {name: edge}, metadata: {labels: {argocd.argoproj.io/kubernetes-version: v1.34}}}")
	b.Options.All, b.Options.Names = false, []string{"edge"}
	b.expect("v1.34 Registered", "")
	b.Patch("Secret", "demo", `metadata: {annotations: {argocd.argoproj.io/skip-reconcile: "True"}}`)
	b.expect("v1.34 Paused", "skip-reconcile")
	b.Patch("Secret", "demo", `metadata: {annotations: {argocd.argoproj.io/skip-reconcile: "no"}}`)
	b.expect("v1.34 Registered", "")

	// The address is only listed here, so nothing could dial it.
	b.Patch("Secret", "demo", `stringData: {server: "https://kubernetes.default.svc/"}`)
	ft.Mentions(t, []string{b.Open().Clusters()[0].PhaseReason}, "as the context itself")
	b.Patch("Secret", "demo", fmt.Sprintf("stringData: {server: %q}", b.ToUser.Config().Host))
	b.expectDeleting("Secret", "v1.34")
}

func TestArgoCDWithAClientCertificate(t *testing.T) {
	b := newBed(t, "argocd")
	admin, encode := b.User.Config(), base64.StdEncoding.EncodeToString
	pair := fmt.Sprintf(`"certData": %q, "keyData": %q`, encode(admin.CertData), encode(admin.KeyData))
	b.register("verified", admin.Host, fmt.Sprintf(`{"tlsClientConfig": {%s, "caData": %q, "serverName": "localhost"}}`, pair, encode(admin.CAData)))
	b.register("insecure", admin.Host, `{"tlsClientConfig": {`+pair+`, "insecure": true}}`)
	b.register("system-roots", admin.Host, `{"tlsClientConfig": {`+pair+`}}`)
	r := b.Check()
	ft.Equal(t, "clusters that were checked", 2, len(ft.Drift(r)))
	ft.Mentions(t, ft.Errors(r), "certificate")
}

func TestABadClusterSecretFailsAloneAndIsNotQuoted(t *testing.T) {
	b := newArgoBed(t)
	const secret = "hunter2-correct-horse-battery"
	other := testenv.NewProxy(t, b.User.Config())
	faults := map[string][2]string{
		"exec":   {tokenConfig(other, `, "execProviderConfig": {"command": "true", "args": ["`+secret+`"]}`), "would run a program"},
		"aws":    {tokenConfig(other, `, "awsAuthConfig": {}`), "would run a program"},
		"proxy":  {tokenConfig(other, `, "proxyUrl": "ftp://`+secret+`@127.0.0.1"`), "proxyUrl"},
		"both":   {tokenConfig(other, `, "username": "admin", "password": "`+secret+`"`), "both a bearerToken"},
		"syntax": {`{"bearerToken": ` + secret, "not JSON"},
		"base64": {`{"tlsClientConfig": {"keyData": "` + secret + `"}}`, "not JSON"},
	}
	for name, fault := range faults {
		b.register(name, other.Config().Host, fault[0])
	}
	for _, cluster := range b.Repair().Clusters {
		if fault, bad := faults[cluster.DisplayName]; bad {
			ft.Mentions(t, []string{cluster.Reason}, fault[1])
		}
	}
	ft.Equal(t, "writes", []string{"PATCH configmaps/settings"}, b.Writes())
	ft.Equal(t, "requests with a refused credential", 0, len(other.Requests()))
	stdout, stderr := b.Run("diff", "--systems=argocd", "--argocd-namespace", b.Namespace, "--all", "-f", b.file, "-o", "json", "-v=10")
	ft.Mentions(t, []string{stdout}, "would run a program")
	ft.ExpectHidden(t, stdout+stderr, secret, other.Token, b.ToUser.Token)
}

func TestNothingOutsideArgoCDsNamespacesIsRequested(t *testing.T) {
	b := newArgoBed(t)
	second, outside := b.User.Namespace(t), b.User.Namespace(t)
	b.want(configMap(b.settings.Namespace) + configMap(second) + configMap(outside) +
		"---\n{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: " + outside + "}}")
	b.Patch("Secret", "demo", `stringData: {namespaces: " `+b.settings.Namespace+` , `+second+`,", clusterResources: "True"}`)
	expectOnly := func(allowed ...string) {
		t.Helper()
		for _, request := range b.ToUser.Requests() {
			if !slices.ContainsFunc(allowed, func(part string) bool { return strings.Contains(request.Path, part) }) {
				t.Errorf("%s is outside", request)
			}
		}
	}
	errs := ft.Errors(b.Repair())
	if len(errs) != 2 || !strings.Contains(errs[0], "registered only for the namespaces") {
		t.Errorf("the errors are %q", errs)
	}
	ft.Equal(t, "writes", 2, len(b.Writes()))
	expectOnly("/"+b.settings.Namespace+"/", "/"+second+"/")

	b.Patch("Secret", "demo", `stringData: {clusterResources: "true"}`)
	ft.Mentions(t, ft.Errors(b.Repair()), "ConfigMap "+outside)
	b.Watch()
	b.User.Delete(t, b.settings)
	b.awaitSettings()
	expectOnly("/"+b.settings.Namespace+"/", "/"+second+"/", "/clusterroles")
}

func TestArgoCDsSecretsAreFollowed(t *testing.T) {
	b := newBed(t, "argocd")
	b.Watch("secrets")
	b.register("demo", b.ToUser.Config().Host, tokenConfig(b.ToUser, ""))
	b.awaitSettings()

	rotated := testenv.NewProxy(t, b.User.Config())
	b.Patch("Secret", "demo", fmt.Sprintf("stringData: {server: %q, config: %q}", rotated.Config().Host, tokenConfig(rotated, "")))
	b.Await("the new credentials", func() bool { return len(rotated.Requests()) > 0 })
	b.ToUser.Intercept(testenv.Refuse(401))
	b.User.Delete(t, b.settings)
	b.awaitSettings()
	ft.Equal(t, "writes to the management cluster", nil, b.ToManagement.Writes())
}

func TestAClusterThatArgoCDListsTooIsWrittenOnce(t *testing.T) {
	b := newBed(t, "argocd", "kamaji")
	b.addControlPlane()
	viaArgo := testenv.NewProxy(t, b.User.Config())
	b.register("same", viaArgo.Config().Host, tokenConfig(viaArgo, ""))
	elsewhere := testenv.NewProxy(t, b.Management.Config())
	b.register("other", elsewhere.Config().Host, tokenConfig(elsewhere, ""))
	r := b.Check()
	ft.Mentions(t, ft.Skips(r), "the same cluster is "+b.Namespace+"/demo of kamaji")
	ft.Equal(t, "clusters that lack the ConfigMap", 2, len(ft.Drift(r)))
	b.Management.Delete(t, b.Ref("Secret", "other"))

	b.Patch(controlPlane, "demo", `metadata: {annotations: {kamaji.clastix.io/paused: ""}}`)
	b.Patch("Secret", "same", fmt.Sprintf("stringData: {server: %q, config: %q}", b.ToUser.Config().Host, tokenConfig(b.ToUser, "")))
	b.Repair()
	ft.Equal(t, "writes to the address of a paused cluster", nil, b.Writes())

	b.Patch(controlPlane, "demo", "metadata: {annotations: null}")
	b.Patch("Secret", "same", fmt.Sprintf("stringData: {server: %q, config: %q}", viaArgo.Config().Host, tokenConfig(viaArgo, "")))
	b.ToUser.Intercept(testenv.Drop())
	b.Repair()
	ft.Equal(t, "writes by Argo CD's credentials, where the other's lead nowhere", 1, len(viaArgo.Writes()))
}

func TestRecordsAreLookedForInArgoCDsNamespaces(t *testing.T) {
	b := newArgoBed(t)
	for _, namespace := range []string{b.settings.Namespace, b.User.Namespace(t)} {
		b.User.Create(t, "kubectl-client-side-apply", `{apiVersion: v1, kind: ConfigMap, data: {mode: edited}, metadata: {name: settings, namespace: `+namespace+`,
  annotations: {kubectl.kubernetes.io/last-applied-configuration: '{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"settings"},"data":{"mode":"wanted"}}'}}}`)
	}
	b.Patch("Secret", "demo", "stringData: {namespaces: 'default,"+b.settings.Namespace+"'}")
	b.Options.Manifests, b.Options.From = nil, []string{"helm", "last-applied"}
	r := b.Check()
	ft.Equal(t, "errors", nil, ft.Errors(r))
	ft.Equal(t, "drift", []string{"ConfigMap settings"}, ft.Drift(r))
}

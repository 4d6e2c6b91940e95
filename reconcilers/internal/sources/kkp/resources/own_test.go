package resources_test

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/testenv"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/providers/kkp/api"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/providers/kkp/kkptest"
)

const (
	ownName      = "own"
	ownNamespace = "cluster-" + ownName
	coreDNS      = "Deployment kube-system/coredns"
)

// newOwnWorld needs no recording: its installation is the least that KKP's clusters have.
func newOwnWorld(t *testing.T) *world {
	w := newWorld(t, testenv.Server(t, "own"), "10.240.16.0/20")
	kkptest.Prepare(t, w.seed)
	w.seed.Apply(t, kkptest.Operator, ownInstallation(t)+secret(ownNamespace, "admin-kubeconfig", "kubeconfig", string(w.proxy.Kubeconfig())))
	w.runController(t, api.V2_31.String())
	return w
}

func ownInstallation(t testing.TB) string {
	t.Helper()
	return fmt.Sprintf(`
{apiVersion: v1, kind: Namespace, metadata: {name: kubermatic}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: %[1]s}}
---
apiVersion: kubermatic.k8c.io/v1
kind: KubermaticConfiguration
metadata: {name: kubermatic, namespace: kubermatic}
spec: {ingress: {domain: kkp.example.com}}
---
apiVersion: kubermatic.k8c.io/v1
kind: Seed
metadata: {name: north, namespace: kubermatic, labels: {app.kubernetes.io/managed-by: kkp-seed-sync-controller}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: kubermatic-seed-controller-manager, namespace: kubermatic}
spec:
  selector: {matchLabels: {app: manager}}
  template:
    metadata: {labels: {app: manager}}
    spec: {containers: [{name: controller-manager, image: "kubermatic:%[4]s", args: [-seed-name=north]}]}
---
apiVersion: kubermatic.k8c.io/v1
kind: Cluster
metadata: {name: %[2]s, labels: {project-id: shop}}
spec:
  version: 1.33.2
  clusterNetwork: {services: {cidrBlocks: [10.240.16.0/20]}}
status:
  namespaceName: %[1]s
  address: {ip: 192.0.2.1, port: 31000}
  versions: {controlPlane: 1.33.2}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: ca-bundle, namespace: %[1]s}, data: {ca-bundle.pem: %[3]q}}
`, ownNamespace, ownName, kkptest.CA(t, "ca").CertificatePEM, api.V2_31) +
		authority(ownNamespace, "ca", kkptest.CA(t, "ca")) +
		authority(ownNamespace, "openvpn-ca", kkptest.CA(t, "openvpn-ca")) +
		authority(ownNamespace, "mla-gateway-ca", kkptest.CA(t, "mla-gateway-ca")) +
		secret(ownNamespace, api.SSHKeysSecret, "key-one", "ssh-ed25519 AAAA one") +
		secret(ownNamespace, "cloud-config", "config", "password: of the cloud") +
		secret(ownNamespace, "cloud-config-csi", "config", "password: of the driver")
}

// runController gives the usercluster-controller more arguments, which win over the usual ones.
func (w *world) runController(t *testing.T, tag string, args ...string) {
	t.Helper()
	w.seed.Apply(t, api.SeedFieldManager, ownController(t, tag, args...))
}

func ownController(t testing.TB, tag string, args ...string) string {
	t.Helper()
	command, err := json.Marshal(map[string]any{"args": slices.Concat(strings.Fields(`
		-namespace $(NAMESPACE) -cluster-name own -cluster-url https://own.example.com:31000 -version 1.33.2 -dns-cluster-ip 10.240.16.10
		-konnectivity-enabled=true -konnectivity-server-host own.example.com -openvpn-server-port 31194
		-enable-ssh-key-agent=true -mla-gateway-url https://own.example.com:31100`), args)})
	must(t, err)
	return fmt.Sprintf(`---
apiVersion: apps/v1
kind: Deployment
metadata: {name: %[1]s, namespace: %[2]s}
spec:
  selector: {matchLabels: {app: %[1]s}}
  template:
    metadata: {labels: {app: %[1]s}}
    spec: {containers: [{name: %[1]s, image: "kubermatic:%[3]s", args: [-command, %[4]q]}]}
`, api.ControllerDeployment, ownNamespace, tag, command)
}

func (w *world) patchCluster(t *testing.T, patch string) {
	t.Helper()
	w.seed.Patch(t, kkptest.Operator, ref("Cluster "+ownName), patch)
}

func openCRD(kind plan.Kind, subresources string) string {
	scope := "Cluster"
	if kind.Namespaced {
		scope = "Namespaced"
	}
	return fmt.Sprintf(`
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: %[1]s.%[2]s}
spec:
  group: %[2]s
  scope: %[4]s
  names: {kind: %[3]s, plural: %[1]s}
  versions:
  - name: v1
    served: true
    storage: true
    subresources: {%[5]s}
    schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
`, kind.Resource, kind.Group(), kind.Name, scope, subresources)
}

func authority(namespace, name string, ca *kkptest.Authority) string {
	return secret(namespace, name, "ca.crt", string(ca.CertificatePEM), "ca.key", string(ca.KeyPEM))
}

// secret takes keys and values in turn.
func secret(namespace, name string, data ...string) string {
	var document strings.Builder
	fmt.Fprintf(&document, "---\napiVersion: v1\nkind: Secret\nmetadata: {name: %s, namespace: %s}\ndata:\n", name, namespace)
	for pair := range slices.Chunk(data, 2) {
		fmt.Fprintf(&document, "  %s: %q\n", pair[0], base64.StdEncoding.EncodeToString([]byte(pair[1])))
	}
	return document.String()
}

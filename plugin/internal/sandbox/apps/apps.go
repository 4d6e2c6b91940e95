// Package apps puts into the sandbox what any cluster has: a Helm release, objects
// that Flux, Argo CD and kubectl applied, and one that somebody made by hand.
package apps

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/kubectl-usercluster/kubectl-usercluster/envtest"
	"github.com/kubectl-usercluster/kubectl-usercluster/plugin/internal/sandbox/scene"
)

const namespace = `
apiVersion: v1
kind: Namespace
metadata: {name: web}
`

// manifest is what the chart rendered. Helm's marks go where the verb is.
const manifest = `
apiVersion: v1
kind: Secret
metadata: {name: storefront, namespace: web%[1]s}
stringData: {session-key: only-for-the-sandbox}
---
apiVersion: v1
kind: Service
metadata: {name: storefront, namespace: web%[1]s}
spec:
  selector: {app: storefront}
  ports: [{port: 80, targetPort: 8080}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: storefront, namespace: web%[1]s}
spec:
  replicas: 3
  selector: {matchLabels: {app: storefront}}
  template:
    metadata: {labels: {app: storefront}}
    spec:
      containers:
      - name: storefront
        image: registry.example.com/storefront:2.4.0
        envFrom: [{secretRef: {name: storefront}}]
`

const marks = `, labels: {app.kubernetes.io/managed-by: Helm},
  annotations: {meta.helm.sh/release-name: storefront, meta.helm.sh/release-namespace: web}`

const record = `
apiVersion: v1
kind: Secret
metadata:
  name: sh.helm.release.v1.storefront.v1
  namespace: web
  labels: {owner: helm, name: storefront, status: deployed, version: "1"}
type: helm.sh/release.v1
stringData: {release: %q}
`

const applied = `
apiVersion: v1
kind: ConfigMap
metadata: {name: feature-flags, namespace: web%s}
data: {checkout: stable}
`

// Install writes what Helm 4 and "kubectl apply" would, so neither is needed.
func Install(ctx context.Context, cluster *envtest.Cluster) error {
	release, err := encodeRelease()
	if err != nil {
		return err
	}
	documents := strings.Join([]string{namespace, fmt.Sprintf(record, release), fmt.Sprintf(manifest, marks)}, "---")
	if _, err := scene.Apply(ctx, cluster, "helm", documents); err != nil {
		return err
	}
	lastApplied, err := yaml.YAMLToJSON(fmt.Appendf(nil, applied, ""))
	if err != nil {
		return err
	}
	annotation := fmt.Sprintf(", annotations: {kubectl.kubernetes.io/last-applied-configuration: %q}", lastApplied)
	return scene.Create(ctx, cluster, "kubectl-client-side-apply", fmt.Sprintf(applied, annotation))
}

func encodeRelease() (string, error) {
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	err := json.NewEncoder(writer).Encode(map[string]any{
		"name": "storefront", "namespace": "web", "version": 1, "apply_method": "ssa",
		"info":     map[string]string{"status": "deployed"},
		"chart":    map[string]any{"metadata": map[string]string{"apiVersion": "v2", "name": "storefront", "version": "2.4.0"}},
		"manifest": fmt.Sprintf(manifest, ""),
	})
	err = errors.Join(err, writer.Close())
	return base64.StdEncoding.EncodeToString(packed.Bytes()), err
}

// Break does what somebody might during an incident, and forget afterwards.
func Break(ctx context.Context, cluster *envtest.Cluster) error {
	return errors.Join(scene.Edit(ctx, cluster, "kubectl-edit", `
apiVersion: apps/v1
kind: Deployment
metadata: {name: storefront, namespace: web}
spec:
  template:
    spec:
      containers:
      - name: storefront
        image: registry.example.com/storefront:hotfix
        env: [{name: DEBUG, value: "true"}]
        envFrom: [{secretRef: {name: storefront}}]
---
apiVersion: v1
kind: ConfigMap
metadata: {name: feature-flags, namespace: web}
data: {checkout: experimental}
`), scene.Delete(ctx, cluster, `
apiVersion: v1
kind: Service
metadata: {name: storefront, namespace: web}
`), scene.Create(ctx, cluster, "kubectl-create", `
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: oncall-admin}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}
subjects: [{kind: Group, name: oncall}]
`))
}

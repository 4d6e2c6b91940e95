//go:build unix

package bench

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/testenv"
)

// mix is what one namespace holds. With the Namespace, that is 50 objects.
var mix = []struct {
	count            int
	apiVersion, kind string
	body             string
}{
	{12, "v1", "ConfigMap", `
data:
  LOG_LEVEL: info
  settings.toml: |
    [server]
    name = "NAME"
    port = 8080
`},
	{6, "v1", "Secret", `
stringData:
  password: not-a-secret-NAME
`},
	{5, "v1", "ServiceAccount", `
automountServiceAccountToken: false
`},
	{3, "rbac.authorization.k8s.io/v1", "Role", `
rules:
- apiGroups: [""]
  resources: [configmaps, pods]
  verbs: [get, list, watch]
`},
	{3, "rbac.authorization.k8s.io/v1", "RoleBinding", `
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: NAME
subjects:
- kind: ServiceAccount
  name: NAME
`},
	{10, "apps/v1", "Deployment", `
spec:
  replicas: 2
  selector:
    matchLabels:
      app: NAME
  template:
    metadata:
      labels:
        app: NAME
    spec:
      containers:
      - name: app
        image: example.com/NAME:1.4.2
        args: ["--port=8080"]
        ports:
        - name: http
          containerPort: 8080
        env:
        - name: MODE
          value: production
        - name: POD
          valueFrom:
            fieldRef:
              fieldPath: metadata.name
        resources:
          requests:
            cpu: 0.1
            memory: 128Mi
        readinessProbe:
          httpGet:
            path: /ready
            port: http
        volumeMounts:
        - name: settings
          mountPath: /etc/app
      volumes:
      - name: settings
        configMap:
          name: NAME
`},
	{8, "v1", "Service", `
spec:
  selector:
    app: NAME
  ports:
  - name: http
    port: 80
    targetPort: http
`},
	{1, "networking.k8s.io/v1", "Ingress", `
spec:
  rules:
  - host: NAME.example.com
    http:
      paths:
      - path: /
        pathType: Prefix
        backend:
          service:
            name: NAME
            port:
              name: http
`},
	{1, "networking.k8s.io/v1", "NetworkPolicy", `
spec:
  podSelector: {}
  ingress:
  - ports:
    - port: 8080
`},
}

const objectsPerNamespace = 50

// writeWorkload writes mixed objects for the namespaces PREFIX-0, PREFIX-1 and
// so on, a file for each, and returns the directory.
func writeWorkload(b *testing.B, prefix string, objects int) string {
	b.Helper()
	dir := b.TempDir()
	for n := range objects / objectsPerNamespace {
		namespace := fmt.Sprintf("%s-%d", prefix, n)
		var text strings.Builder
		fmt.Fprintf(&text, "apiVersion: v1\nkind: Namespace\nmetadata:\n  name: %s\n", namespace)
		for _, part := range mix {
			for i := range part.count {
				name := fmt.Sprint("app-", i)
				fmt.Fprintf(&text, "---\napiVersion: %s\nkind: %s\nmetadata:\n  name: %s\n  namespace: %s\n  labels:\n    app: %[3]s%[5]s",
					part.apiVersion, part.kind, name, namespace, strings.ReplaceAll(part.body, "NAME", name))
			}
		}
		must(b, os.WriteFile(filepath.Join(dir, namespace+".yaml"), []byte(text.String()), 0o600))
	}
	return dir
}

// crowd adds objects that nobody wants to a namespace.
func crowd(b *testing.B, server *testenv.Cluster, namespace string, secrets, configMaps int) {
	b.Helper()
	data := map[string]string{"value": strings.Repeat("x", 512)}
	writers, ctx := errgroup.WithContext(b.Context())
	writers.SetLimit(32)
	for i := range secrets + configMaps {
		writers.Go(func() (err error) {
			meta := metav1.ObjectMeta{Name: fmt.Sprint("unrelated-", i)}
			if i < secrets {
				_, err = server.Typed.CoreV1().Secrets(namespace).Create(ctx, &corev1.Secret{ObjectMeta: meta, StringData: data}, metav1.CreateOptions{})
			} else {
				_, err = server.Typed.CoreV1().ConfigMaps(namespace).Create(ctx, &corev1.ConfigMap{ObjectMeta: meta, Data: data}, metav1.CreateOptions{})
			}
			return err
		})
	}
	must(b, writers.Wait())
}

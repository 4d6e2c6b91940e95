package mask

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/yaml"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

func parsed(t *testing.T, text string) (body plan.Body) {
	t.Helper()
	if err := yaml.Unmarshal([]byte(text), &body); err != nil {
		t.Fatal(err)
	}
	return body
}

func TestReferences(t *testing.T) {
	got := ReferencesOf("own", parsed(t, `
env: [{name: x, valueFrom: {secretKeyRef: {name: a, key: x}}}]
envFrom: [{secretRef: {name: b}}, {configMapRef: {name: x}}]
volumes: [{name: x, secret: {secretName: c}}]
imagePullSecrets: [{name: d}]
existingSecret: e
valuesFrom: [{kind: Secret, name: f}]
secretRef: {namespace: other, name: g}
secretEnv: {secretName: h, A: x}
clientSecret: x
tlsSecret: other/x
data: {secret: p}
secrets: [q]
args: [--auth-secret=own/r, --credentials, s]
`))
	for want, names := range map[string]sets.Set[types.NamespacedName]{
		"other/g own/a own/b own/c own/d own/e own/f own/h": got.Certain,
		"own/p own/q own/r own/s":                           got.Possible,
	} {
		var texts []string
		for name := range names {
			texts = append(texts, name.String())
		}
		if slices.Sort(texts); strings.Join(texts, " ") != want {
			t.Errorf("got %q, want %s", texts, want)
		}
	}
}

func TestValueIsANameOnlyWithEvidence(t *testing.T) {
	const value = "my-own-words"
	existing := NewCollector().Add(plan.Body{"metadata": plan.Body{"namespace": "own", "name": value}}).Values()
	for want, objects := range map[secrecy][]string{
		confidential: {
			"spec: {password: {value: V}}",
			"spec: {clientSecret: V}",
			"spec: {sasl: {passwords: [V]}}",
			"spec: {password: [-a, V]}",
			"spec: {values: {secrets: {app: {stringData: {DSN: V}}}}}",
			"spec: {values: {secretEnv: {DSN: V}}}",
			"spec: {basicAuth: 'user:V'}",
			"env: [{name: SECRET, value: V}]",
		},
		secretOrName: {
			"spec: {jwtAuth: {secret: V}}",
			"spec: {secret: {value: V}}",
			"spec: {webhook_secret: own/V}",
			"spec: {secrets: [V]}",
			"spec: {credentials: V}",
			"spec: {s3: {secretName: '', accessKey: a, secretKey: V}}",
			"spec: {users: [{name: a, secretKey: V}]}",
			"metadata: {annotations: {example.com/auth-secret: V}}",
			"data: {secret: V}",
			"data: {file: 'secret: V'}",
			"args: [--secret, V]",
			"args: [--auth-secret=V]",
			"env: [{name: secret, value: V}]",
		},
		public: {
			"spec: {secret: V, volumes: [{secret: {secretName: V}}]}",
			"spec: {data: [{secretKey: V, remoteRef: {key: a}}]}",
			"spec: {ca: {secretName: a, secretKey: V}}",
			"spec: {secretRef: {name: a, secretKey: V}}",
			"spec: {pullSecrets: [V]}",
			"spec: {secretEnv: [{name: V}]}",
			"spec: {auth: V, forwardAuth: 'https://V'}",
			"properties: {stringData: {type: V}}",
		},
	} {
		for _, object := range objects {
			body := parsed(t, strings.ReplaceAll(object, "V", value))
			hides := func(m *Mask) bool { return !strings.Contains(fmt.Sprint(m.Body(body)), value) }
			if alone, beside := hides(New(workload, body)), hides(New(workload, body).With(existing)); alone != (want != public) || beside != (want == confidential) {
				t.Errorf("%s: hidden: %t, and beside a Secret of that name: %t", object, alone, beside)
			}
		}
	}
}

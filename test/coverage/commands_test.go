package coverage_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/client-go/tools/clientcmd"

	"github.com/kubectl-usercluster/kubectl-usercluster/envtest"
	"github.com/kubectl-usercluster/kubectl-usercluster/internal/testenv"
)

// kindnet has the names and the privileges of kind's network plugin.
const kindnet = `
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: kindnet}, rules: [{apiGroups: [""], resources: [nodes], verbs: [list]}]}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: kindnet},
 roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: kindnet}, subjects: [{kind: ServiceAccount, name: kindnet, namespace: kube-system}]}
---
{apiVersion: apps/v1, kind: DaemonSet, metadata: {name: kindnet, namespace: kube-system},
 spec: {selector: {matchLabels: {app: kindnet}}, template: {metadata: {labels: {app: kindnet}}, spec: {hostNetwork: true, containers: [{name: cni, image: kindnetd}]}}}}
`

// TestBareDiff also runs on the kind back end, where the cluster is a real one.
func TestBareDiff(t *testing.T) {
	server := testenv.NewServer(t, envtest.ClusterOptions{Name: "fresh"})
	kubeconfig := server.KubeconfigFile()
	if server.Get(t, testenv.Ref{Kind: "ClusterRole", Name: "kindnet"}) == nil {
		server.Create(t, "kubectl-create", kindnet)
	}
	clean := expect(t, kubeconfig, "diff -A --fail-on drift,warning,skipped", 0, "all in sync")
	if !strings.HasSuffix(clean, " audited, 0 unchecked.\n") {
		t.Errorf("the summary does not end with the coverage:\n%s", clean)
	}
	expect(t, kubeconfig, "reconcile", 2, "--from")

	// A copy of Flux's labels is no evidence that Flux deployed an object.
	server.Create(t, "kubectl-create", `{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding,
 metadata: {name: support, labels: {kustomize.toolkit.fluxcd.io/name: apps, kustomize.toolkit.fluxcd.io/namespace: flux-system}},
 roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}, subjects: [{kind: User, name: eve}]}`)
	expect(t, kubeconfig, "diff -o junit", 0, `failures="0"`)
	expect(t, kubeconfig, "diff -o junit --fail-on critical", 1, `failures="1"`, `name="HandMade ClusterRoleBinding support"`, "the ClusterRole cluster-admin to User eve")

	kubectl(t, server, "", "set", "subject", "clusterrolebinding/cluster-admin", "--user=mallory")
	kubectl(t, server, "", "label", "namespace/default", "pod-security.kubernetes.io/enforce=privileged")
	kubectl(t, server, "", "label", "namespace/kube-public", "resource.kubernetes.io/admin-access=true")
	kubectl(t, server, "", "-n", "kube-system", "set", "image", "daemonset/kindnet", "*=other")
	expect(t, kubeconfig, "diff", 1, "4 drifted", "Edited    ClusterRoleBinding cluster-admin", "User mallory", "(by kubectl-set",
		`enforce"]: live privileged`, "Edited    Namespace kube-public", "Edited    DaemonSet kube-system/kindnet")
	expect(t, kubeconfig, "diff --object configmap", 0, "all in sync")
	expect(t, kubeconfig, "diff --object configmpa", 2, "matches nothing")
}

func TestARoleThatCannotReadEverything(t *testing.T) {
	server := testenv.Server(t, "selections")
	namespace := server.Namespace(t)
	server.Create(t, "an-operator", fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: app, namespace: %s}, data: {mode: wanted}}", namespace))
	// These are among the rights of the stock role "view", which needs a controller to aggregate it.
	viewer := server.UserWith(t, testenv.Rule("get,list,watch", "", "namespaces,configmaps,pods,services,serviceaccounts"), testenv.Rule("get,list,watch", "apps", "*"))
	for line := range strings.Lines(expect(t, viewer.KubeconfigFile(), "diff", 2, "you may not list", "--object", "kinds not read")) {
		if len(line) > 200 {
			t.Errorf("a line has %d characters", len(line))
		}
	}
	expect(t, viewer.KubeconfigFile(), "diff --object configmap,deployment", 0, "0 unchecked.")
}

func TestANamespaceThatMatchesNothing(t *testing.T) {
	server := testenv.Server(t, "selections")
	kubeconfig := server.KubeconfigFile()
	expect(t, kubeconfig, "diff --from helm -n "+server.Namespace(t), 0)
	for _, args := range []string{"diff", "diff --from helm", "reconcile --yes --from last-applied"} {
		expect(t, kubeconfig, args+" -n shpo", 2, `no selected cluster has the namespace "shpo"`)
	}
	expect(t, kubeconfig, "diff -n a,b", 2, "not the name of one namespace")
	expect(t, kubeconfig, "diff -A -n default", 2, "cannot be used with")

	file := filepath.Join(t.TempDir(), "namespace.yaml")
	write(t, file, "{apiVersion: v1, kind: Namespace, metadata: {name: planned}}")
	expect(t, kubeconfig, "diff --from helm -n planned -f "+file, 1, "Missing")
}

func write(t *testing.T, path, text string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

func TestASelectorThatMatchesNothingPrunesNothing(t *testing.T) {
	server := testenv.Server(t, "selections")
	namespace, dir := server.Namespace(t), t.TempDir()
	contexts, err := clientcmd.LoadFromFile(server.KubeconfigFile())
	if err != nil {
		t.Fatal(err)
	}
	contexts.Contexts["here"], contexts.Contexts["there"] = contexts.Contexts[contexts.CurrentContext], contexts.Contexts[contexts.CurrentContext]
	kubeconfig, config := filepath.Join(dir, "kubeconfig"), filepath.Join(dir, "config.yaml")
	if err := clientcmd.WriteToFile(*contexts, kubeconfig); err != nil {
		t.Fatal(err)
	}
	write(t, filepath.Join(dir, "base.yaml"), "{apiVersion: v1, kind: ConfigMap, metadata: {name: base}}")
	write(t, filepath.Join(dir, "prod.yaml"), "{apiVersion: v1, kind: Secret, metadata: {name: prod}}")
	repair := func(sources, labels string, code int, texts ...string) {
		t.Helper()
		write(t, config, "{apiVersion: usercluster.dev/v1, kind: Config, sources: ["+sources+"], contexts: ["+labels+"]}")
		expect(t, kubeconfig, "reconcile --yes --context here --applyset app --prune -n "+namespace+" --config "+config, code, texts...)
	}
	const prod, both = "{files: [prod.yaml], clusters: env=prod}", "{files: [base.yaml]}, {files: [prod.yaml], clusters: env=prod}"
	secret := testenv.Ref{Kind: "Secret", Namespace: namespace, Name: "prod"}

	repair(both, "{match: here, labels: {env: prod}}", 0)
	repair(both, "{match: here, labels: {tier: prod}}", 2, `no known cluster has the label "env"`)
	repair(both, "{match: here, labels: {env: prd}}", 1, "nothing is pruned")
	repair(both, "{match: here, labels: {env: dev}}, {match: elsewhere, labels: {env: prod}}", 1, "nothing is pruned")
	repair(prod, "{match: here, labels: {env: prd}}", 2, "nothing to check")
	if server.Get(t, secret) == nil {
		t.Fatal("the Secret was pruned")
	}
	repair(both, "{match: here, labels: {env: dev}}, {match: there, labels: {env: prod}}", 0)
	if server.Get(t, secret) != nil {
		t.Error("the Secret stays on a cluster that is known not to be production")
	}
}

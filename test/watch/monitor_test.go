package watch_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-usercluster/kubectl-usercluster/envtest"
	"github.com/kubectl-usercluster/kubectl-usercluster/internal/testenv"
)

// TestMonitor runs deploy/monitor under its own role: on kind as a Pod, and otherwise as a local process.
func TestMonitor(t *testing.T) {
	t.Parallel()
	needProgram(t, "prometheus")
	server := testenv.NewServer(t, envtest.ClusterOptions{Name: "monitored"})
	if testenv.HasNode() {
		server.LoadProgram(t, testenv.Plugin(t), image)
	}
	t.Run("a fresh cluster is clean", func(t *testing.T) { runPlugin(t, server, "diff", "--fail-on=drift,warning") })

	settings := testenv.Ref{Kind: "ConfigMap", Namespace: "default", Name: "settings"}
	createAsApplied(t, server, `{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"settings","namespace":"default"},"data":{"mode":"wanted"}}`)
	t.Run("without Secrets", func(t *testing.T) {
		prometheus := startMonitor(t, server, "monitor-without-secrets")
		wantNoRights(t, server, "get secrets", "list secrets", "watch secrets")
		prometheus.awaitAlerts(t)
		server.Patch(t, "kubectl-edit", settings, "data: {mode: edited}")
		prometheus.awaitAlerts(t, "UserclusterDrift settings kubectl-edit")
		runPlugin(t, server, "reconcile", "--from=last-applied", "--namespace=default", "--yes")
		prometheus.awaitAlerts(t)
	})

	server.LoadCRDs(t, filepath.Join(testenv.Root(), "internal", "testenv", "testdata", "widgets.yaml"))
	createAsApplied(t, server, `{"apiVersion":"example.com/v1","kind":"Widget","metadata":{"name":"dial","namespace":"default"},"spec":{"size":1}}`)
	t.Run("with Secrets", func(t *testing.T) {
		prometheus := startMonitor(t, server, "monitor")
		wantNoRights(t, server, "get pods/exec", "get nodes/proxy", "create configmaps", "patch secrets", "delete pods")
		prometheus.awaitAlerts(t)
		server.Patch(t, "k9s", testenv.Ref{Kind: "Widget", Namespace: "default", Name: "dial"}, "spec: {size: 2}")
		server.Create(t, "kubectl-create", "{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: oncall}, "+
			"roleRef: {kind: ClusterRole, name: cluster-admin}, subjects: [{kind: Group, name: oncall}]}")
		prometheus.awaitAlerts(t, "UserclusterDangerousHandMadeObject oncall kubectl-create", "UserclusterDrift dial k9s")
		prometheus.wantDashboardData(t, "Unchecked")
		runPlugin(t, server, "reconcile", "--from=last-applied", "--namespace=default", "--yes")
		server.Delete(t, testenv.Ref{Kind: "ClusterRoleBinding", Name: "oncall"})
		prometheus.awaitAlerts(t)
	})
}

// createAsApplied leaves what "kubectl apply" would.
func createAsApplied(t *testing.T, server *testenv.Cluster, manifest string) {
	t.Helper()
	object := testenv.Objects(t, manifest)[0]
	object.SetAnnotations(map[string]string{"kubectl.kubernetes.io/last-applied-configuration": manifest})
	server.CreateObjects(t, "kubectl-client-side-apply", object)
}

func runPlugin(t *testing.T, server *testenv.Cluster, args ...string) {
	t.Helper()
	cmd := exec.Command(testenv.Plugin(t), args...)
	cmd.Env = append(os.Environ(), "KUBECONFIG="+server.KubeconfigFile())
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v: %v\n%s", args, err, output)
	}
}

// startMonitor deploys a directory of deploy/, and returns a Prometheus that scrapes it.
func startMonitor(t *testing.T, server *testenv.Cluster, dir string) scraper {
	t.Helper()
	deployment := deploy(t, server, dir)
	if !testenv.HasNode() {
		return startPrometheus(t, fmt.Sprintf("static_configs: [{targets: [%q]}]", runAsProcess(t, server, deployment)))
	}
	testenv.Eventually(t, func() error {
		live, err := server.Typed.AppsV1().Deployments(deployment.Namespace).Get(t.Context(), deployment.Name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		isRolledOut := live.Status.ObservedGeneration == live.Generation && live.Status.Replicas == 1 && live.Status.UpdatedReplicas == 1
		return unless(isRolledOut && live.Status.ReadyReplicas == 1, fmt.Sprintf("the monitor is not ready: %+v", live.Status))
	})
	// Prometheus runs outside the cluster, and reaches the Service through the API server.
	proxy := testenv.NewProxy(t, server.Config())
	return startPrometheus(t, fmt.Sprintf("scheme: https, tls_config: {insecure_skip_verify: true}, bearer_token: %q, static_configs: [{targets: [%q]}], "+
		"metrics_path: '/api/v1/namespaces/%s/services/usercluster:metrics/proxy/metrics'", proxy.Token, strings.TrimPrefix(proxy.Config().Host, "https://"), deployment.Namespace))
}

// runAsProcess gives the plugin the Pod's arguments, config file and credentials. It returns the address of the metrics.
func runAsProcess(t *testing.T, server *testenv.Cluster, deployment *appsv1.Deployment) string {
	t.Helper()
	pod, dir, address := deployment.Spec.Template.Spec, t.TempDir(), freeAddress(t)
	config, err := server.Typed.CoreV1().ConfigMaps(deployment.Namespace).Get(t.Context(), pod.Volumes[0].ConfigMap.Name, metav1.GetOptions{})
	if err != nil {
		t.Fatal(err)
	}
	for name, text := range config.Data {
		writeFile(t, filepath.Join(dir, name), text)
	}
	local := strings.NewReplacer(pod.Containers[0].VolumeMounts[0].MountPath, dir, ":8080", address, ":8081", "127.0.0.1:0")
	startReplica(t, podKubeconfig(t, server, deployment), strings.Fields(local.Replace(strings.Join(pod.Containers[0].Args, " "))))
	return address
}

// wantNoRights takes rights of the core group as "VERB RESOURCE[/SUBRESOURCE]".
func wantNoRights(t *testing.T, server *testenv.Cluster, rights ...string) {
	t.Helper()
	for _, right := range rights {
		var asked authorizationv1.ResourceAttributes
		asked.Verb, asked.Resource, _ = strings.Cut(right, " ")
		asked.Resource, asked.Subresource, _ = strings.Cut(asked.Resource, "/")
		review, err := server.Typed.AuthorizationV1().SubjectAccessReviews().Create(t.Context(), &authorizationv1.SubjectAccessReview{
			Spec: authorizationv1.SubjectAccessReviewSpec{User: "system:serviceaccount:usercluster-monitor:usercluster", ResourceAttributes: &asked},
		}, metav1.CreateOptions{})
		if err != nil || review.Status.Allowed {
			t.Errorf("the monitor may %s: %v", right, err)
		}
	}
}

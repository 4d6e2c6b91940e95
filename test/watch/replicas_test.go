package watch_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	appsv1 "k8s.io/api/apps/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/kyaml/filesys"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/kkpdemo"
	"github.com/kubectl-usercluster/kubectl-usercluster/internal/testenv"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// image has a tag, so that a node which has it does not pull it.
const image = "localhost/kubectl-usercluster:test"

// deploy applies a directory of deploy/, and returns its Deployment.
func deploy(t *testing.T, server *testenv.Cluster, dir string) *appsv1.Deployment {
	t.Helper()
	options := krusty.MakeDefaultOptions()
	options.Reorder = krusty.ReorderOptionLegacy
	built, err := krusty.MakeKustomizer(options).Run(filesys.MakeFsOnDisk(), filepath.Join(testenv.Root(), "deploy", dir))
	if err != nil {
		t.Fatal(err)
	}
	manifests, err := built.AsYaml()
	if err != nil {
		t.Fatal(err)
	}
	server.Apply(t, "kubectl", strings.Replace(string(manifests), "image: kubectl-usercluster", "image: "+image, 1))
	// Kustomize puts the Namespace first.
	deployment, err := server.Typed.AppsV1().Deployments(built.Resources()[0].GetName()).Get(t.Context(), "usercluster", metav1.GetOptions{})
	if err != nil {
		t.Fatal(err)
	}
	return deployment
}

// podKubeconfig has the credentials and namespace that the Deployment's pods get.
func podKubeconfig(t *testing.T, server *testenv.Cluster, deployment *appsv1.Deployment) string {
	t.Helper()
	token, err := server.Typed.CoreV1().ServiceAccounts(deployment.Namespace).CreateToken(t.Context(),
		deployment.Spec.Template.Spec.ServiceAccountName, &authenticationv1.TokenRequest{}, metav1.CreateOptions{})
	if err != nil {
		t.Fatal(err)
	}
	config, err := clientcmd.Load(server.Kubeconfig())
	if err != nil {
		t.Fatal(err)
	}
	current := config.Contexts[config.CurrentContext]
	current.Namespace = deployment.Namespace
	config.AuthInfos[current.AuthInfo] = &clientcmdapi.AuthInfo{Token: token.Status.Token}
	path := filepath.Join(t.TempDir(), "kubeconfig")
	if err := clientcmd.WriteToFile(*config, path); err != nil {
		t.Fatal(err)
	}
	return path
}

// A replica is one process of the Deployment.
type replica struct {
	journal
	*exec.Cmd
}

func startReplica(t *testing.T, kubeconfig string, args []string) *replica {
	t.Helper()
	r := &replica{Cmd: exec.Command(testenv.Plugin(t), args...)}
	// As in the pod, there is no home, and nowhere to write but /tmp.
	r.Env = []string{"KUBECONFIG=" + kubeconfig, "HOME=/proc/none", "TMPDIR=" + t.TempDir()}
	r.Stderr = os.Stderr
	output, err := r.StdoutPipe()
	if err == nil {
		err = r.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	done := make(chan struct{})
	go func() {
		defer close(done)
		lines := bufio.NewScanner(output)
		lines.Buffer(nil, 1<<20)
		for lines.Scan() {
			var event report.Event
			if err := json.Unmarshal(lines.Bytes(), &event); err != nil {
				t.Errorf("not a JSON line: %s", lines.Text())
			}
			r.add(event)
		}
	}()
	t.Cleanup(func() {
		_ = r.Process.Kill()
		<-done
		_ = r.Wait()
	})
	return r
}

func (r *replica) has(cluster string) bool {
	return len(r.find(report.EventChecked, cluster)) > len(r.find(report.EventRemoved, cluster))
}

func (r *replica) repairs(cluster string) int { return len(r.find(report.EventRepaired, cluster)) }

// awaitShares waits until the shards are evenly held, and each cluster has been
// checked by exactly one replica.
func awaitShares(t *testing.T, server *testenv.Cluster, replicas map[string]*replica, clusters []string) {
	t.Helper()
	testenv.Eventually(t, func() error {
		leases, err := server.Typed.CoordinationV1().Leases("usercluster-kkp").List(t.Context(), metav1.ListOptions{LabelSelector: "!usercluster.dev/replica-of"})
		if err != nil {
			return err
		}
		held := map[string]int{}
		for _, lease := range leases.Items {
			held[*lease.Spec.HolderIdentity]++
		}
		for identity := range replicas {
			if held[identity] != shards/len(replicas) {
				return fmt.Errorf("the shards are held so: %v", held)
			}
		}
		for _, cluster := range clusters {
			if owners := ownersOf(replicas, cluster); len(owners) != 1 {
				return fmt.Errorf("%s has the owners %v", cluster, owners)
			}
		}
		return nil
	})
}

func ownersOf(replicas map[string]*replica, cluster string) (owners []string) {
	for identity, r := range replicas {
		if r.has(cluster) {
			owners = append(owners, identity)
		}
	}
	return owners
}

const shards = 6

func TestReplicasShareTheFleetAndTakeOver(t *testing.T) {
	s := newSite(t)
	var clusters []string
	for range 9 {
		clusters = append(clusters, s.addCluster(t, s.user.Kubeconfig()))
	}
	deployment := deploy(t, s.Cluster, "kkp")
	kubeconfig := podKubeconfig(t, s.Cluster, deployment)
	args := slices.DeleteFunc(deployment.Spec.Template.Spec.Containers[0].Args, func(arg string) bool {
		return strings.Contains(arg, "-address=")
	})
	// The clusters share one user cluster, so each is told by its object on the seed.
	args = append(args, "--selector=test="+s.label, "--object=Deployment/usercluster-controller", fmt.Sprint("--shards=", shards), "--lease-duration=6s")
	replicas := map[string]*replica{}
	for _, identity := range []string{"a", "b", "c"} {
		replicas[identity] = startReplica(t, kubeconfig, append(args, "--identity="+identity))
	}

	breakAndCount := func() {
		t.Helper()
		awaitShares(t, s.Cluster, replicas, clusters)
		for _, cluster := range clusters {
			owner, before := ownersOf(replicas, cluster)[0], map[string]int{}
			for identity, r := range replicas {
				before[identity] = r.repairs(cluster)
			}
			controller := testenv.Ref{Kind: "Deployment", Namespace: kkpdemo.Namespace(cluster), Name: "usercluster-controller"}
			s.Patch(t, "kubectl-edit", controller, "spec: {replicas: 0}")
			replicas[owner].await(t, report.EventRepaired, cluster, before[owner]+1)
			awaitField(t, s.Cluster, controller, "1", "spec", "replicas")
			for identity, r := range replicas {
				if identity != owner && r.repairs(cluster) != before[identity] {
					t.Errorf("%s repaired %s, which belongs to %s", identity, cluster, owner)
				}
			}
		}
	}
	breakAndCount()
	victim := ownersOf(replicas, clusters[0])[0]
	if err := replicas[victim].Process.Kill(); err != nil {
		t.Fatal(err)
	}
	delete(replicas, victim)
	breakAndCount()

	for identity, r := range replicas {
		polls := slices.ContainsFunc(r.find(report.EventWarning, ""), func(e report.Event) bool { return e.Warning.ID == "Polling" })
		if polls || len(r.find(report.EventError, "")) > 0 {
			t.Errorf("replica %s lacks a right:\n%s", identity, &r.journal)
		}
	}
}

func TestEveryDeploymentIsAcceptedAndItsRolesExist(t *testing.T) {
	server := userServer(t)
	for _, system := range []string{"kkp", "hive", "cluster-api"} {
		deployment := deploy(t, server, system)
		for _, access := range []string{"read", "write"} {
			name := "usercluster-" + system + "-" + access
			awaitField(t, server, testenv.Ref{Kind: "ClusterRoleBinding", Name: name}, name, "roleRef", "name")
			awaitField(t, server, testenv.Ref{Kind: "ClusterRole", Name: name}, name, "metadata", "name")
		}
		account := fmt.Sprintf("[map[kind:ServiceAccount name:usercluster namespace:%s]]", deployment.Namespace)
		awaitField(t, server, testenv.Ref{Kind: "ClusterRoleBinding", Name: "usercluster-" + system + "-read"}, account, "subjects")
		awaitField(t, server, testenv.Ref{Kind: "RoleBinding", Namespace: deployment.Namespace, Name: "usercluster-leases"}, account, "subjects")
		// The namespace enforces the restricted Pod Security Standard.
		pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "usercluster"}, Spec: deployment.Spec.Template.Spec}
		if _, err := server.Typed.CoreV1().Pods(deployment.Namespace).Create(t.Context(), pod, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}}); err != nil {
			t.Errorf("%s: %v", system, err)
		}
	}
}

func TestAReplicaThatOnlyReportsTakesNoShardFromOneThatRepairs(t *testing.T) {
	s := newScene(t, userServer(t))
	sharding := &reconcilers.Sharding{Shards: 4, LeaseDuration: 4 * time.Second}
	registry := prometheus.NewRegistry()
	start(t, s.through(s.Config()), s.options, reconcilers.WatchOptions{Repair: true, Sharding: sharding, Metrics: registry}).awaitReady(t)
	reporter := start(t, s.through(s.Config()), s.options, reconcilers.WatchOptions{Sharding: sharding}).awaitReady(t)

	message := reporter.await(t, report.EventError, "", 1).Message
	for _, want := range []string{`it runs "reconcile --contexts=home --filename=`, `this one "diff --contexts=home --filename=`, "--lease-name"} {
		if !strings.Contains(message, want) {
			t.Errorf("%q lacks %q", message, want)
		}
	}
	awaitGauge(t, registry, "usercluster_shards_held", 4)
	s.edit(t, "edited")
	s.awaitMode(t, "wanted")
}

//go:build unix

package envtest

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestKindSaysWhatToInstall(t *testing.T) {
	path := bareMachine(t)
	_, err := Start(t.Context(), Options{Backend: BackendKind})
	wantError(t, err, "install and start Docker, Podman or nerdctl")

	writeScript(t, filepath.Join(path, "docker"), "echo Cannot connect to the Docker daemon >&2; exit 1")
	t.Setenv("USERCLUSTER_BACKEND", "kind")
	_, err = Start(t.Context(), Options{})
	wantError(t, err, "docker is installed but does not answer", "Cannot connect to the Docker daemon")
	if entries, _ := os.ReadDir(os.TempDir()); len(entries) > 0 {
		t.Errorf("left behind: %v", entries)
	}
}

// kindFleet runs kind against testdata/docker, and returns that script's state directory.
func kindFleet(t *testing.T) (fleet *Fleet, state string) {
	t.Helper()
	node := plainCluster(t)
	user, err := node.AddUser("ada")
	must(t, err)
	path := bareMachine(t)
	state = t.TempDir()
	t.Setenv("ENGINE_STATE", state)
	t.Setenv("KUBECONFIG", filepath.Join(state, "users-kubeconfig"))
	writeScript(t, filepath.Join(path, "docker"), read(t, "testdata/docker"))
	for name, text := range map[string]string{
		"address":    strings.Replace(strings.TrimPrefix(node.Config().Host, "https://"), ":", "\t", 1),
		"admin.conf": string(node.Kubeconfig()),
		"user.conf":  string(user.Kubeconfig()),
	} {
		must(t, os.WriteFile(filepath.Join(state, name), []byte(text), 0o600))
	}
	fleet, err = Start(t.Context(), Options{Backend: BackendKind, KubernetesVersion: "1.30"})
	must(t, err)
	t.Cleanup(func() { must(t, fleet.Stop()) })
	return fleet, state
}

func wantAbsent(t *testing.T, paths ...string) {
	t.Helper()
	for _, path := range paths {
		if _, err := os.Stat(path); err == nil {
			t.Errorf("%s exists", path)
		}
	}
}

func TestKindLifecycle(t *testing.T) {
	fleet, state := kindFleet(t)
	cluster, err := fleet.Add(t.Context(), ClusterOptions{
		ServiceCIDR: "10.240.16.0/20,fd00:10:96::/112", APIServerFlags: map[string]string{"max-requests-inflight": "7"}, NoScheduler: true,
	})
	must(t, err)
	wantText(t, read(t, filepath.Join(state, "kubeadm.conf")), "serviceSubnet: 10.240.16.0/20,fd00:10:96::/112", `max-requests-inflight: "7"`)
	if strings.Contains(read(t, filepath.Join(state, "kubeadm.conf")), "disable-admission-plugins") {
		t.Error("the node's own pods would get no tokens")
	}
	user, err := cluster.AddUser("ada", "ou=visitors,dc=example")
	must(t, err)
	if _, err := clientOf(user).CoreV1().Secrets("").List(t.Context(), metav1.ListOptions{}); !apierrors.IsForbidden(err) {
		t.Errorf("as the new user: got %v, want Forbidden", err)
	}
	must(t, cluster.Restart(t.Context()))
	if _, err := fleet.Add(t.Context(), ClusterOptions{LoopbackWebhooks: true}); !errors.Is(err, ErrUnsupported) {
		t.Errorf("loopback webhooks: got %v, want ErrUnsupported", err)
	}
	wantAbsent(t, os.Getenv("KUBECONFIG"))

	must(t, fleet.Stop())
	wantText(t, read(t, filepath.Join(state, "calls")), "--publish=127.0.0.1:", "kindest/node:v1.30.0",
		`--client-name=ada --org="ou=visitors,dc=example"`, "crictl stop", "rm /etc/kubernetes/manifests/kube-scheduler.yaml")
	wantAbsent(t, filepath.Join(state, "node"), fleet.Dir(), os.Getenv("KUBECONFIG"))
}

func TestKindPrefersTheImagesOfItsRelease(t *testing.T) {
	for version, want := range map[kubeVersion]string{
		// After an upgrade of kind this fails, since kindImages must follow its release notes.
		"":        "v1.37.0@sha256:a1ed56cf",
		"1.34":    "v1.34.11@sha256:",
		"1.34.11": "v1.34.11@sha256:",
		"1.34.1":  "v1.34.1",
		"1.30":    "v1.30.0",
	} {
		image, supported := kindImage(version)
		if !strings.HasPrefix(image, "kindest/node:"+want) || supported != strings.Contains(want, "@") {
			t.Errorf("%q gives %s and %t, want %s", version, image, supported, want)
		}
	}
}

func TestKindQuotesTheEngine(t *testing.T) {
	fleet, state := kindFleet(t)
	must(t, os.WriteFile(filepath.Join(state, "full"), nil, 0o600))
	_, err := fleet.Add(t.Context(), ClusterOptions{Name: "edge"})
	wantError(t, err, "cluster edge", "no space left on device")
}

func TestKindSaysWhyTheControlPlaneDidNotStart(t *testing.T) {
	fleet, state := kindFleet(t)
	output := "error: error execution phase wait-control-plane: kube-apiserver check failed\n" +
		strings.Repeat("k8s.io/kubernetes/cmd/kubeadm/app.Run\n\tk8s.io/kubernetes/cmd/kubeadm/app/kubeadm.go:48\n", 10) +
		"runtime.goexit\n\truntime/asm_amd64.s:1700\n"
	must(t, os.WriteFile(filepath.Join(state, "kubeadm-fails"), []byte(output), 0o600))
	_, err := fleet.Add(t.Context(), ClusterOptions{})
	wantError(t, err, "kube-apiserver check failed", "unknown flag: --misspelt")
	if strings.Contains(err.Error(), "app.Run") {
		t.Errorf("the error has the stack trace: %v", err)
	}
	wantAbsent(t, filepath.Join(state, "node"))
}

func TestKindOutlastsTheRaceForPodmansNetwork(t *testing.T) {
	fleet, state := kindFleet(t)
	docker, err := exec.LookPath("docker")
	must(t, err)
	writeScript(t, filepath.Join(filepath.Dir(docker), "podman"), `cd "$ENGINE_STATE"
case $* in
--version) echo podman version 5.4.0 ;;
'info --format json') echo '{"host": {}}' ;;
'network inspect'*) [ -e network ] ;;
'network create'*) : >network; echo 'network name kind already used' >&2; exit 125 ;;
'volume create'*) echo 'the network is there' >&2; exit 1 ;;
esac`)
	fleet.backend.(*kindBackend).engine = "podman"
	_, err = fleet.Add(t.Context(), ClusterOptions{})
	wantError(t, err, "the network is there")
	wantAbsent(t, filepath.Join(state, "node"))
}

func TestNextRunDeletesAbandonedKindClusters(t *testing.T) {
	fleet, state := kindFleet(t)
	_, err := fleet.Add(t.Context(), ClusterOptions{})
	must(t, err)
	wantText(t, read(t, filepath.Join(state, "node")), filepath.Base(fleet.Dir()))
	abandon(t, fleet)
	next, err := Start(t.Context(), Options{Backend: BackendKind})
	must(t, err)
	wantAbsent(t, filepath.Join(state, "node"), fleet.Dir())
	must(t, next.Stop())
}

package envtest

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/kind/pkg/apis/config/v1alpha4"
	"sigs.k8s.io/kind/pkg/cluster"
	"sigs.k8s.io/kind/pkg/cluster/nodes"
	"sigs.k8s.io/kind/pkg/cluster/nodeutils"
)

// engineFile, in a cluster's directory, says that a kind cluster may exist and
// in which container engine.
const engineFile = "kind-engine"

// kindBackend runs each cluster as one kind node.
type kindBackend struct {
	engine   string
	version  kubeVersion
	progress *progress
}

func startKind(ctx context.Context, _ *workspace, version kubeVersion, progress *progress) (backend, error) {
	engine, err := findEngine(ctx)
	return &kindBackend{engine: engine, version: version, progress: progress}, err
}

// findEngine asks each engine for its state. kind's own detection accepts a
// docker client that has no daemon, and assumes docker when it finds nothing.
func findEngine(ctx context.Context) (string, error) {
	var findings strings.Builder
	for _, engine := range []string{"docker", "nerdctl", "podman"} {
		probe, cancel := context.WithTimeout(ctx, 30*time.Second)
		_, err := exec.CommandContext(probe, engine, "info").Output()
		cancel()
		if err == nil || ctx.Err() != nil {
			return engine, ctx.Err()
		}
		if exit, ok := errors.AsType[*exec.ExitError](err); ok {
			reason, _, _ := strings.Cut(strings.TrimSpace(string(exit.Stderr)), "\n")
			fmt.Fprintf(&findings, "\n%s is installed but does not answer (%v): %s", engine, exit, reason)
		}
	}
	return "", fmt.Errorf("the kind back end needs a running container engine: install and start Docker, Podman or nerdctl, "+
		"or use the %s back end, which needs none%s", BackendEnvtest, findings.String())
}

type kindServer struct {
	dir         string
	provider    *cluster.Provider
	adminConfig *rest.Config
}

func newKindServer(dir, engine string) *kindServer {
	option := cluster.ProviderWithDocker()
	switch engine {
	case "nerdctl":
		option = cluster.ProviderWithNerdctl(engine)
	case "podman":
		option = cluster.ProviderWithPodman()
	}
	return &kindServer{dir: dir, provider: cluster.NewProvider(option)}
}

// name derives from the fleet's random directory, so it is never that of a
// cluster of the user's.
func (s *kindServer) name() string {
	return filepath.Base(filepath.Dir(s.dir)) + "-" + filepath.Base(s.dir)
}

// kubeconfigFile is what kind edits in place of the user's kubeconfig.
func (s *kindServer) kubeconfigFile() string { return filepath.Join(s.dir, "kind.kubeconfig") }

func (b *kindBackend) start(ctx context.Context, dir string, opts ClusterOptions) (server, error) {
	if opts.LoopbackWebhooks {
		return nil, fmt.Errorf("%w: a kind node cannot reach this machine's loopback address", ErrUnsupported)
	}
	image, supported := kindImage(b.version)
	if !supported {
		b.progress.printf("%s was not published with our version of kind, and may not start", image)
	}
	config, err := kindConfig(image, opts)
	if err != nil {
		return nil, err
	}
	if err := os.WriteFile(filepath.Join(dir, engineFile), []byte(b.engine), 0o600); err != nil {
		return nil, err
	}
	defer b.progress.heartbeat("Still starting cluster " + opts.Name)()
	s := newKindServer(dir, b.engine)
	if err = s.create(ctx, config); err != nil {
		err = s.explain(ctx, err)
	} else if opts.NoScheduler {
		err = s.removeScheduler(ctx)
	}
	if err != nil {
		return nil, errors.Join(err, s.stop())
	}
	return s, nil
}

func kindConfig(image string, opts ClusterOptions) (*v1alpha4.Cluster, error) {
	// Unlike under envtest, the admission plugin ServiceAccount stays on. It gives
	// the node's own network and DNS pods their tokens.
	flags := map[string]string{}
	for name, value := range opts.APIServerFlags {
		flags[strings.TrimLeft(name, "-")] = value
	}
	extraArgs, err := json.Marshal(flags)
	node := v1alpha4.Node{Role: v1alpha4.ControlPlaneRole, Image: image}
	return &v1alpha4.Cluster{
		Nodes:                []v1alpha4.Node{node},
		Networking:           v1alpha4.Networking{APIServerAddress: "127.0.0.1", ServiceSubnet: opts.ServiceCIDR, IPFamily: ipFamily(opts.ServiceCIDR)},
		KubeadmConfigPatches: []string{"kind: ClusterConfiguration\napiServer:\n  extraArgs: " + string(extraArgs)},
	}, err
}

func ipFamily(ranges string) v1alpha4.ClusterIPFamily {
	switch {
	case strings.Contains(ranges, ","):
		return v1alpha4.DualStackFamily
	case strings.Contains(ranges, ":"):
		return v1alpha4.IPv6Family
	default:
		return v1alpha4.IPv4Family
	}
}

// create leaves a node that failed to start, for its logs.
func (s *kindServer) create(ctx context.Context, config *v1alpha4.Cluster) error {
	create := func() error {
		return s.provider.Create(s.name(),
			cluster.CreateWithV1Alpha4Config(config), cluster.CreateWithKubeconfigPath(s.kubeconfigFile()), cluster.CreateWithRetain(true))
	}
	err := interruptible(ctx, create, s.deleteNodes)
	if err != nil && strings.Contains(err.Error(), "failed to ensure podman network") {
		// The first clusters on a machine race to create kind's network. The losers find it there now.
		err = interruptible(ctx, create, s.deleteNodes)
	}
	if err != nil {
		return err
	}
	kubeconfig, err := s.provider.KubeConfig(s.name(), false)
	if err != nil {
		return err
	}
	s.adminConfig, err = clientcmd.RESTConfigFromKubeConfig([]byte(kubeconfig))
	return err
}

// removeScheduler takes the static Pod away, and waits until the kubelet has stopped it.
func (s *kindServer) removeScheduler(ctx context.Context) error {
	if _, err := s.onNode(ctx, "rm", "/etc/kubernetes/manifests/kube-scheduler.yaml"); err != nil {
		return err
	}
	return retry(ctx, func(ctx context.Context) error {
		running, err := s.onNode(ctx, "crictl", "ps", "--quiet", "--name", "kube-scheduler")
		if len(running) > 0 {
			return errors.New("the scheduler is still running")
		}
		return err
	})
}

func (s *kindServer) admin() *rest.Config { return rest.CopyConfig(s.adminConfig) }

func (s *kindServer) addUser(name string, groups []string) (*rest.Config, error) {
	args := []string{"kubeconfig", "user", "--client-name=" + name}
	for _, group := range groups {
		// kubeadm reads the value as CSV, so only quotes keep a comma in a name.
		args = append(args, `--org="`+strings.ReplaceAll(group, `"`, `""`)+`"`)
	}
	kubeconfig, err := s.onNode(context.Background(), "kubeadm", args...)
	if err != nil {
		return nil, err
	}
	issued, err := clientcmd.RESTConfigFromKubeConfig(kubeconfig)
	if err != nil {
		return nil, err
	}
	config := s.admin()
	config.CertData, config.KeyData = issued.CertData, issued.KeyData
	return config, nil
}

// restart stops the API server's container, which the kubelet then replaces.
func (s *kindServer) restart(ctx context.Context) error {
	_, err := s.onNode(ctx, "sh", "-c", "crictl ps --quiet --name kube-apiserver | xargs crictl stop")
	return err
}

func (s *kindServer) loadImage(archive io.Reader) error {
	node, err := s.node()
	if err != nil {
		return err
	}
	return withOutput(nodeutils.LoadImageArchive(node, archive))
}

func (s *kindServer) node() (nodes.Node, error) {
	all, err := s.provider.ListNodes(s.name())
	if err != nil {
		return nil, withOutput(err)
	}
	if len(all) == 0 {
		return nil, fmt.Errorf("kind cluster %s has no node", s.name())
	}
	return all[0], nil
}

func (s *kindServer) onNode(ctx context.Context, program string, args ...string) ([]byte, error) {
	node, err := s.node()
	if err != nil {
		return nil, err
	}
	var stdout, stderr bytes.Buffer
	if err := node.CommandContext(ctx, program, args...).SetStdout(&stdout).SetStderr(&stderr).Run(); err != nil {
		return nil, fmt.Errorf("%w\n%s", err, lastLines(stderr.Bytes()))
	}
	return stdout.Bytes(), nil
}

func (s *kindServer) deleteNodes() error {
	if err := s.provider.Delete(s.name(), s.kubeconfigFile()); err != nil {
		return fmt.Errorf("deleting kind cluster %s: %w", s.name(), withOutput(err))
	}
	return nil
}

func (s *kindServer) stop() error {
	if err := s.deleteNodes(); err != nil {
		return err
	}
	return os.RemoveAll(filepath.Join(s.dir, engineFile))
}

// deleteKindClusters deletes the clusters recorded in a fleet's directory.
func deleteKindClusters(fleetDir string) error {
	entries, err := os.ReadDir(fleetDir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, entry := range entries {
		dir := filepath.Join(fleetDir, entry.Name())
		if engine, readErr := os.ReadFile(filepath.Join(dir, engineFile)); readErr == nil {
			err = errors.Join(err, newKindServer(dir, string(engine)).stop())
		}
	}
	return err
}

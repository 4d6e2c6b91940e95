package envtest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
)

var errExited = errors.New("it exited")

// processBackend runs a kube-apiserver per cluster, all on one etcd.
type processBackend struct {
	binaries  binaries
	etcd      *url.URL
	workspace *workspace
}

func startProcesses(ctx context.Context, w *workspace, version kubeVersion, progress *progress) (backend, error) {
	binaries, err := findBinaries(ctx, version, progress)
	if err != nil {
		return nil, err
	}
	w.startWatchdog()
	dir := filepath.Join(w.dir, "etcd")
	if err := os.Mkdir(dir, 0o700); err != nil {
		return nil, err
	}
	etcd := &envtest.Etcd{Path: binaries.etcd, DataDir: filepath.Join(dir, "data"), StartTimeout: patience}
	etcd.Configure().Set("unsafe-no-fsync", "true")
	err = launch(ctx, dir, "etcd", func(log io.Writer) error {
		etcd.Out, etcd.Err, etcd.URL = log, log, nil
		return etcd.Start()
	})
	return &processBackend{binaries: binaries, etcd: etcd.URL, workspace: w}, err
}

type apiServer struct {
	dir               string
	controllerManager string
	controllers       []string
	adminConfig       *rest.Config
	closeEgress       func()

	mu sync.Mutex // envtest's certificate authority is not safe for concurrent use
	// process is never started itself: each launch gets a copy, and hands back
	// only the address and the authorities.
	process envtest.APIServer
}

func (b *processBackend) start(ctx context.Context, dir string, opts ClusterOptions) (server, error) {
	if len(opts.Controllers) > 0 && b.binaries.controllerManager == "" {
		return nil, fmt.Errorf("%w: controllers need kube-controller-manager, which is not beside %s", ErrUnsupported, b.binaries.apiServer)
	}
	for name := range opts.APIServerFlags {
		if name = strings.TrimLeft(name, "-"); name == "bind-address" || name == "egress-selector-config-file" {
			return nil, fmt.Errorf("--%s confines the server to this machine and cannot be replaced", name)
		}
	}
	egressFile, closeEgress, err := confineEgress(dir, opts.LoopbackWebhooks)
	if err != nil {
		return nil, err
	}
	b.workspace.onRemove(closeEgress)
	s := &apiServer{
		dir:               dir,
		controllerManager: b.binaries.controllerManager,
		controllers:       opts.Controllers,
		closeEgress:       closeEgress,
		process: envtest.APIServer{
			Path:         b.binaries.apiServer,
			EtcdURL:      b.etcd,
			CertDir:      filepath.Join(dir, "certs"),
			StartTimeout: patience,
		},
	}
	flags := s.process.Configure().
		Set("etcd-prefix", "/"+filepath.Base(dir)).
		Set("service-cluster-ip-range", opts.ServiceCIDR).
		Set("allow-privileged", "true").
		Set("egress-selector-config-file", egressFile).
		// Without these two, the server needs a default route.
		Set("advertise-address", "127.0.0.1").
		Set("endpoint-reconciler-type", "none")
	for name, value := range opts.APIServerFlags {
		flags.Set(strings.TrimLeft(name, "-"), value)
	}
	if err = os.Mkdir(s.process.CertDir, 0o700); err == nil {
		err = s.run(ctx)
	}
	if err != nil {
		return nil, errors.Join(err, s.stop())
	}
	return s, nil
}

func (s *apiServer) run(ctx context.Context) error {
	err := launch(ctx, s.dir, "kube-apiserver", func(log io.Writer) error {
		process := s.process
		process.Out, process.Err = log, log
		if s.adminConfig == nil { // Nobody knows the address yet, so it may change.
			process.Port = ""
		}
		err := process.Start()
		s.process.SecureServing = process.SecureServing
		return err
	})
	if err != nil {
		return err
	}
	if s.adminConfig == nil {
		if s.adminConfig, err = s.issue("admin", []string{"system:masters"}); err != nil {
			return err
		}
	}
	if len(s.controllers) == 0 {
		return nil
	}
	return launch(ctx, s.dir, "kube-controller-manager", s.runControllers)
}

func (s *apiServer) runControllers(log io.Writer) error {
	kubeconfig, err := marshalKubeconfig("controllers", s.adminConfig)
	if err != nil {
		return err
	}
	file := filepath.Join(s.dir, "controllers.kubeconfig")
	if err := os.WriteFile(file, kubeconfig, 0o600); err != nil {
		return err
	}
	cmd := exec.Command(s.controllerManager, //nolint:noctx // It outlives the call, and ends with its cluster.
		"--kubeconfig="+file, "--controllers="+strings.Join(s.controllers, ","),
		// The token controller signs with the key that the API server trusts.
		"--service-account-private-key-file="+filepath.Join(s.process.CertDir, "sa-signer.key"),
		"--secure-port=0", "--leader-elect=false", "--kube-api-qps=500", "--kube-api-burst=1000")
	cmd.Stdout, cmd.Stderr = log, log
	detach(cmd)
	if err := cmd.Start(); err != nil {
		return err
	}
	exited := make(chan error, 1)
	go func() { exited <- cmd.Wait() }()
	// With no port to probe, its log is the only sign that it accepted its flags.
	for {
		select {
		case err := <-exited:
			return errors.Join(errExited, err)
		case <-time.After(pollInterval):
			if written, _ := os.ReadFile(logFile(s.dir, "kube-controller-manager")); strings.Contains(string(written), "Starting") {
				return nil
			}
		}
	}
}

func (s *apiServer) admin() *rest.Config { return rest.CopyConfig(s.adminConfig) }

func (s *apiServer) addUser(name string, groups []string) (*rest.Config, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.issue(name, groups)
}

func (s *apiServer) issue(name string, groups []string) (*rest.Config, error) {
	user, err := (&envtest.ControlPlane{APIServer: &s.process}).AddUser(envtest.User{Name: name, Groups: groups}, nil)
	if err != nil {
		return nil, err
	}
	config := user.Config()
	config.Host = strings.TrimSuffix(config.Host, "/")
	return config, nil
}

func (s *apiServer) restart(ctx context.Context) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := killServers(s.dir); err != nil {
		return err
	}
	return s.run(ctx)
}

func (*apiServer) loadImage(io.Reader) error {
	return fmt.Errorf("%w: only the %s back end has a node", ErrUnsupported, BackendKind)
}

// stop kills rather than asks: nothing is worth saving, and a graceful shutdown
// waits a minute for open watches.
func (s *apiServer) stop() error {
	s.closeEgress()
	return killServers(s.dir)
}

// launch runs start, which blocks until a program serves, with a log file. It
// tries again if another process took the port between its choice and its use.
func launch(ctx context.Context, dir, program string, start func(log io.Writer) error) error {
	for attempt := 1; ; attempt++ {
		err := launchOnce(ctx, dir, program, start)
		if err == nil || attempt == 5 || !strings.Contains(err.Error(), "address already in use") {
			return err
		}
	}
}

// launchOnce adds what envtest lacks: cancellation, and the program's last words.
func launchOnce(ctx context.Context, dir, program string, start func(log io.Writer) error) error {
	log, err := os.Create(logFile(dir, program))
	if err != nil {
		return err
	}
	defer log.Close()
	err = interruptible(ctx, func() error { return start(log) }, func() error { return killServers(dir) })
	if err != nil && ctx.Err() == nil {
		written, _ := os.ReadFile(log.Name())
		if strings.Contains(err.Error(), "stopped unexpectedly") { // envtest calls this a timeout
			err = errExited
		}
		return fmt.Errorf("%s did not start: %w\n%s", program, err, lastLines(written))
	}
	return err
}

func logFile(dir, program string) string { return filepath.Join(dir, program+".log") }

func lastLines(output []byte) string {
	lines := strings.Split(strings.TrimSpace(string(output)), "\n")
	return strings.Join(lines[max(0, len(lines)-10):], "\n")
}
